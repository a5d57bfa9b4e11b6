//! Findings as Kubernetes Events, where `kubectl describe` shows them.

use driftlog_engine::Finding;
use http::Method;
use serde_json::json;

use crate::{Connection, Error};

/// The server takes 1,024 bytes.
const LONGEST_NOTE: usize = 1000;

impl Connection {
    /// Tells that a finding has opened or resolved. Telling it twice makes one Event.
    pub async fn announce(&self, finding: &Finding) -> Result<(), Error> {
        let (subject, key) = (&finding.subject, &finding.subject.key);
        let (kind, reason, time, words) = match finding.resolved_at {
            Some(time) => ("Normal", "Resolved", time, finding.resolution.as_deref().unwrap_or_default()),
            None => (
                "Warning",
                finding.reason.as_str(),
                finding.opened_at.unwrap_or(finding.since),
                finding.message.as_str(),
            ),
        };
        let note = format!("{} finding {}: {words}", finding.rule, finding.id).replace(char::is_control, " ");
        let namespace = if key.namespace.is_empty() { "default" } else { &key.namespace };
        let event = json!({
            "metadata": {"name": format!("driftlog.{}.{}", finding.id, finding.state)},
            "involvedObject": {
                "apiVersion": subject.api_version, "kind": key.kind.name, "namespace": key.namespace, "name": key.name,
                "uid": subject.uid,
            },
            "type": kind, "reason": reason, "message": note[..note.floor_char_boundary(LONGEST_NOTE)], "count": 1,
            "firstTimestamp": time.whole_seconds(), "lastTimestamp": time.whole_seconds(),
            "source": {"component": "driftlog"}, "reportingComponent": "driftlog",
        });
        match self.exchange(Method::POST, &format!("/api/v1/namespaces/{namespace}/events"), &event).await {
            Err(error) if error.code() != Some(409) => Err(error),
            _ => Ok(()),
        }
    }
}
