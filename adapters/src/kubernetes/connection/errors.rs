//! Builds the errors of a connection. Each names the server, and any text that came from outside is redacted.

use std::time::Duration;

use kube::client::AuthError;
use serde::Deserialize;

use crate::http::errors::{causes, root_cause};
use crate::{Connection, Error};

impl Connection {
    /// Tells a request that was never sent from one that may have arrived.
    pub(super) fn transport_error(&self, error: &(dyn std::error::Error + 'static)) -> Error {
        let is_connect = |cause: &(dyn std::error::Error + 'static)| {
            cause.downcast_ref().is_some_and(hyper_util::client::legacy::Error::is_connect)
        };
        if let Some(cause) = causes(error).find(|cause| cause.is::<AuthError>()) {
            Error::Credentials { server: self.server().into(), cause: self.error_redactor.error(&cause.to_string()) }
        } else if causes(error).any(is_connect) {
            self.unreachable(error)
        } else {
            self.interrupted(&root_cause(error))
        }
    }

    pub(super) fn unreachable(&self, error: &(dyn std::error::Error + 'static)) -> Error {
        Error::Unreachable { server: self.server().into(), cause: self.error_redactor.error(&root_cause(error)) }
    }

    pub(crate) fn interrupted(&self, cause: &str) -> Error {
        Error::Interrupted { server: self.server().into(), cause: self.error_redactor.error(cause) }
    }

    pub(crate) fn broken(&self, cause: String) -> Error {
        Error::Broken { server: self.server().into(), cause }
    }

    pub(crate) fn malformed(&self, cause: String) -> Error {
        Error::Malformed { server: self.server().into(), cause }
    }

    pub(crate) fn too_large(&self, limit: usize) -> Error {
        Error::TooLarge { server: self.server().into(), limit }
    }

    pub(crate) fn status_error(&self, code: u16, message: &str, retry_after_seconds: Option<u64>) -> Error {
        let server = self.server().into();
        let retry_after = retry_after_seconds.map(Duration::from_secs);
        match code {
            401 => Error::Unauthorized { server },
            _ => Error::Status { server, code, message: self.error_redactor.error(message), retry_after },
        }
    }
}

/// The message of a `Status`, or the body itself: a 404 or a 429 may be plain text.
pub(crate) fn failure_text(body: &[u8]) -> String {
    #[derive(Deserialize)]
    struct Status {
        message: String,
    }
    serde_json::from_slice(body).map_or_else(|_| String::from_utf8_lossy(body).into(), |status: Status| status.message)
}
