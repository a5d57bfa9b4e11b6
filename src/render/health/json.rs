//! A health report as JSON.

use driftlog_engine::{Health, UnhealthyResource, Upgrade};
use serde_json::{Value, json};

use crate::render::json::{key, merge};

pub fn json(health: &Health) -> Value {
    let resources = |list: &[UnhealthyResource]| list.iter().map(resource).collect::<Value>();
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

fn resource(resource: &UnhealthyResource) -> Value {
    let symptoms = resource.symptoms.iter().map(|(object, it)| merge(json!(it), json!({"object": key(object)})));
    let events = resource.events.iter().map(|event| {
        json!({
            "object": key(&event.object),
            "reason": event.reason,
            "message": event.message,
            "count": event.count,
            "lastSeen": event.last_seen,
        })
    });
    json!({
        "owner": key(&resource.owner),
        "since": resource.since,
        "symptoms": symptoms.collect::<Value>(),
        "rollout": resource.rollout,
        "events": events.collect::<Value>(),
        "cause": resource.cause.as_ref().map(key),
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
