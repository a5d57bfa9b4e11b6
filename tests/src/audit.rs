//! Reads driftlog's requests from the API server's audit log.

use serde_json::Value;

use crate::ControlPlane;
use crate::control_plane::DRIFTLOG;

/// One request by user `driftlog`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AuditEvent {
    pub id: String,
    pub verb: String,
    /// The object without its namespace, such as `nodes/serving-1b` or `configs/cluster/status`.
    pub target: String,
    pub uri: String,
    pub user_agent: String,
}

impl AuditEvent {
    fn from_json(event: &Value) -> AuditEvent {
        let text = |name: &str| event[name].as_str().unwrap_or_default().to_string();
        let parts =
            ["resource", "name", "subresource"].into_iter().filter_map(|part| event["objectRef"][part].as_str());
        AuditEvent {
            id: text("auditID"),
            verb: text("verb"),
            target: Vec::from_iter(parts).join("/"),
            uri: text("requestURI"),
            user_agent: text("userAgent"),
        }
    }

    /// Whether this request carries out a remedy. Writes to the Lease and to Events do not count.
    pub fn is_write(&self) -> bool {
        self.stores_something() && !self.target.starts_with("leases") && !self.target.starts_with("events")
    }

    /// Whether this request can change any object, including the Lease and Events.
    pub fn stores_something(&self) -> bool {
        !matches!(self.verb.as_str(), "get" | "list" | "watch") && !self.target.ends_with("reviews")
    }
}

impl ControlPlane {
    /// Returns every request, oldest first. The server logs a request before it acts on it, so a test never sees an
    /// effect before its entry.
    pub fn audit_events(&self) -> Vec<AuditEvent> {
        self.audited(|event| event["stage"] == "RequestReceived")
    }

    /// The requests that the server answered with 403.
    pub fn forbidden_requests(&self) -> Vec<AuditEvent> {
        self.audited(|event| event["responseStatus"]["code"] == 403)
    }

    /// The writes that the server answered with success.
    pub fn applied_writes(&self) -> Vec<AuditEvent> {
        let succeeded = |event: &Value| matches!(event["responseStatus"]["code"].as_u64(), Some(200..300));
        self.audited(succeeded).into_iter().filter(AuditEvent::is_write).collect()
    }

    fn audited(&self, is_wanted: impl Fn(&Value) -> bool) -> Vec<AuditEvent> {
        let log = std::fs::read_to_string(self.audit_log()).expect("the server keeps an audit log");
        // The last line may be half written.
        let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let ours = events.filter(|event| event["user"]["username"] == DRIFTLOG);
        ours.filter(is_wanted).map(|event| AuditEvent::from_json(&event)).collect()
    }

    /// Returns every attempted write, whatever its outcome, in the form `patch nodes/serving-1b`.
    pub fn writes(&self) -> Vec<String> {
        let writes = self.audit_events().into_iter().filter(AuditEvent::is_write);
        writes.map(|event| format!("{} {}", event.verb, event.target)).collect()
    }
}
