//! Posts findings to a webhook. The messages about one finding stay in order, and a message that the webhook keeps
//! failing on does not hold up those about other findings.

use std::collections::VecDeque;

use driftlog_adapters::PostError;
use driftlog_engine::Finding;
use serde_json::{Value, json};
use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, sleep, timeout_at};

use super::MAX_QUEUED;
use super::sender::NotificationSender;

/// Each new message about a finding first retries the failed ones about it, so few of those are kept.
const MAX_FAILED_PER_FINDING: usize = 8;

pub(super) struct Webhook {
    pub sender: NotificationSender,
    pub cluster: String,
    pub finding_json: fn(&Finding) -> Value,
}

impl Webhook {
    pub async fn run(mut self, mut findings: Receiver<Finding>) {
        // The messages that have failed, grouped by finding. The groups take turns to be retried.
        let mut failed = VecDeque::<Vec<Finding>>::new();
        let mut retry_at = Instant::now();
        loop {
            let received =
                if failed.is_empty() { Ok(findings.recv().await) } else { timeout_at(retry_at, findings.recv()).await };
            let messages = match received {
                Ok(None) => return,
                Ok(Some(finding)) => {
                    let earlier = failed.iter().position(|group| group.iter().any(|it| it.id == finding.id));
                    let mut group = earlier.and_then(|index| failed.remove(index)).unwrap_or_default();
                    group.push(finding);
                    group
                }
                Err(_retry_is_due) => failed.pop_front().unwrap_or_default(),
            };

            let unsent = self.post_in_order(messages).await;
            if unsent.is_empty() {
                retry_at = Instant::now();
            } else {
                self.keep_for_retry(unsent, &mut failed);
                retry_at = Instant::now() + self.sender.retry_delay();
            }
        }
    }

    /// Posts the messages about one finding, and returns those that are worth another try.
    async fn post_in_order(&mut self, messages: Vec<Finding>) -> Vec<Finding> {
        let mut unsent = Vec::<Finding>::new();
        for finding in messages {
            let body = self.body(&finding);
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
                        self.sender.log_dropped(&earlier.id, "it has taken a later one");
                    }
                }
                Err(PostError::Rejected(why)) => self.sender.log_dropped(&finding.id, why),
                Err(_) => unsent.push(finding),
            }
        }
        unsent
    }

    /// Adds a group to the failed ones, and drops the oldest messages if there are too many.
    fn keep_for_retry(&self, mut group: Vec<Finding>, failed: &mut VecDeque<Vec<Finding>>) {
        if group.len() > MAX_FAILED_PER_FINDING {
            self.sender.log_dropped(&group.remove(0).id, "too many about it are waiting");
        }
        failed.push_back(group);
        if failed.len() > MAX_QUEUED {
            for finding in failed.pop_front().unwrap_or_default() {
                self.sender.log_dropped(&finding.id, "too many are waiting");
            }
        }
    }

    fn body(&self, finding: &Finding) -> Value {
        let Finding { state, reason, subject, message, .. } = finding;
        let text = format!("{} {state}: {reason} on {}: {message}", self.cluster, subject.key);
        // Chat services show `text`, and would take these characters for a link or a mention.
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        json!({"cluster": self.cluster, "text": text, "finding": (self.finding_json)(finding)})
    }
}
