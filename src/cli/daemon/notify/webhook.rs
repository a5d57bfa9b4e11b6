//! Posts each piece of news to a webhook. The news of one finding stays in order, and none holds up another finding's.

use std::collections::VecDeque;

use driftlog_adapters::PostError;
use driftlog_engine::Finding;
use serde_json::{Value, json};
use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, sleep, timeout_at};

use super::MOST_WAITING;
use super::sender::NotificationSender;
use crate::render::terminal::shapes;

/// Each new message about a finding has the failed ones before it tried again, so they must be few.
const MOST_FOR_ONE_FINDING: usize = 8;

pub(super) async fn run(mut sender: NotificationSender, cluster: String, mut findings: Receiver<Finding>) {
    // The messages that have failed, grouped by finding. The groups take turns.
    let mut failed = VecDeque::<Vec<Finding>>::new();
    let mut retry_at = Instant::now();
    loop {
        let news =
            if failed.is_empty() { Ok(findings.recv().await) } else { timeout_at(retry_at, findings.recv()).await };
        let messages = match news {
            Ok(None) => return,
            Ok(Some(finding)) => {
                let earlier = failed.iter().position(|group| group.iter().any(|it| it.id == finding.id));
                let mut group = earlier.and_then(|index| failed.remove(index)).unwrap_or_default();
                group.push(finding);
                group
            }
            Err(_due) => failed.pop_front().unwrap_or_default(),
        };
        let mut unsent = post_in_order(&mut sender, &cluster, messages).await;
        if unsent.is_empty() {
            retry_at = Instant::now();
            continue;
        }
        if unsent.len() > MOST_FOR_ONE_FINDING {
            sender.log_loss(&unsent.remove(0).id, "too many about it are waiting");
        }
        failed.push_back(unsent);
        if failed.len() > MOST_WAITING {
            failed.pop_front().iter().flatten().for_each(|it| sender.log_loss(&it.id, "too many are waiting"));
        }
        retry_at = Instant::now() + sender.pause();
    }
}

/// Posts the messages about one finding, and returns those that are worth another try.
async fn post_in_order(sender: &mut NotificationSender, cluster: &str, messages: Vec<Finding>) -> Vec<Finding> {
    let mut unsent = Vec::<Finding>::new();
    for finding in messages {
        let body = message(cluster, &finding);
        let outcome = loop {
            match sender.post(&body).await {
                Err(PostError::Unavailable(_)) => sleep(sender.pause()).await,
                outcome => break outcome,
            }
        };
        match outcome {
            // Sent later, an earlier message would say that a resolved finding is open.
            Ok(()) => unsent.drain(..).for_each(|earlier| sender.log_loss(&earlier.id, "it has taken a later one")),
            Err(PostError::Rejected(why)) => sender.log_loss(&finding.id, why),
            Err(_) => unsent.push(finding),
        }
    }
    unsent
}

fn message(cluster: &str, finding: &Finding) -> Value {
    let text =
        format!("{cluster} {}: {} on {}: {}", finding.state, finding.reason, finding.subject.key, finding.message);
    // Chat services show `text`, and would take these for a link or a mention.
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    json!({"cluster": cluster, "text": text, "finding": shapes::finding(finding)})
}
