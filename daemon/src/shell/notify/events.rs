//! Creates a Kubernetes Event when a finding opens, changes or resolves. Events are best effort: each is tried a few
//! times, and they are spaced out.

use std::sync::Arc;
use std::time::Duration;

use driftlog_adapters::{Connection, Error};
use driftlog_engine::Finding;
use tokio::sync::mpsc::Receiver;
use tokio::time::sleep;

use super::FIRST_RETRY;
use crate::shell::metrics::Metrics;

const ATTEMPTS: u32 = 4;
const BETWEEN_EVENTS: Duration = Duration::from_millis(200);

pub(super) async fn run(connection: Connection, metrics: Arc<Metrics>, mut findings: Receiver<Finding>) {
    while let Some(finding) = findings.recv().await {
        for attempt in 1..=ATTEMPTS {
            let outcome = connection.create_event(&finding).await;
            metrics.count_delivery("events", outcome.is_ok());
            let Err(error) = outcome else { break };
            // These answers would only come again, as for a namespace that is gone, while other Events wait.
            if attempt == ATTEMPTS || matches!(error, Error::Status { code: 400 | 404 | 422, .. }) {
                tracing::warn!("cannot create an Event for finding {}: {error}", finding.id);
                break;
            }
            sleep(FIRST_RETRY * attempt).await;
        }
        sleep(BETWEEN_EVENTS).await;
    }
}
