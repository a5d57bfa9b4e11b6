//! Finds operators whose install or upgrade is stuck. OLM lets one hang for ever without an alert, as happened to the
//! NUMA resources operator from 4.16.2 to 4.16.3.
//!
//! The subjects are ClusterServiceVersions (CSVs), which this file evaluates, and Subscriptions. Every remedy needs
//! approval. None of them writes a CSV's status, deletes a CRD, grants access or edits owner references.

mod bundle_source;
mod chain;
mod goal;
mod plan_failure;
mod reinstall;
mod subscription;
mod unblock;

use plan_failure::PlanFailure;

use crate::reads::{Reader, Typed};
use crate::rules::framework::{Context, Fault, Verdict, join_limited};
use crate::rules::kubernetes::kinds::Deployment;
use crate::rules::openshift::kinds::olm::{CatalogSource, Csv, InstallPlan, OperatorCondition, Subscription};
use crate::{Need, Object, Right, RuleInfo, Severity, Span, Verb};

pub(crate) static RULE: RuleInfo = RuleInfo {
    name: "operator-upgrade",
    version: 2,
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
    goal: Some(goal::progress),
    rights: &[
        Right::to::<Subscription>(Verb::Delete),
        Right::to::<Subscription>(Verb::Create),
        Right::to::<Csv>(Verb::Delete),
        Right::to::<Deployment>(Verb::Delete),
        Right::to::<OperatorCondition>(Verb::Patch),
    ],
    ..RuleInfo::DEFAULT
};

/// The note that a CSV has succeeded at some time. Its own status keeps only the last 20 phases.
const SUCCEEDED_NOTE: &str = "succeeded";

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    if let Some(subscription) = cx.parse_as::<Subscription>(subject) {
        bundle_source::note_changes(cx, subscription);
        return Some(subscription::evaluate(cx, subscription));
    }

    let csv = original(cx, subject)?;
    if has_succeeded(cx, csv) {
        cx.set_note(SUCCEEDED_NOTE, true);
    }
    if !is_unfinished(cx, csv) {
        return Some(Verdict::HEALTHY);
    }

    let Verdict { mut fault, plan } = diagnose(cx, csv);
    let stuck_predecessor =
        original_named(cx, csv.namespace(), &csv.spec.replaces).filter(|old| is_unfinished(cx, *old));
    if let Some(fault) = &mut fault
        && let Some(old) = stuck_predecessor
    {
        fault.advice =
            format!("It replaces {}, which has not succeeded either: see that first. {}", old.name(), fault.advice);
    }
    // A stuck CSV changes phase all the time, so only its age tells how long it has been stuck.
    let fault = fault.map(|fault| fault.since(csv.meta.creation_timestamp));
    Some(Verdict { fault, plan: plan.map(|plan| plan.needs_approval(true)) })
}

/// The CSV, unless it is one of the copies that OLM puts in every namespace that the operator serves.
pub(crate) fn original<'a>(reader: &Reader<'a>, object: &'a Object) -> Option<Typed<'a, Csv>> {
    let marked_as_copy = object.meta().is_ok_and(|meta| {
        meta.label("olm.copiedFrom").is_some()
            || object
                .annotation_text("olm.operatorNamespace")
                .is_some_and(|home| !home.is_empty() && home != object.key().namespace)
    });
    if marked_as_copy { None } else { reader.parse_as::<Csv>(object).filter(|csv| csv.status.reason != "Copied") }
}

fn original_named<'a>(reader: &Reader<'a>, namespace: &str, name: &str) -> Option<Typed<'a, Csv>> {
    if name.is_empty() { None } else { original(reader, reader.get::<Csv>(namespace, name)?.object) }
}

fn has_succeeded(cx: &Context, csv: Typed<Csv>) -> bool {
    csv.status.phase == "Succeeded"
        || csv.status.conditions.iter().any(|past| past.phase == "Succeeded")
        || cx.note(csv.object, SUCCEEDED_NOTE).is_some()
}

/// Whether the CSV has never succeeded and is not on its way out.
fn is_unfinished(cx: &Context, csv: Typed<Csv>) -> bool {
    !matches!(csv.status.phase.as_str(), "Replacing" | "Deleting")
        && !csv.meta.is_terminating()
        && !has_succeeded(cx, csv)
}

