//! One row of the `health` view. A healthy object has none.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::events::{self, WarningEvent};
use super::sign::{Assessment, HealthStatus, PROGRESS_LIMIT, Symptom, UPGRADE_HUNG};
use super::status::{Subject, field};
use super::superseded::is_superseded;
use super::upgrade::{self, Upgrade};
use super::workload::{self, NewestRevision};
use super::{assess, is_judged, kinds};
use crate::views::definition::{POD, RowContext};
use crate::{Name, ObjectKey, Time};

/// Most rows have only one of these fields.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct HealthRow {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// A Deployment that reports no failure itself has this if its pods fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newest_revision: Option<NewestRevision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgrade: Option<Upgrade>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<WarningEvent>,
    /// Why a check in CEL could not run on the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check_error: Option<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) enum Verdict {
    Unknown,
    /// It was created long ago, at this time, and has no status. That is a failure if others of its kind have one.
    NoStatus(Time),
    Unhealthy(Unhealthy),
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Unhealthy {
    pub status: HealthStatus,
    pub workload: ObjectKey,
    /// Never empty.
    pub symptoms: Vec<Symptom>,
    pub revision_hashes: Vec<String>,
    /// The node of a pod.
    pub node: Option<Name>,
    /// How many pods of a StatefulSet or a DaemonSet are not ready.
    pub unready_pods: u64,
}

pub(super) fn compute(cx: &RowContext) -> Option<Value> {
    let mut row = HealthRow::default();
    if cx.is_requested {
        row.newest_revision = workload::newest_revision(cx, cx.key);
    }
    if let Some(object) = cx.subject_object() {
        if events::is_event(&cx.key.kind) {
            row.warning = events::warning_in(cx, object);
        } else if is_judged(&cx.key.kind, cx.state) {
            judge(&Subject::new(cx, object), &mut row);
        }
    }
    (row != HealthRow::default()).then(|| json!(row))
}

fn judge(subject: &Subject, row: &mut HealthRow) {
    let (assessment, check_error) = assess(subject);
    let mut assessment = assessment.unwrap_or(Assessment::new(HealthStatus::Unknown, Vec::new()));
    row.check_error = check_error;
    row.upgrade = upgrade::of(subject);
    if let Some(upgrade) = &row.upgrade {
        add_upgrade(&mut assessment, upgrade);
    }
    row.verdict = match assessment.status {
        HealthStatus::Healthy => None,
        HealthStatus::Unknown => Some(lacks_status_since(subject).map_or(Verdict::Unknown, Verdict::NoStatus)),
        _ => unhealthy(subject, assessment).map(Verdict::Unhealthy),
    };
}

fn add_upgrade(assessment: &mut Assessment, upgrade: &Upgrade) {
    let (state, status) = if upgrade.hung.is_some() {
        (UPGRADE_HUNG, HealthStatus::Failing)
    } else {
        ("Upgrading", HealthStatus::Progressing)
    };
    let why = upgrade.hung.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
    let symptom = Symptom::new(state, format!("from {} to {}{why}", upgrade.from, upgrade.to), Some(upgrade.since));
    // The statuses are ordered from worst to best.
    if status < assessment.status {
        *assessment = Assessment::new(status, vec![symptom]);
    } else if status == assessment.status {
        assessment.symptoms.push(symptom);
    }
}

/// Only a custom resource with a spec can wait for an operator's first answer.
fn lacks_status_since(subject: &Subject) -> Option<Time> {
    let has_status = subject.status.as_object().is_some_and(|fields| !fields.is_empty());
    let is_custom = !subject.object.key().kind.is_built_in() && subject.object.text().root().get("spec").is_some();
    let is_checked = subject.cx.state.ledger().settings().health.cover(&subject.object.key().kind);
    let created_at = subject.object.created_at().filter(|_| is_custom && !has_status && !is_checked)?;
    subject.cx.has_lasted(created_at, PROGRESS_LIMIT).then_some(created_at)
}

/// `None` for a failure that is only history.
fn unhealthy(subject: &Subject, Assessment { status, symptoms, part_of, .. }: Assessment) -> Option<Unhealthy> {
    let Subject { cx, object, .. } = *subject;
    let workload = part_of.unwrap_or_else(|| workload::workload_of(cx, object));
    if status == HealthStatus::Failing {
        if is_superseded(subject, &workload) {
            return None;
        }
        cx.request(workload.clone());
    }
    let node = field(object, &["spec", "nodeName"]).filter(|_| cx.key.kind == POD);
    let revision_hashes = workload::revision_hashes(object);
    Some(Unhealthy { status, workload, symptoms, revision_hashes, node, unready_pods: kinds::unready_pods(subject) })
}

/// Only failing objects are shown as rows. The columns have the first symptom, and `symptoms` has them all.
pub(super) fn display(key: &ObjectKey, stored: Value) -> Option<Value> {
    let verdict = serde_json::from_value::<HealthRow>(stored).ok()?.verdict?;
    let Verdict::Unhealthy(Unhealthy { status: HealthStatus::Failing, workload, symptoms, .. }) = verdict else {
        return None;
    };
    let first = symptoms.first()?;
    Some(json!({
        "group": key.kind.group,
        "kind": key.kind.name,
        "namespace": key.namespace,
        "name": key.name,
        "owner": {"group": workload.kind.group, "kind": workload.kind.name, "name": workload.name},
        "state": first.state,
        "reason": first.reason,
        "message": first.message,
        "symptoms": symptoms,
    }))
}
