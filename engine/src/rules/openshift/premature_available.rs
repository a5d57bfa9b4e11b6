//! Finds hosted clusters that report `Available` before all their components have come up for the first time
//! (OCPBUGS-74648).
//!
//! The rule does not correct `Available`, which the operator would recompute at once. It maintains a condition of its
//! own, `InitialRolloutComplete`, for automation to wait on.

use serde_json::json;

use crate::reads::Typed;
use crate::rules::framework::{Context, Fault, Plan, Step, Verdict, count_of, join_limited, with_item};
use crate::rules::openshift::kinds::hypershift::{Component, HostedCluster, control_plane_namespace};
use crate::{Impact, Need, Object, Right, RuleInfo, Severity, Span};

pub(crate) static RULE: RuleInfo = RuleInfo {
    name: "premature-available",
    version: 1,
    summary: "a hosted cluster says Available before its components are up",
    grace: Span::seconds(10),
    severity: Severity::Warning,
    needs: &[Need::subject::<HostedCluster>(), Need::of::<Component>()],
    evaluate,
    rights: &[Right::to_status::<HostedCluster>()],
    ..RuleInfo::DEFAULT
};

/// The type of the condition that the rule maintains.
pub(crate) const GATE: &str = "InitialRolloutComplete";
/// The note that the first rollout has completed. After that, a component that goes down is not this rule's concern.
const COMPLETE_NOTE: &str = "rolled-out";

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let cluster = cx.parse_as::<HostedCluster>(subject)?;
    let namespace = control_plane_namespace(cluster.key());

    // The condition counts as well as the note, so that a daemon with a new store does not set it back to False.
    let is_gate_open = cluster.status.conditions.is_true(GATE);
    if is_gate_open || cx.note(subject, COMPLETE_NOTE).is_some() || cluster.has_completed_a_version() {
        cx.set_note(COMPLETE_NOTE, true);
        let needs_gate = !is_gate_open && cx.has_any_within::<Component>(&namespace);
        let plan = if needs_gate { set_gate(cx, cluster, true) } else { None };
        return Some(Verdict { fault: None, plan });
    }

    let components = cx.within::<Component>(&namespace);
    let down: Vec<&str> =
        components.iter().filter(|found| !found.status.conditions.is_true("Available")).map(Typed::name).collect();
    let available = cluster.status.conditions.is_true("Available");
    let complete =
        available && !components.is_empty() && down.is_empty() && cx.has_complete_list::<Component>(Some(&namespace));
    if complete {
        cx.set_note(COMPLETE_NOTE, true);
    }

    let fault = (available && !down.is_empty()).then(|| {
        let all = count_of(components.len(), "component");
        let names = join_limited(&down, ", ");
        let message = format!("it says Available while {} of its {all} are not: {names}", down.len());
        let advice = format!("Do not hand the cluster over yet. Have automation wait for {GATE} instead of Available.");
        Fault::new("AvailableBeforeRollout", message, advice)
    });
    let plan = if components.is_empty() { None } else { set_gate(cx, cluster, complete) };
    Some(Verdict { fault, plan })
}

/// The patch that sets the rule's condition, unless it already has the right status.
fn set_gate(cx: &Context, cluster: Typed<HostedCluster>, complete: bool) -> Option<Plan> {
    let status = if complete { "True" } else { "False" };
    if cluster.status.conditions.status(GATE) == Some(status) {
        return None;
    }

    let (reason, message) = if complete {
        ("AsExpected", "The initial rollout of the control plane is complete.")
    } else {
        ("ComponentsNotAvailable", "The control plane has not yet been available with all its components.")
    };
    // The condition has no observedGeneration. With one, `kubectl wait` would hang after any change to the spec.
    let gate = json!({
        "type": GATE,
        "status": status,
        "reason": reason,
        "message": message,
        "lastTransitionTime": cx.now().whole_seconds(),
    });
    let whole = cluster.object.value().ok()?;
    let others = whole["status"]["conditions"].as_array().map(Vec::as_slice).unwrap_or_default();
    let patch = Step::patch_status(cluster.object, json!({"conditions": with_item(others, &["type"], gate)}));
    Some(Plan::new(format!("set {GATE}={status}"), status, [patch]).impact(Impact::Routine).upkeep())
}
