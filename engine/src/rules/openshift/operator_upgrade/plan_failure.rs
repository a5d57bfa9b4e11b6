//! Why and since when the InstallPlan of a CSV has failed.

use super::{plan_of, subscription_of};
use crate::Time;
use crate::object::typed::Condition;
use crate::reads::{Reader, Seen};
use crate::rules::openshift::kinds::olm::{Csv, InstallPlan};

pub(super) struct PlanFailure {
    pub plan: String,
    pub words: String,
    /// OLM retries for a minute before it calls a plan failed, so this is when the plan began, where that is known.
    pub began_at: Option<Time>,
}

impl PlanFailure {
    /// The failure as the plan tells it or, since plans get deleted, as the Subscription does.
    pub fn of(reader: &Reader, csv: Seen<Csv>) -> Option<PlanFailure> {
        let subscription = subscription_of(reader, csv);
        let told = subscription.and_then(|found| found.fields().status.conditions.if_true("InstallPlanFailed"));
        match plan_of(reader, csv) {
            Some(plan) if plan.status.phase == "Failed" => {
                let mut failure = PlanFailure::of_plan(plan, told.map(|told| told.words()));
                failure.began_at = failure.began_at.or(told.and_then(|told| told.last_transition_time));
                Some(failure)
            }
            // For a moment after a newer plan has begun, the Subscription still tells of the one before.
            Some(plan) if plan.status.phase == "Complete" || is_newer(plan, told?) => None,
            _ => told.map(|told| PlanFailure {
                plan: "its InstallPlan".into(),
                words: told.words().into(),
                began_at: told.last_transition_time,
            }),
        }
    }

    /// `hearsay` is what the Subscription says of the plan.
    pub fn of_plan(plan: Seen<InstallPlan>, hearsay: Option<&str>) -> PlanFailure {
        let installed = plan.status.conditions.get("Installed");
        let words = [
            installed.map(|installed| installed.message.as_str()),
            Some(plan.status.message.as_str()),
            hearsay,
            installed.map(|installed| installed.reason.as_str()),
        ];
        let words = words.into_iter().flatten().filter(|words| !words.is_empty());
        PlanFailure {
            plan: format!("InstallPlan {}", plan.name()),
            words: words.min_by_key(|words| !refuses_crd(words)).unwrap_or("OLM gives no reason").into(),
            began_at: plan.status.start_time.or(installed.and_then(|installed| installed.last_transition_time)),
        }
    }

    pub fn is_refused_crd(&self) -> bool {
        refuses_crd(&self.words)
    }
}

fn is_newer(plan: Seen<InstallPlan>, condition: &Condition) -> bool {
    condition.last_transition_time.is_some_and(|told_at| plan.meta.creation_timestamp > Some(told_at))
}

fn refuses_crd(words: &str) -> bool {
    words.contains("error validating existing CRs") || words.contains("risk of data loss")
}
