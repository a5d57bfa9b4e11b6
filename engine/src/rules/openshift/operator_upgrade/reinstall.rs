//! The reinstall: delete the Subscription and every CSV of its chain, then create the Subscription again. CRDs and
//! custom resources stay.

use serde_json::{Map, Value, json};

use super::bundle_source::{self, catalog_namespace, catalog_of};
use super::chain::{chain_of, subscription_of_chain};
use super::plan_failure::PlanFailure;
use super::{has_succeeded, plan_of};
use crate::object::typed::Strings;
use crate::object::untyped::field;
use crate::reads::{Reader, Typed};
use crate::redact::has_mark;
use crate::rules::framework::SETTLING_TIME;
use crate::rules::framework::{Context, Plan, Step, Wait, join_limited};
use crate::rules::openshift::kinds::olm::{CatalogSource, Csv, Subscription};
use crate::{Impact, Span, Time};

/// The annotation with which a person asks for a reinstall.
pub(super) const REINSTALL: &str = "driftlog/reinstall";
/// An annotation that must not be copied to the new Subscription. It names an InstallPlan that is deleted with the old
/// one, and if that plan is missing, OLM resolves nothing in the whole namespace.
const GENERATED_BY: &str = "olm.generated-by";
/// kubectl's copy of the object. It is not copied if driftlog has redacted it. The next `kubectl apply` writes it
/// again.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// How long a reinstall waits after a catalog changed. OLM may react with a newer CSV, which must then be deleted too.
const REACTION_TIME: Span = Span::seconds(10);

/// The reinstall for a CSV whose InstallPlan has failed, if a person asked for it or the bundle may have changed.
pub(super) fn propose(cx: &Context, csv: Typed<Csv>, failure: &PlanFailure) -> Option<Plan> {
    // Whoever is deleting the Subscription does not want it back.
    let subscription = subscription_of_chain(cx, csv).filter(|found| !found.meta.is_terminating())?;
    let chain = chain_of(cx, subscription);
    let newer = Vec::from_iter(chain.iter().copied().take_while(|link| link.name() != csv.name()));
    if newer.iter().any(|link| has_succeeded(cx, *link)) {
        return None;
    }

    // If a newer bundle has failed too, the change that brought it is no reason to try again.
    let later_failures = newer.iter().filter_map(|link| PlanFailure::of(cx, *link)?.began_at);
    let began_at = later_failures.fold(failure.began_at.unwrap_or(cx.fault_seen_at()), Time::max);
    let changed_at = bundle_source::changed_since(cx, subscription, began_at);
    if changed_at.is_none() && subscription.object.annotation_text(REINSTALL).is_none() {
        return None;
    }

    let summary = format!("reinstall {}, which stops the operator meanwhile", subscription.name());
    let downtime = format!(
        "The operator is down from the deletion of its last CSV until the new one has succeeded: at least \
         {SETTLING_TIME}, and usually a few minutes. If the new bundle fails too, it stays down. Its CRDs and custom \
         resources are kept."
    );
    let wait = wait_for_catalog(cx, subscription).or_else(|| wait_for_olm(cx, subscription, &newer, changed_at));
    let mut plan = replacement_plan(cx, summary, subscription, &chain)?.impact(Impact::Disruptive).after(wait);
    plan.warnings.insert(0, downtime);
    Some(plan)
}

/// The reinstall for a Subscription that has no CSV. No operator is running, so it is not disruptive.
pub(super) fn recreate_subscription(reader: &Reader, subscription: Typed<Subscription>) -> Option<Plan> {
    if subscription.meta.is_terminating() || !chain_of(reader, subscription).is_empty() {
        return None;
    }
    let summary = format!("recreate Subscription {}, so that OLM installs the operator anew", subscription.name());
    Some(replacement_plan(reader, summary, subscription, &[])?.after(wait_for_catalog(reader, subscription)))
}

