//! The two remedies that unblock a stuck CSV with a single write.

use serde_json::json;

use crate::Impact;
use crate::reads::Typed;
use crate::rules::framework::{Context, Plan, Step, with_item};
use crate::rules::kubernetes::kinds::Deployment;
use crate::rules::openshift::kinds::olm::{Csv, OperatorCondition, Phase};

/// A note on a CSV, with the time of an immutable-field failure, and the uid of the Deployment that it was about.
const BLOCKER_NOTE: &str = "blocker";

/// Overrides `Upgradeable=False`, with which the old operator vetoes the upgrade. That condition is in the
/// OperatorCondition of the old CSV.
pub(super) fn override_veto(cx: &Context, csv: Typed<Csv>) -> Option<Plan> {
    let condition = cx.get::<OperatorCondition>(csv.namespace(), &csv.spec.replaces)?;
    let overrides = &condition.spec.overrides;
    if overrides.iter().any(|item| item["type"] == "Upgradeable" && item["status"] == "True") {
        return None;
    }

    let upgradeable = json!({
        "type": "Upgradeable",
        "status": "True",
        "reason": "ApprovedThroughDriftlog",
        "message": format!("A person approved the upgrade to {}.", csv.name()),
    });
    let patch = json!({"spec": {"overrides": with_item(overrides, &["type"], upgradeable)}});
    let plan =
        Plan::new("override its veto with Upgradeable=True", "Upgradeable", [Step::patch(condition.object, patch)]);
    Some(plan.impact(Impact::Disruptive))
}

/// Deletes the operator's Deployment, which OLM cannot update because the new version changes an immutable field.
pub(super) fn delete_deployment(cx: &Context, csv: Typed<Csv>, failure: &Phase) -> Option<Plan> {
    let named = ["Deployment.apps \"", "Deployment \""].iter().find_map(|prefix| failure.message.split_once(prefix));
    let (name, _) = named?.1.split_once('"')?;
    let deployment = cx.get::<Deployment>(csv.namespace(), name)?;
    let owner = deployment.meta.label("olm.owner").filter(|owner| !owner.is_empty())?;
    if owner != csv.name() && owner != csv.spec.replaces {
        return None;
    }

    // The failure stays in the CSV's history after the Deployment was replaced, and must not get the new one deleted
    // too.
    let failed_at = failure.last_transition_time.unwrap_or_default();
    let blocker = format!("{failed_at} {}", deployment.object.uid());
    let noted = cx.note(csv.object, BLOCKER_NOTE);
    if noted.is_some_and(|noted| noted.starts_with(&format!("{failed_at} ")) && noted != blocker) {
        return None;
    }
    cx.set_note(BLOCKER_NOTE, blocker);

    let plan = Plan::new("delete it so that OLM creates it anew", "", [Step::delete(deployment.object)]);
    Some(plan.impact(Impact::Disruptive))
}
