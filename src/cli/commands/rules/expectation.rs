//! What a rule is expected to have made of a capture by some moment, and how that is compared.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use driftlog_engine::{Command, Decision, Finding, FindingState, Name, ObjectKey, Time, Verb};
use driftlog_replay::{Moment, Noise, Reached, Recording, Report, Scan, differences};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::render::terminal::{count, plain};

const GATE: &str = "InitialRolloutComplete";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    pub rule: String,
    pub checks: Vec<Check>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Check {
    pub until: Option<Time>,
    #[serde(default)]
    pub why: String,
    open: Vec<Open>,
    resolved: Option<usize>,
    #[serde(default)]
    commands: Vec<Wanted>,
    /// Not even a nudge, which sets only annotations or a condition of driftlog's own.
    #[serde(default, skip_serializing)]
    no_commands: bool,
    /// By the uid of a HostedCluster, the last value proposed for [`GATE`].
    #[serde(default, skip_serializing)]
    gates: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    skipped: Option<Name>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Open {
    subject: Named,
    opened_at: Option<Time>,
    reason: Option<Name>,
    #[serde(default)]
    mentions: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Wanted {
    verb: Verb,
    target: Named,
    subresource: Option<Name>,
    #[serde(default)]
    needs_approval: bool,
    result: Value,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Named {
    kind: Name,
    namespace: Option<Name>,
    name: Name,
}

impl From<&ObjectKey> for Named {
    fn from(key: &ObjectKey) -> Named {
        let namespace = Some(key.namespace.clone()).filter(|namespace| !namespace.is_empty());
        Named { kind: key.kind.name.clone(), namespace, name: key.name.clone() }
    }
}

impl fmt::Display for Named {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{} {}{}",
            self.kind,
            self.namespace.as_ref().map(|it| format!("{it}/")).unwrap_or_default(),
            self.name
        )
    }
}

/// What one rule decided.
pub struct Outcome {
    rule: String,
    findings: Vec<Finding>,
    commands: Vec<Decided>,
    lacks: Vec<Name>,
    end: Option<Time>,
}

struct Decided {
    command: Command,
    needs_approval: bool,
    /// The target as the rule saw it, and as the command would leave it.
    before: Value,
    after: Value,
}

impl Outcome {
    pub fn of(recording: &Recording, scan: Scan, rule: &str) -> Result<(Outcome, Reached)> {
        let (mut report, mut targets) = (Report::default(), BTreeMap::new());
        let reached = recording.read(scan, |moment| {
            report.take(moment);
            let Moment::Entry(entry, state) = moment else { return Ok(()) };
            let remedies =
                entry.decisions.iter().filter_map(|it| if let Decision::Remedy(it) = it { Some(it) } else { None });
            let seen =
                remedies.flat_map(|remedy| &remedy.commands).filter_map(|command| state.get(&command.target.key));
            targets.extend(seen.map(|seen| {
                ((seen.object.key().clone(), Name::from(seen.object.resource_version())), seen.object.clone())
            }));
            Ok(())
        })?;
        let mut commands = Vec::new();
        for remedy in report.remedies().into_iter().filter(|remedy| remedy.rule == rule) {
            for command in remedy.commands.iter().cloned() {
                let target = targets.get(&(command.target.key.clone(), command.target.resource_version.clone()));
                let before = target.filter(|_| command.verb == Verb::Patch).map_or(Ok(json!({})), |it| it.value())?;
                let mut after = before.clone();
                json_patch::merge(&mut after, &command.body);
                commands.push(Decided { command, needs_approval: remedy.needs_approval, before, after });
            }
        }
        let findings = report.findings().into_iter().filter(|finding| finding.rule == rule).cloned().collect();
        let lacks = reached.skipped.iter().filter(|it| it.rule == rule).flat_map(|it| it.needs.clone()).collect();
        Ok((Outcome { rule: rule.into(), findings, commands, lacks, end: reached.last }, reached))
    }

    fn in_state(&self, state: FindingState) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.state == state)
    }
}

impl Decided {
    /// The patch without its preconditions.
    fn effect(&self) -> Value {
        let mut body = if self.command.verb == Verb::Delete { json!({}) } else { self.command.body.clone() };
        json_patch::merge(&mut body, &json!({"metadata": {"uid": null, "resourceVersion": null}}));
        if body["metadata"] == json!({}) {
            json_patch::merge(&mut body, &json!({"metadata": null}));
        }
        body
    }

    fn gate(&self) -> Option<String> {
        let conditions = self.command.body["status"]["conditions"].as_array()?;
        conditions.iter().find(|condition| condition["type"] == GATE).map(|gate| plain(&gate["status"]))
    }

    /// Whether it changes anything beyond what `allowed` sets and what a nudge may.
    fn goes_beyond(&self, allowed: &Value) -> bool {
        let mut reach = self.before.clone();
        copy_named(&mut reach, &self.after, allowed);
        let is_nudge =
            |path: &str| path.contains("driftlog/") && !path.contains("driftlog/paused") || path.contains(GATE);
        let mut changes = differences(&reach, &self.after, Noise::Shown).into_iter();
        self.command.verb == Verb::Patch
            && changes.any(|change| !is_nudge(&format!("{} {}", change.path, json!(change.to))))
    }

    fn fits(&self, wanted: &Wanted) -> bool {
        let Command { verb, target, subresource, .. } = &self.command;
        (verb, subresource, self.needs_approval) == (&wanted.verb, &wanted.subresource, wanted.needs_approval)
            && Named::from(&target.key) == wanted.target
            && (*verb == Verb::Delete || matches(&self.after, &wanted.result) && !self.goes_beyond(&wanted.result))
    }
}

