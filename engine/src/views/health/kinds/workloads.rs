//! Judges the kinds that run pods, and those that scale or protect them.

use serde_json::Value;

use super::{assess, condition_signs};
use crate::Span;
use crate::views::health::convention::{lag, scaled_to_zero, too_few_ready};
use crate::views::health::sign::{Assessment, Sign, Symptom};
use crate::views::health::status::{Subject, annotation, items, text};
use crate::views::health::workload::selected_workload;

/// During a rollout, a pod may be missing for this long after the status last changed.
const ROLLOUT_STEP: Span = Span::minutes(10);

pub(super) fn paused_by(subject: &Subject, switch: &str) -> Option<Sign> {
    (subject.spec(switch) == true).then(|| Sign::paused(format!("spec.{switch}=true")))
}

/// A Deployment reports a rollout that takes too long itself, and its pods report their own failures.
pub(super) fn deployment(deployment: &Subject) -> Assessment {
    let mut signs = condition_signs(deployment, &["ReplicaFailure"], &["Available", "Progressing"]);
    // A paused Deployment has `Progressing=Unknown`.
    signs.retain(|sign| !matches!(sign, Sign::Failed(symptom) if symptom.state == "Progressing=Unknown"));

    let wanted = deployment.spec("replicas").as_u64().unwrap_or(1);
    let ready = deployment.count("readyReplicas").max(deployment.count("availableReplicas"));
    if deployment.status["replicas"].is_u64() && ready < wanted {
        signs.push(Sign::Busy(too_few_ready(ready, wanted)));
    }
    signs.extend([paused_by(deployment, "paused"), scaled_to_zero(deployment), lag(deployment)].into_iter().flatten());
    assess(deployment, signs)
}

pub(super) fn stateful_set(set: &Subject) -> Assessment {
    let wanted = set.spec("replicas").as_u64().unwrap_or(1);
    let is_rolling = set.status["currentRevision"] != set.status["updateRevision"];
    let sign = count_of_ready(set, set.count("readyReplicas"), wanted, is_rolling);
    assess(
        set,
        [sign, scaled_to_zero(set), lag(set).filter(|_| set.count("readyReplicas") >= wanted)].into_iter().flatten(),
    )
}

pub(super) fn daemon_set(set: &Subject) -> Assessment {
    let wanted = set.count("desiredNumberScheduled");
    let is_rolling = set.count("updatedNumberScheduled") < wanted;
    let sign = count_of_ready(set, set.count("numberReady"), wanted, is_rolling);
    assess(set, [sign, lag(set).filter(|_| set.count("numberReady") >= wanted)].into_iter().flatten())
}

/// A StatefulSet creates its pods one by one, so only those that exist count.
pub(in crate::views::health) fn unready_pods(set: &Subject) -> u64 {
    match set.object.key().kind.name.as_str() {
        "StatefulSet" => set.count("replicas").saturating_sub(set.count("readyReplicas")),
        "DaemonSet" => set.count("desiredNumberScheduled").saturating_sub(set.count("numberReady")),
        _ => 0,
    }
}

/// `None` for a manifest that was never applied, which has no status.
fn count_of_ready(set: &Subject, ready: u64, wanted: u64, is_rolling: bool) -> Option<Sign> {
    set.status.as_object()?;
    let symptom = too_few_ready(ready, wanted);
    Some(match set.object.last_written_at() {
        _ if ready >= wanted => Sign::Good,
        Some(time) if is_rolling && !set.cx.has_lasted(time, ROLLOUT_STEP) => Sign::Busy(symptom),
        _ => Sign::Failed(symptom),
    })
}

/// `ScalingLimited` only says that the autoscaler keeps to its bounds.
pub(super) fn autoscaler(autoscaler: &Subject) -> Assessment {
    // In `autoscaling/v1`, the conditions are in an annotation.
    let annotated = annotation(autoscaler.object, "autoscaling.alpha.kubernetes.io/conditions");
    let annotated: Value = annotated.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
    let conditions = items(&autoscaler.status["conditions"]).chain(items(&annotated));
    let conditions = conditions.filter(|condition| matches!(text(&condition["type"]), "AbleToScale" | "ScalingActive"));
    let signs = conditions.map(|condition| match text(&condition["reason"]) {
        _ if condition["status"] == "True" => Sign::Good,
        "ScalingDisabled" => Sign::Paused(Symptom::of_condition(condition)),
        _ => Sign::Failed(Symptom::of_condition(condition)),
    });
    assess(autoscaler, signs)
}

/// A budget that allows no disruption is doing its job. It has failed when fewer pods are healthy than it promises.
pub(super) fn disruption_budget(budget: &Subject) -> Assessment {
    let allowed = budget.condition("DisruptionAllowed");
    let healthy = budget.count("currentHealthy");
    let wanted = budget.count("desiredHealthy");
    let sign = match allowed {
        Some(condition) if condition["reason"] == "SyncFailed" => Some(Sign::Failed(Symptom::of_condition(condition))),
        _ if healthy < wanted && budget.count("expectedPods") > 0 => {
            let message = format!("{healthy} pods are healthy, and it needs {wanted}");
            Some(Sign::Failed(Symptom::new("InsufficientPods", message, None)))
        }
        _ => budget.status.is_object().then_some(Sign::Good),
    };
    let mut assessment = assess(budget, sign);
    if !assessment.symptoms.is_empty() {
        assessment.part_of =
            selected_workload(budget, &budget.spec("selector")["matchLabels"]).map(|it| it.key().clone());
    }
    assessment
}
