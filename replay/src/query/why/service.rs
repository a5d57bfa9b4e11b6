//! Why a Service reaches no pod, and why an Ingress or a Route does not reach its Service.

use std::collections::BTreeSet;
use std::sync::Arc;

use driftlog_engine::{Change, Kind, Object, ObjectKey, pod_selector_of, pod_template_pointer};
use serde_json::Value;

use super::inquiry::{Inquiry, Weight};
use super::selectors::selects;
use super::workload::pods::{POD, Pod};
use super::workload::{WORKLOAD_KINDS, template_of};
use super::{Link, SubjectState};
use crate::query::fields::{items, text};

const ADVICE: &str = "Compare the Service's selector and ports with the labels and ports of the pods that it is for.";

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn examine_service(&mut self, service: &ObjectKey) {
        self.require(&POD, &service.namespace);
        let by_workload = self.investigator.pods_in(&service.namespace);
        let live = Vec::from_iter(by_workload.values().flatten().filter(|pod| pod.is_live()));
        let selector = self.past.last_version(service).and_then(|object| pod_selector_of(object));
        let is_selected = |pod: &&Pod| selector.as_ref().is_some_and(|it| selects(it, pod.labels()));
        let selected = Vec::from_iter(live.iter().copied().filter(is_selected));

        let ready = Vec::from_iter(selected.iter().copied().filter(|pod| pod.life.ready_since.is_some()));
        if let Some(pod) = ready.first() {
            self.policies_selecting(&service.namespace, pod.labels()).into_iter().for_each(|it| self.relate(it));
            return self.check_target_ports(service, &ready);
        }

        // A Service without a selector gets its addresses from elsewhere.
        let Some(selector) = selector else { return };
        let before = self.suspects.len();
        self.blame_selector(service, &live);
        for workload in BTreeSet::from_iter(selected.iter().map(|pod| &pod.workload)) {
            self.follow(Link::new(service, "selects the pods of", workload), |inquiry| inquiry.examine(workload));
        }
        if selected.is_empty() {
            self.examine_former_backends(service, &selector);
            self.advise(ADVICE);
        }

        let has_had_pods = by_workload.values().flatten().any(|pod| selects(&selector, pod.labels()));
        let is_failing = self.trouble(service).is_some_and(|(state, _)| state == SubjectState::Failing);
        if self.suspects.len() == before && is_failing && !has_had_pods {
            for creation in self.past.edits(service).iter().filter(|edit| edit.change == Change::Added) {
                let link = "the Service was created with a selector that matches no pod";
                self.blame(creation, Weight::Likely, link, "no pod with those labels was ever recorded");
            }
        }
    }

    fn blame_selector(&mut self, service: &ObjectKey, live: &[&Pod]) {
        let count = |version: &Object| {
            let Some(selector) = pod_selector_of(version) else { return 0 };
            live.iter().filter(|pod| pod.life.ready_since.is_some() && selects(&selector, pod.labels())).count()
        };
        if let Some(edit) = self.past.breaking_edit(service, |version| count(version) > 0) {
            self.mark_failing();
            let reason = "the old selector matches pods that are ready, and the new one matches none";
            self.blame(edit, Weight::Proven, "the Service no longer selects its pods", reason);
        }
    }

    /// Looks at the workloads whose pods the selector would match, or once did.
    fn examine_former_backends(&mut self, service: &ObjectKey, selector: &Value) {
        let matches = |version: &Object| selects(selector, &template_of(version)["metadata"]["labels"]);
        for kind in WORKLOAD_KINDS.iter().chain([&POD]) {
            for workload in self.past.of_kind(kind, Some(&service.namespace)) {
                let Some(last) = self.past.last_version(workload) else { continue };
                if last.owner_references().iter().any(|owner| pod_template_pointer(&owner.kind).is_some()) {
                    continue;
                }
                if matches(last) {
                    let relation =
                        if self.past.exists(workload) { "selects the pods of" } else { "selected the pods of" };
                    self.follow(Link::new(service, relation, workload), |inquiry| inquiry.examine(workload));
                } else if let Some(edit) = self.past.breaking_edit(workload, matches) {
                    self.follow(Link::new(service, "selected the pods of", workload), |inquiry| {
                        inquiry.mark_failing();
                        let reason = "the selector matches the old labels, and no pod has them now";
                        inquiry.blame(edit, Weight::Proven, format!("{service} no longer selects those pods"), reason);
                    });
                }
            }
        }
    }

    /// A container need not declare a port that it listens on, so a number is wrong only if it used to be declared.
    fn check_target_ports(&mut self, service: &ObjectKey, ready: &[&Pod]) {
        let ports = self.past.intent(service);
        let Some(pod) = ready.iter().max_by_key(|pod| pod.life.started) else { return };
        if ready.iter().any(|pod| unserved_port(ports, &pod.value).is_none()) {
            return;
        }
        let port = unserved_port(ports, &pod.value).unwrap_or_default();
        let link = format!("the Service sends requests to port {port}, which its pods do not declare");
        let reason = "the two sides agreed before this change";

        let of_service =
            self.past.breaking_edit(service, |version| unserved_port(&version.intent(), &pod.value).is_none());
        let of_pods =
            self.past.breaking_edit(&pod.workload, |version| unserved_port(ports, &template_of(version)).is_none());
        let is_named = port.parse::<u16>().is_err();
        // Dropping a declaration changes nothing for a numbered port. Declaring another number in its place does.
        let count = |version: &Option<Arc<Object>>| version.as_ref().map(|it| declared_ports(&template_of(it)).len());
        let of_pods = of_pods.filter(|edit| is_named || count(&edit.after) >= count(&edit.before));
        if !is_named && of_service.or(of_pods).is_none() {
            return;
        }
        self.mark_failing();
        self.advise(ADVICE);
        let weight = if is_named { Weight::Proven } else { Weight::Likely };
        let to_pods =
            Link::new(service, "selects the pods of", &pod.workload).noting(format!("which have no port {port}"));
        self.follow(to_pods, |inquiry| {
            of_service.into_iter().chain(of_pods).for_each(|edit| inquiry.blame(edit, weight, &link, reason));
        });
    }

    /// Checks that the Service has each port that an Ingress or a Route sends requests to.
    pub(super) fn check_backend_ports(&mut self, front: &ObjectKey, service: &ObjectKey) {
        let unknown = |front: &Value, ports: &Value| {
            let has = |wanted: &Value| {
                let is_route = front["spec"]["to"].is_object();
                let number = if is_route { "targetPort" } else { "port" };
                items(&ports["spec"]["ports"]).any(|port| port["name"] == *wanted || port[number] == *wanted)
            };
            wanted_ports(front, &service.name).into_iter().find(|wanted| !has(wanted)).map(plain)
        };
        let (wanted, offered) = (self.past.intent(front), self.past.intent(service));
        let Some(port) = unknown(wanted, offered).filter(|_| offered["spec"]["type"] != "ExternalName") else { return };

        self.mark_failing();
        let of_front = self.past.breaking_edit(front, |version| unknown(&version.intent(), offered).is_none());
        let of_service = self.past.breaking_edit(service, |version| unknown(wanted, &version.intent()).is_none());
        let link = format!("{front} sends requests to port {port}, which {service} does not have");
        self.follow(
            Link::new(front, "sends requests to", service).noting(format!("which has no port {port}")),
            |inquiry| {
                for edit in of_front.into_iter().chain(of_service) {
                    inquiry.blame(edit, Weight::Proven, &link, "the two sides agreed before this change");
                }
            },
        );
    }

    /// The NetworkPolicies that apply to pods with these labels, or did until they were deleted.
    pub(super) fn policies_selecting(&self, namespace: &str, labels: &Value) -> Vec<&'a ObjectKey> {
        let mut policies = self.past.of_kind(&Kind::fixed("networking.k8s.io", "NetworkPolicy"), Some(namespace));
        policies.retain(|key| {
            let selector = self.past.last_version(key).and_then(|policy| pod_selector_of(policy));
            selector.is_some_and(|selector| selects(&selector, labels))
        });
        policies
    }
}