/// Copies into `target` the fields of `source` that `names` has.
fn copy_named(target: &mut Value, source: &Value, names: &Value) {
    let (Some(names), Some(fields)) = (names.as_object(), target.as_object_mut()) else {
        return source.clone_into(target);
    };
    for (name, below) in names {
        match source.get(name) {
            Some(value) => copy_named(fields.entry(name).or_insert(json!({})), value, below),
            None => _ = fields.remove(name),
        }
    }
}

/// A map may have more fields than are wanted, and a list's items any order. `"*"` is any value, and null is none.
fn matches(actual: &Value, wanted: &Value) -> bool {
    match (actual, wanted) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, value)| matches(&actual[name], value)),
        (Value::Array(all), Value::Array(items)) => {
            all.len() == items.len() && items.iter().all(|item| all.iter().any(|it| matches(it, item)))
        }
        _ => actual == wanted || wanted == "*" && !actual.is_null(),
    }
}

impl Check {
    pub fn describing(outcome: &Outcome) -> Check {
        let open = outcome.in_state(FindingState::Open).map(|finding| Open {
            subject: (&finding.subject.key).into(),
            opened_at: finding.opened_at,
            reason: Some(finding.reason.clone()),
            mentions: vec![finding.message.clone()],
        });
        let commands = outcome.commands.iter().filter(|it| it.gate().is_none()).map(|it| Wanted {
            verb: it.command.verb,
            target: (&it.command.target.key).into(),
            subresource: it.command.subresource.clone(),
            needs_approval: it.needs_approval,
            result: it.effect(),
        });
        Check {
            until: outcome.end,
            why: String::new(),
            open: open.collect(),
            resolved: Some(outcome.in_state(FindingState::Resolved).count()),
            commands: commands.collect(),
            no_commands: false,
            gates: BTreeMap::new(),
            skipped: outcome.lacks.first().cloned(),
        }
    }

    pub fn tally(&self) -> String {
        let (open, commands) = (count(self.open.len(), "open finding"), count(self.commands.len(), "command"));
        format!("{open}, {} resolved, {commands}", self.resolved.unwrap_or_default())
    }

    pub fn failures(&self, outcome: &Outcome) -> Vec<String> {
        let mut failures = self.of_findings(outcome);
        for wanted in &self.commands {
            match outcome.commands.iter().filter(|decided| decided.fits(wanted)).count() {
                1 => {}
                times => failures.push(format!(
                    "expected one {} of {} that leaves {}, got {times}",
                    wanted.verb, wanted.target, wanted.result
                )),
            }
        }
        for decided in outcome.commands.iter().filter(|it| !self.commands.iter().any(|wanted| it.fits(wanted))) {
            let Command { verb, target, .. } = &decided.command;
            if self.no_commands || *verb != Verb::Patch || decided.goes_beyond(&json!({})) {
                let approval = if decided.needs_approval { ", with approval" } else { "" };
                failures.push(format!("did not expect a {verb} of {}{approval}: {}", target.key, decided.effect()));
            }
        }
        let gates = outcome.commands.iter().filter_map(|it| Some((it.command.target.uid.to_string(), it.gate()?)));
        let gates: BTreeMap<String, String> = gates.collect();
        let unmet = self.gates.iter().filter(|(uid, status)| gates.get(*uid) != Some(status));
        failures.extend(unmet.map(|(uid, status)| format!("expected {GATE}={status} on {uid}")));
        match (&self.skipped, outcome.lacks.as_slice()) {
            (Some(kind), lacks) if !lacks.contains(kind) => failures.push(format!("expected the rule to lack {kind}")),
            // Without this, a misspelt kind would pass every test that expects nothing.
            (None, [kind, ..])
                if outcome.findings.is_empty() && driftlog_engine::rule_named(&outcome.rule).is_none() =>
            {
                failures.push(format!("the rule could not run: the capture has no {kind}"));
            }
            _ => {}
        }
        failures
    }

    fn of_findings(&self, outcome: &Outcome) -> Vec<String> {
        let (mut failures, mut open) = (Vec::new(), Vec::from_iter(outcome.in_state(FindingState::Open)));
        for Open { subject, opened_at, reason, mentions } in &self.open {
            let Some(at) = open.iter().position(|finding| Named::from(&finding.subject.key) == *subject) else {
                failures.push(format!("expected an open finding on {subject}"));
                continue;
            };
            let finding = open.remove(at);
            let wrong_reason = reason.iter().filter(|reason| **reason != finding.reason);
            failures.extend(
                wrong_reason.map(|it| format!("{subject}: expected {it}, got {}: {}", finding.reason, finding.message)),
            );
            let opened = finding.opened_at.unwrap_or(finding.since).whole_seconds();
            let wrong_time = opened_at.iter().filter(|time| time.whole_seconds() != opened);
            failures.extend(wrong_time.map(|time| format!("{subject}: expected it to open at {time}, not {opened}")));
            let unsaid = mentions.iter().filter(|words| !finding.message.contains(*words));
            failures.extend(unsaid.map(|words| format!("{subject}: expected {words:?} in: {}", finding.message)));
        }
        failures.extend(
            open.iter().map(|it| format!("did not expect {} on {}: {}", it.reason, it.subject.key, it.message)),
        );
        let resolved = outcome.in_state(FindingState::Resolved).count();
        failures.extend(
            self.resolved.filter(|it| *it != resolved).map(|it| format!("expected {it} resolved, got {resolved}")),
        );
        failures
    }
}
