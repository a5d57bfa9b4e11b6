//! The format of `NAME.expect.json`, and its comparison with what a rule decided.

use std::collections::BTreeMap;
use std::fmt;

use driftlog_engine::{Command, Finding, FindingState, Name, ObjectKey, Time, Verb};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::outcome::{GATE_CONDITION, Outcome, ProposedCommand};
use crate::render::text::count;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    pub rule: String,
    pub checks: Vec<Check>,
}

/// What the rule must have decided by one moment.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Check {
    /// The moment, or `None` for the end of the capture.
    pub until: Option<Time>,
    /// The author's note, which is printed with each failure.
    #[serde(default)]
    pub why: String,
    /// Exactly the findings that are open.
    open: Vec<ExpectedFinding>,
    /// How many findings have resolved.
    resolved: Option<usize>,
    /// The commands decided so far. Any other may set only driftlog's own annotations and condition.
    #[serde(default)]
    commands: Vec<ExpectedCommand>,
    /// Forbids even the commands that set only driftlog's own annotations and condition.
    #[serde(default, skip_serializing)]
    no_commands: bool,
    /// The last status proposed for [`GATE_CONDITION`], by the uid of the HostedCluster.
    #[serde(default, skip_serializing)]
    gates: BTreeMap<String, String>,
    /// A kind that the rule must report as missing from the capture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    skipped: Option<Name>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ExpectedFinding {
    subject: ObjectName,
    opened_at: Option<Time>,
    reason: Option<Name>,
    /// Phrases that the message must contain.
    #[serde(default)]
    mentions: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ExpectedCommand {
    verb: Verb,
    target: ObjectName,
    subresource: Option<Name>,
    #[serde(default)]
    needs_approval: bool,
    /// The fields that the target must have afterwards. A patch may change no others.
    result: Value,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ObjectName {
    kind: Name,
    namespace: Option<Name>,
    name: Name,
}

impl From<&ObjectKey> for ObjectName {
    fn from(key: &ObjectKey) -> ObjectName {
        let namespace = Some(key.namespace.clone()).filter(|namespace| !namespace.is_empty());
        ObjectName { kind: key.kind.name.clone(), namespace, name: key.name.clone() }
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(out, "{} {namespace}/{}", self.kind, self.name),
            None => write!(out, "{} {}", self.kind, self.name),
        }
    }
}

impl Check {
    /// Returns the check that this outcome passes, for `rules test --record`.
    pub fn describing(outcome: &Outcome) -> Check {
        let open = outcome.findings_in(FindingState::Open).map(|finding| ExpectedFinding {
            subject: (&finding.subject.key).into(),
            opened_at: finding.opened_at,
            reason: Some(finding.reason.clone()),
            mentions: vec![finding.message.clone()],
        });
        let corrections = outcome.commands.iter().filter(|proposed| proposed.gate_status().is_none());
        let commands = corrections.map(|proposed| ExpectedCommand {
            verb: proposed.command.verb,
            target: (&proposed.command.target.key).into(),
            subresource: proposed.command.subresource.clone(),
            needs_approval: proposed.needs_approval,
            result: proposed.effect(),
        });
        Check {
            until: outcome.end,
            why: String::new(),
            open: open.collect(),
            resolved: Some(outcome.findings_in(FindingState::Resolved).count()),
            commands: commands.collect(),
            no_commands: false,
            gates: BTreeMap::new(),
            skipped: outcome.missing_kinds.first().cloned(),
        }
    }

    /// Returns a phrase such as `1 open finding, 0 resolved, 1 command`.
    pub fn summary(&self) -> String {
        let open = count(self.open.len(), "open finding");
        format!("{open}, {} resolved, {}", self.resolved.unwrap_or_default(), count(self.commands.len(), "command"))
    }

    /// Returns one message for each way in which the outcome differs from this check.
    pub fn failures(&self, outcome: &Outcome) -> Vec<String> {
        let mut failures = Vec::new();
        self.compare_findings(outcome, &mut failures);
        self.compare_commands(outcome, &mut failures);
        self.compare_gates(outcome, &mut failures);
        self.compare_missing_kinds(outcome, &mut failures);
        failures
    }

