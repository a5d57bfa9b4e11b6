//! Sends the open findings and the waiting commands to one Alertmanager as alerts, and repeats them so that they keep
//! firing.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use driftlog_adapters::PostError;
use driftlog_engine::{Id, Span, Time};
use serde_json::Value;
use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, timeout_at};

use super::MAX_QUEUED;
use super::notification::{Notification, Origin};
use super::sender::NotificationSender;
use crate::shell::wall_time;

const REPEAT_EVERY: Duration = Duration::from_secs(60);
/// An alert ends by itself this long after the daemon last sent it.
const ALERT_TTL: Span = Span::minutes(5);
/// Prometheus sends this many at once, so proxies in front of an Alertmanager are set up for it.
const MAX_BATCH_ALERTS: usize = 64;

pub(super) async fn run(mut sender: NotificationSender, origin: Origin, mut notifications: Receiver<Notification>) {
    let mut alerts = Alerts {
        origin,
        open: BTreeMap::new(),
        unsent: BTreeSet::new(),
        ended: VecDeque::new(),
        rejected: BTreeSet::new(),
    };
    let mut repeat_at = Instant::now() + REPEAT_EVERY;
    let mut retry_at = None;
    loop {
        match timeout_at(retry_at.unwrap_or(repeat_at), notifications.recv()).await {
            Ok(None) => return,
            Ok(Some(notification)) => alerts.update(notification),
            Err(_due) => {}
        }
        while let Ok(notification) = notifications.try_recv() {
            alerts.update(notification);
        }

        if repeat_at <= Instant::now() {
            alerts.unsent.extend(alerts.open.keys().cloned());
            repeat_at = Instant::now() + REPEAT_EVERY;
        }
        if retry_at.is_some_and(|time| Instant::now() < time) {
            continue;
        }
        retry_at = match alerts.send(&mut sender).await {
            Ok(()) => None,
            Err(_) => Some(Instant::now() + sender.retry_delay()),
        };
    }
}

struct Alerts {
    origin: Origin,
    open: BTreeMap<Id, Notification>,
    /// The open alerts that are due to be sent.
    unsent: BTreeSet<Id>,
    /// The alerts whose end has not been sent yet, each as it was last sent.
    ended: VecDeque<Notification>,
    /// The open alerts that have been rejected, which is logged once.
    rejected: BTreeSet<Id>,
}

impl Alerts {
    fn update(&mut self, new: Notification) {
        let id = new.id().clone();
        // Its labels identify an alert, so a change of reason or severity ends one alert and begins another.
        if let Some(old) = self.open.remove(&id)
            && (old.labels(&self.origin) != new.labels(&self.origin) || !new.is_alerting(wall_time()))
        {
            self.ended.push_back(old);
            self.ended.truncate(MAX_QUEUED);
        }
        if new.is_open() {
            self.unsent.insert(id.clone());
            self.open.insert(id, new);
        } else {
            self.unsent.remove(&id);
            self.rejected.remove(&id);
        }
    }

    /// Sends all that is due, and keeps it for another try if Alertmanager fails.
    async fn send(&mut self, sender: &mut NotificationSender) -> Result<(), PostError> {
        let now = wall_time();
        // The ended alerts go first, since an alert may have ended and begun again.
        while !self.ended.is_empty() {
            let batch = Vec::from_iter(self.ended.iter().take(MAX_BATCH_ALERTS).map(|it| self.alert(it, now)));
            self.post(sender, &batch).await?;
            self.ended.drain(..batch.len());
        }

        self.unsent.retain(|id| self.open.get(id).is_some_and(|it| it.is_alerting(now)));
        while !self.unsent.is_empty() {
            let firing = self.unsent.iter().take(MAX_BATCH_ALERTS).filter_map(|id| self.open.get(id));
            let batch = Vec::from_iter(firing.map(|it| self.alert(it, now + ALERT_TTL)));
            self.post(sender, &batch).await?;
            for (id, _) in &batch {
                self.unsent.remove(id);
            }
        }
        Ok(())
    }

    /// A batch that is rejected is halved until each alert at fault is alone. Those are skipped until the next repeat.
    async fn post(&mut self, sender: &mut NotificationSender, batch: &[(Id, Value)]) -> Result<(), PostError> {
        let mut parts = vec![batch];
        while let Some(part) = parts.pop() {
            let body = Value::from_iter(part.iter().map(|(_, alert)| alert.clone()));
            match (sender.post(&body).await, part) {
                (Err(PostError::Rejected(why)), [(id, _)]) => {
                    if !self.open.contains_key(id) || self.rejected.insert(id.clone()) {
                        sender.log_dropped(id, why);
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

    fn alert(&self, notification: &Notification, end: Time) -> (Id, Value) {
        (notification.id().clone(), notification.alert(&self.origin, end))
    }
}
