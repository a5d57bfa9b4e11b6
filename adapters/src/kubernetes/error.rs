//! Why the cluster could not be reached or read.

use std::time::Duration;

/// Why a request to the API server failed.
///
/// Each message is redacted and includes its root cause, so no variant has a `source` to print after it.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The kubeconfig is missing or invalid.
    #[error("cannot use {place}: {cause}")]
    Kubeconfig {
        /// Which file, such as `the kubeconfig ~/.kube/config`.
        place: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The token file or the credential plugin gave no credentials, so the request was not sent.
    #[error("cannot get credentials for the API server at {server}: {cause}")]
    Credentials {
        /// The API server's address.
        server: String,
        /// Why there are none.
        cause: String,
    },
    /// No connection could be made, so the request was not sent.
    #[error("cannot reach the API server at {server}: {cause}")]
    Unreachable {
        /// The API server's address.
        server: String,
        /// The network or TLS error.
        cause: String,
    },
    /// The connection closed or timed out. The request may have arrived and taken effect.
    #[error("no answer from the API server at {server}: {cause}")]
    Interrupted {
        /// The API server's address.
        server: String,
        /// How the request ended.
        cause: String,
    },
    /// A watch fell silent, or was cut off in the middle of an event. A connection that closes between two events,
    /// as proxies do all the time, is only [`Error::Interrupted`].
    #[error("the watch on the API server at {server} {cause}")]
    Broken {
        /// The API server's address.
        server: String,
        /// The end of the sentence, such as `was silent for 90s`.
        cause: String,
    },
    /// The server answered 401.
    #[error("the API server at {server} did not accept the credentials (401): log in again or renew the token")]
    Unauthorized {
        /// The API server's address.
        server: String,
    },
    /// The server answered with any other failure.
    #[error("the API server at {server} answered {code}: {message}")]
    Status {
        /// The API server's address.
        server: String,
        /// The HTTP status code.
        code: u16,
        /// The message of the server's `Status`.
        message: String,
        /// How long the server asks the client to wait, if it says.
        retry_after: Option<Duration>,
    },
    /// A reply or a watch event is too large to hold in memory.
    #[error("the API server at {server} sent more than {limit} bytes in one piece")]
    TooLarge {
        /// The API server's address.
        server: String,
        /// The limit in bytes.
        limit: usize,
    },
    /// A reply is not what the Kubernetes API specifies.
    #[error("cannot understand the API server at {server}: {cause}")]
    Malformed {
        /// The API server's address.
        server: String,
        /// What is wrong with it. This never quotes the reply, which may hold a secret.
        cause: String,
    },
    /// The operating system gave no random bytes for the key that redacts these messages.
    #[error("the system has no random numbers to give: {0}")]
    Randomness(String),
    /// A task panicked. Its message is left out, since it may quote an object that is not yet redacted.
    #[error("a task panicked, which is a bug in driftlog; the panic's own message went to stderr")]
    Panicked,
}

impl Error {
    /// Whether the environment failed, rather than what the user typed.
    pub fn is_environmental(&self) -> bool {
        !matches!(self, Error::Kubeconfig { .. })
    }

    pub(crate) fn code(&self) -> Option<u16> {
        match self {
            Error::Status { code, .. } => Some(*code),
            Error::Unauthorized { .. } => Some(401),
            _ => None,
        }
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        if let Error::Status { retry_after, .. } = self { *retry_after } else { None }
    }

    /// The server's message, if it answered 403.
    pub(crate) fn forbidden_message(&self) -> Option<&str> {
        if let Error::Status { code: 403, message, .. } = self { Some(message) } else { None }
    }

    /// Whether every request to this server would fail in the same way.
    pub(crate) fn is_outage(&self) -> bool {
        matches!(self, Error::Credentials { .. } | Error::Unreachable { .. } | Error::Unauthorized { .. })
    }
}
