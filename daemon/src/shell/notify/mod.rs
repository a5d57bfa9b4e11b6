//! Sends findings to Alertmanager, to a webhook, and to the cluster as Events.
//!
//! Each target has its own queue and its own task, so a slow one delays neither the session nor the other targets.

mod alertmanager;
mod events;
mod sender;
mod webhook;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use driftlog_engine::{Finding, FindingState, Id, Mode, State, Time};
use driftlog_store::Cluster;
use sender::NotificationSender;
use tokio::sync::mpsc::{self, Receiver, Sender};
use webhook::Webhook;

use super::metrics::Metrics;
use super::{Daemon, DaemonOptions};
use crate::Error;

/// The queues are long, because one rule can open a finding on every object of a kind at once.
const MAX_QUEUED: usize = 100_000;
/// Each Event is a write to the cluster, which has enough trouble already when this many findings open.
const MAX_QUEUED_EVENTS: usize = 1000;
const FIRST_RETRY: Duration = Duration::from_secs(1);

/// Whether a finding is open and not silenced.
pub(super) fn is_alerting(finding: &Finding, now: Time) -> bool {
    finding.state == FindingState::Open && finding.silence.as_ref().is_none_or(|silence| silence.until <= now)
}

pub(super) struct Notifier {
    /// The open findings, as they were when they were last passed on.
    open: BTreeMap<Id, Finding>,
    alertmanagers: Vec<Queue>,
    webhook: Option<Queue>,
    events: Queue,
}

impl Notifier {
    pub fn start(
        daemon: &Daemon,
        options: &DaemonOptions,
        cluster: &Cluster,
        metrics: Arc<Metrics>,
    ) -> Result<Notifier, Error> {
        let cluster = options.cluster_name.as_ref().or(cluster.uid.as_ref()).unwrap_or(&cluster.server);

        let mut alertmanagers = Vec::new();
        for url in &options.alertmanagers {
            let url = format!("{}/api/v2/alerts", url.trim_end_matches('/').trim_end_matches("/api/v2/alerts"));
            let token_file = options.alertmanager_token_file.clone();
            let sender = NotificationSender::new("alertmanager", &url, token_file, metrics.clone())?;
            let (queue, findings) = Queue::new("alertmanager", MAX_QUEUED, metrics.clone());
            daemon.spawn("Alertmanager", alertmanager::run(sender, cluster.clone(), findings));
            alertmanagers.push(queue);
        }

        let mut webhook = None;
        if let Some(url) = &options.webhook {
            let sender = NotificationSender::new("webhook", url, None, metrics.clone())?;
            let (queue, findings) = Queue::new("webhook", MAX_QUEUED, metrics.clone());
            let target = Webhook { sender, cluster: cluster.clone(), finding_json: options.finding_json };
            daemon.spawn("the webhook", target.run(findings));
            webhook = Some(queue);
        }

        let (events, findings) = Queue::new("events", MAX_QUEUED_EVENTS, metrics.clone());
        daemon.spawn("Events", events::run(daemon.connection.clone(), metrics, findings));
        Ok(Notifier { open: BTreeMap::new(), alertmanagers, webhook, events })
    }

    /// Passes on a finding that is in the log. Alertmanager gets every version of it. The webhook and the Events get
    /// only those in which it opened, resolved, or changed its reason or severity.
    pub fn notify(&mut self, finding: &Finding, state: &State) {
        let previous = match finding.state {
            FindingState::Open => self.open.insert(finding.id.clone(), finding.clone()),
            FindingState::Resolved => self.open.remove(&finding.id),
            _ => return,
        };
        for alertmanager in &mut self.alertmanagers {
            alertmanager.push(finding);
        }

        let is_unchanged = previous.is_some_and(|previous| {
            previous.state == finding.state
                && previous.reason == finding.reason
                && previous.severity == finding.severity
        });
        let is_silenced = finding.state == FindingState::Open && !is_alerting(finding, state.time());
        if is_unchanged || is_silenced {
            return;
        }
        if let Some(webhook) = &mut self.webhook {
            webhook.push(finding);
        }
        if may_create_event(finding, state) {
            self.events.push(finding);
        }
    }
}

/// An Event is a write, so it needs the Lease and a mode in which the finding's rule may write to its subject.
fn may_create_event(finding: &Finding, state: &State) -> bool {
    let settings = state.ledger().settings();
    let mode = match state.get(&finding.subject.key) {
        Some(subject) => settings.mode_for(&finding.rule, &subject.object),
        None => settings.mode_of(&finding.rule),
    };
    mode > Mode::Observe && state.ledger().lease().is_some_and(|lease| lease.obstacle.is_none())
}

/// The findings that wait for one target. When it is full, new ones are dropped and counted as failures.
struct Queue {
    /// The target's label in the metrics.
    target: &'static str,
    sender: Sender<Finding>,
    metrics: Arc<Metrics>,
    /// A finding was dropped since the queue was last empty. Only the first is logged.
    has_overflowed: bool,
}

impl Queue {
    fn new(target: &'static str, capacity: usize, metrics: Arc<Metrics>) -> (Queue, Receiver<Finding>) {
        let (sender, receiver) = mpsc::channel(capacity);
        (Queue { target, sender, metrics, has_overflowed: false }, receiver)
    }

    fn push(&mut self, finding: &Finding) {
        let capacity = self.sender.max_capacity();
        if self.sender.capacity() == capacity {
            self.has_overflowed = false;
        }
        if self.sender.try_send(finding.clone()).is_ok() {
            return;
        }

        self.metrics.count_delivery(self.target, false);
        if !self.has_overflowed {
            self.has_overflowed = true;
            tracing::warn!("{} is {capacity} findings behind, and misses new ones until it catches up", self.target);
        }
    }
}
