//! Tells Alertmanager, a webhook and the cluster's Events of findings. None of them can hold up the engine.

mod alertmanager;
mod events;
mod sender;
mod webhook;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use driftlog_adapters::Connection;
use driftlog_engine::{Finding, FindingState, Id, Mode, State, Time};
use sender::NotificationSender;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{self, Sender};

use super::Args;
use super::metrics::Metrics;
use super::supervision::Supervision;

/// One rule can open a finding on every object of a kind at once.
const MOST_WAITING: usize = 100_000;
/// Each Event is a write to the cluster, which has trouble enough when this many findings open.
const MOST_WAITING_EVENTS: usize = 1000;
const FIRST_RETRY: Duration = Duration::from_secs(1);

pub fn is_alerting(finding: &Finding, now: Time) -> bool {
    finding.state == FindingState::Open && finding.silence.as_ref().is_none_or(|silence| silence.until <= now)
}

pub(super) struct Notifier {
    /// The open findings, as they were last passed on.
    told: BTreeMap<Id, Finding>,
    alertmanagers: Vec<Sender<Finding>>,
    webhook: Option<Sender<Finding>>,
    events: Sender<Finding>,
    /// The targets that have missed a finding since their queue was last empty, which is logged once.
    overflowing: BTreeSet<&'static str>,
    metrics: Arc<Metrics>,
}

impl Notifier {
    pub fn start(
        args: &Args,
        cluster: String,
        connection: Connection,
        metrics: Arc<Metrics>,
        runtime: &Handle,
        supervision: &Supervision,
    ) -> Result<Notifier> {
        let mut alertmanagers = Vec::new();
        for url in &args.alertmanager {
            let url = format!("{}/api/v2/alerts", url.trim_end_matches('/').trim_end_matches("/api/v2/alerts"));
            let token_file = args.alertmanager_token_file.clone();
            let sender = NotificationSender::new("alertmanager", &url, token_file, metrics.clone())?;
            let (queue, findings) = mpsc::channel(MOST_WAITING);
            runtime.spawn(supervision.task("Alertmanager", alertmanager::run(sender, cluster.clone(), findings)));
            alertmanagers.push(queue);
        }
        let mut webhook = None;
        if let Some(url) = &args.webhook {
            let sender = NotificationSender::new("webhook", url, None, metrics.clone())?;
            let (queue, findings) = mpsc::channel(MOST_WAITING);
            runtime.spawn(supervision.task("the webhook", webhook::run(sender, cluster, findings)));
            webhook = Some(queue);
        }
        let (events, findings) = mpsc::channel(MOST_WAITING_EVENTS);
        runtime.spawn(supervision.task("Events", events::run(connection, metrics.clone(), findings)));
        Ok(Notifier { told: BTreeMap::new(), alertmanagers, webhook, events, overflowing: BTreeSet::new(), metrics })
    }

    /// Call it with each finding that a decision or a start has touched, once it is in the log.
    pub fn tell(&mut self, finding: &Finding, state: &State) {
        let before = match finding.state {
            FindingState::Open => self.told.insert(finding.id.clone(), finding.clone()),
            FindingState::Resolved => self.told.remove(&finding.id),
            _ => return,
        };
        let ledger = state.ledger();
        let is_news = before
            .is_none_or(|it| (it.state, &it.reason, it.severity) != (finding.state, &finding.reason, finding.severity));
        let is_wanted = is_news && (finding.state == FindingState::Resolved || is_alerting(finding, state.time()));
        let (settings, subject) = (ledger.settings(), state.get(&finding.subject.key));
        let mode = subject.map_or(settings.mode_of(&finding.rule), |it| settings.mode_for(&finding.rule, &it.object));
        let may_write = mode > Mode::Observe && ledger.lease().is_some_and(|lease| lease.obstacle.is_none());
        let queues = self.alertmanagers.iter().map(|queue| ("alertmanager", queue));
        let queues = queues.chain(self.webhook.iter().filter(|_| is_wanted).map(|queue| ("webhook", queue)));
        for (target, queue) in queues.chain((is_wanted && may_write).then_some(("events", &self.events))) {
            if queue.capacity() == queue.max_capacity() {
                self.overflowing.remove(target);
            }
            if queue.try_send(finding.clone()).is_err() {
                self.metrics.count_delivery(target, false);
                if self.overflowing.insert(target) {
                    let behind = queue.max_capacity();
                    tracing::warn!(
                        "{target} is {behind} findings behind, and misses those that come until it has room"
                    );
                }
            }
        }
    }
}
