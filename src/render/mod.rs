//! Turns results into output. Nothing here parses arguments or chooses an exit code.
//!
//! - `text`, `changes` and `decisions` hold the phrases that every format shares, and `diff` the lines of a change.
//! - `terminal` prints text and tables, and `json` builds the output of `-o json`.
//! - `page` is a document that can be shown in a terminal, as HTML or as Markdown. A `report` is made of pages.
//! - `lanes` lays out the timeline, in which each object has one horizontal lane.
//! - `kubectl` has the columns that `kubectl get` prints.

pub mod alerts;
pub mod changes;
pub mod costs;
pub mod decisions;
pub mod diff;
pub mod edits;
pub mod health;
pub mod json;
pub mod kubectl;
pub mod lanes;
pub mod net_change;
pub mod page;
pub mod report;
pub mod silences;
pub mod terminal;
pub mod text;
pub mod verdict;
pub mod view_rows;
pub mod why;
