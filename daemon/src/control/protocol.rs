//! The messages on the control socket. Add fields with a default, and never rename or remove one.

use driftlog_engine::{Action, Person, Time, View};
use serde::{Deserialize, Serialize};

/// What a client asks of the daemon. The default only has it commit what it has recorded, and reply.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Request {
    /// The orders. The daemon takes all of them or none.
    pub actions: Vec<Action>,
    /// Why, in the caller's words. It is recorded with each order.
    pub reason: String,
    /// Who the caller says they are. If it is empty, their Unix uid is used.
    pub name: String,
    /// A bearer token. If the cluster accepts it, the user that it belongs to replaces `name`.
    pub token: Option<String>,
    /// If the token cannot be checked, refuse the request instead of using `name`.
    pub must_authenticate: bool,
    /// Send the stored rows of this view, instead of passing anything to the session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) view: Option<View>,
}

/// The daemon's reply to a request that it has accepted. The orders are on disk by then.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Receipt {
    /// The daemon's process id.
    pub pid: u32,
    /// Who the orders are recorded as coming from.
    pub by: Person,
    /// Why the token could not be checked, if it could not.
    pub unchecked: Option<String>,
    /// Whether the daemon is recording.
    #[serde(default)]
    pub health: Health,
    /// Set while the daemon refuses its configuration file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused_config: Option<RefusedConfig>,
    /// What the person should know about the effect of their orders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The length of the body that follows the reply's line, if one does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) body_bytes: Option<u64>,
}

/// A configuration file that the daemon does not use. The log never has this, since the error can quote `redact`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RefusedConfig {
    /// When the file was first refused.
    pub since: Time,
    /// What is wrong with it now.
    pub error: String,
    /// Whether the daemon has started on its last good copy, and so sends nothing until the file is mended.
    #[serde(rename = "onLastGood")]
    pub is_on_last_good: bool,
}

/// Whether a daemon is recording.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Health {
    /// It has not committed its first batch yet.
    #[default]
    Starting,
    /// The store takes writes.
    Recording,
    /// The store cannot be written, so nothing is recorded or sent. The daemon keeps trying to open it again.
    StoreFailed {
        /// When it first failed.
        since: Time,
        /// The latest error.
        cause: String,
    },
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_that_are_missing_or_unknown_do_not_hide_an_order() {
        let line = r#"{"actions": [{"resume": {"rule": null}}], "mustAuthenticate": true, "newer": 1}"#;
        let request: Request = serde_json::from_str(line).unwrap();
        assert_eq!(request.actions, [Action::Resume { rule: None }]);
        assert!(request.must_authenticate);

        let line = r#"{"Ok": {"pid": 7, "by": {"name": "ada", "authenticated": false}, "newer": 1}}"#;
        let receipt = serde_json::from_str::<Result<Receipt, String>>(line).unwrap().unwrap();
        assert_eq!(receipt.pid, 7);
        assert_eq!(receipt.health, Health::Starting);
    }
}
