//! Why and since when the InstallPlan of a CSV has failed.

use super::{plan_of, subscription_of};
use crate::Time;
use crate::object::typed::Condition;
use crate::reads::{Reader, Typed};
use crate::rules::openshift::kinds::olm::{Csv, InstallPlan};

pub(super) struct PlanFailure {
    /// The plan as a message names it, such as `InstallPlan install-abcde`.
    pub plan: String,
    /// OLM's explanation.
    pub message: String,
    /// OLM retries for a minute before it calls a plan failed, so this is when the plan began, where that is known.
    pub began_at: Option<Time>,
}

impl PlanFailure {
    /// Reads the failure from the CSV's InstallPlan, or from the Subscription's condition if that plan was deleted.
    pub fn of(reader: &Reader, csv: Typed<Csv>) -> Option<PlanFailure> {
        let subscription = subscription_of(reader, csv);
        let condition = subscription.and_then(|found| found.fields().status.conditions.if_true("InstallPlanFailed"));
        match plan_of(reader, csv) {
            Some(plan) if plan.status.phase == "Failed" => {
                let mut failure = PlanFailure::of_plan(plan, condition.map(|condition| condition.message_or_reason()));
                failure.began_at = failure.began_at.or(condition.and_then(|condition| condition.last_transition_time));
                Some(failure)
            }
            // For a moment after a newer plan has begun, the Subscription still reports the failure of the one before.
            Some(plan) if plan.status.phase == "Complete" || is_newer(plan, condition?) => None,
            _ => condition.map(|condition| PlanFailure {
                plan: "its InstallPlan".into(),
                message: condition.message_or_reason().into(),
                began_at: condition.last_transition_time,
            }),
        }
    }

    /// `from_subscription` is the Subscription's message about the plan. Of all the messages, this takes the one about
    /// a refused CRD if there is one, and otherwise the first.
    pub fn of_plan(plan: Typed<InstallPlan>, from_subscription: Option<&str>) -> PlanFailure {
        let installed = plan.status.conditions.get("Installed");
        let messages = [
            installed.map(|installed| installed.message.as_str()),
            Some(plan.status.message.as_str()),
            from_subscription,
            installed.map(|installed| installed.reason.as_str()),
        ];
        let messages = messages.into_iter().flatten().filter(|message| !message.is_empty());
        PlanFailure {
            plan: format!("InstallPlan {}", plan.name()),
            message: messages.min_by_key(|message| !refuses_crd(message)).unwrap_or("OLM gives no reason").into(),
            began_at: plan.status.start_time.or(installed.and_then(|installed| installed.last_transition_time)),
        }
    }

    pub fn is_refused_crd(&self) -> bool {
        refuses_crd(&self.message)
    }
}

fn is_newer(plan: Typed<InstallPlan>, condition: &Condition) -> bool {
    condition.last_transition_time.is_some_and(|reported_at| plan.meta.creation_timestamp > Some(reported_at))
}

fn refuses_crd(message: &str) -> bool {
    message.contains("error validating existing CRs") || message.contains("risk of data loss")
}