/// The plan that deletes the Subscription and the CSVs in `chain`, and then creates the Subscription again.
fn replacement_plan(
    reader: &Reader,
    summary: String,
    subscription: Typed<Subscription>,
    chain: &[Typed<Csv>],
) -> Option<Plan> {
    let mut spec = subscription.spec.as_object()?.clone();
    spec.remove("startingCSV");
    let labels = Value::from_iter(subscription.meta.labels.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    let intent = json!([labels, spec]);
    let mut metadata = json!({"labels": labels});
    let annotations = kept_annotations(subscription);
    if !annotations.is_empty() {
        metadata["annotations"] = Value::Object(annotations);
    }

    let mut steps = vec![Step::delete(subscription.object)];
    steps.extend(chain.iter().map(|csv| Step::delete(csv.object)));
    steps.push(Step::recreate(subscription.object, metadata, Value::Object(spec)));
    let mut plan = Plan::new(summary, intent, steps).needs_approval(true);
    plan.warnings.extend(manual_approval_warning(reader, subscription));
    Some(plan)
}

fn kept_annotations(subscription: Typed<Subscription>) -> Map<String, Value> {
    let is_kept = |name: &str, value: &str| {
        !(name.starts_with("driftlog/") || name == GENERATED_BY || name == LAST_APPLIED && has_mark(value))
    };
    let annotations: Strings = field(subscription.object, &["metadata", "annotations"]).unwrap_or_default();
    let kept = annotations.iter().filter(|(name, value)| is_kept(name, value));
    kept.map(|(name, value)| (name.to_string(), json!(value))).collect()
}

/// One manual Subscription makes every InstallPlan of its namespace wait.
fn manual_approval_warning(reader: &Reader, subscription: Typed<Subscription>) -> Option<String> {
    let neighbours = reader.within::<Subscription>(subscription.namespace());
    let manual = neighbours.iter().filter(|found| found.spec["installPlanApproval"] == "Manual");
    let names = join_limited(manual.map(|found| found.name()), ", ");
    (!names.is_empty()).then(|| {
        format!(
            "The new InstallPlan will wait for manual approval, because of Subscription {names} in this namespace. \
             The operator stays down until someone approves that plan."
        )
    })
}

/// Waits while the catalog cannot supply a bundle, since a reinstall would then only remove the operator.
fn wait_for_catalog(reader: &Reader, subscription: Typed<Subscription>) -> Option<Wait> {
    let source = subscription.spec["source"].as_str()?;
    let Some(catalog) = catalog_of(reader, subscription) else {
        let is_missing = reader.has_complete_list::<CatalogSource>(Some(catalog_namespace(subscription)));
        return is_missing.then(|| Wait::for_change(format!("until CatalogSource {source} exists")));
    };

    let state = &catalog.status.connection_state.last_observed_state;
    if !matches!(state.as_str(), "" | "READY" | "IDLE") {
        return Some(Wait::for_change(format!("until OLM can reach CatalogSource {source}, which is {state}")));
    }

    let unresolved = subscription.status.conditions.if_true("ResolutionFailed");
    let unresolved = unresolved.filter(|condition| condition.message.contains("no operators found"))?;
    Some(Wait::for_change(format!("until the catalog has the operator: {}", unresolved.message)))
}

/// Waits while OLM may be installing a newer bundle by itself.
fn wait_for_olm(
    cx: &Context,
    subscription: Typed<Subscription>,
    newer: &[Typed<Csv>],
    changed_at: Option<Time>,
) -> Option<Wait> {
    if let Some(until) = changed_at.map(|at| at + REACTION_TIME).filter(|until| !cx.has_passed(*until)) {
        return Some(Wait { why: "OLM may still be reacting to the changed catalog".into(), until: Some(until) });
    }
    if subscription.status.conditions.is_true("BundleUnpacking") {
        return Some(Wait::for_change("until OLM has unpacked the newer bundle"));
    }
    let mut plans = newer.iter().filter_map(|csv| plan_of(cx, *csv));
    let running = plans.find(|plan| plan.status.phase == "Installing")?;
    Some(Wait::for_change(format!("until InstallPlan {} of the newer bundle has ended", running.name())))
}
