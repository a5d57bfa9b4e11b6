//! What people are told of, and how each reads as an alert and as a webhook's message.

use driftlog_engine::{Finding, FindingState, Id, Remedy, Time};
use serde_json::{Value, json};

use super::is_alerting;

#[derive(Clone)]
pub(super) enum Notification {
    /// A finding has opened, changed or resolved.
    Finding(Box<Finding>),
    /// A command has begun or ceased to wait for a person.
    Command(Box<WaitingCommand>),
}

#[derive(Clone)]
pub(super) struct WaitingCommand {
    pub remedy: Remedy,
    pub finding: Option<Finding>,
    pub since: Time,
    pub is_waiting: bool,
}

/// What all notifications of one daemon have in common.
#[derive(Clone)]
pub(super) struct Origin {
    pub cluster: String,
    /// Where people reach the timeline, without a slash at its end.
    pub url: Option<String>,
    pub finding_json: fn(&Finding) -> Value,
}

impl Notification {
    pub fn id(&self) -> &Id {
        match self {
            Notification::Finding(finding) => &finding.id,
            Notification::Command(command) => &command.remedy.id,
        }
    }

    pub fn is_open(&self) -> bool {
        match self {
            Notification::Finding(finding) => finding.state == FindingState::Open,
            Notification::Command(command) => command.is_waiting,
        }
    }

    pub fn is_alerting(&self, now: Time) -> bool {
        match self {
            Notification::Finding(finding) => is_alerting(finding, now),
            Notification::Command(command) => command.is_waiting,
        }
    }

    pub fn labels(&self, origin: &Origin) -> Value {
        let (mut labels, rule, key) = match self {
            Notification::Finding(it) => {
                let labels = json!({"alertname": "DriftlogFinding", "reason": it.reason, "severity": it.severity});
                (labels, &it.rule, &it.subject.key)
            }
            Notification::Command(it) => {
                let labels =
                    json!({"alertname": "DriftlogCommandWaiting", "command": it.remedy.id, "severity": "warning"});
                (labels, &it.remedy.rule, &it.remedy.subject.key)
            }
        };
        labels["cluster"] = json!(origin.cluster);
        labels["rule"] = json!(rule);
        labels["kind"] = json!(key.kind.name);
        labels["namespace"] = json!(key.namespace);
        labels["name"] = json!(key.name);
        labels
    }

    pub fn alert(&self, origin: &Origin, end: Time) -> Value {
        let (annotations, start) = match self {
            Notification::Finding(it) => (
                json!({"summary": it.message, "description": it.advice, "finding": it.id}),
                it.opened_at.unwrap_or(it.since),
            ),
            Notification::Command(it) => {
                (json!({"summary": it.summary(), "description": it.advice(), "finding": it.story()}), it.since)
            }
        };
        let mut alert = json!({"labels": self.labels(origin), "annotations": annotations, "startsAt": start.min(end), "endsAt": end});
        if let Some(link) = self.link(origin) {
            alert["annotations"]["link"] = json!(link);
            alert["generatorURL"] = json!(link);
        }
        alert
    }

    pub fn webhook_body(&self, origin: &Origin) -> Value {
        let cluster = &origin.cluster;
        let link = self.link(origin);
        let (mut message, text) = match self {
            Notification::Finding(finding) => {
                let Finding { state, reason, subject, message, .. } = &**finding;
                let text = format!("{cluster} {state}: {reason} on {}: {message}", subject.key);
                (json!({"event": "finding", "finding": (origin.finding_json)(finding)}), text)
            }
            Notification::Command(it) => {
                let Remedy { id, rule, summary, impact, hold, .. } = &it.remedy;
                let command = json!({"id": id, "rule": rule, "summary": summary, "impact": impact, "hold": hold});
                let finding = it.finding.as_ref().map(origin.finding_json);
                let text = format!("{cluster}: {} {}", it.summary(), it.advice());
                (json!({"event": "command-waiting", "command": command, "finding": finding}), text)
            }
        };
        let text = text + &link.as_ref().map(|link| format!(" {link}")).unwrap_or_default();
        // Chat services show `text`, and would take these characters for a link or a mention.
        message["text"] = json!(text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"));
        message["cluster"] = json!(cluster);
        message["link"] = json!(link);
        message
    }

    fn link(&self, origin: &Origin) -> Option<String> {
        let story = if let Notification::Command(command) = self { command.story() } else { self.id() };
        origin.url.as_ref().map(|url| format!("{url}/#story={story}"))
    }
}

impl WaitingCommand {
    /// The id under which the timeline shows it.
    fn story(&self) -> &Id {
        self.remedy.finding.as_ref().unwrap_or(&self.remedy.id)
    }

    fn summary(&self) -> String {
        format!("A command for {} waits for a person: {}.", self.remedy.subject.key, self.remedy.summary)
    }

    fn advice(&self) -> String {
        let why = self.remedy.hold.as_ref().map(|hold| format!("{hold}. ")).unwrap_or_default();
        format!("{why}`kubectl driftlog approve {}` shows the exact change.", self.remedy.id)
    }
}
