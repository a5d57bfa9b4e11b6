//! Publishes findings as Kubernetes Events, where `kubectl describe` shows them.

use driftlog_engine::Finding;
use http::Method;
use serde_json::json;

use crate::{Connection, Error};

/// The server accepts at most 1,024 bytes in an Event's message.
const MAX_MESSAGE_BYTES: usize = 1000;
/// The reason is part of the Event's name, which may have 253 bytes in all.
const MAX_REASON_BYTES: usize = 128;

impl Connection {
    /// Creates an Event that says that a finding has opened, changed its reason or resolved. Repeating the call for the
    /// same change creates no second Event.
    pub async fn create_event(&self, finding: &Finding) -> Result<(), Error> {
        let subject = &finding.subject;
        let key = &subject.key;
        let is_resolved = finding.resolved_at.is_some();
        let event_type = if is_resolved { "Normal" } else { "Warning" };
        let reason = if is_resolved { "Resolved" } else { finding.reason.as_str() };
        let text = if is_resolved { finding.resolution.as_deref().unwrap_or_default() } else { &finding.message };
        let time = finding.resolved_at.or(finding.opened_at).unwrap_or(finding.since);

        let message = format!("{} finding {}: {text}", finding.rule, finding.id).replace(char::is_control, " ");
        let message = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
        let namespace = if key.namespace.is_empty() { "default" } else { &key.namespace };
        // An open finding may have changed its reason long after it opened.
        let last_time = finding.resolved_at.or(self.server_time()).unwrap_or(time).max(time);
        let event = json!({
            "metadata": {"name": event_name(finding)},
            "involvedObject": {
                "apiVersion": subject.api_version, "kind": key.kind.name, "namespace": key.namespace, "name": key.name,
                "uid": subject.uid,
            },
            "type": event_type, "reason": reason, "message": message, "count": 1,
            "firstTimestamp": time.whole_seconds(), "lastTimestamp": last_time.whole_seconds(),
            "source": {"component": "driftlog"}, "reportingComponent": "driftlog",
        });

        match self.send_json(Method::POST, &format!("/api/v1/namespaces/{namespace}/events"), &event).await {
            Err(error) if error.code() != Some(409) => Err(error),
            _ => Ok(()),
        }
    }
}

/// The name is the same for the same change, so the server rejects a duplicate. It includes the newest record of the
/// evidence, so a reason that comes back later gets a new Event.
fn event_name(finding: &Finding) -> String {
    let newest_record = finding.evidence.objects.iter().map(|cited| cited.seq).max().unwrap_or_default();
    let reason: String = finding.reason.chars().filter(char::is_ascii_alphanumeric).take(MAX_REASON_BYTES).collect();
    format!("driftlog.{}.{}.{newest_record}-{}-{}", finding.id, finding.state, reason.to_lowercase(), finding.severity)
}
