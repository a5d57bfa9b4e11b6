//! An operator's install or upgrade must finish. OLM lets one hang for ever with no alarm, as the NUMA resources
//! operator did from 4.16.2 to 4.16.3.
//!
//! Every remedy needs approval. None writes a CSV's status, deletes a CRD, grants access or edits owners.

mod remedies;

use crate::model::core::Deployment;
use crate::model::olm::{CatalogSource, Csv, InstallPlan, OperatorCondition, Subscription};
use crate::reader::{Reader, Seen};
use crate::rule::{Context, Fault, Verdict, listing};
use crate::{Need, Object, Right, RuleInfo, Severity, Span, Time, Verb};

pub(super) static RULE: RuleInfo = RuleInfo {
    name: "operator-upgrade",
    version: 1,
    summary: "an operator's install or upgrade is stuck",
    grace: Span::minutes(10),
    severity: Severity::Warning,
    needs: &[
        Need::subject::<Csv>(),
        Need::subject::<Subscription>(),
        Need::of::<InstallPlan>(),
        Need::of::<OperatorCondition>(),
        Need::of::<CatalogSource>(),
        Need::of::<Deployment>(),
    ],
    evaluate,
    rights: &[
        Right::to::<Subscription>(Verb::Delete),
        Right::to::<Subscription>(Verb::Create),
        Right::to::<Csv>(Verb::Delete),
        Right::to::<Deployment>(Verb::Delete),
        Right::to::<OperatorCondition>(Verb::Patch),
    ],
    ..RuleInfo::PLAIN
};

/// A CSV's own history holds only 20 phases.
const SUCCEEDED_NOTE: &str = "succeeded";

/// The conditions that make a Subscription a subject, in order, each with what to do about it.
const SUBSCRIPTION_FAULTS: [(&str, &str); 5] = [
    ("InstallPlanFailed", "Mend what the plan failed on, then delete the InstallPlan or reinstall the operator."),
    ("BundleUnpackFailed", "Check that the bundle image can be pulled, then delete the unpack Job and its ConfigMap."),
    ("ResolutionFailed", "Check the package, the channel and the other Subscriptions of this namespace."),
    ("CatalogSourcesUnhealthy", "Check the CatalogSource and its pod."),
    ("InstallPlanMissing", "Recreate the Subscription so that OLM makes a new InstallPlan."),
];

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    if let Some(subscription) = cx.see::<Subscription>(subject) {
        remedies::note_spec_changes(cx, subscription);
        return Some(Verdict { fault: subscription_fault(cx, subscription), plan: None });
    }
    let csv = original(cx, subject)?;
    if has_succeeded(cx, csv) {
        cx.remember(SUCCEEDED_NOTE, true);
    }
    if !is_unfinished(cx, csv) {
        return Some(Verdict::HEALTHY);
    }
    let Verdict { fault, plan } = diagnose(cx, csv);
    // A stuck CSV changes phase all the time, so only its age tells how long it has been stuck.
    let fault = fault.map(|fault| fault.since(csv.meta.creation_timestamp));
    Some(Verdict { fault, plan: plan.map(|plan| plan.needs_approval(true)) })
}

/// The CSV, unless it is one of the copies that OLM puts in every namespace that the operator serves.
pub(crate) fn original<'a>(reader: &Reader<'a>, object: &'a Object) -> Option<Seen<'a, Csv>> {
    let marked_as_copy = object.meta().is_ok_and(|meta| {
        meta.label("olm.copiedFrom").is_some()
            || meta
                .annotation("olm.operatorNamespace")
                .is_some_and(|home| !home.is_empty() && home != object.key().namespace)
    });
    if marked_as_copy { None } else { reader.see::<Csv>(object).filter(|csv| csv.status.reason != "Copied") }
}

fn original_named<'a>(cx: &Context<'a>, namespace: &str, name: &str) -> Option<Seen<'a, Csv>> {
    if name.is_empty() { None } else { original(cx, cx.get::<Csv>(namespace, name)?.object) }
}

fn has_succeeded(cx: &Context, csv: Seen<Csv>) -> bool {
    csv.status.phase == "Succeeded"
        || csv.status.conditions.iter().any(|past| past.phase == "Succeeded")
        || cx.note(csv.object, SUCCEEDED_NOTE).is_some()
}

fn is_unfinished(cx: &Context, csv: Seen<Csv>) -> bool {
    !matches!(csv.status.phase.as_str(), "Replacing" | "Deleting")
        && !csv.meta.is_terminating()
        && !has_succeeded(cx, csv)
}

pub(crate) fn subscription_of<'a>(reader: &Reader<'a>, csv: Seen<Csv>) -> Option<Seen<'a, Subscription>> {
    reader.within::<Subscription>(csv.namespace()).into_iter().find(|found| found.status.current_csv == csv.name())
}

pub(crate) fn plan_of<'a>(reader: &Reader<'a>, csv: Seen<Csv>) -> Option<Seen<'a, InstallPlan>> {
    let plans = reader.within::<InstallPlan>(csv.namespace()).into_iter();
    let listing_it = plans.filter(|plan| plan.spec.cluster_service_version_names.iter().any(|name| name == csv.name()));
    listing_it.max_by_key(|plan| (plan.meta.creation_timestamp, plan.spec.generation))
}

