//! Columns for PersistentVolumes and their claims.

use driftlog_engine::Time;
use serde_json::Value;

use super::{AGE, Column, NAME, computed, field, items};
use crate::render::text::plain;

const UNSET: &str = "<unset>";
const PHASE: Column = computed("STATUS", phase);
const STORAGE_CLASS: Column = field("STORAGECLASS", "/spec/storageClassName", "");
const ATTRIBUTES_CLASS: Column = field("VOLUMEATTRIBUTESCLASS", "/spec/volumeAttributesClassName", UNSET);
const VOLUME_MODE: Column = field("VOLUMEMODE", "/spec/volumeMode", UNSET).wide();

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
        _ => return None,
    })
}

fn phase(object: &Value, _: Time) -> String {
    let is_terminating = object["metadata"]["deletionTimestamp"].is_string();
    if is_terminating { "Terminating".into() } else { plain(&object["status"]["phase"]) }
}

fn access_modes(spec_or_status: &Value) -> String {
    let all =
        [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];
    let present = all.iter().filter(|(mode, _)| items(&spec_or_status["accessModes"]).any(|listed| listed == mode));
    present.map(|(_, short)| *short).collect::<Vec<_>>().join(",")
}

fn claim(volume: &Value, _: Time) -> String {
    let claim = &volume["spec"]["claimRef"];
    if claim.is_null() { String::new() } else { format!("{}/{}", plain(&claim["namespace"]), plain(&claim["name"])) }
}
