//! The goal of a reinstall: the new Subscription has a new CSV, and that has succeeded.

use super::original_named;
use super::plan_failure::PlanFailure;
use super::reinstall::{REINSTALL, recreate_subscription};
use super::subscription::{approval_advice, current_plan, plan_awaiting_approval, reported_fault};
use crate::Remedy;
use crate::reads::{Reader, Typed};
use crate::rules::framework::{Progress, Shortfall, join_limited};
use crate::rules::openshift::kinds::olm::{Csv, Subscription};

pub(super) fn progress(reader: &Reader, remedy: &Remedy) -> Progress {
    let key = &remedy.commands[0].target.key;
    let is_new = |uid: &str| remedy.commands.iter().all(|command| command.target.uid != uid);
    let subscription = reader.get::<Subscription>(&key.namespace, &key.name).filter(|found| is_new(found.object.uid()));
    let Some(subscription) = subscription else {
        if remedy.last_step_took_effect() {
            return Progress::Abandoned(format!("someone deleted the new {key}"));
        }
        return Progress::Missing(Shortfall::new(format!("there is no new {key}"), "Create the Subscription."));
    };

    let status = &subscription.status;
    let csvs = [&status.current_csv, &status.installed_csv].map(|name| original_named(reader, &key.namespace, name));
    let csvs = Vec::from_iter(csvs.into_iter().flatten().filter(|csv| is_new(csv.object.uid())));
    match csvs.iter().find(|csv| csv.status.phase == "Succeeded" && !csv.meta.is_terminating()) {
        Some(csv) => Progress::Reached(format!("the operator is installed again, and {} has succeeded", csv.name())),
        None => Progress::Missing(shortfall(reader, subscription, csvs.first().copied())),
    }
}

/// Why the operator is not running yet, given the new Subscription and its CSV if it has one.
fn shortfall(reader: &Reader, subscription: Typed<Subscription>, csv: Option<Typed<Csv>>) -> Shortfall {
    let down = |why: String| format!("the operator is down, as {why}");
    if let Some(plan) = plan_awaiting_approval(reader, subscription) {
        let missing = down(format!("InstallPlan {plan} waits for manual approval"));
        return Shortfall::new(missing, approval_advice(subscription, &plan)).needing_a_person();
    }

    let plan = current_plan(reader, subscription);
    if let Some(plan) = plan.filter(|plan| plan.status.phase == "Failed") {
        let failure = PlanFailure::of_plan(plan, None);
        let advice = format!(
            "Mend what the plan failed on and annotate the Subscription {REINSTALL}, or point it at a catalog or \
             channel with a bundle that works. driftlog then proposes another reinstall."
        );
        let is_asked_for = subscription.object.annotation_text(REINSTALL).is_some();
        let recovery = recreate_subscription(reader, subscription).filter(|_| is_asked_for);
        let missing = down(format!("{} failed: {}", failure.plan, failure.message));
        return Shortfall::new(missing, advice).permanent().recovered_by(recovery);
    }

    if let Some(csv) = csv {
        let details = [csv.status.phase.as_str(), &csv.status.reason, &csv.status.message];
        let details = join_limited(details.into_iter().filter(|text| !text.is_empty()), ": ");
        let missing = down(format!("{} has not succeeded ({details})", csv.name()));
        return Shortfall::new(missing, "Read the operator's pods and the log of olm-operator.");
    }

    let status = &subscription.status;
    let reported = reported_fault(subscription);
    let olm_message = reported.as_ref().map(|fault| format!("; {}", fault.message)).unwrap_or_default();
    let missing = down(format!("the new Subscription has no CSV{olm_message}"));

    // OLM makes no other plan while the Subscription refers to one, even if that is complete or gone.
    let is_blocked_by_old_plan =
        !status.install_plan_ref.name.is_empty() && plan.is_none_or(|plan| plan.status.phase == "Complete");
    if !is_blocked_by_old_plan {
        let advice = reported.map_or("Read the log of catalog-operator.".into(), |fault| fault.advice);
        return Shortfall::new(missing, advice);
    }
    let advice = "OLM will not install it until the Subscription is recreated. Approve the command that does so.";
    let shortfall = Shortfall::new(missing, advice).recovered_by(recreate_subscription(reader, subscription));

    // A Subscription that never had a CSV names an installed one only if OLM wrote the deleted Subscription's status to
    // it. OLM does not recover from that, so there is no point in waiting.
    let has_inherited_status =
        plan.is_none() && !status.installed_csv.is_empty() && status.conditions.is_true("InstallPlanMissing");
    if has_inherited_status { shortfall.permanent() } else { shortfall }
}
