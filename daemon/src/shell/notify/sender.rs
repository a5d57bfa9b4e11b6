//! Posts to one URL, counts its failures, and works out how long to wait before a retry.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use driftlog_adapters::{Endpoint, PostError};
use driftlog_engine::Id;
use serde_json::Value;

use super::FIRST_RETRY;
use crate::Error;
use crate::shell::metrics::Metrics;

const SLOWEST_RETRY: Duration = Duration::from_secs(60);

pub(super) struct NotificationSender {
    /// The name of its flag, and its label in the metrics.
    target: &'static str,
    endpoint: Endpoint,
    token_file: Option<PathBuf>,
    metrics: Arc<Metrics>,
    /// The delay before the next retry. It is `None` unless the last attempt failed.
    backoff: Option<Duration>,
}

impl NotificationSender {
    pub fn new(
        target: &'static str,
        url: &str,
        token_file: Option<PathBuf>,
        metrics: Arc<Metrics>,
    ) -> Result<Self, Error> {
        let endpoint = Endpoint::new(url).map_err(|why| Error::InvalidUrl { flag: target, reason: why.to_string() })?;
        metrics.count_delivery(target, true);
        Ok(NotificationSender { target, endpoint, token_file, metrics, backoff: None })
    }

    /// How long to wait before a failed message is tried again.
    pub fn retry_delay(&self) -> Duration {
        self.backoff.unwrap_or(FIRST_RETRY)
    }

    pub async fn post(&mut self, body: &Value) -> Result<(), PostError> {
        let outcome = match self.token_file.as_ref().map(std::fs::read_to_string).transpose() {
            Ok(token) => self.endpoint.deliver(body, token.as_deref().map(str::trim)).await,
            Err(error) => Err(PostError::Unavailable(format!("its token cannot be read: {error}"))),
        };
        self.metrics.count_delivery(self.target, outcome.is_ok());
        match (&outcome, self.backoff) {
            // A rejection is about this one message, so it does not change the backoff.
            (Err(PostError::Rejected(_)), _) | (Ok(()), None) => {}
            (Err(why), None) => {
                tracing::warn!("{self} fails, and is tried again: {why}");
                self.backoff = Some(FIRST_RETRY);
            }
            (Err(_), Some(backoff)) => self.backoff = Some(SLOWEST_RETRY.min(backoff * 2)),
            (Ok(()), Some(_)) => {
                tracing::info!("{self} works again");
                self.backoff = None;
            }
        }
        outcome
    }

    pub fn log_dropped(&self, id: &Id, why: impl std::fmt::Display) {
        tracing::warn!("{self} did not take a message about {id}, which is passed over: {why}");
    }
}

impl std::fmt::Display for NotificationSender {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "the {} at {}", self.target, self.endpoint.host())
    }
}