fn declared_ports(pod: &Value) -> Vec<&Value> {
    let containers = items(&pod["spec"]["containers"]).chain(items(&pod["spec"]["initContainers"]));
    containers.flat_map(|container| items(&container["ports"])).collect()
}

/// A target port of the Service that no container of the pod declares.
fn unserved_port(service: &Value, pod: &Value) -> Option<String> {
    let declared = declared_ports(pod);
    let targets = items(&service["spec"]["ports"]).map(|port| port.get("targetPort").unwrap_or(&port["port"]));
    let is_declared =
        |target: &&Value| declared.iter().any(|it| it["name"] == **target || it["containerPort"] == **target);
    targets.into_iter().find(|target| !is_declared(target)).map(plain)
}

/// The names and numbers of the ports that an Ingress or a Route asks of one Service.
fn wanted_ports<'a>(front: &'a Value, service: &str) -> Vec<&'a Value> {
    let spec = &front["spec"];
    let paths = items(&spec["rules"]).flat_map(|rule| items(&rule["http"]["paths"]));
    let backends = paths.map(|path| &path["backend"]).chain([&spec["defaultBackend"]]).map(|it| &it["service"]);
    let of_ingress =
        backends.filter(|it| it["name"] == service).flat_map(|it| [&it["port"]["number"], &it["port"]["name"]]);
    let of_route = (spec["to"]["name"] == service).then(|| &spec["port"]["targetPort"]);
    of_ingress.chain(of_route).filter(|port| !port.is_null()).collect()
}

fn plain(port: &Value) -> String {
    if port.is_string() { text(port).into() } else { port.to_string() }
}
