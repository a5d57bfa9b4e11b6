//! Tells Alertmanager, a webhook and the cluster's Events of findings. None of them can hold up the engine.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use driftlog_adapters::{Connection, Endpoint};
use driftlog_engine::{Finding, FindingState, Id, Mode, Span, State, Time};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::time::{Instant, sleep, timeout_at};

use super::Args;
use super::metrics::Metrics;
use crate::output::shapes;
use crate::when;

const MOST_WAITING: usize = 10_000;
const FIRST_RETRY: Duration = Duration::from_secs(1);
const SLOWEST_RETRY: Duration = Duration::from_secs(60);
const REPEAT_ALERTS: Duration = Duration::from_secs(60);
/// An alert ends by itself this long after the daemon last spoke of it.
const ALERT_LIFE: Span = Span::minutes(5);
const EVENT_ATTEMPTS: u32 = 4;
const BETWEEN_EVENTS: Duration = Duration::from_millis(200);

pub fn is_alerting(finding: &Finding, now: Time) -> bool {
    finding.state == FindingState::Open && finding.silence.as_ref().is_none_or(|silence| silence.until <= now)
}

pub(super) struct Notifier {
    /// The open findings, as they were last passed on.
    told: BTreeMap<Id, Finding>,
    alertmanagers: Vec<Sender<Finding>>,
    webhook: Option<Sender<Finding>>,
    events: Sender<Finding>,
    metrics: Arc<Metrics>,
}

impl Notifier {
    pub fn start(
        args: &Args,
        cluster: String,
        connection: Connection,
        metrics: Arc<Metrics>,
        runtime: &Handle,
    ) -> Result<Notifier> {
        let courier = |target, url: &str| -> Result<Courier> {
            let endpoint = Endpoint::new(url).map_err(|why| anyhow!("--{target}: {why}"))?;
            metrics.count_delivery(target, true);
            Ok(Courier {
                target,
                endpoint,
                cluster: cluster.clone(),
                metrics: metrics.clone(),
                token_file: None,
                pause: None,
            })
        };
        let mut alertmanagers = Vec::new();
        for url in &args.alertmanager {
            let url = format!("{}/api/v2/alerts", url.trim_end_matches('/').trim_end_matches("/api/v2/alerts"));
            let courier =
                Courier { token_file: args.alertmanager_token_file.clone(), ..courier("alertmanager", &url)? };
            alertmanagers.push(spawn(runtime, |findings| courier.keep_alerts(findings)));
        }
        let webhook = args.webhook.as_ref().map(|url| courier("webhook", url)).transpose()?;
        let webhook = webhook.map(|courier| spawn(runtime, |findings| courier.post_each(findings)));
        let events = spawn(runtime, |findings| announce_each(connection, metrics.clone(), findings));
        Ok(Notifier { told: BTreeMap::new(), alertmanagers, webhook, events, metrics })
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
            if queue.try_send(finding.clone()).is_err() {
                tracing::warn!("{target} is {MOST_WAITING} findings behind, and does not hear of {}", finding.id);
                self.metrics.count_delivery(target, false);
            }
        }
    }
}

fn spawn<F: Future<Output = ()> + Send + 'static>(
    runtime: &Handle,
    work: impl FnOnce(Receiver<Finding>) -> F,
) -> Sender<Finding> {
    let (sender, findings) = mpsc::channel(MOST_WAITING);
    runtime.spawn(work(findings));
    sender
}

/// An Event is a courtesy: it is tried a few times, and never in a burst.
async fn announce_each(connection: Connection, metrics: Arc<Metrics>, mut findings: Receiver<Finding>) {
    while let Some(finding) = findings.recv().await {
        for attempt in 1..=EVENT_ATTEMPTS {
            let outcome = connection.announce(&finding).await;
            metrics.count_delivery("events", outcome.is_ok());
            match outcome {
                Ok(()) => break,
                Err(error) if attempt == EVENT_ATTEMPTS => {
                    tracing::warn!("no Event tells of finding {}: {error}", finding.id)
                }
                Err(_) => sleep(FIRST_RETRY * attempt).await,
            }
        }
        sleep(BETWEEN_EVENTS).await;
    }
}

