//! Evaluates a Subscription. A fault that an unfinished CSV explains is left to that CSV's finding.

use super::chain::chain_of;
use super::reinstall::{self, REINSTALL};
use super::{is_unfinished, newest_plan_for, original_named};
use crate::reads::{Reader, Typed};
use crate::rules::framework::{Context, Fault, Verdict, join_limited};
use crate::rules::openshift::kinds::olm::{Csv, InstallPlan, Subscription};

const PLAN_MISSING: &str = "InstallPlanMissing";
const CSV_MISSING: &str = "CSVMissing";

/// The conditions of a Subscription that are faults when true, each with its advice. The first that is true is
/// reported.
const CONDITIONS: [(&str, &str); 5] = [
    ("InstallPlanFailed", "Mend what the plan failed on, then delete the InstallPlan or reinstall the operator."),
    ("BundleUnpackFailed", "Check that the bundle image can be pulled, then delete the unpack Job and its ConfigMap."),
    ("ResolutionFailed", "Check the package, the channel and the other Subscriptions of this namespace."),
    ("CatalogSourcesUnhealthy", "Check the CatalogSource and its pod."),
    (PLAN_MISSING, "Recreate the Subscription so that OLM makes a new InstallPlan."),
];

pub(super) fn evaluate(cx: &Context, subscription: Typed<Subscription>) -> Verdict {
    let status = &subscription.status;
    let reported = reported_fault(subscription);
    let has_no_csv = lacks_its_csv(cx, subscription);
    let has_unfinished_csv =
        || original_named(cx, subscription.namespace(), &status.current_csv).is_some_and(|csv| is_unfinished(cx, csv));
    let mut fault = match reported {
        Some(_) if has_unfinished_csv() => return Verdict::HEALTHY,
        Some(fault) if !has_no_csv => return fault.report_only(),
        Some(fault) => fault,
        None if has_no_csv => match missing_csv_fault(cx, subscription) {
            Some(fault) => fault,
            None => return Verdict::HEALTHY,
        },
        None => return Verdict::HEALTHY,
    };

    // From here on, the Subscription has no CSV.
    if !status.installed_csv.is_empty() {
        fault.message += &format!("; the operator is not running, since its CSV {} is gone", status.installed_csv);
        fault = fault.critical();
    }
    if ![PLAN_MISSING, CSV_MISSING].contains(&fault.reason.as_str())
        || plan_awaiting_approval(cx, subscription).is_some()
    {
        return fault.report_only();
    }
    if subscription.object.annotation_text(REINSTALL).is_some() {
        return fault.without_grace().remedied_by(reinstall::recreate_subscription(cx, subscription));
    }
    fault.advice += &format!(
        " To have driftlog propose that, run `kubectl annotate -n {} subscriptions.operators.coreos.com/{} {REINSTALL}=now`.",
        subscription.namespace(),
        subscription.name()
    );
    fault.report_only()
}

/// The fault that OLM itself reports in the Subscription's conditions.
pub(super) fn reported_fault(subscription: Typed<Subscription>) -> Option<Fault> {
    let status = &subscription.status;
    let (condition, advice) = CONDITIONS
        .iter()
        .filter(|(name, _)| *name != PLAN_MISSING || status.state == "UpgradePending")
        .find_map(|(name, advice)| Some((status.conditions.if_true(name)?, *advice)))?;
    let details = [condition.r#type.as_str(), &condition.reason, &condition.message];
    let message = format!("OLM reports {}", join_limited(details.iter().filter(|text| !text.is_empty()), ": "));
    Some(Fault::new(&condition.r#type, message, advice).since(condition.last_transition_time))
}

/// Whether the Subscription names a CSV that is known not to exist.
fn lacks_its_csv(reader: &Reader, subscription: Typed<Subscription>) -> bool {
    let status = &subscription.status;
    !(status.current_csv.is_empty() && status.installed_csv.is_empty())
        && chain_of(reader, subscription).is_empty()
        && reader.has_complete_list::<Csv>(Some(subscription.namespace()))
}

fn missing_csv_fault(reader: &Reader, subscription: Typed<Subscription>) -> Option<Fault> {
    let status = &subscription.status;
    let wanted = if status.current_csv.is_empty() { &status.installed_csv } else { &status.current_csv };
    let message = format!("it wants {wanted}, and has no CSV");
    match plan_awaiting_approval(reader, subscription) {
        // It is no fault that a first install waits for approval, since no operator has stopped running.
        Some(_) if status.installed_csv.is_empty() => None,
        Some(plan) => Some(Fault::new(CSV_MISSING, message, approval_advice(subscription, &plan))),
        None => {
            Some(Fault::new(CSV_MISSING, message, "OLM does not install it again until the Subscription is recreated."))
        }
    }
}

pub(super) fn current_plan<'a>(
    reader: &Reader<'a>,
    subscription: Typed<Subscription>,
) -> Option<Typed<'a, InstallPlan>> {
    let name = &subscription.status.install_plan_ref.name;
    if name.is_empty() { None } else { reader.get(subscription.namespace(), name) }
}

/// The name of the Subscription's plan, if it waits for manual approval.
pub(super) fn plan_awaiting_approval(reader: &Reader, subscription: Typed<Subscription>) -> Option<String> {
    let status = &subscription.status;
    let current = current_plan(reader, subscription)
        .or_else(|| newest_plan_for(reader, subscription.namespace(), &status.current_csv));
    match current {
        Some(plan) => (plan.status.phase == "RequiresApproval").then(|| plan.name().into()),
        None => {
            let pending = status.conditions.if_true("InstallPlanPending")?;
            (pending.reason == "RequiresApproval").then(|| status.install_plan_ref.name.to_string())
        }
    }
}

pub(super) fn approval_advice(subscription: Typed<Subscription>, plan: &str) -> String {
    format!(
        r#"Approve the InstallPlan: `kubectl patch -n {} installplan {plan} --type merge -p '{{"spec":{{"approved":true}}}}'`."#,
        subscription.namespace()
    )
}
