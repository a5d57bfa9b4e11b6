//! The errors of reading a recording.

use std::io;
use std::path::PathBuf;

use crate::Problem;

/// Why a recording could not be read, or a question about it could not be answered.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A source could not be opened or read.
    #[error("cannot read {}", path.display())]
    Unreadable {
        /// The source, or the file inside it.
        path: PathBuf,
        /// The underlying error.
        source: io::Error,
    },
    /// A capture exceeds a limit, or has a broken file while [`Options::strict`](crate::Options::strict) is set.
    #[error("{0}")]
    Refused(Problem),
    /// The captures contain no Kubernetes objects.
    #[error("{sources} {} no Kubernetes objects{why}", if *several { "hold" } else { "holds" })]
    Nothing {
        /// The names of the sources, separated by commas.
        sources: String,
        /// Whether there is more than one source.
        several: bool,
        /// The rest of the message, with the likely reason. It may be empty.
        why: String,
    },
    /// Two captures come from different clusters.
    #[error(
        "{first} and {second} are from different clusters: {difference}. \
         Read one at a time{hint}, or pass --same-cluster to merge them"
    )]
    OtherCluster {
        /// The name of one capture.
        first: String,
        /// The name of the other.
        second: String,
        /// What shows that the clusters differ.
        difference: String,
        /// The `--include` flags that would select one capture, in parentheses. It may be empty.
        hint: String,
    },
    /// The recording has nothing that matches the question, or an id is ambiguous.
    #[error("{0}")]
    NotFound(String),
    /// Writing the answer failed.
    #[error("cannot write the output")]
    Output(#[source] io::Error),
    /// The store could not be read or written.
    #[error(transparent)]
    Store(#[from] driftlog_store::Error),
}

impl Error {
    /// Whether the cause lies in the machine, such as a full disk, rather than in what the user asked for.
    pub fn is_environmental(&self) -> bool {
        match self {
            Error::Store(error) => error.is_environmental(),
            other => matches!(other, Error::Output(_)),
        }
    }
}
