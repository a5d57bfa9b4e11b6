//! The three remedies for a stuck CSV, and when each is worth proposing.

use serde_json::{Value, json};

use super::original_named;
use crate::model::core::Deployment;
use crate::model::olm::{CatalogSource, Csv, OperatorCondition, Phase, Subscription};
use crate::reader::Seen;
use crate::rule::{Context, Plan, Step, with_item};
use crate::{Id, Impact, Time};

pub(super) const REINSTALL: &str = "driftlog/reinstall";
/// On a Subscription: when its spec or its catalog's was last seen to change.
const CHANGED_NOTE: &str = "changed-at";
/// On a CSV: the time of an immutable-field failure, and the uid of the Deployment that it was about.
const BLOCKER_NOTE: &str = "blocker";

fn catalog_of<'a>(cx: &Context<'a>, subscription: Seen<Subscription>) -> Option<Seen<'a, CatalogSource>> {
    let namespace = subscription.spec["sourceNamespace"].as_str().unwrap_or(subscription.namespace());
    cx.get(namespace, subscription.spec["source"].as_str()?)
}

pub(super) fn note_spec_changes(cx: &Context, subscription: Seen<Subscription>) {
    let catalog = catalog_of(cx, subscription).map(|catalog| &catalog.fields().spec);
    for (name, spec) in [("spec", Some(&subscription.spec)), ("catalog-spec", catalog)] {
        let Some(digest) = spec.map(|spec| Id::of([spec.to_string().as_str()])) else { continue };
        if cx.note(subscription.object, name).is_some_and(|before| before != digest.as_str()) {
            // Conditions have whole seconds, and a change must not seem later than a failure of its own second.
            cx.remember(CHANGED_NOTE, cx.now().whole_seconds());
        }
        cx.remember(name, digest);
    }
}

/// A reinstall stops the operator, and from an unchanged catalog it would fail again.
pub(super) fn reinstall(
    cx: &Context,
    csv: Seen<Csv>,
    subscription: Seen<Subscription>,
    failed_at: Option<Time>,
) -> Option<Plan> {
    // Read only so that the evidence shows it.
    catalog_of(cx, subscription);
    let changed_at: Option<Time> = cx.note(subscription.object, CHANGED_NOTE).and_then(|note| note.parse().ok());
    let changed_since = changed_at > Some(failed_at.unwrap_or(cx.fault_seen_at()));
    let is_wanted = changed_since || subscription.meta.annotation(REINSTALL).is_some();
    // Whoever is deleting the Subscription does not want it back.
    if !is_wanted || subscription.meta.is_terminating() {
        return None;
    }
    let mut spec = subscription.spec.as_object()?.clone();
    spec.remove("startingCSV");
    let (spec, labels) = (Value::Object(spec), json!(*subscription.meta.labels));
    let old = original_named(cx, csv.namespace(), &csv.spec.replaces).filter(|old| old.name() != csv.name());
    let doomed = [Some(subscription.object), Some(csv.object), old.map(|old| old.object)];
    let mut steps: Vec<Step> = doomed.into_iter().flatten().map(Step::delete).collect();
    let intent = json!([labels, spec]);
    steps.push(Step::recreate(subscription.object, labels, spec));
    let summary = format!("reinstall {}, which stops the operator meanwhile", subscription.name());
    Some(Plan::new(summary, intent, steps).impact(Impact::Disruptive))
}

/// The veto is in the OperatorCondition of the old CSV, not the new one.
pub(super) fn override_veto(cx: &Context, csv: Seen<Csv>) -> Option<Plan> {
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

pub(super) fn delete_deployment(cx: &Context, csv: Seen<Csv>, failure: &Phase) -> Option<Plan> {
    let named = ["Deployment.apps \"", "Deployment \""].iter().find_map(|lead| failure.message.split_once(lead));
    let (name, _) = named?.1.split_once('"')?;
    let deployment = cx.get::<Deployment>(csv.namespace(), name)?;
    let owner = deployment.meta.label("olm.owner").filter(|owner| !owner.is_empty())?;
    if owner != csv.name() && owner != csv.spec.replaces {
        return None;
    }
    // The failure stays in the history after the Deployment was replaced, and the new one is not to blame.
    let failed_at = failure.last_transition_time.unwrap_or_default();
    let blocker = format!("{failed_at} {}", deployment.object.uid());
    if cx
        .note(csv.object, BLOCKER_NOTE)
        .is_some_and(|noted| noted.starts_with(&format!("{failed_at} ")) && noted != blocker)
    {
        return None;
    }
    cx.remember(BLOCKER_NOTE, blocker);
    Some(
        Plan::new("delete it so that OLM creates it anew", "", [Step::delete(deployment.object)])
            .impact(Impact::Disruptive),
    )
}
