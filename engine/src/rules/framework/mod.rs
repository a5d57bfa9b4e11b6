//! What a rule is made of.
//!
//! A rule is a [`RuleInfo`]. Its `evaluate` function gets one object, the subject, and a [`Context`] through which it
//! reads everything else. It returns a [`Verdict`]: the [`Fault`] that it found and the [`Plan`] that would fix it.
//! A rule knows nothing of modes, approvals or retries.

mod access;
mod context;
mod info;
mod parameter;
mod plan;
mod progress;
mod signals;
mod text;
mod verdict;

pub use access::{Need, Right};
pub(crate) use context::{Context, ContextOutput, has_pause_annotation};
pub use info::{RuleInfo, Skipped};
pub(crate) use parameter::Parameter;
pub(crate) use plan::{Plan, SETTLING_TIME, Step, Wait, with_item};
pub(crate) use progress::{Progress, Shortfall};
pub(crate) use signals::{Router, SeenEvent, Signals, Transition};
pub(crate) use text::{count_of, join_limited};
pub(crate) use verdict::{Fault, Verdict};
