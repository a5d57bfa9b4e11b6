//! `backtest`: compares what other settings would have found and proposed with what the recorded ones did.

use anyhow::{Result, ensure};
use driftlog_engine::{Finding, Mode, ObjectKey, Remedy};
use driftlog_replay::{BacktestDiff, Recording, backtest};
use serde_json::{Value, json};

use crate::cli::args::{Output, RunUntil};
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::RecordingArgs;
use crate::cli::warnings::warn_and_keep;
use crate::render::json;
use crate::render::terminal::{Screen, Table};

const LIMITS: &str = "A backtest cannot know how the cluster would have reacted to writes that were never sent. Both \
                      sets of settings only propose, over the history as it happened, and guardrails are not applied.";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    until: RunUntil,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    recording: RecordingArgs,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        ensure!(self.recording.config.is_given(), "name what to try with --config FILE or --rules FILE");
        let mut opened = self.recording.open_to_rerun(global)?;
        // Captures have no recorded settings, so the tested ones are compared with the defaults.
        if let Recording::Captures(captures) = &mut opened.recording {
            captures.options.settings = None;
        }

        let tested = opened.settings.clone().unwrap_or_default();
        let (comparison, result) = backtest(&opened.recording, tested.clone(), self.until.time)?;
        let is_read = |kind: &_| tested.all_rules().flat_map(|rule| rule.needs).any(|need| need.kind == *kind);
        let mut warnings = opened.period_warnings(&result, &[], is_read);
        warn_and_keep(&mut warnings, comparison.warnings.iter().cloned());

        if self.output.is_json() {
            let answer = json!({
                "findings": diffs_json(&comparison.findings, json::finding),
                "remedies": diffs_json(&comparison.remedies, remedy_json),
                "unchanged": {"findings": comparison.same_findings, "remedies": comparison.same_remedies},
                "limits": LIMITS,
            });
            return screen.json(&json::merge(answer, json::context(&result, &warnings)));
        }
        print_diffs(screen, "Findings", &comparison.findings, comparison.same_findings, describe_finding);
        print_diffs(screen, "Corrective commands", &comparison.remedies, comparison.same_remedies, describe_remedy);
        screen.prose(LIMITS);
        Ok(())
    }
}

/// A finding or a remedy as the table shows it.
struct Description<'a> {
    rule: &'a str,
    subject: &'a ObjectKey,
    timing: String,
}

fn describe_finding(finding: &Finding) -> Description<'_> {
    let opened = finding.opened_at.unwrap_or(finding.since).whole_seconds();
    let until = finding.resolved_at.map(|at| format!(" to {}", at.whole_seconds())).unwrap_or_default();
    let timing = format!("open from {opened}{until} ({})", finding.reason);
    Description { rule: &finding.rule, subject: &finding.subject.key, timing }
}

fn describe_remedy((remedy, mode): &(Remedy, Mode)) -> Description<'_> {
    let timing = format!("at {} in {mode} mode: {}", remedy.decided_at.whole_seconds(), remedy.summary);
    Description { rule: &remedy.rule, subject: &remedy.subject.key, timing }
}

fn remedy_json((remedy, mode): &(Remedy, Mode)) -> Value {
    json!({"mode": mode, "commands": Vec::from_iter(json::commands(remedy))})
}

fn change_type<T>(diff: &BacktestDiff<T>) -> &'static str {
    match (&diff.recorded, &diff.tested) {
        (None, _) => "added",
        (_, None) => "dropped",
        _ => "moved",
    }
}

fn diffs_json<T>(diffs: &[BacktestDiff<T>], to_json: fn(&T) -> Value) -> Vec<Value> {
    let diff_json = |diff: &BacktestDiff<T>| {
        json!({
            "change": change_type(diff),
            "recorded": diff.recorded.as_ref().map(to_json),
            "tested": diff.tested.as_ref().map(to_json),
        })
    };
    diffs.iter().map(diff_json).collect()
}

fn print_diffs<T>(
    screen: &mut Screen,
    title: &str,
    diffs: &[BacktestDiff<T>],
    unchanged: usize,
    describe: fn(&T) -> Description<'_>,
) {
    let counts = ["added", "dropped", "moved"]
        .map(|change| format!("{} {change}", diffs.iter().filter(|diff| change_type(diff) == change).count()));
    screen.heading(format_args!("{title}: {}, {unchanged} unchanged", counts.join(", ")));

    let mut table = Table::default();
    for diff in diffs {
        let recorded = diff.recorded.as_ref().map(describe);
        let tested = diff.tested.as_ref().map(describe);
        if let Some(either) = recorded.as_ref().or(tested.as_ref()) {
            table.row([change_type(diff), either.rule, &either.subject.to_string()]);
        }
        if let Some(recorded) = recorded {
            table.note(format_args!("recorded  {}", recorded.timing));
        }
        if let Some(tested) = tested {
            table.note(format_args!("tested    {}", tested.timing));
        }
    }
    table.print(screen);
    screen.blank();
}
