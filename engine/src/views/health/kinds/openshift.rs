//! Judges the kinds of OpenShift, HyperShift and the Operator Lifecycle Manager.

use serde_json::Value;

use super::{assess, condition_signs};
use crate::object::typed::Projection;
use crate::rules::openshift::kinds::olm::Subscription;
use crate::views::health::convention::{self, lag, paused};
use crate::views::health::sign::{Assessment, PROGRESS_LIMIT, Sign, Symptom};
use crate::views::health::status::{Subject, field, items, label, text, time, true_condition, truth};
use crate::{Name, Object, ObjectKey, Span};

/// An operator can wait for every control plane node to restart.
const OPERATOR_LIMIT: Span = Span::minutes(4 * 60);
/// The time to drain, update and restart one node.
const MINUTES_PER_NODE: i64 = 30;
const MACHINE_LIMIT: Span = Span::minutes(60);
const INSTALL_LIMIT: Span = Span::minutes(30);

fn progress_in(subject: &Subject, name: &str, limit: Span) -> Option<Sign> {
    true_condition(&subject.status, name).map(|condition| Sign::Progress(Symptom::of_condition(condition), limit))
}

/// How long an update of nodes may have taken, if so many of them are done.
fn limit_for_nodes(count: u64) -> Span {
    Span::from_micros(PROGRESS_LIMIT.micros() + Span::minutes(MINUTES_PER_NODE * count.min(10_000) as i64).micros())
}

pub(super) fn cluster_operator(operator: &Subject) -> Assessment {
    let mut signs = condition_signs(operator, &["Degraded"], &["Available"]);
    signs.extend(progress_in(operator, "Progressing", OPERATOR_LIMIT));
    assess(operator, signs)
}

pub(in crate::views::health) fn pool_is_updating(status: &Value) -> bool {
    status["updatedMachineCount"].as_u64() < status["machineCount"].as_u64()
}

pub(super) fn pool(pool: &Subject) -> Assessment {
    let mut signs = condition_signs(pool, &["Degraded", "NodeDegraded", "RenderDegraded"], &[]);
    let updated = pool.count("updatedMachineCount");
    if let Some(updating) = true_condition(&pool.status, "Updating") {
        let message = format!("{updated} of {} nodes are updated", pool.count("machineCount"));
        signs.push(Sign::Progress(Symptom { message, ..Symptom::of_condition(updating) }, limit_for_nodes(updated)));
    }
    signs.extend(paused(pool));
    assess(pool, signs)
}

/// The conditions `Drainable` and `Terminable` are false on every control plane machine, and are not read.
pub(super) fn machine(machine: &Subject) -> Assessment {
    let status = &machine.status;
    let phase = text(&status["phase"]);
    let symptom = Symptom {
        reason: text(&status["errorReason"]).into(),
        ..Symptom::new(phase, text(&status["errorMessage"]), time(&status["lastUpdated"]))
    };
    let sign = match phase {
        "Running" => Some(Sign::Good),
        "Failed" => Some(Sign::Failed(symptom)),
        "Provisioning" | "Provisioned" => {
            Some(Sign::Progress(Symptom { since: machine.object.created_at(), ..symptom }, MACHINE_LIMIT))
        }
        _ => None,
    };
    assess(machine, sign)
}

pub(super) fn hosted_cluster(cluster: &Subject) -> Assessment {
    let required = ["Available", "ReconciliationSucceeded", "ValidConfiguration"];
    let mut signs = condition_signs(cluster, &["Degraded"], &required);
    signs.extend(paused(cluster));
    assess(cluster, signs)
}

pub(super) fn node_pool(pool: &Subject) -> Assessment {
    let limit = limit_for_nodes(pool.count("replicas"));
    let mut signs = Vec::new();
    for condition in items(&pool.status["conditions"]) {
        let name = text(&condition["type"]);
        let symptom = Symptom::of_condition(condition);
        match truth(condition) {
            Some(false) if name.starts_with("Valid") => signs.push(Sign::Failed(symptom)),
            // New machines take a while to join.
            Some(false) if ["Ready", "AllMachinesReady", "AllNodesHealthy"].contains(&name) => {
                signs.push(Sign::Progress(symptom, MACHINE_LIMIT));
            }
            Some(true) if name.starts_with("Updating") => signs.push(Sign::Progress(symptom, limit)),
            Some(true) if name == "Ready" => signs.push(Sign::Good),
            _ => {}
        }
    }
    signs.extend(paused(pool));
    assess(pool, signs)
}

/// Its `conditions` are the history of its phases, so only the present phase counts.
pub(super) fn cluster_service_version(version: &Subject) -> Assessment {
    let status = &version.status;
    let phase = text(&status["phase"]);
    let symptom = Symptom {
        reason: text(&status["reason"]).into(),
        ..Symptom::new(phase, text(&status["message"]), time(&status["lastTransitionTime"]))
    };
    let sign = match phase {
        "" => None,
        "Succeeded" => Some(Sign::Good),
        "Failed" => Some(Sign::Failed(symptom)),
        _ => Some(Sign::Progress(symptom, INSTALL_LIMIT)),
    };

    // OLM copies a ClusterServiceVersion into every namespace that the operator serves.
    let key = version.object.key();
    let original =
        label(version.object, "olm.copiedFrom").map(|from| ObjectKey::new(key.kind.clone(), from, &key.name));
    Assessment { part_of: original, ..assess(version, sign) }
}

/// OLM keeps old InstallPlans. One that its Subscription has left behind is history, however it ended.
pub(super) fn install_plan(plan: &Subject) -> Assessment {
    let subscriptions = Vec::from_iter(plan.cx.objects(Subscription::KIND, Some(plan.namespace())));
    let plan_of = |subscription: &Object| field::<Name>(subscription, &["status", "installPlanRef", "name"]);
    let user = subscriptions.iter().find(|it| plan_of(it).as_ref() == Some(&plan.object.key().name));
    if user.is_none() && !subscriptions.is_empty() {
        return assess(plan, [Sign::Good]);
    }
    Assessment { part_of: user.map(|it| it.key().clone()), ..Assessment::of(convention::signs(plan), plan.cx) }
}

/// In OLM v1, `Progressing` stays true after a success, and its reason says how the last attempt went.
pub(super) fn olm_v1(subject: &Subject, goal: &str) -> Assessment {
    let reached = subject.condition(goal).map(|condition| match text(&condition["reason"]) {
        _ if truth(condition) == Some(true) => Sign::Good,
        "UserSpecifiedUnavailable" => Sign::Paused(Symptom::of_condition(condition)),
        _ => Sign::NotReady(Symptom::of_condition(condition)),
    });
    let attempt = subject.condition("Progressing").map(|condition| match text(&condition["reason"]) {
        "Succeeded" => Sign::Good,
        reason if reason == "Retrying" || truth(condition) == Some(false) => {
            Sign::Failed(Symptom::of_condition(condition))
        }
        _ => Sign::Progress(Symptom::of_condition(condition), INSTALL_LIMIT),
    });
    let lag = lag(subject).filter(|_| reached == Some(Sign::Good));
    assess(subject, [reached, attempt, lag].into_iter().flatten())
}
