use std::io;
use std::path::PathBuf;

use crate::Problem;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot read {}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    /// Under strict reading, the first problem; otherwise one that is past a limit.
    #[error("{0}")]
    Refused(Problem),
    #[error("{sources} {} no Kubernetes objects{why}", if *several { "hold" } else { "holds" })]
    Nothing { sources: String, several: bool, why: String },
    #[error(
        "{first} and {second} are of different clusters: {difference}. \
         Read one at a time{hint}, or pass --same-cluster to merge them"
    )]
    OtherCluster { first: String, second: String, difference: String, hint: String },
    #[error("{0}")]
    NotFound(String),
    #[error("cannot write the output")]
    Output(#[source] io::Error),
    #[error(transparent)]
    Store(#[from] driftlog_store::Error),
}

impl Error {
    /// The machine is at fault rather than what the user asked for.
    pub fn is_environmental(&self) -> bool {
        match self {
            Error::Store(error) => error.is_environmental(),
            other => matches!(other, Error::Output(_)),
        }
    }
}
