//! Answers questions about the past: the state at a time, an object's history, what changed, and what the rules found.
//!
//! Everything here is built on [`Recording::read`](crate::Recording::read), in [`state`].

pub(crate) mod changes;
pub(crate) mod chart;
pub(crate) mod current;
pub(crate) mod edits;
pub(crate) mod export;
mod fields;
pub(crate) mod gaps;
pub(crate) mod history;
pub(crate) mod report;
pub(crate) mod state;
pub(crate) mod triggers;
pub(crate) mod why;
