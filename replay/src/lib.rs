//! Reads a cluster's past, from a driftlog store or from files that people captured. Nothing here talks to a cluster.
//!
//! ```text
//! captures ─▶ capture/ ─▶ merge/ ─▶ rules ─┐                    ┌─▶ query/  state, history, changes, why, export
//!                                          ├─▶ Recording::read ─┤
//! store ───────────────────────────────────┘                    └─▶ audit/  explain, verify, backtest, period
//! ```
//!
//! A [`Recording`] is either a store or a set of [`Captures`], such as kubectl's output, a must-gather or an audit log.
//! Every query takes a recording, and returns its answer together with a [`ReplayResult`], which says how complete the
//! recording was.
//!
//! # Example
//!
//! Find out what changed in a Deployment, from the output of `kubectl get --watch --output-watch-events -o json`:
//!
//! ```
//! use driftlog_engine::{KindName, Noise, Redactor};
//! use driftlog_replay::{Captures, Options, Recording, history};
//! use serde_json::json;
//!
//! let event = |event_type: &str, replicas: u32| {
//!     let metadata = json!({"namespace": "shop", "name": "web"});
//!     let spec = json!({"replicas": replicas});
//!     let object = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec});
//!     json!({"type": event_type, "object": object})
//! };
//! let folder = tempfile::tempdir()?;
//! let file = folder.path().join("watch.json");
//! std::fs::write(&file, format!("{}\n{}\n", event("ADDED", 3), event("MODIFIED", 0)))?;
//!
//! let options = Options::new(Redactor::new([0; 32]));
//! let recording = Recording::from(Captures { sources: vec![file], options });
//! let (by_object, _) = history(&recording, &KindName::new("deploy"), Some("shop"), "web", [None, None])?;
//!
//! let latest = by_object.values().flatten().last().expect("the Deployment was recorded");
//! let change = &latest.changes(Noise::Hidden)[0];
//! assert_eq!(change.path, "spec.replicas");
//! assert_eq!(change.from, Some(json!(3)));
//! assert_eq!(change.to, Some(json!(0)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![deny(missing_docs)]

mod audit;
mod capture;
mod deprecated;
mod error;
mod merge;
mod query;

pub use audit::backtest::{Backtest, BacktestDiff, backtest};
pub use audit::explain::{Explanation, explain, explain_each};
pub use audit::period::export_period;
pub use audit::verify::{Expired, Failure, Verified, verify};
pub use capture::{
    Alert, AlertSnapshot, Captures, Options, Part, Problem, Progress, Skip, Summary, TimedWrite, audited_writes,
    decode_text, restore_yaml_spaces,
};
pub use deprecated::*;
pub use error::Error;
pub use merge::import::{Imported, import};
pub use query::changes::{NetChange, changes_between};
pub use query::chart::{Chart, Lane, Mark, MarkKind, ObjectStatus};
pub use query::current::{CurrentFindings, current_findings};
pub use query::edits::{Edit, EditFeed};
pub use query::export::{ExportFilter, export};
pub use query::gaps::{Gap, GapFinder};
pub use query::history::history;
pub use query::history::revision::Revision;
pub use query::report::Report;
pub use query::state::{Recording, ReplayResult, ReplayStep, Scan, Tail};
pub use query::why::{
    Cause, CauseFinder, Confidence, Crash, Investigator, LikelyCauses, Link, MissingObject, Past, SubjectState, Undo,
    UnrelatedEdit, Why,
};

/// The result of this crate's fallible functions.
pub type Result<T> = std::result::Result<T, Error>;
