//! A health report as JSON.

use driftlog_engine::{Health, ObjectKey, Symptom, UnhealthyResource, Upgrade, WarningEvent};
use driftlog_replay::LikelyCauses;
use serde_json::{Value, json};

use crate::render::json::{key, merge};
use crate::render::why;

pub fn json(health: &Health, causes: &LikelyCauses) -> Value {
    let resources = |list: &[UnhealthyResource]| list.iter().map(|it| resource(it, causes)).collect::<Value>();
    let basis = &health.basis;
    json!({
        "failing": resources(&health.ailments),
        "progressing": resources(&health.progressing),
        "suspended": resources(&health.suspended),
        "upgrades": health.upgrades.iter().map(upgrade).collect::<Value>(),
        "counts": basis.objects,
        "checked": health.checked,
        "notJudged": basis.not_judged,
        "unseen": health.unseen.iter().map(ToString::to_string).collect::<Value>(),
        "notRecorded": basis.not_recorded,
        "filters": basis.filters,
        "checkErrors": basis.check_errors,
        "openFindings": basis.open_findings,
        "pendingFindings": basis.pending_findings,
    })
}

pub fn symptom_json((object, symptom): &(ObjectKey, Symptom)) -> Value {
    merge(json!(symptom), json!({"object": key(object)}))
}

pub fn event_json(event: &WarningEvent) -> Value {
    json!({
        "object": key(&event.object),
        "reason": event.reason,
        "message": event.message,
        "count": event.count,
        "lastSeen": event.last_seen,
    })
}

fn resource(resource: &UnhealthyResource, causes: &LikelyCauses) -> Value {
    json!({
        "owner": key(&resource.owner),
        "since": resource.since,
        "symptoms": resource.symptoms.iter().map(symptom_json).collect::<Value>(),
        "rollout": resource.rollout,
        "events": resource.events.iter().map(event_json).collect::<Value>(),
        "cause": resource.cause.as_ref().map(key),
        "likelyCause": causes.get(&resource.owner).map(why::cause_json),
    })
}

fn upgrade(upgrade: &Upgrade) -> Value {
    let budgets = upgrade.blocking_budgets.iter().map(|it| json!({"budget": key(&it.budget), "node": it.node}));
    json!({
        "cluster": key(&upgrade.cluster),
        "from": upgrade.from,
        "to": upgrade.to,
        "since": upgrade.since,
        "controlPlaneDoneAt": upgrade.control_plane_done_at,
        "hung": upgrade.hung,
        "laggingOperators": upgrade.lagging_operators,
        "laggingPools": upgrade.lagging_pools,
        "cordonedNodes": upgrade.cordoned_nodes,
        "blockingBudgets": budgets.collect::<Value>(),
    })
}
