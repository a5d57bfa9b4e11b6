use anyhow::{Result, ensure};
use driftlog_engine::{Finding, Mode, Remedy, Time};
use driftlog_replay::{Recording, Shift, backtest};
use serde_json::{Value, json};

use super::warn_and_keep;
use crate::cli::global_args::GlobalArgs;
use crate::cli::source::Source;
use crate::cli::time_arg;
use crate::render::terminal::{Output, Screen, Table, shapes};

const LIMITS: &str = "How the cluster would have reacted to commands that were never sent is unknown. So both sides only \
                      propose, over the history as it happened, and guardrails are not applied.";

#[derive(clap::Args)]
pub struct Args {
    /// Let time run to here, inclusive [default: the last event]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    until: Option<Time>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let is_named = self.source.config.is_some() || !self.source.rules.is_empty();
        ensure!(is_named, "name what to try with --config FILE or --rules FILE");
        let mut past = self.source.open_to_rerun(place)?;
        // Captures have no recorded settings, so the defaults are what the file is compared with.
        if let Recording::Captures(captures) = &mut past.recording {
            captures.options.settings = None;
        }
        let tested = past.settings.clone().unwrap_or_default();
        let (result, reached) = backtest(&past.recording, tested.clone(), self.until)?;
        let is_needed = |kind: &_| tested.all_rules().flat_map(|rule| rule.needs).any(|need| need.kind == *kind);
        let mut warnings = past.warn_of_period(&reached, &[], is_needed);
        warn_and_keep(&mut warnings, result.warnings.iter().cloned());
        if self.output.is_json() {
            let remedy = |(remedy, mode): &(Remedy, Mode)| json!({"mode": mode, "commands": Vec::from_iter(shapes::commands(remedy))});
            let answer = json!({
                "findings": shifts(&result.findings, shapes::finding),
                "remedies": shifts(&result.remedies, remedy),
                "unchanged": {"findings": result.same_findings, "remedies": result.same_remedies},
                "limits": LIMITS,
            });
            return screen.json(&shapes::with(answer, shapes::context(&reached, &warnings)));
        }
        let finding = |finding: &Finding| {
            let (opened, resolved) = (finding.opened_at.unwrap_or(finding.since), finding.resolved_at);
            let until = resolved.map(|at| format!(" to {}", at.whole_seconds())).unwrap_or_default();
            [
                finding.rule.to_string(),
                finding.subject.key.to_string(),
                format!("open from {}{until} ({})", opened.whole_seconds(), finding.reason),
            ]
        };
        let remedy = |(remedy, mode): &(Remedy, Mode)| {
            let timing = format!("at {} in {mode} mode: {}", remedy.decided_at.whole_seconds(), remedy.summary);
            [remedy.rule.to_string(), remedy.subject.key.to_string(), timing]
        };
        print(screen, "Findings", &result.findings, result.same_findings, finding);
        print(screen, "Commands", &result.remedies, result.same_remedies, remedy);
        screen.prose(LIMITS);
        Ok(())
    }
}

fn word<T>(shift: &Shift<T>) -> &'static str {
    match (&shift.recorded, &shift.tested) {
        (None, _) => "added",
        (_, None) => "dropped",
        _ => "moved",
    }
}

fn shifts<T>(shifts: &[Shift<T>], shape: impl Fn(&T) -> Value) -> Vec<Value> {
    let side = |side: &Option<T>| side.as_ref().map(&shape);
    shifts
        .iter()
        .map(|shift| json!({"change": word(shift), "recorded": side(&shift.recorded), "tested": side(&shift.tested)}))
        .collect()
}

/// `describe` gives the rule, the subject and the timing.
fn print<T>(screen: &mut Screen, title: &str, shifts: &[Shift<T>], same: usize, describe: impl Fn(&T) -> [String; 3]) {
    let tally = ["added", "dropped", "moved"]
        .map(|kind| format!("{} {kind}", shifts.iter().filter(|shift| word(shift) == kind).count()));
    screen.heading(format_args!("{title}: {}, {same} unchanged", tally.join(", ")));
    let mut table = Table::default();
    for shift in shifts {
        let sides = [("recorded", &shift.recorded), ("tested  ", &shift.tested)];
        let sides: Vec<_> = sides.iter().filter_map(|(name, side)| Some((name, describe(side.as_ref()?)))).collect();
        sides.iter().take(1).for_each(|(_, [rule, subject, _])| table.row([word(shift), rule, subject]));
        sides.iter().for_each(|(name, [.., timing])| table.note(format_args!("{name}  {timing}")));
    }
    table.print(screen);
    screen.blank();
}
