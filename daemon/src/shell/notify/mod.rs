//! Sends findings and waiting commands to Alertmanager and to a webhook, and findings to the cluster as Events.
//!
//! Each target has its own queue and its own task, so a slow one delays neither the session nor the other targets.

mod alertmanager;
mod events;
mod notification;
mod sender;
mod webhook;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use driftlog_adapters::Replica;
use driftlog_engine::{Decision, Entry, Finding, FindingState, Id, Input, Mode, Name, Notice, Severity, State, Time};
use driftlog_store::Cluster;
use notification::{Notification, Origin, WaitingCommand};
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
    /// The reason and the severity of each open finding, as the webhook and the Events last got them.
    announced: BTreeMap<Id, (Name, Severity)>,
    /// The commands of which people have been told that they wait.
    waiting: BTreeMap<Id, WaitingCommand>,
    /// Whether a command or the Lease has changed since `waiting` was brought up to date.
    have_commands_changed: bool,
    has_lease_changed: bool,
    replica: Option<Replica>,
    alertmanagers: Vec<Queue<Notification>>,
    webhook: Option<Queue<Notification>>,
    events: Queue<Finding>,
}

impl Notifier {
    pub fn start(
        daemon: &Daemon,
        options: &DaemonOptions,
        cluster: &Cluster,
        replica: Option<Replica>,
        metrics: Arc<Metrics>,
    ) -> Result<Notifier, Error> {
        let cluster = options.cluster_name.as_ref().or(cluster.uid.as_ref()).unwrap_or(&cluster.server);
        let url = options.external_url.as_ref().map(|url| url.trim_end_matches('/').to_owned());
        let origin = Origin { cluster: cluster.clone(), url, finding_json: options.finding_json };

        let mut alertmanagers = Vec::new();
        for url in &options.alertmanagers {
            let url = format!("{}/api/v2/alerts", url.trim_end_matches('/').trim_end_matches("/api/v2/alerts"));
            let token_file = options.alertmanager_token_file.clone();
            let sender = NotificationSender::new("alertmanager", &url, token_file, metrics.clone())?;
            let (queue, findings) = Queue::new("alertmanager", MAX_QUEUED, metrics.clone());
            daemon.spawn("Alertmanager", alertmanager::run(sender, origin.clone(), findings));
            alertmanagers.push(queue);
        }

        let mut webhook = None;
        if let Some(url) = &options.webhook {
            let sender = NotificationSender::new("webhook", url, None, metrics.clone())?;
            let (queue, findings) = Queue::new("webhook", MAX_QUEUED, metrics.clone());
            let target = Webhook { sender, origin };
            daemon.spawn("the webhook", target.run(findings));
            webhook = Some(queue);
        }

        let (events, findings) = Queue::new("events", MAX_QUEUED_EVENTS, metrics.clone());
        daemon.spawn("Events", events::run(daemon.connection.clone(), metrics, findings));
        Ok(Notifier {
            announced: BTreeMap::new(),
            waiting: BTreeMap::new(),
            have_commands_changed: true,
            has_lease_changed: false,
            replica,
            alertmanagers,
            webhook,
            events,
        })
    }

    /// Passes on a finding that is in the log. Alertmanager gets every version of it, and from every replica.
    pub fn notify(&mut self, finding: &Finding, state: &State) {
        if finding.state != FindingState::Pending {
            self.alertmanagers
                .iter_mut()
                .for_each(|queue| queue.push(Notification::Finding(Box::new(finding.clone()))));
            self.announce(finding, state);
        }
    }

    /// The webhook and the Events get a finding when it opens, resolves, or changes its reason or severity. They cannot
    /// tell that two replicas mean the same fault, so a standby sends them nothing.
    fn announce(&mut self, finding: &Finding, state: &State) {
        if self.replica.as_ref().is_some_and(Replica::is_standby) {
            self.announced.remove(&finding.id);
            return;
        }
        let is_news = if finding.state == FindingState::Resolved {
            let has_standing_silence = finding.silence.as_ref().is_some_and(|silence| silence.standing.is_some());
            self.announced.remove(&finding.id).is_some() || !has_standing_silence
        } else {
            let now = (finding.reason.clone(), finding.severity);
            is_alerting(finding, state.time()) && self.announced.insert(finding.id.clone(), now.clone()) != Some(now)
        };
        if is_news {
            self.webhook.iter_mut().for_each(|queue| queue.push(Notification::Finding(Box::new(finding.clone()))));
            if may_create_event(finding, state) {
                self.events.push(finding.for_its_namespace());
            }
        }
    }

