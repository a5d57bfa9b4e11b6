//! Posts findings and waiting commands to a webhook. The messages about one finding stay in order, and a message that
//! the webhook keeps failing on does not hold up those about other findings.

use std::collections::VecDeque;

use driftlog_adapters::PostError;
use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, sleep, timeout_at};

use super::MAX_QUEUED;
use super::notification::{Notification, Origin};
use super::sender::NotificationSender;

/// Each new message about a finding first retries the failed ones about it, so few of those are kept.
const MAX_FAILED_PER_FINDING: usize = 8;

pub(super) struct Webhook {
    pub sender: NotificationSender,
    pub origin: Origin,
}

impl Webhook {
    pub async fn run(mut self, mut messages: Receiver<Notification>) {
        // The messages that have failed, grouped by finding. The groups take turns to be retried.
        let mut failed = VecDeque::<Vec<Notification>>::new();
        let mut retry_at = Instant::now();
        loop {
            let received =
                if failed.is_empty() { Ok(messages.recv().await) } else { timeout_at(retry_at, messages.recv()).await };
            let group = match received {
                Ok(None) => return,
                Ok(Some(message)) => {
                    let earlier = failed.iter().position(|group| group.iter().any(|it| it.id() == message.id()));
                    let mut group = earlier.and_then(|index| failed.remove(index)).unwrap_or_default();
                    group.push(message);
                    group
                }
                Err(_retry_is_due) => failed.pop_front().unwrap_or_default(),
            };

            let unsent = self.post_in_order(group).await;
            if unsent.is_empty() {
                retry_at = Instant::now();
            } else {
                self.keep_for_retry(unsent, &mut failed);
                retry_at = Instant::now() + self.sender.retry_delay();
            }
        }
    }

    /// Posts the messages about one finding, and returns those that are worth another try.
    async fn post_in_order(&mut self, messages: Vec<Notification>) -> Vec<Notification> {
        let mut unsent = Vec::<Notification>::new();
        for message in messages {
            let body = message.webhook_body(&self.origin);
            let outcome = loop {
                match self.sender.post(&body).await {
                    Err(PostError::Unavailable(_)) => sleep(self.sender.retry_delay()).await,
                    outcome => break outcome,
                }
            };
            match outcome {
                Ok(()) => {
                    // An earlier message that came after this one could say that a resolved finding is open.
                    for earlier in unsent.drain(..) {
                        self.sender.log_dropped(earlier.id(), "it has taken a later one");
                    }
                }
                Err(PostError::Rejected(why)) => self.sender.log_dropped(message.id(), why),
                Err(_) => unsent.push(message),
            }
        }
        unsent
    }

    /// Adds a group to the failed ones, and drops the oldest messages if there are too many.
    fn keep_for_retry(&self, mut group: Vec<Notification>, failed: &mut VecDeque<Vec<Notification>>) {
        if group.len() > MAX_FAILED_PER_FINDING {
            self.sender.log_dropped(group.remove(0).id(), "too many about it are waiting");
        }
        failed.push_back(group);
        if failed.len() > MAX_QUEUED {
            for message in failed.pop_front().unwrap_or_default() {
                self.sender.log_dropped(message.id(), "too many are waiting");
            }
        }
    }
}
