//! The past, from a store or from the files that people capture. Nothing here talks to a cluster.
//!
//! ```text
//! captures ─▶ timeline ─▶ today's rules ─┐
//!                                        ├─▶ Recording::read ─▶ report, history, explain, backtest, export, health, chart
//! store ─────────────────────────────────┘
//! ```

mod ahead;
mod backtest;
mod capture;
mod chart;
mod deletion;
mod deprecated;
mod error;
mod export;
mod fields;
mod gaps;
mod health;
mod history;
mod import;
mod kinds;
mod period;
mod reached;
mod recording;
mod report;
mod rerun;
mod story;
mod tail;
mod text;
mod timeline;
mod verify;

pub use backtest::{Backtest, BacktestDiff, backtest};
pub use capture::{Captures, Options, Part, Problem, Progress, Skip, Summary};
pub use chart::{Chart, Lane, Mark, MarkKind, ObjectStatus};
pub use deprecated::*;
pub use driftlog_engine::{FieldChange, Noise, differences};
pub use error::Error;
pub use export::{ExportFilter, export};
pub use gaps::{Gap, GapFinder};
pub use health::{Ailment, Health, Rollout, Symptom, bears_on_health, health};
pub use history::{NetChange, Revision, changes_between, history};
pub use import::{Imported, import};
pub use kinds::{KindName, Resource, plural_of};
pub use period::export_period;
pub use reached::ReplayResult;
pub use recording::{Recording, ReplayStep, Scan};
pub use report::Report;
pub use story::{Explanation, explain};
pub use tail::Tail;
pub use text::{decode_text, restore_yaml_spaces};
pub use verify::{Expired, Failure, Verified, verify};

pub type Result<T> = std::result::Result<T, Error>;