    /// Notes whether an entry gives [`Notifier::catch_up`] anything to do.
    pub fn follow(&mut self, entry: &Entry) {
        let mut notices = entry.batch.inputs.iter().filter_map(Input::as_notice);
        self.has_lease_changed |= notices.any(|notice| matches!(notice, Notice::Lease(_)));
        self.have_commands_changed |= entry.decisions.iter().any(|decision| match decision {
            Decision::Remedy(remedy) => remedy.awaits_person() != self.waiting.contains_key(&remedy.id),
            Decision::Retired { remedy, .. } => self.waiting.contains_key(remedy),
            Decision::Finding(finding) => finding.escalation.is_some() || finding.silence.is_some(),
            _ => false,
        });
    }

    /// Tells of the commands that have begun or ceased to wait, and of the open findings after a takeover.
    pub fn catch_up(&mut self, state: &State) {
        let has_lease_changed = std::mem::take(&mut self.has_lease_changed);
        if has_lease_changed && self.replica.is_some() {
            let open = state.ledger().findings().filter(|finding| finding.state == FindingState::Open);
            open.for_each(|finding| self.announce(finding, state));
        }
        let has_listener = self.webhook.is_some() || !self.alertmanagers.is_empty();
        if (std::mem::take(&mut self.have_commands_changed) || has_lease_changed) && has_listener {
            self.update_waiting(state);
        }
    }

    fn update_waiting(&mut self, state: &State) {
        let ledger = state.ledger();
        let findings = BTreeMap::from_iter(ledger.findings().map(|finding| (&finding.id, finding)));
        // An approval helps only on the daemon that holds the Lease.
        let can_send = ledger.lease().is_none_or(|lease| lease.obstacle.is_none());

        let mut ended = std::mem::take(&mut self.waiting);
        for remedy in ledger.remedies().filter(|remedy| can_send && remedy.awaits_person()) {
            let finding = remedy.finding.as_ref().and_then(|id| findings.get(id).copied());
            if finding.is_some_and(|finding| finding.silence.is_some()) {
                continue;
            }
            let command = ended.remove(&remedy.id).unwrap_or_else(|| {
                let command = WaitingCommand {
                    remedy: remedy.clone(),
                    finding: finding.cloned(),
                    since: state.time(),
                    is_waiting: true,
                };
                let queues = self.alertmanagers.iter_mut().chain(&mut self.webhook);
                queues.for_each(|queue| queue.push(Notification::Command(Box::new(command.clone()))));
                command
            });
            self.waiting.insert(remedy.id.clone(), command);
        }
        for command in ended.into_values() {
            let ended = Notification::Command(Box::new(WaitingCommand { is_waiting: false, ..command }));
            self.alertmanagers.iter_mut().for_each(|queue| queue.push(ended.clone()));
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

/// The messages that wait for one target. When it is full, new ones are dropped and counted as failures.
struct Queue<T> {
    /// The target's label in the metrics.
    target: &'static str,
    sender: Sender<T>,
    metrics: Arc<Metrics>,
    /// A message was dropped since the queue was last empty. Only the first is logged.
    has_overflowed: bool,
}

impl<T> Queue<T> {
    fn new(target: &'static str, capacity: usize, metrics: Arc<Metrics>) -> (Queue<T>, Receiver<T>) {
        let (sender, receiver) = mpsc::channel(capacity);
        (Queue { target, sender, metrics, has_overflowed: false }, receiver)
    }

    fn push(&mut self, message: T) {
        let capacity = self.sender.max_capacity();
        if self.sender.capacity() == capacity {
            self.has_overflowed = false;
        }
        if self.sender.try_send(message).is_ok() {
            return;
        }

        self.metrics.count_delivery(self.target, false);
        if !self.has_overflowed {
            self.has_overflowed = true;
            tracing::warn!("{} is {capacity} findings behind, and misses new ones until it catches up", self.target);
        }
    }
}
