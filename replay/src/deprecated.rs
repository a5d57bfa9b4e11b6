//! The released names of items that have been renamed or moved. Nothing in driftlog uses them.

use driftlog_engine::Kind;
use serde_json::Value;

use crate::{GapFinder, ReplayStep, Report, Revision};

#[deprecated(note = "use `NetChange`")]
#[doc(hidden)]
pub type Delta = crate::NetChange;

#[deprecated(note = "use `ExportFilter`")]
#[doc(hidden)]
pub type Extent = crate::ExportFilter;

#[deprecated(note = "use `ReplayStep`")]
#[doc(hidden)]
pub type Moment<'a> = ReplayStep<'a>;

#[deprecated(note = "use `ReplayResult`")]
#[doc(hidden)]
pub type Reached = crate::ReplayResult;

#[deprecated(note = "use `BacktestDiff`")]
#[doc(hidden)]
pub type Shift<T> = crate::BacktestDiff<T>;

#[deprecated(note = "use `ObjectStatus`")]
#[doc(hidden)]
pub type Standing = crate::ObjectStatus;

#[deprecated(note = "use `Explanation`")]
#[doc(hidden)]
pub type Story = crate::Explanation;

#[deprecated(note = "use `driftlog_engine::FieldChange`")]
#[doc(hidden)]
pub type FieldChange = driftlog_engine::FieldChange;

#[deprecated(note = "use `driftlog_engine::KindName`")]
#[doc(hidden)]
pub type KindName = driftlog_engine::KindName;

#[deprecated(note = "use `driftlog_engine::Noise`")]
#[doc(hidden)]
pub type Noise = driftlog_engine::Noise;

#[deprecated(note = "use `driftlog_engine::KnownKind`")]
#[doc(hidden)]
pub type Resource = driftlog_engine::KnownKind;

#[deprecated(note = "use `driftlog_engine::differences`")]
#[doc(hidden)]
pub fn differences(before: &Value, after: &Value, noise: driftlog_engine::Noise) -> Vec<driftlog_engine::FieldChange> {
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

    // TRANSITIONAL
    #[deprecated(note = "use `differs_only_in_redaction`")]
    #[doc(hidden)]
    pub fn is_redacted_anew(&self) -> bool {
        self.differs_only_in_redaction()
    }
}
