//! The changes that cut a pod off from what it calls: those of the Services, and of the NetworkPolicies on the way.

use std::collections::BTreeSet;

use driftlog_engine::{Kind, Object, ObjectKey, pod_selector_of};
use serde_json::Value;

use super::Case;
use super::pods::Pod;
use crate::Edit;
use crate::query::edits::namespace_of;
use crate::query::fields::{items, text};
use crate::query::why::Link;
use crate::query::why::evidence::words_in;
use crate::query::why::inquiry::{Inquiry, Weight};
use crate::query::why::selectors::selects;

const SERVICE: Kind = Kind::fixed("", "Service");
const NETWORK_POLICY: Kind = Kind::fixed("networking.k8s.io", "NetworkPolicy");
const NETWORK_ERRORS: [&str; 7] = [
    "timeout",
    "timed out",
    "no route to host",
    "connection refused",
    "deadline exceeded",
    "no such host",
    "unreachable",
];

/// The Services that a host name can mean, as `db`, `db.shop.svc` and `db-0.db.shop.svc` all mean `shop/db`.
fn services_in(host: &str, namespace: &str) -> Vec<ObjectKey> {
    let labels = Vec::from_iter(host.split('.').take(3));
    let named_at = |at: usize| ObjectKey::new(SERVICE, labels.get(at + 1).unwrap_or(&namespace), labels[at]);
    (0..labels.len().min(2)).map(named_at).collect()
}

impl Inquiry<'_, '_> {
    /// Blames the policies that limit the pod's own connections.
    pub(super) fn blame_egress_policies(&mut self, case: &Case) {
        let Some(pod) = case.pod else { return };
        // The kubelet's own probes pass every policy, so their errors are no sign of one.
        let mut own_lines = case.messages().text.lines().filter(|line| !line.contains("probe failed"));
        let is_cut_off = own_lines.any(|line| NETWORK_ERRORS.iter().any(|error| line.to_lowercase().contains(error)));
        let (weight, reason) = match is_cut_off {
            true => (Weight::Likely, "the failure speaks of a connection that failed"),
            false => (Weight::Weak, "the failure began soon after it"),
        };
        for policy in self.policies_selecting(&pod.key.namespace, pod.labels()) {
            if !items(&self.past.intent(policy)["spec"]["policyTypes"]).any(|it| it == "Egress") {
                continue;
            }
            let mut edits = self.past.lasting_edits(policy, case.last_good_start());
            edits.retain(|edit| {
                let is_near = is_cut_off || case.complaint.is_recent(edit);
                (edit.fields.is_empty() || changes_spec(edit)) && case.complaint.could_follow(edit) && is_near
            });
            self.follow(Link::new(pod.key, "is selected by", policy), |inquiry| {
                for edit in &edits {
                    inquiry.blame(edit, weight, "it limits what the pods may connect to", reason);
                }
            });
        }
    }

    /// Looks at the Services whose host names are in the pod's variables, arguments, configuration or messages.
    pub(super) fn follow_called_services(&mut self, case: &Case) {
        let Some(pod) = case.pod else { return };
        let settings = self.words_in_settings(case, pod);
        let services_of = |host: &str| services_in(host, &pod.key.namespace);
        let named = BTreeSet::from_iter(case.messages().words().flat_map(services_of));
        let configured = BTreeSet::from_iter(settings.iter().flat_map(|word| services_of(word)));

        for service in named.union(&configured) {
            let Some(last) = self.past.last_version(service) else { continue };
            let address = text(&self.past.intent(service)["spec"]["clusterIP"]);
            let is_named = named.contains(service) || case.messages().has_word(address);
            let link = Link::new(pod.key, "calls", service);

            // A pod's own Service is down because the pod is. Only the members of a cluster call each other by it.
            let selects_pod = pod_selector_of(last).is_some_and(|selector| selects(&selector, pod.labels()));
            if selects_pod && service.namespace == pod.key.namespace {
                if case.messages().has_any(&[&format!(".{}.", service.name)]) {
                    self.follow(link, |inquiry| inquiry.blame_service_edits(case, service, changes_spec));
                }
                continue;
            }

            let most = if is_named { Weight::Strong } else { Weight::Plausible };
            let note = if self.past.exists(service) { "" } else { "which does not exist" };
            self.follow_loosely(link.clone().noting(note), most, case.onset());
            self.follow(link, |inquiry| {
                inquiry.blame_service_edits(case, service, |edit| takes_port_away(edit, &settings));
                inquiry.blame_ingress_policies(case, pod, service, most.min(Weight::Likely));
            });
        }
    }

