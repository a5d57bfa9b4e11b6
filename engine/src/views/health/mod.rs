//! The `health` view: what is failing in a cluster, by what the objects themselves report. It needs no rule.
//!
//! Each failing object has a row with its symptoms and the workload that it belongs to. That workload's row also says
//! how its newest revision differs from the one before. [`Health`] groups the rows by workload.

mod conditions;
mod report;
mod row;
mod status;
mod symptoms;
mod workload;

pub(super) use conditions::checked_kinds;
pub use report::{Health, Rollout, Symptom, UnhealthyResource};

use super::definition::Definition;
use super::{StateSummary, View, ViewRows};
use crate::{Kind, Object, State, Time};

pub(super) static VIEW: Definition = Definition {
    columns: &["namespace", "kind", "name", "state", "reason", "message"],
    is_subject: conditions::is_checked,
    reads: |kind| conditions::is_checked(kind) || kind.group == "apps",
    compute: row::compute,
    display: row::display,
    also_affects: workload::owner_of_revision,
    ..Definition::DEFAULTS
};

/// Computes the `health` view of a state, and groups its rows. `now` decides how long each condition has lasted.
pub fn health(state: &State, now: Time) -> Health {
    Health::from_rows(&ViewRows::compute(View::Health, state, now), &StateSummary::of(state))
}

/// The kinds to list from a live cluster for [`health`]: those that it checks, and ReplicaSets for their rollouts.
pub fn health_kinds() -> impl Iterator<Item = Kind> {
    checked_kinds().chain([workload::REPLICA_SET])
}

/// What is wrong with one version of an object, as its row in the `health` view would say. It is `None` for a kind
/// whose health is not checked.
pub fn symptoms_of(object: &Object, now: Time) -> Option<Vec<Symptom>> {
    symptoms::of(object, &|since, span| now - since > span)
}
