//! Compares what the recorded settings and other settings find and propose over the same history.

mod warnings;

use std::collections::HashMap;

use driftlog_engine::{Batch, Decision, Entry, Finding, Id, Input, Mode, Notice, Remedy, Settings, State, Time};
use warnings::{WarningCollector, is_failure};

use crate::merge::rerun::Rerun;
use crate::{Recording, ReplayResult, ReplayStep, Report, Result, Scan};

/// A finding or a remedy that differs between the two settings.
#[derive(Debug)]
#[non_exhaustive]
pub struct BacktestDiff<T> {
    /// The item under the recorded settings, or `None` if they do not produce it.
    pub recorded: Option<T>,
    /// The item under the tested settings, or `None` if they do not produce it.
    pub tested: Option<T>,
}

/// The outcome of [`backtest`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Backtest {
    /// The findings that only one side opens, or that the two open or resolve at different times.
    pub findings: Vec<BacktestDiff<Finding>>,
    /// The remedies that differ, each with the mode that applied to its subject when it was decided.
    pub remedies: Vec<BacktestDiff<(Remedy, Mode)>>,
    /// The number of findings that are the same on both sides.
    pub same_findings: usize,
    /// The number of remedies that are the same on both sides.
    pub same_remedies: usize,
    /// Why the tested settings may find more than this shows: a rule reads a kind that was not recorded, or fails.
    pub warnings: Vec<String>,
}

/// A run of the rules with one of the two settings. Both run in observe mode, because nobody knows how the cluster
/// would have reacted to a command that was never sent.
struct Side {
    rerun: Rerun,
    settings: Settings,
    report: Report,
    /// For each remedy, the strongest mode that it would really have had.
    modes: HashMap<Id, Mode>,
    /// `None` on the recorded side.
    warnings: Option<WarningCollector>,
}

impl Side {
    /// With `None`, the side follows the recorded settings.
    fn new(settings: Option<Settings>) -> Side {
        Side {
            rerun: Rerun::new(settings.clone()),
            warnings: settings.clone().map(WarningCollector::new),
            settings: settings.unwrap_or_default(),
            report: Report::default(),
            modes: HashMap::new(),
        }
    }

    fn apply(&mut self, step: ReplayStep) -> Result<()> {
        let Side { rerun, settings, report, modes, warnings } = self;
        if let Some(warnings) = warnings {
            warnings.apply(step);
        }

        let visit = &mut |entry: &Entry, state: &State| {
            report.apply(ReplayStep::Entry(entry, state));
            for decision in &entry.decisions {
                if let (Decision::Finding(finding), Some(warnings)) = (decision, warnings.as_mut()) {
                    warnings.add_finding(finding);
                }
                if let Decision::Remedy(remedy) = decision {
                    let subject = state.get(&remedy.subject.key);
                    let mode = subject.map_or(settings.mode_of(&remedy.rule), |subject| {
                        settings.mode_for(&remedy.rule, &subject.object)
                    });
                    let strongest = modes.entry(remedy.id.clone()).or_insert(mode);
                    *strongest = mode.max(*strongest);
                }
            }
            Ok(())
        };

        match step {
            ReplayStep::Start(state, seq) => rerun.restart(state.clone(), seq, visit),
            ReplayStep::Entry(entry, _) => rerun.feed_stored(entry.batch.clone(), visit),
            ReplayStep::Mark(_) | ReplayStep::AuditLog(_) => Ok(()),
        }
    }

    /// Fires the timers that are due by `time`.
    fn run_until(&mut self, time: Time) -> Result<()> {
        let batch = Batch { seq: 0, time, inputs: Vec::new() };
        self.apply(ReplayStep::Entry(&Entry { batch, decisions: Vec::new() }, &State::default()))
    }

    fn opened(&self) -> Vec<Finding> {
        self.report.findings().into_iter().filter(|finding| finding.opened_at.is_some()).cloned().collect()
    }

    fn proposed(&self) -> Vec<(Remedy, Mode)> {
        let mode = |remedy: &Remedy| self.modes.get(&remedy.id).copied().unwrap_or(Mode::Observe);
        self.report.remedies().into_iter().map(|remedy| (remedy.clone(), mode(remedy))).collect()
    }
}

/// Runs the rules over the recording twice, with the recorded settings and with `settings`, and compares the results.
pub fn backtest(recording: &Recording, settings: Settings, until: Option<Time>) -> Result<(Backtest, ReplayResult)> {
    let mut recorded = Side::new(None);
    let mut tested = Side::new(Some(settings));
    let result = recording.read(Scan::default().until(until), |step| {
        let changes_settings = |entry: &Entry| {
            entry.batch.inputs.iter().filter_map(Input::as_notice).any(|notice| matches!(notice, Notice::Settings(_)))
        };
        match step {
            ReplayStep::Start(state, _) => recorded.settings = state.ledger().settings().clone(),
            ReplayStep::Entry(entry, state) if changes_settings(entry) => {
                recorded.settings = state.ledger().settings().clone()
            }
            _ => {}
        }
        recorded.apply(step)?;
        tested.apply(step)
    })?;

    // The recording may go on after its last entry, and a timer of the tested settings may fall in that time.
    if let Some(end) = until.or(result.last) {
        recorded.run_until(end)?;
        tested.run_until(end)?;
    }

    let (findings, same_findings) = pair(
        [recorded.opened(), tested.opened()],
        |finding| (finding.rule.clone(), finding.subject.key.clone(), finding.first_seen),
        |a, b| a.opened_at == b.opened_at && a.resolved_at == b.resolved_at && is_failure(a) == is_failure(b),
    );
    let (remedies, same_remedies) = pair(
        [recorded.proposed(), tested.proposed()],
        |(remedy, _)| (remedy.finding.clone(), remedy.subject.key.clone(), remedy.change.clone()),
        |a, b| a.0.decided_at == b.0.decided_at && a.1 == b.1,
    );
    let warnings = tested.warnings.map(|collector| collector.finish(&recorded.settings)).unwrap_or_default();
    Ok((Backtest { findings, remedies, same_findings, same_remedies, warnings }, result))
}

/// Matches the items of the two sides by key. Returns those that differ, and the number that are the same.
fn pair<T, K: Eq + std::hash::Hash>(
    [recorded, tested]: [Vec<T>; 2],
    key: impl Fn(&T) -> K,
    is_same: impl Fn(&T, &T) -> bool,
) -> (Vec<BacktestDiff<T>>, usize) {
    let mut unmatched: HashMap<K, std::collections::VecDeque<usize>> = HashMap::new();
    for (at, item) in recorded.iter().enumerate() {
        unmatched.entry(key(item)).or_default().push_back(at);
    }

    let mut diffs: Vec<_> =
        recorded.into_iter().map(|item| BacktestDiff { recorded: Some(item), tested: None }).collect();
    for item in tested {
        match unmatched.get_mut(&key(&item)).and_then(|indexes| indexes.pop_front()) {
            Some(at) => diffs[at].tested = Some(item),
            None => diffs.push(BacktestDiff { recorded: None, tested: Some(item) }),
        }
    }

    let all = diffs.len();
    diffs.retain(|diff| !matches!(diff, BacktestDiff { recorded: Some(a), tested: Some(b) } if is_same(a, b)));
    let same = all - diffs.len();
    (diffs, same)
}
