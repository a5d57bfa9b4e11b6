//! Judges Services, and the kinds that send traffic to one: Ingresses, Routes and admission webhooks.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{assess, neighbour};
use crate::views::definition::RowContext;
use crate::views::health::convention;
use crate::views::health::sign::{Assessment, Sign, Symptom};
use crate::views::health::status::{Subject, annotation, field, items, label, text};
use crate::views::health::workload::selected_workload;
use crate::{Kind, Object, ObjectKey, Query, Span, Time};

const SERVICE: Kind = Kind::fixed("", "Service");
const ENDPOINTS: Kind = Kind::fixed("", "Endpoints");
const ENDPOINT_SLICE: Kind = Kind::fixed("discovery.k8s.io", "EndpointSlice");
const SERVICE_NAME: &str = "kubernetes.io/service-name";
/// Pods may take this long to become ready, and an installer to create the Service that its other objects name.
const GRACE: Span = Span::minutes(5);
const ADDRESS_LIMIT: Span = Span::minutes(30);

/// The addresses behind a Service.
#[derive(Default)]
struct Endpoints {
    ready: usize,
    not_ready: usize,
    changed_at: Option<Time>,
}

/// The Service whose addresses an EndpointSlice or an Endpoints object lists.
pub(in crate::views::health) fn service_of_endpoints(object: &Object) -> Option<ObjectKey> {
    let key = object.key();
    let name = match &key.kind {
        kind if *kind == ENDPOINTS => &key.name,
        kind if *kind == ENDPOINT_SLICE => label(object, SERVICE_NAME)?,
        _ => return None,
    };
    Some(ObjectKey::new(SERVICE, &key.namespace, name))
}

/// `None` if no EndpointSlice or Endpoints of the Service was recorded.
///
/// Only the slices that were found are recorded as read. [`service_of_endpoints`] reports a new one.
fn endpoints_of(cx: &RowContext, service: &ObjectKey) -> Option<Endpoints> {
    let labels = BTreeMap::from([(SERVICE_NAME.into(), service.name.clone())]);
    let slices = cx.state.select(&Query::all(ENDPOINT_SLICE, Some(&service.namespace)).with_labels(labels));
    let mut sources: Vec<&Object> = slices.iter().filter_map(|slice| cx.object(slice.object.key())).collect();
    if sources.is_empty() {
        sources.push(cx.object(&ObjectKey::new(ENDPOINTS, &service.namespace, &service.name))?);
    }

    let mut found = Endpoints::default();
    for source in sources {
        for endpoint in items(&field(source, &["endpoints"]).unwrap_or_default()) {
            *if endpoint["conditions"]["ready"] == false { &mut found.not_ready } else { &mut found.ready } += 1;
        }
        for subset in items(&field(source, &["subsets"]).unwrap_or_default()) {
            found.ready += items(&subset["addresses"]).count();
            found.not_ready += items(&subset["notReadyAddresses"]).count();
        }
        let changed_at = annotation(source, "endpoints.kubernetes.io/last-change-trigger-time");
        // A new selector empties the list without a trigger time.
        found.changed_at = found.changed_at.max(changed_at.and_then(|time| time.parse().ok()).or(source.written_at()));
    }
    Some(found)
}

pub(super) fn service(service: &Subject) -> Assessment {
    let service_type = service.spec("type");
    let mut signs = Vec::new();
    if service_type == "LoadBalancer" && service.status.is_object() && !has_address(service) {
        let symptom = Symptom::new("Pending", "its load balancer has no address", service.object.created_at());
        signs.push(Sign::Progress(symptom, ADDRESS_LIMIT));
    }

    let mut workload = None;
    match endpoints_of(service.cx, service.object.key()) {
        _ if service_type == "ExternalName" => signs.push(Sign::Good),
        None => {}
        Some(endpoints) if endpoints.ready > 0 => signs.push(Sign::Good),
        Some(endpoints) => {
            workload = selected_workload(service, &service.spec("selector"));
            signs.extend(without_ready_endpoint(service, &endpoints, workload));
        }
    }
    Assessment { part_of: workload.map(|workload| workload.key().clone()), ..assess(service, signs) }
}

