//! The JSON that commands print. Programs depend on it: add fields, and never rename or remove one.

use driftlog_engine::{Change, Command, Evidence, Finding, ObjectKey, ObjectRef, Remedy, Skipped};
use driftlog_replay::{FieldChange, Health, Reached, Revision};
use serde_json::{Value, json};

fn or_null(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { text.into() }
}

/// Adds the fields of `more`.
pub fn with(mut value: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut value, more) {
        fields.extend(more);
    }
    value
}

pub fn key(key: &ObjectKey) -> Value {
    json!({"group": key.kind.group, "kind": key.kind.name, "namespace": or_null(&key.namespace), "name": key.name})
}

pub fn subject(object: &ObjectRef) -> Value {
    let ObjectRef { key, api_version, uid, .. } = object;
    json!({
        "apiVersion": api_version,
        "kind": key.kind.name,
        "namespace": or_null(&key.namespace),
        "name": key.name,
        "uid": or_null(uid),
    })
}

pub fn version(object: &ObjectRef) -> Value {
    with(subject(object), json!({"resourceVersion": or_null(&object.resource_version)}))
}

fn evidence(evidence: &Evidence) -> Vec<Value> {
    evidence.objects.iter().map(|cited| with(version(&cited.object), json!({"seq": cited.seq}))).collect()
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

/// One step of a remedy.
pub fn command(remedy: &Remedy, index: usize) -> Value {
    let command = &remedy.commands[index];
    json!({
        "id": remedy.command_id(index),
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
        "hold": remedy.hold.as_ref().filter(|_| super::decisions::is_next(remedy, index)),
        "attempts": attempts(command),
        "state": command.state,
        "effectSeenAt": command.effect_seen_at,
        "goal": remedy.goal.as_ref().map(|goal| json!({"state": goal.state, "since": goal.since, "message": goal.message})),
        "evidence": evidence(&remedy.evidence),
    })
}

pub fn commands(remedy: &Remedy) -> impl Iterator<Item = Value> {
    (0..remedy.commands.len()).map(|index| command(remedy, index))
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

/// What `replay`, `check`, `findings` and `audit` have in common.
pub fn report(counts: [u64; 2], findings: &[&Finding], commands: Vec<Value>, lacking: &[Skipped]) -> Value {
    json!({
        "events": counts[0],
        "objects": counts[1],
        "findings": findings.iter().copied().map(finding).collect::<Vec<_>>(),
        "commands": commands,
        "skipped": skipped(lacking),
    })
}

/// The moment that an answer is for, and what limits it.
pub fn context(reached: &Reached, warnings: &[String]) -> Value {
    json!({"at": reached.until.or(reached.last), "warnings": warnings})
}

pub fn health(health: &Health) -> Value {
    let ailments = health.ailments.iter().map(|ailment| {
        let symptoms =
            ailment.symptoms.iter().map(|(object, symptom)| with(json!(symptom), json!({"object": key(object)})));
        json!({
            "owner": key(&ailment.owner),
            "since": ailment.since,
            "symptoms": symptoms.collect::<Vec<_>>(),
            "rollout": ailment.rollout,
        })
    });
    let unseen: Vec<String> = health.unseen.iter().map(ToString::to_string).collect();
    json!({"checked": health.checked, "unseen": unseen, "failing": ailments.collect::<Vec<_>>()})
}

pub fn revision(revision: &Revision, changes: &[FieldChange]) -> Value {
    json!({
        "time": revision.time,
        "seq": revision.seq,
        "change": happening(revision),
        "object": version(&revision.object.reference()),
        "user": revision.user,
        "managers": revision.managers(),
        "changes": changes,
    })
}

/// One word for what a revision did to its object.
pub fn happening(revision: &Revision) -> &'static str {
    match revision.change {
        Change::Deleted => "deleted",
        Change::Vanished => "vanished",
        Change::Forgotten => "unwatched",
        _ if revision.is_recreated() => "recreated",
        _ if revision.is_first_sight() => "first-seen",
        Change::Added => "created",
        _ => "modified",
    }
}
