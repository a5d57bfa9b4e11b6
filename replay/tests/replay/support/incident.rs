//! One small incident: the registry's Swift address changes at 09:10, and status follows only at 09:20.

use driftlog_engine::Settings;
use driftlog_replay::Captures;

use crate::support::Folder;

pub const FINDING: &str = "resolved 09:12 storage-endpoint Config cluster StatusStale";

pub fn template() -> String {
    let registry = |clock: &str, version: u32, spec: &str, status: &str| {
        format!(
            "<{clock} MODIFIED Config cluster {version} spec.managementState=Managed spec.storage.swift.authURL={spec} \
             status.storage.swift.authURL={status} status.conditions=[{{\"type\":\"StorageExists\",\"status\":\"True\"}}]>"
        )
    };
    let lines = [
        registry("09:00", 1, "old", "old"),
        "<09:00 ADDED Pod shop/web 2>".into(),
        "<09:05 ADDED Pod bank/db 3>".into(),
        registry("09:10", 4, "new", "old"),
        "<09:15 MODIFIED Pod shop/web 5 spec.nodeName=n1>".into(),
        registry("09:20", 6, "new", "new"),
        "<09:30 DELETED Pod bank/db 7>".into(),
    ];
    lines.join("\n")
}

pub fn capture(folder: &Folder) -> Captures {
    folder.capture("incident", &template())
}

pub fn settings(yaml: &str) -> Settings {
    serde_saphyr::from_str(yaml).unwrap()
}