fn without_ready_endpoint(service: &Subject, endpoints: &Endpoints, workload: Option<&Object>) -> Option<Sign> {
    let since = endpoints.changed_at.or(service.object.created_at());
    let symptom = |message: String| Symptom::new("NoReadyEndpoint", message, since);
    if let Some(workload) = workload.filter(|workload| wants_no_pod(workload)) {
        return Some(Sign::Paused(symptom(format!("{} is scaled to zero", workload.key()))));
    }
    if endpoints.not_ready > 0 {
        return Some(after_grace(symptom(format!("0 of {} endpoints are ready", endpoints.not_ready))));
    }

    // Operators and charts make Services for roles that no pod may have, such as a database's replicas, or for
    // scraping pods that may not exist.
    let selector = service.spec("selector");
    let labels = selector.as_object().filter(|labels| !labels.is_empty())?;
    let is_optional = service.spec("clusterIP") == "None" || !service.object.owner_references().is_empty();
    let labels: Vec<String> = labels.iter().map(|(name, value)| format!("{name}={}", text(value))).collect();
    (!is_optional).then(|| after_grace(symptom(format!("no running pod has the labels {}", labels.join(",")))))
}

fn wants_no_pod(workload: &Object) -> bool {
    field(workload, &["spec", "replicas"]).or_else(|| field(workload, &["status", "desiredNumberScheduled"])) == Some(0)
}

fn after_grace(symptom: Symptom) -> Sign {
    if symptom.since.is_some() { Sign::Progress(symptom, GRACE) } else { Sign::Failed(symptom) }
}

fn has_address(subject: &Subject) -> bool {
    items(&subject.status["loadBalancer"]["ingress"]).next().is_some()
}

/// The sign of a Service that `subject` names and that does not exist. When it went is not known.
fn missing_service(subject: &Subject, service: &ObjectKey, consequence: &str) -> Option<Sign> {
    if !subject.cx.is_absent(service) {
        return None;
    }
    let symptom = Symptom::new("ServiceNotFound", format!("{service} does not exist{consequence}"), None);
    let is_new = subject.object.created_at().is_some_and(|time| !subject.cx.has_lasted(time, GRACE));
    Some(if is_new { Sign::Busy(symptom) } else { Sign::Failed(symptom) })
}

/// Many ingress controllers never write an address, so an Ingress without one is unknown and not failing.
pub(super) fn ingress(ingress: &Subject) -> Assessment {
    let rules = ingress.spec("rules");
    let default_backend = ingress.spec("defaultBackend");
    let backends = items(&rules).flat_map(|rule| items(&rule["http"]["paths"])).map(|path| &path["backend"]);
    // With this port, the AWS load balancer controller takes the name for that of an action and not of a Service.
    let services = backends.chain([&default_backend]).map(|backend| &backend["service"]);
    let services = services.filter(|service| service["port"]["name"] != "use-annotation");
    let names: BTreeSet<&str> = services.filter_map(|service| service["name"].as_str()).collect();

    let missing = names.into_iter().filter_map(|name| missing_service(ingress, &neighbour(ingress, SERVICE, name), ""));
    assess(ingress, missing.chain(has_address(ingress).then_some(Sign::Good)))
}

pub(super) fn route(route: &Subject) -> Assessment {
    let mut signs = convention::signs(route);
    if let Some(name) = route.spec("to")["name"].as_str() {
        signs.extend(missing_service(route, &neighbour(route, SERVICE, name), ""));
    }
    Assessment::of(signs, route.cx)
}

/// A Service that exists but has no ready endpoint is reported itself, unless it may be optional. A webhook that
/// refuses requests without it shows that it is not.
pub(super) fn webhooks(configuration: &Subject) -> Assessment {
    let mut signs = Vec::new();
    for webhook in items(&field::<Value>(configuration.object, &["webhooks"]).unwrap_or_default()) {
        let reference = &webhook["clientConfig"]["service"];
        let Some(name) = reference["name"].as_str() else { continue };
        let service = ObjectKey::new(SERVICE, text(&reference["namespace"]), name);
        let is_required = webhook["failurePolicy"] != "Ignore";
        let consequence =
            if is_required { ", so the requests that it checks are refused" } else { ", so its checks are skipped" };

        if configuration.cx.object(&service).is_none() {
            signs.extend(missing_service(configuration, &service, consequence));
            continue;
        }
        // This covers a slice that appears later, of which only the Service's own row would hear.
        configuration.cx.note_query(Query::all(ENDPOINT_SLICE, Some(&service.namespace)));
        signs.extend(endpoints_of(configuration.cx, &service).map(|endpoints| match endpoints {
            Endpoints { ready: 0, changed_at, .. } if is_required => {
                let message = format!("{service} has no ready endpoint{consequence}");
                after_grace(Symptom::new("NoReadyEndpoint", message, changed_at))
            }
            _ => Sign::Good,
        }));
    }
    assess(configuration, signs)
}
