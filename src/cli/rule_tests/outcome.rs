//! Collects what one rule decided about a capture.

use std::collections::BTreeMap;

use anyhow::Result;
use driftlog_engine::{Command, Decision, Finding, FindingState, Name, Noise, Time, Verb, differences};
use driftlog_replay::{Recording, ReplayResult, ReplayStep, Report, Scan};
use serde_json::{Value, json};

use crate::render::text::plain;

/// The condition that the rule `premature-available` keeps on a HostedCluster. An expectation's `gates` checks it.
pub const GATE_CONDITION: &str = "InitialRolloutComplete";

pub struct Outcome {
    pub rule: String,
    pub findings: Vec<Finding>,
    pub commands: Vec<ProposedCommand>,
    /// The kinds that the rule reads and the capture lacks.
    pub missing_kinds: Vec<Name>,
    /// The time of the last event.
    pub end: Option<Time>,
}

pub struct ProposedCommand {
    pub command: Command,
    pub needs_approval: bool,
    /// The target as the rule saw it.
    before: Value,
    /// The target as the command would leave it.
    pub after: Value,
}

impl Outcome {
    pub fn of(recording: &Recording, scan: Scan, rule: &str) -> Result<(Outcome, ReplayResult)> {
        let mut report = Report::default();
        // The version of each target at the moment of the decision, by its key and its resourceVersion.
        let mut targets = BTreeMap::new();
        let result = recording.read(scan, |step| {
            report.apply(step);
            let ReplayStep::Entry(entry, state) = step else { return Ok(()) };
            for decision in &entry.decisions {
                let Decision::Remedy(remedy) = decision else { continue };
                for version in remedy.commands.iter().filter_map(|command| state.get(&command.target.key)) {
                    let object = &version.object;
                    targets.insert((object.key().clone(), Name::from(object.resource_version())), object.clone());
                }
            }
            Ok(())
        })?;

        let mut commands = Vec::new();
        for remedy in report.remedies().into_iter().filter(|remedy| remedy.rule == rule) {
            for command in remedy.commands.iter().cloned() {
                let before = match targets.get(&(command.target.key.clone(), command.target.resource_version.clone())) {
                    Some(target) if command.verb == Verb::Patch => target.value()?,
                    _ => json!({}),
                };
                let mut after = before.clone();
                json_patch::merge(&mut after, &command.body);
                commands.push(ProposedCommand { command, needs_approval: remedy.needs_approval, before, after });
            }
        }

        let skipped = result.skipped.iter().filter(|skipped| skipped.rule == rule);
        let outcome = Outcome {
            rule: rule.into(),
            findings: report.findings().into_iter().filter(|finding| finding.rule == rule).cloned().collect(),
            commands,
            missing_kinds: skipped.flat_map(|skipped| skipped.needs.clone()).collect(),
            end: result.last,
        };
        Ok((outcome, result))
    }

    pub fn findings_in(&self, state: FindingState) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.state == state)
    }
}

impl ProposedCommand {
    /// Returns the body without its preconditions.
    pub fn effect(&self) -> Value {
        let mut body = if self.command.verb == Verb::Delete { json!({}) } else { self.command.body.clone() };
        json_patch::merge(&mut body, &json!({"metadata": {"uid": null, "resourceVersion": null}}));
        if body["metadata"] == json!({}) {
            json_patch::merge(&mut body, &json!({"metadata": null}));
        }
        body
    }

    /// Returns the status that the command gives to [`GATE_CONDITION`], if it sets that condition.
    pub fn gate_status(&self) -> Option<String> {
        let conditions = self.command.body["status"]["conditions"].as_array()?;
        let gate = conditions.iter().find(|condition| condition["type"] == GATE_CONDITION)?;
        Some(plain(&gate["status"]))
    }

    /// Whether this is a patch that changes more than the fields in `allowed` and driftlog's own bookkeeping.
    pub fn changes_more_than(&self, allowed: &Value) -> bool {
        if self.command.verb != Verb::Patch {
            return false;
        }
        let mut with_allowed_changes = self.before.clone();
        copy_fields(&mut with_allowed_changes, &self.after, allowed);

        let is_bookkeeping = |change: &str| {
            change.contains("driftlog/") && !change.contains("driftlog/paused") || change.contains(GATE_CONDITION)
        };
        let other_changes = differences(&with_allowed_changes, &self.after, Noise::Shown);
        other_changes.iter().any(|change| !is_bookkeeping(&format!("{} {}", change.path, json!(change.to))))
    }
}

/// Copies from `source` into `target` each field that `names` has, at any depth.
fn copy_fields(target: &mut Value, source: &Value, names: &Value) {
    let (Some(names), Some(fields)) = (names.as_object(), target.as_object_mut()) else {
        source.clone_into(target);
        return;
    };
    for (name, nested_names) in names {
        if let Some(value) = source.get(name) {
            copy_fields(fields.entry(name).or_insert(json!({})), value, nested_names);
        } else {
            fields.remove(name);
        }
    }
}