/// The first explanation that fits.
fn diagnose<'a>(cx: &Context<'a>, csv: Seen<'a, Csv>) -> Verdict {
    let status = &csv.status;
    let subscription = subscription_of(cx, csv);
    let stuck = match csv.spec.replaces.as_str() {
        "" => "the install is stuck".to_owned(),
        old => format!("the upgrade from {old} is stuck"),
    };

    if let Some(failure) = plan_failure(plan_of(cx, csv), subscription) {
        let (reason, advice) = if refuses_crd(&failure.words) {
            ("CRDUpdateRefused", "Mend the objects that fail the new CRD, or get a corrected bundle.")
        } else {
            ("InstallPlanFailed", "Mend what the plan failed on, or get a corrected bundle.")
        };
        let advice = format!(
            "{advice} OLM does not retry: a reinstall is proposed once the Subscription or its catalog changes, \
             or the Subscription is annotated {}.",
            remedies::REINSTALL
        );
        let fault = Fault::new(reason, format!("{stuck}: {} failed: {}", failure.plan, failure.words), advice);
        let reinstall = subscription.and_then(|subscription| remedies::reinstall(cx, csv, subscription, failure.at));
        return fault.without_grace().remedied_by(reinstall);
    }

    // The remedies below are right only if no plan has failed.
    let no_failed_plan = cx.knows::<InstallPlan>(Some(csv.namespace()));
    let failure = status.latest_failure().unwrap_or_default();
    if status.reason == "OperatorConditionNotUpgradeable" {
        let advice =
            "The old operator vetoes the upgrade. Let it finish, or approve the override if the veto is wrong.";
        let plan = remedies::override_veto(cx, csv).filter(|_| no_failed_plan);
        Fault::new("NotUpgradeable", format!("{stuck}: {}", status.message), advice).remedied_by(plan)
    } else if status.reason == "RequirementsNotMet" {
        let unmet =
            status.requirement_status.iter().filter(|r| !matches!(r.status.as_str(), "Present" | "DeploymentFound"));
        let unmet =
            unmet.map(|unmet| format!("; {} {} is {}: {}", unmet.kind, unmet.name, unmet.status, unmet.message));
        let message = format!("{stuck}: {}{}", status.message, listing(unmet, ""));
        Fault::new("RequirementsNotMet", message, "Provide what is missing, or find out what removed it.").report_only()
    } else if failure.message.contains("field is immutable") {
        let advice = "Delete the Deployment so that OLM can create it anew. The operator stops until it has.";
        let plan = remedies::delete_deployment(cx, csv, &failure).filter(|_| no_failed_plan);
        Fault::new("ImmutableField", format!("{stuck}: {}", failure.message), advice).remedied_by(plan)
    } else if failure.reason == "OwnerConflict" {
        let advice = "Two operators claim the same API. Remove the one that is not wanted.";
        Fault::new("OwnerConflict", format!("{stuck}: {}", failure.message), advice).report_only()
    } else {
        let words =
            [status.phase.as_str(), &status.reason, &status.message].into_iter().filter(|words| !words.is_empty());
        let message = listing([stuck.as_str()].into_iter().chain(words), ": ");
        Fault::new("Stalled", message, "Read the operator's pods and the log of olm-operator.").report_only()
    }
}

struct PlanFailure {
    plan: String,
    words: String,
    at: Option<Time>,
}

fn refuses_crd(words: &str) -> bool {
    words.contains("error validating existing CRs") || words.contains("risk of data loss")
}

/// The failure as the plan tells it or, since plans get deleted, as the Subscription does.
fn plan_failure(plan: Option<Seen<InstallPlan>>, subscription: Option<Seen<Subscription>>) -> Option<PlanFailure> {
    let from_subscription = subscription.and_then(|subscription| {
        let failed = subscription.fields().status.conditions.if_true("InstallPlanFailed")?;
        Some(PlanFailure {
            plan: "its InstallPlan".into(),
            words: failed.words().into(),
            at: failed.last_transition_time,
        })
    });
    let from_plan = plan.filter(|plan| plan.status.phase == "Failed").map(|plan| {
        let installed = plan.status.conditions.get("Installed");
        let told = from_subscription.as_ref();
        let words = [
            installed.map(|installed| installed.message.as_str()),
            Some(plan.status.message.as_str()),
            told.map(|told| told.words.as_str()),
            installed.map(|installed| installed.reason.as_str()),
        ];
        let words = words.into_iter().flatten().filter(|words| !words.is_empty());
        PlanFailure {
            plan: format!("InstallPlan {}", plan.name()),
            words: words.min_by_key(|words| !refuses_crd(words)).unwrap_or("OLM gives no reason").into(),
            at: installed.and_then(|installed| installed.last_transition_time).or(told.and_then(|told| told.at)),
        }
    });
    from_plan.or(from_subscription)
}

fn subscription_fault(cx: &Context, subscription: Seen<Subscription>) -> Option<Fault> {
    let status = &subscription.status;
    let (condition, advice) = SUBSCRIPTION_FAULTS
        .iter()
        .filter(|(name, _)| *name != "InstallPlanMissing" || status.state == "UpgradePending")
        .find_map(|(name, advice)| Some((status.conditions.if_true(name)?, *advice)))?;
    if original_named(cx, subscription.namespace(), &status.current_csv).is_some_and(|csv| is_unfinished(cx, csv)) {
        return None;
    }
    let words = [condition.r#type.as_str(), &condition.reason, &condition.message];
    let message = format!("OLM reports {}", listing(words.iter().filter(|words| !words.is_empty()), ": "));
    Some(Fault::new(&condition.r#type, message, advice).since(condition.last_transition_time))
}
