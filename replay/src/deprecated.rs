//! The released names of items that have been renamed or moved. Nothing in driftlog uses them.
//!
//! Enums are re-exported rather than aliased, because `use Old::*` does not work through a type alias.

use driftlog_engine::{Kind, State, Time, View};
use serde_json::Value;

use crate::{GapFinder, ReplayStep, Report, Revision};

#[deprecated(note = "use `driftlog_engine::UnhealthyResource`")]
#[doc(hidden)]
pub type Ailment = driftlog_engine::UnhealthyResource;

#[deprecated(note = "use `NetChange`")]
#[doc(hidden)]
pub type Delta = crate::NetChange;

#[deprecated(note = "use `ExportFilter`")]
#[doc(hidden)]
pub type Extent = crate::ExportFilter;

#[deprecated(note = "use `driftlog_engine::FieldChange`")]
#[doc(hidden)]
pub type FieldChange = driftlog_engine::FieldChange;

#[deprecated(note = "use `driftlog_engine::Health`")]
#[doc(hidden)]
pub type Health = driftlog_engine::Health;

#[deprecated(note = "use `driftlog_engine::KindName`")]
#[doc(hidden)]
pub type KindName = driftlog_engine::KindName;

#[deprecated(note = "use `ReplayResult`")]
#[doc(hidden)]
pub type Reached = crate::ReplayResult;

#[deprecated(note = "use `driftlog_engine::KnownKind`")]
#[doc(hidden)]
pub type Resource = driftlog_engine::KnownKind;

#[deprecated(note = "use `driftlog_engine::Rollout`")]
#[doc(hidden)]
pub type Rollout = driftlog_engine::Rollout;

#[deprecated(note = "use `BacktestDiff`")]
#[doc(hidden)]
pub type Shift<T> = crate::BacktestDiff<T>;

#[deprecated(note = "use `Explanation`")]
#[doc(hidden)]
pub type Story = crate::Explanation;

#[deprecated(note = "use `driftlog_engine::Symptom`")]
#[doc(hidden)]
pub type Symptom = driftlog_engine::Symptom;

#[deprecated(note = "use `driftlog_engine::Noise`")]
#[doc(hidden)]
pub use driftlog_engine::Noise;

#[deprecated(note = "use `ObjectStatus`")]
#[doc(hidden)]
pub use crate::ObjectStatus as Standing;

#[deprecated(note = "use `ReplayStep`")]
#[doc(hidden)]
pub use crate::ReplayStep as Moment;

#[deprecated(note = "use `driftlog_engine::View::Health.reads`")]
#[doc(hidden)]
pub fn bears_on_health(kind: &Kind) -> bool {
    View::Health.reads(kind)
}

#[deprecated(note = "use `driftlog_engine::health`")]
#[doc(hidden)]
pub fn health(state: &State, now: Time) -> driftlog_engine::Health {
    driftlog_engine::health(state, now)
}

#[deprecated(note = "use `driftlog_engine::differences`")]
#[doc(hidden)]
pub fn differences(before: &Value, after: &Value, noise: Noise) -> Vec<driftlog_engine::FieldChange> {
    driftlog_engine::differences(before, after, noise)
}

#[deprecated(note = "use `driftlog_engine::Kind::plural`")]
#[doc(hidden)]
pub fn plural_of(kind: &Kind) -> String {
    kind.plural()
}

impl GapFinder {
    #[deprecated(note = "use `apply`")]
    #[doc(hidden)]
    pub fn take(&mut self, step: ReplayStep) {
        self.apply(step);
    }
}

impl Report {
    #[deprecated(note = "use `apply`")]
    #[doc(hidden)]
    pub fn take(&mut self, step: ReplayStep) {
        self.apply(step);
    }
}

impl Revision {
    #[deprecated(note = "use `is_first_seen`")]
    #[doc(hidden)]
    pub fn is_first_sight(&self) -> bool {
        self.is_first_seen()
    }
}
