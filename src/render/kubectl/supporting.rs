//! Columns for the built-in kinds around a workload: its storage, its schedule, its endpoints.

use driftlog_engine::Time;
use serde_json::Value;

use super::kubernetes::of_containers;
use super::{AGE, Column, NAME, NONE, computed, field, items, or, since};
use crate::render::terminal::plain;

const UNSET: &str = "<unset>";
const PHASE: Column = computed("STATUS", |object, _| match object["metadata"]["deletionTimestamp"].is_string() {
    true => "Terminating".into(),
    false => plain(&object["status"]["phase"]),
});
const STORAGE_CLASS: Column = field("STORAGECLASS", "/spec/storageClassName", "");
const ATTRIBUTES_CLASS: Column = field("VOLUMEATTRIBUTESCLASS", "/spec/volumeAttributesClassName", UNSET);
const VOLUME_MODE: Column = field("VOLUMEMODE", "/spec/volumeMode", UNSET).wide();
const MOST_ENDPOINTS: usize = 3;

pub(super) fn columns(group: &str, kind: &str) -> Option<Vec<Column>> {
    Some(match (group, kind) {
        ("", "PersistentVolumeClaim") => vec![
            NAME,
            PHASE,
            field("VOLUME", "/spec/volumeName", ""),
            field("CAPACITY", "/status/capacity/storage", ""),
            computed("ACCESS MODES", |claim, _| access_modes(&claim["status"])),
            STORAGE_CLASS,
            ATTRIBUTES_CLASS,
            AGE,
            VOLUME_MODE,
        ],
        ("", "PersistentVolume") => vec![
            NAME,
            field("CAPACITY", "/spec/capacity/storage", "0"),
            computed("ACCESS MODES", |volume, _| access_modes(&volume["spec"])),
            field("RECLAIM POLICY", "/spec/persistentVolumeReclaimPolicy", ""),
            PHASE,
            computed("CLAIM", claim),
            STORAGE_CLASS,
            ATTRIBUTES_CLASS,
            field("REASON", "/status/reason", ""),
            AGE,
            VOLUME_MODE,
        ],
        ("", "Endpoints") => vec![NAME, computed("ENDPOINTS", endpoints), AGE],
        ("coordination.k8s.io", "Lease") => vec![NAME, field("HOLDER", "/spec/holderIdentity", ""), AGE],
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            vec![NAME, field("CREATED AT", "/metadata/creationTimestamp", "")]
        }
        ("policy", "PodDisruptionBudget") => vec![
            NAME,
            field("MIN AVAILABLE", "/spec/minAvailable", "N/A"),
            field("MAX UNAVAILABLE", "/spec/maxUnavailable", "N/A"),
            field("ALLOWED DISRUPTIONS", "/status/disruptionsAllowed", "0"),
            AGE,
        ],
        ("batch", "CronJob") => vec![
            NAME,
            field("SCHEDULE", "/spec/schedule", ""),
            field("TIMEZONE", "/spec/timeZone", NONE),
            computed("SUSPEND", |job, _| if job["spec"]["suspend"] == true { "True" } else { "False" }.into()),
            computed("ACTIVE", |job, _| items(&job["status"]["active"]).count().to_string()),
            computed("LAST SCHEDULE", last_schedule),
            AGE,
            computed("CONTAINERS", |job, _| of_containers(&job["spec"]["jobTemplate"], "name")).wide(),
            computed("IMAGES", |job, _| of_containers(&job["spec"]["jobTemplate"], "image")).wide(),
            computed("SELECTOR", |job, _| super::pairs(&job["spec"]["jobTemplate"]["spec"]["selector"]["matchLabels"]))
                .wide(),
        ],
        _ => return None,
    })
}

fn access_modes(of: &Value) -> String {
    let all =
        [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];
    let held = all.iter().filter(|(mode, _)| items(&of["accessModes"]).any(|it| it == mode));
    held.map(|(_, short)| *short).collect::<Vec<_>>().join(",")
}

fn claim(volume: &Value, _: Time) -> String {
    let claim = &volume["spec"]["claimRef"];
    if claim.is_null() { String::new() } else { format!("{}/{}", plain(&claim["namespace"]), plain(&claim["name"])) }
}

fn last_schedule(job: &Value, now: Time) -> String {
    Some(&job["status"]["lastScheduleTime"])
        .filter(|time| time.is_string())
        .map_or(NONE.into(), |time| since(time, now))
}

fn endpoints(object: &Value, _: Time) -> String {
    let mut all = Vec::new();
    for subset in items(&object["subsets"]) {
        let addresses = items(&subset["addresses"]).map(|address| plain(&address["ip"]));
        if subset["ports"].is_null() {
            all.extend(addresses.clone());
        }
        for port in items(&subset["ports"]).map(|port| &port["port"]) {
            let with_port =
                |ip: String| if ip.contains(':') { format!("[{ip}]:{port}") } else { format!("{ip}:{port}") };
            all.extend(addresses.clone().map(with_port));
        }
    }
    match all.len().checked_sub(MOST_ENDPOINTS) {
        Some(more @ 1..) => format!("{} + {more} more...", all[..MOST_ENDPOINTS].join(",")),
        _ => or(all.join(","), if object["subsets"].is_null() { NONE } else { "" }),
    }
}
