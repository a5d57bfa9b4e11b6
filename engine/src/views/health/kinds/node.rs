//! Judges nodes, and the certificate requests without which a node cannot join.

use super::assess;
use crate::Span;
use crate::views::health::convention::Words;
use crate::views::health::sign::{Assessment, Sign, Symptom};
use crate::views::health::status::{Subject, annotation, items, text, truth};

/// The words in the conditions that the kubelet and node problem detectors set to true for a problem.
const PROBLEMS: &str = "pressure deadlock readonly only problem problems frequent corruption hung full exhausted";
const MACHINE_CONFIG_STATE: &str = "machineconfiguration.openshift.io/state";
const MACHINE_CONFIG_REASON: &str = "machineconfiguration.openshift.io/reason";
/// A physical server can take this long to restart.
const START_LIMIT: Span = Span::minutes(20);
/// An approver answers a kubelet's request within seconds.
const APPROVAL_LIMIT: Span = Span::minutes(15);

pub(super) fn judge(node: &Subject) -> Assessment {
    let mut signs = Vec::new();
    for condition in items(&node.status["conditions"]) {
        let name = Words::of(text(&condition["type"]));
        let is_bad = match truth(condition) {
            Some(true) => !name.names_a_working_part() && (name.says_failure() || name.has(PROBLEMS)),
            Some(false) => name.names_a_working_part(),
            None => name.is("ready"),
        };
        signs.push(match is_bad.then(|| Symptom::of_condition(condition)) {
            Some(symptom) if name.is("ready") && is_starting(node, &symptom) => Sign::Progress(symptom, START_LIMIT),
            Some(symptom) => Sign::Failed(symptom),
            None => Sign::Good,
        });
    }

    if let Some(state @ ("Degraded" | "Unreconcilable")) = annotation(node.object, MACHINE_CONFIG_STATE).as_deref() {
        let reason = annotation(node.object, MACHINE_CONFIG_REASON).unwrap_or_default();
        signs.push(Sign::Failed(Symptom::new(format!("machine config {state}"), reason, None)));
    }
    // A cordon must not hide a restart that takes too long.
    if node.spec("unschedulable") == true && !signs.iter().any(|sign| matches!(sign, Sign::Progress(..))) {
        signs.push(Sign::paused("Cordoned"));
    }
    assess(node, signs)
}

/// Whether a node is not ready because it is being restarted for an update, or is new and waits for its network.
fn is_starting(node: &Subject, not_ready: &Symptom) -> bool {
    let Some(since) = not_ready.since else { return false };
    let was_never_ready = node.object.created_at().is_some_and(|created_at| since - created_at < Span::minutes(1));
    annotation(node.object, MACHINE_CONFIG_STATE).as_deref() == Some("Working")
        || was_never_ready && not_ready.message.contains("NetworkReady=false")
}

/// A request that was denied has had its answer. Only one of a kubelet that nobody answers is a failure.
pub(super) fn signing_request(request: &Subject) -> Assessment {
    if items(&request.status["conditions"]).next().is_some() {
        return super::by_conditions(request, &["Failed"], &["Approved"]);
    }
    let message = format!("nobody has approved the request of {}", text(&request.spec("username")));
    let symptom = Symptom::new("Pending", message, request.object.created_at());
    let is_of_kubelet = text(&request.spec("signerName")).contains("kubelet");
    assess(request, [if is_of_kubelet { Sign::Progress(symptom, APPROVAL_LIMIT) } else { Sign::Busy(symptom) }])
}
