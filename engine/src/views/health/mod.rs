//! The `health` view: how each object is doing, by what the objects themselves report. It needs no rule.
//!
//! ```text
//! checks/ (CEL) ─ else ─▶ kinds/ (known kinds) ─ else ─▶ convention/ ─▶ signs ─▶ a status ─▶ a row ─▶ Health
//! ```
//!
//! Each object that is not healthy has a row with its symptoms and the workload that it belongs to. So has each recent
//! Warning Event. [`Health`] groups the rows by workload, and says what was not judged.

mod basis;
mod checks;
mod convention;
mod events;
mod kinds;
mod report;
mod resource;
mod row;
mod sign;
mod stage;
mod status;
mod superseded;
mod tracker;
mod upgrade;
mod workload;

pub use basis::HealthBasis;
pub use checks::HealthChecks;
pub use events::WarningEvent;
pub use report::Health;
pub use resource::{Rollout, UnhealthyResource};
use sign::Assessment;
pub use sign::{HealthStatus, Symptom};
pub(crate) use stage::Stage;
use status::Subject;
pub use tracker::{HealthTracker, ObjectHealth};
pub use upgrade::{BlockingBudget, LaggingPool, Upgrade};

use super::definition::{Definition, RowContext};
use super::{StateSummary, View, ViewRows};
use crate::{Kind, Object, State, Time};

pub(crate) static VIEW: Definition = Definition {
    columns: &["namespace", "kind", "name", "state", "reason", "message"],
    is_subject: |_| true,
    reads: |_| true,
    compute: row::compute,
    display: row::display,
    also_affects: |object| workload::owner_of_revision(object).or_else(|| kinds::service_of_endpoints(object)),
    ..Definition::DEFAULTS
};

/// Computes the `health` view of a state, and groups its rows. `now` decides how long each condition has lasted.
pub fn health(state: &State, now: Time) -> Health {
    Health::from_rows(&ViewRows::compute(View::Health, state, now), &StateSummary::of(state))
}

/// The kinds that [`health`] has knowledge of, and ReplicaSets for their rollouts. It judges others by convention.
pub fn health_kinds() -> impl Iterator<Item = Kind> {
    kinds::known_kinds().chain([workload::REPLICA_SET])
}

/// Why one version of an object is failing, by what it says itself. It is `None` if its health is unknown, and empty if
/// it is not failing.
pub fn symptoms_of(object: &Object, now: Time) -> Option<Vec<Symptom>> {
    let no_other_objects = State::default();
    kinds::judge_of(&object.key().kind)?;
    let cx = RowContext::new(&no_other_objects, object.key(), now, false);
    let assessment = assess(&Subject::new(&cx, object)).0?;
    match assessment.status {
        HealthStatus::Unknown => None,
        HealthStatus::Failing => Some(assessment.symptoms),
        _ => Some(Vec::new()),
    }
}

/// Whether objects of this kind can have a health at all. A ConfigMap has none, unless the settings give it a check.
pub(crate) fn is_judged(kind: &Kind, state: &State) -> bool {
    kinds::judge_of(kind).is_some() || state.ledger().settings().health.cover(kind)
}

/// Returns the assessment, and the error of a check in CEL if one failed to run. Such a check might have found a
/// failure, so the object is then never healthy.
fn assess(subject: &Subject) -> (Option<Assessment>, Option<String>) {
    let built_in = || kinds::judge_of(&subject.object.key().kind).map(|judge| judge(subject));
    let (assessment, error) = match checks::run(subject) {
        Ok(assessment) => (assessment.or_else(built_in), None),
        Err(error) => (built_in().filter(|assessment| assessment.status != HealthStatus::Healthy), Some(error)),
    };

    // Neither a pause nor good health explains a deletion that does not end.
    let is_at_rest =
        assessment.as_ref().is_some_and(|it| matches!(it.status, HealthStatus::Healthy | HealthStatus::Suspended));
    let deletion = convention::terminating(subject).filter(|_| is_at_rest);
    (deletion.map(|sign| Assessment::of(vec![sign], subject.cx)).or(assessment), error)
}
