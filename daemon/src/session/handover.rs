//! Keeps the objects of a kind that rules read while one watch of it replaces another.
//!
//! For example, a reload widens the watch of Deployments from one namespace to all. The old watch ends before the new
//! one has listed. If the Deployments were forgotten in between, rules would withdraw their commands and approvals
//! would lapse. So the old watch is recorded as down, and ends only after the new one has reported.

use driftlog_adapters::Observation;
use driftlog_engine::{CoverageChange, Scope, Settings, needs};

#[derive(Default)]
pub(super) struct Handovers {
    /// The scopes whose watch has ended, and whose successor has not reported yet.
    ending: Vec<Scope>,
}

impl Handovers {
    /// Calls `record` with each observation to record in place of this one, in order.
    pub fn translate(&mut self, observation: Observation, settings: &Settings, mut record: impl FnMut(Observation)) {
        let successor = match &observation {
            Observation::Sight { scope, sight: CoverageChange::Unwatched } if is_still_needed(scope, settings) => {
                self.ending.push(scope.clone());
                let sight = CoverageChange::Lost { message: "another watch of the kind is taking over".into() };
                return record(Observation::Sight { scope: scope.clone(), sight });
            }
            Observation::Sight { sight: CoverageChange::Lost { .. }, .. } => return record(observation),
            Observation::Sight { scope, .. } | Observation::Listed { scope, .. } => scope.clone(),
            _ => return record(observation),
        };

        record(observation);
        for scope in self.ending.extract_if(.., |old| old.kind == successor.kind) {
            if scope != successor {
                record(Observation::Sight { scope, sight: CoverageChange::Unwatched });
            }
        }
    }
}

/// Whether a rule reads any part of the scope. If none does, no watch will take over, and the scope ends at once.
///
/// The same goes once the settings name namespaces. A watch then ends because its namespace was dropped or its kind is
/// in none, and to wait for a successor would keep its objects for ever.
fn is_still_needed(scope: &Scope, settings: &Settings) -> bool {
    let is_read =
        needs(settings).filter(|need| need.kind == scope.kind).any(|need| match (need.namespace, &scope.namespace) {
            (Some(needed), Some(watched)) => needed == watched,
            _ => true,
        });
    is_read && settings.namespaces.is_empty()
}
