//! Reads captures: the files that people collect from a cluster, such as kubectl's output, a must-gather or an audit
//! log. Formats are recognised by their content, and secrets are redacted as they are read.
//!
//! ```text
//! files/          text/             formats/           source/
//! unpack folders  split each file   parse objects,     give each record its time, and
//! and tar files ▶ into documents  ▶ lists and events ▶ group files into snapshots     ▶ record streams
//! ```
//!
//! [`crate::merge`] then combines the record streams into one history.

mod alerts;
mod audit_log;
mod files;
mod formats;
mod limits;
mod pod_logs;
pub(crate) mod record;
pub(crate) mod snapshot;
mod source;
mod summary;
mod text;

use std::path::PathBuf;
use std::sync::Arc;

pub use alerts::{Alert, AlertSnapshot};
pub use audit_log::{TimedWrite, audited_writes};
use driftlog_engine::{Redactor, Settings, Time};
pub(crate) use formats::audit_event::has_finalizers;
pub(crate) use formats::watch::INITIAL_EVENTS_END;
pub use summary::{Part, Problem, Skip, Summary};
pub use text::encoding::{decode_text, restore_yaml_spaces};

/// A callback that receives the number of bytes read since its last call. The counts add up to [`Captures::size`].
pub type Progress = Arc<dyn Fn(u64) + Send + Sync>;

/// How to read captures.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Removes secrets from everything that is read.
    pub redactor: Redactor,
    /// Fail at the first broken file or line. Otherwise it is reported in the [`Summary`] and reading goes on.
    pub strict: bool,
    /// The time to give every snapshot, in place of the time inferred from its files.
    pub captured_at: Option<Time>,
    /// Inside folders and archives, read only the files whose path ends in a match of one of these patterns.
    pub include: Option<globset::GlobSet>,
    /// Merge the captures even if they seem to come from different clusters.
    pub same_cluster: bool,
    /// The settings that the rules run with, unless the [`Scan`](crate::Scan) has its own.
    pub settings: Option<Settings>,
    /// Called as the sources are read, for a progress bar.
    pub progress: Progress,
}

impl Options {
    /// Options that read every file, tolerate broken ones, and run the rules with their default settings.
    pub fn new(redactor: Redactor) -> Options {
        Options {
            redactor: redactor.for_bulk(),
            strict: false,
            captured_at: None,
            include: None,
            same_cluster: false,
            settings: None,
            progress: Arc::new(|_| {}),
        }
    }

    /// The time for a file whose content has no timestamp, and the value for [`Part::time_from`].
    fn fallback_time(&self, modified: Option<Time>) -> (Time, &'static str) {
        match (self.captured_at, modified) {
            (Some(time), _) => (time, "--captured-at"),
            (None, Some(time)) => (time, "the file's modification time"),
            (None, None) => (Time::from_micros(jiff::Timestamp::now().as_microsecond()).whole_seconds(), "the clock"),
        }
    }
}

/// Captures to read together as the history of one cluster.
#[derive(Clone)]
pub struct Captures {
    /// Files, folders, and tar or zip archives. `-` is standard input.
    pub sources: Vec<PathBuf>,
    /// How to read them.
    pub options: Options,
}

impl Captures {
    /// The total size of the sources in bytes, for a progress bar.
    pub fn size(&self) -> u64 {
        self.sources.iter().map(|source| files::walk::size(source)).sum()
    }
}
