//! Why the daemon stopped, or why it could not be asked.

use std::io;
use std::path::PathBuf;

/// A failure of the daemon, or of a request to it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store could not be opened or written.
    #[error(transparent)]
    Store(#[from] driftlog_store::Error),
    /// The kubeconfig is wrong, or the API server could not be reached at the start.
    #[error(transparent)]
    Cluster(#[from] driftlog_adapters::Error),
    /// The operating system refused something, such as a socket or a thread.
    #[error("cannot {action}")]
    Io {
        /// What was attempted, such as `listen on 127.0.0.1:9464`.
        action: String,
        /// The system's error.
        source: io::Error,
    },
    /// The API server's address leads to another cluster than the one that the store records.
    #[error("{server} is now cluster {uid}, not the one in {}; choose another --store", store_dir.display())]
    OtherCluster {
        /// The API server's address.
        server: String,
        /// The uid of the other cluster's `kube-system` namespace.
        uid: String,
        /// The store's folder.
        store_dir: PathBuf,
    },
    /// The URL of an Alertmanager or a webhook cannot be used.
    #[error("--{flag}: {reason}")]
    InvalidUrl {
        /// The flag that gave it, without the dashes.
        flag: &'static str,
        /// What is wrong with it.
        reason: String,
    },
    /// A file that a flag names cannot be used.
    #[error("--{flag} {}: {reason}", path.display())]
    InvalidFile {
        /// The flag, without the dashes.
        flag: &'static str,
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A task that the daemon cannot do without has panicked. The text says what the task was for.
    #[error("the task for {0} panicked, which is a bug in driftlog; start it again")]
    Panicked(&'static str),
    /// The daemon refused a request on its control socket, for this reason.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    /// Whether the cluster, the machine or the daemon failed, rather than what the user asked for.
    pub fn is_environmental(&self) -> bool {
        match self {
            Error::Store(error) => error.is_environmental(),
            Error::Cluster(error) => error.is_environmental(),
            Error::Io { .. } | Error::OtherCluster { .. } | Error::Panicked(_) => true,
            Error::InvalidUrl { .. } | Error::InvalidFile { .. } | Error::Refused(_) => false,
        }
    }

    /// For `map_err`. The `action` completes "cannot".
    pub(crate) fn cannot(action: impl Into<String>) -> impl FnOnce(io::Error) -> Error {
        |source| Error::Io { action: action.into(), source }
    }
}

/// An error and then its causes, from the outermost to the innermost.
pub(crate) fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

/// Such as `cannot write log/00000001.seg: No space left on device`.
pub(crate) fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    Vec::from_iter(causes(error).map(ToString::to_string)).join(": ")
}