struct Courier {
    target: &'static str,
    endpoint: Endpoint,
    cluster: String,
    metrics: Arc<Metrics>,
    token_file: Option<PathBuf>,
    /// Set while the last attempt has failed.
    pause: Option<Duration>,
}

impl Courier {
    async fn post(&mut self, body: &Value) -> bool {
        let outcome = match self.token_file.as_ref().map(std::fs::read_to_string).transpose() {
            Ok(token) => self.endpoint.post(body, token.as_deref().map(str::trim)).await,
            Err(error) => Err(format!("its token cannot be read: {error}")),
        };
        let (target, host) = (self.target, self.endpoint.host());
        match (&outcome, self.pause) {
            (Err(why), None) => tracing::warn!("the {target} at {host} fails, and is tried again: {why}"),
            (Ok(()), Some(_)) => tracing::info!("the {target} at {host} works again"),
            _ => {}
        }
        self.metrics.count_delivery(target, outcome.is_ok());
        self.pause = outcome.is_err().then(|| self.pause.map_or(FIRST_RETRY, |pause| SLOWEST_RETRY.min(pause * 2)));
        outcome.is_ok()
    }

    async fn post_each(mut self, mut findings: Receiver<Finding>) {
        while let Some(finding) = findings.recv().await {
            let text = format!(
                "{} {}: {} on {}: {}",
                self.cluster, finding.state, finding.reason, finding.subject.key, finding.message
            );
            // Chat services show `text`, and would take these for a link or a mention.
            let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            let body = json!({"cluster": self.cluster, "text": text, "finding": shapes::finding(&finding)});
            while !self.post(&body).await {
                sleep(self.pause.unwrap_or(FIRST_RETRY)).await;
            }
        }
    }

    /// Alertmanager wants to hear of each open alert again and again.
    async fn keep_alerts(mut self, mut findings: Receiver<Finding>) {
        let (mut open, mut ended, mut due) = (BTreeMap::<Id, Finding>::new(), VecDeque::new(), Instant::now());
        loop {
            let mut next = match timeout_at(due, findings.recv()).await {
                Ok(None) => return,
                received => received.ok().flatten(),
            };
            while let Some(finding) = next {
                // An alert is its labels, so one whose reason or severity changes is another alert.
                ended
                    .extend(open.remove(&finding.id).filter(|old| {
                        self.labels(old) != self.labels(&finding) || !is_alerting(&finding, when::now())
                    }));
                ended.truncate(MOST_WAITING);
                open.extend((finding.state == FindingState::Open).then(|| (finding.id.clone(), finding)));
                next = findings.try_recv().ok();
            }
            if self.pause.is_some() && Instant::now() < due {
                continue;
            }
            let now = when::now();
            let firing = open.values().filter(|it| is_alerting(it, now)).map(|it| self.alert(it, now + ALERT_LIFE));
            let alerts = Vec::from_iter(ended.iter().map(|it| self.alert(it, now)).chain(firing));
            if alerts.is_empty() || self.post(&json!(alerts)).await {
                ended.clear();
            }
            due = Instant::now() + self.pause.unwrap_or(REPEAT_ALERTS);
        }
    }

    fn labels(&self, finding: &Finding) -> Value {
        let key = &finding.subject.key;
        json!({
            "alertname": "DriftlogFinding", "cluster": self.cluster, "rule": finding.rule, "reason": finding.reason,
            "severity": finding.severity, "kind": key.kind.name, "namespace": key.namespace, "name": key.name,
        })
    }

    fn alert(&self, finding: &Finding, end: Time) -> Value {
        let annotations = json!({"summary": finding.message, "description": finding.advice, "finding": finding.id});
        let start = finding.opened_at.unwrap_or(finding.since).min(end);
        json!({"labels": self.labels(finding), "annotations": annotations, "startsAt": start, "endsAt": end})
    }
}