/// The Subscription whose current CSV this is.
pub(crate) fn subscription_of<'a>(reader: &Reader<'a>, csv: Typed<Csv>) -> Option<Typed<'a, Subscription>> {
    reader.within::<Subscription>(csv.namespace()).into_iter().find(|found| found.status.current_csv == csv.name())
}

/// The newest InstallPlan that lists the CSV.
pub(crate) fn plan_of<'a>(reader: &Reader<'a>, csv: Typed<Csv>) -> Option<Typed<'a, InstallPlan>> {
    newest_plan_for(reader, csv.namespace(), csv.name())
}

fn newest_plan_for<'a>(reader: &Reader<'a>, namespace: &str, csv: &str) -> Option<Typed<'a, InstallPlan>> {
    let plans = reader.within::<InstallPlan>(namespace).into_iter();
    let for_csv = plans.filter(|plan| plan.spec.cluster_service_version_names.iter().any(|name| name == csv));
    for_csv.max_by_key(|plan| (plan.meta.creation_timestamp, plan.spec.generation))
}

/// The verdict on an unfinished CSV, from the first explanation that fits.
fn diagnose<'a>(cx: &Context<'a>, csv: Typed<'a, Csv>) -> Verdict {
    let status = &csv.status;
    let stuck = match csv.spec.replaces.as_str() {
        "" => "the install is stuck".to_owned(),
        old => format!("the upgrade from {old} is stuck"),
    };

    if let Some(failure) = PlanFailure::of(cx, csv) {
        let (reason, advice) = if failure.is_refused_crd() {
            ("CRDUpdateRefused", "Mend the objects that fail the new CRD, or get a corrected bundle.")
        } else {
            ("InstallPlanFailed", "Mend what the plan failed on, or get a corrected bundle.")
        };
        let advice = format!(
            "{advice} OLM does not retry: a reinstall is proposed once the catalog's image or address or the \
             Subscription's source or channel changes, or the Subscription is annotated {}.",
            reinstall::REINSTALL
        );
        let fault = Fault::new(reason, format!("{stuck}: {} failed: {}", failure.plan, failure.message), advice);
        return fault.without_grace().remedied_by(reinstall::propose(cx, csv, &failure));
    }

    // The remedies below are right only if no InstallPlan has failed, which is certain only if InstallPlans are
    // recorded.
    let no_failed_plan = cx.has_complete_list::<InstallPlan>(Some(csv.namespace()));
    let failure = status.latest_failure().unwrap_or_default();
    if status.reason == "OperatorConditionNotUpgradeable" {
        let advice =
            "The old operator vetoes the upgrade. Let it finish, or approve the override if the veto is wrong.";
        let plan = unblock::override_veto(cx, csv).filter(|_| no_failed_plan);
        Fault::new("NotUpgradeable", format!("{stuck}: {}", status.message), advice).remedied_by(plan)
    } else if status.reason == "RequirementsNotMet" {
        let unmet =
            status.requirement_status.iter().filter(|it| !matches!(it.status.as_str(), "Present" | "DeploymentFound"));
        let unmet =
            unmet.map(|unmet| format!("; {} {} is {}: {}", unmet.kind, unmet.name, unmet.status, unmet.message));
        let message = format!("{stuck}: {}{}", status.message, join_limited(unmet, ""));
        Fault::new("RequirementsNotMet", message, "Provide what is missing, or find out what removed it.").report_only()
    } else if failure.message.contains("field is immutable") {
        let advice = "Delete the Deployment so that OLM can create it anew. The operator stops until it has.";
        let plan = unblock::delete_deployment(cx, csv, &failure).filter(|_| no_failed_plan);
        Fault::new("ImmutableField", format!("{stuck}: {}", failure.message), advice).remedied_by(plan)
    } else if failure.reason == "OwnerConflict" {
        let advice = "Two operators claim the same API. Remove the one that is not wanted.";
        Fault::new("OwnerConflict", format!("{stuck}: {}", failure.message), advice).report_only()
    } else {
        let details =
            [status.phase.as_str(), &status.reason, &status.message].into_iter().filter(|text| !text.is_empty());
        let message = join_limited([stuck.as_str()].into_iter().chain(details), ": ");
        Fault::new("Stalled", message, "Read the operator's pods and the log of olm-operator.").report_only()
    }
}
