//! Builds the JSON that `-o json` prints. Programs depend on it, so a field may be added but never renamed or removed.

use driftlog_engine::{Command, Evidence, FieldChange, Finding, ObjectKey, ObjectRef, PastEvent, Remedy, Skipped};
use driftlog_replay::{ReplayResult, Revision};
use serde_json::{Value, json};

use super::changes::ChangeType;
use super::decisions::{Step, steps};

/// How much of a recording was read.
#[derive(Clone, Copy)]
pub struct Totals {
    pub events: u64,
    /// The objects that exist at the end.
    pub objects: u64,
}

impl From<&ReplayResult> for Totals {
    fn from(result: &ReplayResult) -> Totals {
        Totals { events: result.events, objects: result.objects }
    }
}

fn or_null(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { text.into() }
}

/// Returns the JSON object `value` with the fields of `more` added.
pub fn merge(mut value: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut value, more) {
        fields.extend(more);
    }
    value
}

pub fn key(key: &ObjectKey) -> Value {
    json!({"group": key.kind.group, "kind": key.kind.name, "namespace": or_null(&key.namespace), "name": key.name})
}

/// Identifies an object by its name and uid.
fn subject(object: &ObjectRef) -> Value {
    let ObjectRef { key, api_version, uid, .. } = object;
    json!({
        "apiVersion": api_version,
        "kind": key.kind.name,
        "namespace": or_null(&key.namespace),
        "name": key.name,
        "uid": or_null(uid),
    })
}

/// Identifies one version of an object.
fn version(object: &ObjectRef) -> Value {
    merge(subject(object), json!({"resourceVersion": or_null(&object.resource_version)}))
}

fn evidence(evidence: &Evidence) -> Vec<Value> {
    evidence.objects.iter().map(|cited| merge(version(&cited.object), json!({"seq": cited.seq}))).collect()
}

pub fn past_event(PastEvent { seq, time, object, what, is_precedent, .. }: &PastEvent) -> Value {
    json!({"seq": seq, "time": time, "object": key(object), "what": what, "precedent": is_precedent})
}

pub fn finding(finding: &Finding) -> Value {
    json!({
        "id": finding.id,
        "rule": finding.rule,
        "state": finding.state,
        "severity": finding.severity,
        "subject": subject(&finding.subject),
        "reason": finding.reason,
        "message": finding.message,
        "advice": finding.advice,
        "since": finding.since,
        "openedAt": finding.opened_at,
        "resolvedAt": finding.resolved_at,
        "resolution": finding.resolution,
        "escalation": finding.escalation,
        "silence": finding.silence,
        "evidence": evidence(&finding.evidence),
    })
}

pub fn command(step: Step) -> Value {
    let remedy = step.remedy;
    let command = step.command();
    let goal =
        remedy.goal.as_ref().map(|goal| json!({"state": goal.state, "since": goal.since, "message": goal.message}));
    json!({
        "id": step.id(),
        "rule": remedy.rule,
        "finding": remedy.finding,
        "subject": subject(&remedy.subject),
        "summary": remedy.summary,
        "warnings": remedy.warnings,
        "impact": remedy.impact,
        "decidedAt": remedy.decided_at,
        "verb": command.verb,
        "target": version(&command.target),
        "subresource": command.subresource,
        "body": command.body,
        "needsApproval": remedy.needs_approval || remedy.tripped,
        "review": remedy.review,
        "hold": step.hold(),
        "attempts": attempts(command),
        "state": command.state,
        "effectSeenAt": command.effect_seen_at,
        "goal": goal,
        "evidence": evidence(&remedy.evidence),
    })
}

pub fn commands(remedy: &Remedy) -> impl Iterator<Item = Value> {
    steps(remedy).map(command)
}

fn attempts(command: &Command) -> Vec<Value> {
    let attempts = command.attempts.iter().map(|attempt| {
        let answer = attempt.answer.as_ref();
        json!({
            "at": attempt.at,
            "precondition": {"uid": or_null(&attempt.uid), "resourceVersion": or_null(&attempt.resource_version)},
            "checks": attempt.checks,
            "outcome": attempt.outcome(),
            "code": answer.and_then(|answer| answer.code),
            "message": answer.map(|answer| &answer.message),
            "auditId": answer.and_then(|answer| answer.audit_id.as_ref()),
        })
    });
    attempts.collect()
}

pub fn skipped(skipped: &[Skipped]) -> Vec<Value> {
    skipped.iter().map(|skipped| json!({"rule": skipped.rule, "needs": skipped.needs})).collect()
}

/// Returns the fields that `replay`, `check`, `findings` and `audit` have in common.
pub fn report(totals: Totals, findings: &[&Finding], commands: Vec<Value>, skipped_rules: &[Skipped]) -> Value {
    json!({
        "events": totals.events,
        "objects": totals.objects,
        "findings": findings.iter().copied().map(finding).collect::<Vec<_>>(),
        "commands": commands,
        "skipped": skipped(skipped_rules),
    })
}

/// Returns the fields that say which moment an answer is for, and why it may be incomplete.
pub fn context(result: &ReplayResult, warnings: &[String]) -> Value {
    json!({"at": result.until.or(result.last), "warnings": warnings})
}

/// Returns no field if the recording has no file of alerts, since an empty list would say that none is firing.
pub fn alerts(result: &ReplayResult, namespace: Option<&str>) -> Value {
    let Some(snapshot) = result.alerts() else { return json!({}) };
    let firing: Vec<_> = snapshot.in_namespace(namespace).collect();
    json!({"alerts": firing, "alertsAt": snapshot.time, "alertsComplete": snapshot.is_complete})
}

pub fn revision(revision: &Revision, changes: &[FieldChange]) -> Value {
    json!({
        "time": revision.time,
        "seq": revision.seq,
        "change": ChangeType::of(revision).as_str(),
        "object": version(&revision.object.reference()),
        "user": revision.user,
        "managers": revision.managers(),
        "changes": changes,
    })
}
