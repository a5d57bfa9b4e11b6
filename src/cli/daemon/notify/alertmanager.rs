//! Keeps one Alertmanager told of the open findings. It wants to hear of each again and again.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use driftlog_adapters::PostError;
use driftlog_engine::{Finding, FindingState, Id, Span, Time};
use serde_json::{Value, json};
use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, timeout_at};

use super::sender::NotificationSender;
use super::{MOST_WAITING, is_alerting};
use crate::cli::time_arg;

const REPEAT_ALERTS: Duration = Duration::from_secs(60);
/// An alert ends by itself this long after the daemon last spoke of it.
const ALERT_LIFE: Span = Span::minutes(5);
/// As Prometheus sends them, which proxies before an Alertmanager are set up for.
const LARGEST_BATCH: usize = 64;

pub(super) async fn run(mut sender: NotificationSender, cluster: String, mut findings: Receiver<Finding>) {
    let mut alerts = Alerts { cluster, ..Alerts::default() };
    let mut repeat_at = Instant::now() + REPEAT_ALERTS;
    let mut retry_at = None;
    loop {
        match timeout_at(retry_at.unwrap_or(repeat_at), findings.recv()).await {
            Ok(None) => return,
            Ok(Some(finding)) => alerts.take(finding),
            Err(_due) => {}
        }
        while let Ok(finding) = findings.try_recv() {
            alerts.take(finding);
        }
        if repeat_at <= Instant::now() {
            alerts.unsent.extend(alerts.open.keys().cloned());
            repeat_at = Instant::now() + REPEAT_ALERTS;
        }
        if retry_at.is_some_and(|time| Instant::now() < time) {
            continue;
        }
        retry_at = alerts.send(&mut sender).await.is_err().then(|| Instant::now() + sender.pause());
    }
}

#[derive(Default)]
struct Alerts {
    cluster: String,
    open: BTreeMap<Id, Finding>,
    /// The open findings that Alertmanager is due to hear of.
    unsent: BTreeSet<Id>,
    /// Findings as they were when their alert ended.
    ended: VecDeque<Finding>,
    /// The open findings whose alert has been rejected, which is logged once.
    rejected: BTreeSet<Id>,
}

impl Alerts {
    fn take(&mut self, finding: Finding) {
        // An alert is its labels, so one whose reason or severity changes is another alert.
        if let Some(old) = self.open.remove(&finding.id)
            && (self.labels(&old) != self.labels(&finding) || !is_alerting(&finding, time_arg::now()))
        {
            self.ended.push_back(old);
            self.ended.truncate(MOST_WAITING);
        }
        if finding.state == FindingState::Open {
            self.unsent.insert(finding.id.clone());
            self.open.insert(finding.id.clone(), finding);
        } else {
            self.unsent.remove(&finding.id);
            self.rejected.remove(&finding.id);
        }
    }

    /// Sends all that is due, and keeps it for another try if Alertmanager fails.
    async fn send(&mut self, sender: &mut NotificationSender) -> Result<(), PostError> {
        let now = time_arg::now();
        // The ends go first, since an alert may have ended and begun again.
        while !self.ended.is_empty() {
            let batch =
                Vec::from_iter(self.ended.iter().take(LARGEST_BATCH).map(|it| (it.id.clone(), self.alert(it, now))));
            self.post(sender, &batch).await?;
            self.ended.drain(..batch.len());
        }
        self.unsent.retain(|id| self.open.get(id).is_some_and(|finding| is_alerting(finding, now)));
        while !self.unsent.is_empty() {
            let firing = self.unsent.iter().take(LARGEST_BATCH).filter_map(|id| self.open.get(id));
            let batch = Vec::from_iter(firing.map(|it| (it.id.clone(), self.alert(it, now + ALERT_LIFE))));
            self.post(sender, &batch).await?;
            batch.iter().for_each(|(id, _)| _ = self.unsent.remove(id));
        }
        Ok(())
    }

    /// A batch that is rejected is halved until the alerts at fault stand alone. Those are passed over this time.
    async fn post(&mut self, sender: &mut NotificationSender, batch: &[(Id, Value)]) -> Result<(), PostError> {
        let mut parts = vec![batch];
        while let Some(part) = parts.pop() {
            let body = Value::from_iter(part.iter().map(|(_, alert)| alert.clone()));
            match (sender.post(&body).await, part) {
                (Err(PostError::Rejected(why)), [(id, _)]) => {
                    if !self.open.contains_key(id) || self.rejected.insert(id.clone()) {
                        sender.log_loss(id, why);
                    }
                }
                (Err(PostError::Rejected(_)), _) => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
                (outcome, _) => outcome?,
            }
        }
        Ok(())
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
