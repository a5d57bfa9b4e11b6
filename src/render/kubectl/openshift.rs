//! Columns for OpenShift's kinds. They are built in because a must-gather holds no CRDs to take them from.

use driftlog_engine::Time;
use serde_json::Value;

use super::{AGE, Column, Content, NAME, age_since, column, computed, condition, field, items, status};
use crate::render::text::plain;

pub(super) fn columns(group: &str, kind: &str) -> Option<Vec<Column>> {
    Some(match (group, kind) {
        ("config.openshift.io", "ClusterVersion") => vec![
            NAME,
            computed("VERSION", |object, _| version_where(&object["status"]["history"], "state", "Completed")),
            status("AVAILABLE", "Available"),
            status("PROGRESSING", "Progressing"),
            computed("SINCE", |object, now| age_since(&condition(object, "Progressing")["lastTransitionTime"], now)),
            column("STATUS", Content::Condition("Progressing", "message")),
        ],
        ("config.openshift.io", "ClusterOperator") => vec![
            NAME,
            computed("VERSION", |object, _| version_where(&object["status"]["versions"], "name", "operator")),
            status("AVAILABLE", "Available"),
            status("PROGRESSING", "Progressing"),
            status("DEGRADED", "Degraded"),
            computed("SINCE", |object, now| age_since(&condition(object, "Available")["lastTransitionTime"], now)),
            computed("MESSAGE", worst_message),
        ],
        ("machineconfiguration.openshift.io", "MachineConfigPool") => vec![
            NAME,
            field("CONFIG", "/status/configuration/name", ""),
            status("UPDATED", "Updated"),
            status("UPDATING", "Updating"),
            status("DEGRADED", "Degraded"),
            field("MACHINECOUNT", "/status/machineCount", ""),
            field("READYMACHINECOUNT", "/status/readyMachineCount", ""),
            field("UPDATEDMACHINECOUNT", "/status/updatedMachineCount", ""),
            field("DEGRADEDMACHINECOUNT", "/status/degradedMachineCount", ""),
            AGE,
        ],
        ("hypershift.openshift.io", "HostedCluster") => vec![
            NAME,
            computed("VERSION", |object, _| {
                version_where(&object["status"]["version"]["history"], "state", "Completed")
            }),
            field("KUBECONFIG", "/status/kubeconfig/name", ""),
            field("PROGRESS", "/status/version/history/0/state", ""),
            status("AVAILABLE", "Available"),
            status("PROGRESSING", "Progressing"),
            column("MESSAGE", Content::Condition("Available", "message")),
        ],
        ("operators.coreos.com", "ClusterServiceVersion") => vec![
            NAME,
            field("DISPLAY", "/spec/displayName", ""),
            field("VERSION", "/spec/version", ""),
            field("REPLACES", "/spec/replaces", ""),
            field("PHASE", "/status/phase", ""),
        ],
        ("operators.coreos.com", "Subscription") => vec![
            NAME,
            field("PACKAGE", "/spec/name", ""),
            field("SOURCE", "/spec/source", ""),
            field("CHANNEL", "/spec/channel", ""),
        ],
        ("operators.coreos.com", "InstallPlan") => vec![
            NAME,
            field("CSV", "/spec/clusterServiceVersionNames/0", ""),
            field("APPROVAL", "/spec/approval", ""),
            field("APPROVED", "/spec/approved", ""),
        ],
        _ => return None,
    })
}

/// Returns the `version` of the first item whose `field` has this value.
fn version_where(list: &Value, field: &str, value: &str) -> String {
    items(list).find(|item| item[field] == value).map(|item| plain(&item["version"])).unwrap_or_default()
}

/// Returns the message of the most serious condition that is not in its normal state.
fn worst_message(operator: &Value, _: Time) -> String {
    for (kind, abnormal) in [("Available", "False"), ("Degraded", "True"), ("Progressing", "True")] {
        let condition = condition(operator, kind);
        if condition["status"] == abnormal {
            return plain(&condition["message"]);
        }
    }
    String::new()
}