    fn compare_findings(&self, outcome: &Outcome, failures: &mut Vec<String>) {
        let mut unmatched: Vec<&Finding> = outcome.findings_in(FindingState::Open).collect();
        for expected in &self.open {
            match unmatched.iter().position(|finding| ObjectName::from(&finding.subject.key) == expected.subject) {
                Some(index) => expected.compare(unmatched.remove(index), failures),
                None => failures.push(format!("expected an open finding on {}", expected.subject)),
            }
        }
        for Finding { reason, subject, message, .. } in unmatched {
            failures.push(format!("did not expect {reason} on {}: {message}", subject.key));
        }

        let resolved = outcome.findings_in(FindingState::Resolved).count();
        if let Some(expected) = self.resolved.filter(|expected| *expected != resolved) {
            failures.push(format!("expected {expected} resolved, got {resolved}"));
        }
    }

    fn compare_commands(&self, outcome: &Outcome, failures: &mut Vec<String>) {
        for expected in &self.commands {
            let times = outcome.commands.iter().filter(|proposed| expected.matches(proposed)).count();
            if times != 1 {
                let ExpectedCommand { verb, target, result, .. } = expected;
                failures.push(format!("expected one {verb} of {target} that leaves {result}, got {times}"));
            }
        }

        for proposed in &outcome.commands {
            if self.commands.iter().any(|expected| expected.matches(proposed)) {
                continue;
            }
            let Command { verb, target, .. } = &proposed.command;
            if self.no_commands || *verb != Verb::Patch || proposed.changes_more_than(&json!({})) {
                let approval = if proposed.needs_approval { ", with approval" } else { "" };
                failures.push(format!("did not expect a {verb} of {}{approval}: {}", target.key, proposed.effect()));
            }
        }
    }

    fn compare_gates(&self, outcome: &Outcome, failures: &mut Vec<String>) {
        for (uid, expected) in &self.gates {
            let on_cluster = outcome.commands.iter().filter(|proposed| proposed.command.target.uid == uid);
            if on_cluster.rev().find_map(ProposedCommand::gate_status).as_ref() != Some(expected) {
                failures.push(format!("expected {GATE_CONDITION}={expected} on {uid}"));
            }
        }
    }

    fn compare_missing_kinds(&self, outcome: &Outcome, failures: &mut Vec<String>) {
        if let Some(kind) = &self.skipped {
            if !outcome.missing_kinds.contains(kind) {
                failures.push(format!("expected the rule to lack {kind}"));
            }
            return;
        }

        // Without this, a user's rule with a misspelt kind would pass every test that expects no finding.
        let is_built_in = driftlog_engine::rule_named(&outcome.rule).is_some();
        if let Some(kind) = outcome.missing_kinds.first()
            && outcome.findings.is_empty()
            && !is_built_in
        {
            failures.push(format!("the rule could not run: the capture has no {kind}"));
        }
    }
}

impl ExpectedFinding {
    fn compare(&self, finding: &Finding, failures: &mut Vec<String>) {
        let subject = &self.subject;
        if let Some(reason) = self.reason.as_ref().filter(|reason| **reason != finding.reason) {
            failures.push(format!("{subject}: expected {reason}, got {}: {}", finding.reason, finding.message));
        }
        let opened = finding.opened_at.unwrap_or(finding.since).whole_seconds();
        if let Some(time) = self.opened_at.filter(|time| time.whole_seconds() != opened) {
            failures.push(format!("{subject}: expected it to open at {time}, not {opened}"));
        }
        for phrase in self.mentions.iter().filter(|phrase| !finding.message.contains(*phrase)) {
            failures.push(format!("{subject}: expected {phrase:?} in: {}", finding.message));
        }
    }
}

impl ExpectedCommand {
    fn matches(&self, proposed: &ProposedCommand) -> bool {
        let Command { verb, target, subresource, .. } = &proposed.command;
        let has_result = || contains(&proposed.after, &self.result) && !proposed.changes_more_than(&self.result);
        *verb == self.verb
            && *subresource == self.subresource
            && proposed.needs_approval == self.needs_approval
            && ObjectName::from(&target.key) == self.target
            && (*verb == Verb::Delete || has_result())
    }
}

/// Whether `actual` has all that `expected` has.
///
/// A map may have more fields, and a list may have its items in any order. `"*"` matches any value, and null matches
/// a missing field.
fn contains(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, value)| contains(&actual[name], value)),
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len()
                && expected.iter().all(|expected| actual.iter().any(|actual| contains(actual, expected)))
        }
        _ => actual == expected || expected == "*" && !actual.is_null(),
    }
}