    fn words_in_settings(&self, case: &Case, pod: &Pod) -> BTreeSet<String> {
        let mut words = BTreeSet::new();
        for container in items(&pod.spec()["containers"]).chain(items(&pod.spec()["initContainers"])) {
            let values = items(&container["env"]).map(|variable| &variable["value"]);
            words.extend(values.chain([&container["command"], &container["args"]]).flat_map(|it| words_in(Some(it))));
        }
        words.extend(case.configuration().flat_map(|it| words_in(self.past.intent(&it.target).get("data"))));
        words
    }

    fn blame_service_edits(&mut self, case: &Case, service: &ObjectKey, is_relevant: impl Fn(&Edit) -> bool) {
        for edit in self.past.lasting_edits(service, case.last_good_start()) {
            if (edit.after.is_none() || is_relevant(&edit)) && case.complaint.could_follow(&edit) {
                let reason = "the pods call that Service, and none has started well since";
                self.blame(&edit, Weight::Likely, format!("it changed how {service} is reached"), reason);
            }
        }
    }

    /// Blames the change before which the pod could connect to the Service's pods, if now it cannot.
    fn blame_ingress_policies(&mut self, case: &Case, pod: &Pod, service: &ObjectKey, weight: Weight) {
        let callee = &self.past.intent(service)["spec"]["selector"];
        let namespace = self.past.intent(&namespace_of(pod.key));
        let caller = Caller {
            labels: pod.labels(),
            namespace_labels: &namespace["metadata"]["labels"],
            is_in_same_namespace: service.namespace == pod.key.namespace,
        };
        let policies = self.past.of_kind(&NETWORK_POLICY, Some(&service.namespace));
        let present = |key: &&ObjectKey| self.past.last_version(key).filter(|_| self.past.exists(key));
        let is_open = |changed: &ObjectKey, version: Option<&Object>| {
            let others = policies.iter().filter(|key| **key != changed).filter_map(present).map(|policy| &**policy);
            let verdicts =
                Vec::from_iter(others.chain(version).filter_map(|policy| caller.is_admitted(policy, callee)));
            verdicts.is_empty() || verdicts.contains(&true)
        };

        let mut closing = Vec::new();
        for policy in policies.iter().filter(|key| !is_open(key, present(key).map(|policy| &**policy))) {
            let mut edits = self.past.edits(policy).iter().filter(|edit| Some(edit.time) > case.last_good_start());
            closing.extend(edits.rfind(|edit| is_open(policy, edit.before.as_deref())));
        }
        for edit in closing.into_iter().filter(|edit| case.complaint.could_follow(edit)) {
            self.follow(Link::new(service, "has its pods guarded by", &edit.object), |inquiry| {
                let link = format!("the pods may no longer connect to those of {service}");
                inquiry.blame(edit, weight, link, "the policies admitted them before this change");
            });
        }
    }
}

/// A pod, as a NetworkPolicy sees it.
struct Caller<'a> {
    labels: &'a Value,
    namespace_labels: &'a Value,
    is_in_same_namespace: bool,
}

impl Caller<'_> {
    /// `None` if the policy does not govern connections to pods with the labels `callee`. Ports are not considered.
    fn is_admitted(&self, policy: &Object, callee: &Value) -> Option<bool> {
        let spec = &policy.intent()["spec"];
        let governs_ingress = spec["policyTypes"].is_null() || items(&spec["policyTypes"]).any(|it| it == "Ingress");
        let admits =
            |rule: &Value| rule["from"].get(0).is_none() || items(&rule["from"]).any(|peer| self.is_peer(peer));
        (governs_ingress && selects(&spec["podSelector"], callee)).then(|| items(&spec["ingress"]).any(admits))
    }

    /// A block of addresses may or may not have the pod's, so it is taken to.
    fn is_peer(&self, peer: &Value) -> bool {
        let is_in_namespace = match &peer["namespaceSelector"] {
            Value::Null => self.is_in_same_namespace,
            selector => selects(selector, self.namespace_labels),
        };
        peer["ipBlock"].is_object() || is_in_namespace && selects(&peer["podSelector"], self.labels)
    }
}

fn changes_spec(edit: &Edit) -> bool {
    edit.fields.iter().any(|field| field.path.starts_with("spec"))
}

/// Whether a Service lost a port whose number is in the caller's settings.
fn takes_port_away(edit: &Edit, settings: &BTreeSet<String>) -> bool {
    let ports = |version: Option<&Object>| {
        let intent = version.map(Object::intent).unwrap_or_default();
        BTreeSet::from_iter(items(&intent["spec"]["ports"]).map(|port| port["port"].to_string()))
    };
    ports(edit.before.as_deref()).difference(&ports(edit.after.as_deref())).any(|port| settings.contains(port))
}
