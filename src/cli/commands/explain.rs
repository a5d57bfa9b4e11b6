//! `explain`: shows the cause, the evidence and the outcome of one finding or corrective command.

use anyhow::Result;
use driftlog_engine::Noise;
use driftlog_replay::{Explanation, explain};
use serde_json::{Value, json};

use crate::cli::args::Output;
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::{AuditLogArgs, RecordingArgs};
use crate::render::page::explanation::{self, changes_of, definition_of, evidence_of, rule_of};
use crate::render::terminal::Screen;
use crate::render::{decisions, json};

/// How many changes and cited objects are printed, so that the explanation fits on a screen. JSON has them all.
const MAX_LISTED: usize = 6;

#[derive(clap::Args)]
pub struct Args {
    /// The id of a finding or a corrective command. Its first few characters are enough
    id: String,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    recording: RecordingArgs,
    #[command(flatten)]
    audit: AuditLogArgs,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let opened = self.recording.open_with(&self.audit, global)?;
        let (explained, result) = explain(&opened.recording, &self.id)?;
        let warnings = opened.warnings(&result, |_| false);
        if self.output.is_json() {
            return screen.json(&json::merge(to_json(&explained), json::context(&result, &warnings)));
        }
        explanation::page(&explained, &result, MAX_LISTED).print(screen);
        Ok(())
    }
}

fn to_json(explained: &Explanation) -> Value {
    let steps = explained.remedies.iter().flat_map(decisions::steps);
    let commands =
        steps.map(|step| json::merge(json::command(step), json!({"changes": changes_of(explained, step.command())})));
    let began = explained.began.iter().map(|revision| json::revision(revision, &revision.changes(Noise::Hidden)));
    let cited = explained.cited.values();
    let evidence =
        cited.map(|cited| json!({"seq": cited.seq, "time": cited.time, "object": cited.object.value().ok()}));

    let history = explained.finding.iter().flat_map(|finding| &finding.evidence.history);

    let rule = rule_of(explained);
    let started = explained.started.as_ref();
    let mut explanation = json!({
        "finding": explained.finding.as_ref().map(json::finding),
        "commands": Vec::from_iter(commands),
        "began": Vec::from_iter(began),
        "evidence": Vec::from_iter(evidence),
        "history": Vec::from_iter(history.map(json::past_event)),
        "queries": evidence_of(explained).map(|evidence| &evidence.queries),
        "rule": {
            "name": rule,
            "version": started.and_then(|started| started.rules.get(rule)),
            "program": started.map(|started| &started.program),
        },
        "settings": explained.settings,
    });
    if let Some(definition) = definition_of(explained) {
        explanation["rule"]["definition"] = definition;
    }
    explanation
}
