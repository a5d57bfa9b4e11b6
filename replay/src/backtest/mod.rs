//! What other settings would have found and proposed over the recorded history.

mod doubts;

use std::collections::HashMap;

use doubts::{Doubts, is_failure};
use driftlog_engine::{Decision, Entry, Finding, Id, Input, Mode, Notice, Remedy, Settings, State, Time};

use crate::rerun::Rerun;
use crate::{Recording, ReplayResult, ReplayStep, Report, Result, Scan};

/// One finding or remedy that differs. A side is `None` where those settings do not give it.
#[derive(Debug)]
#[non_exhaustive]
pub struct BacktestDiff<T> {
    pub recorded: Option<T>,
    pub tested: Option<T>,
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Backtest {
    pub findings: Vec<BacktestDiff<Finding>>,
    /// Each with the mode that applied to its subject when it was decided.
    pub remedies: Vec<BacktestDiff<(Remedy, Mode)>>,
    pub same_findings: usize,
    pub same_remedies: usize,
    /// Why the tested settings may find more than this shows: a rule reads a kind that was not recorded, or fails.
    pub warnings: Vec<String>,
}

/// Both sides run in observe mode, since the cluster's reaction to a command that was never sent is unknown.
struct Side {
    rerun: Rerun,
    settings: Settings,
    report: Report,
    modes: HashMap<Id, Mode>,
    /// Only the tested side has them.
    doubts: Option<Doubts>,
}

impl Side {
    fn new(settings: Option<Settings>) -> Side {
        let (report, modes) = Default::default();
        let doubts = settings.clone().map(Doubts::new);
        Side { rerun: Rerun::new(settings.clone()), settings: settings.unwrap_or_default(), report, modes, doubts }
    }

    fn take(&mut self, moment: ReplayStep) -> Result<()> {
        let Side { rerun, settings, report, modes, doubts } = self;
        doubts.iter_mut().for_each(|doubts| doubts.take(moment));
        let visit = &mut |entry: &Entry, state: &State| {
            report.apply(ReplayStep::Entry(entry, state));
            for decision in &entry.decisions {
                if let (Decision::Finding(finding), Some(doubts)) = (decision, doubts.as_mut()) {
                    doubts.note_finding(finding);
                }
                if let Decision::Remedy(remedy) = decision {
                    let subject = state.get(&remedy.subject.key);
                    let mode = subject.map_or(settings.mode_of(&remedy.rule), |subject| {
                        settings.mode_for(&remedy.rule, &subject.object)
                    });
                    let most = modes.entry(remedy.id.clone()).or_insert(mode);
                    *most = mode.max(*most);
                }
            }
            Ok(())
        };
        match moment {
            ReplayStep::Start(state, seq) => rerun.restart(state.clone(), seq, visit),
            ReplayStep::Entry(entry, _) => rerun.feed_stored(entry.batch.clone(), visit),
            ReplayStep::Mark(_) => Ok(()),
        }
    }

    fn end(&mut self, time: Option<Time>) -> Result<()> {
        let batch = time.map(|time| driftlog_engine::Batch { seq: 0, time, inputs: Vec::new() });
        batch.map_or(Ok(()), |batch| {
            self.take(ReplayStep::Entry(&Entry { batch, decisions: Vec::new() }, &State::default()))
        })
    }

    fn opened(&self) -> Vec<Finding> {
        self.report.findings().into_iter().filter(|finding| finding.opened_at.is_some()).cloned().collect()
    }

    fn proposed(&self) -> Vec<(Remedy, Mode)> {
        let mode = |remedy: &Remedy| self.modes.get(&remedy.id).copied().unwrap_or(Mode::Observe);
        self.report.remedies().into_iter().map(|remedy| (remedy.clone(), mode(remedy))).collect()
    }
}

pub fn backtest(recording: &Recording, settings: Settings, until: Option<Time>) -> Result<(Backtest, ReplayResult)> {
    let (mut recorded, mut tested) = (Side::new(None), Side::new(Some(settings)));
    let reached = recording.read(Scan::default().until(until), |moment| {
        let is_new = |entry: &Entry| {
            entry.batch.inputs.iter().filter_map(Input::as_notice).any(|notice| matches!(notice, Notice::Settings(_)))
        };
        match moment {
            ReplayStep::Start(state, _) => recorded.settings = state.ledger().settings().clone(),
            ReplayStep::Entry(entry, state) if is_new(entry) => recorded.settings = state.ledger().settings().clone(),
            _ => {}
        }
        recorded.take(moment)?;
        tested.take(moment)
    })?;
    // Time at the end in which the recorded settings decided nothing has no entry.
    recorded.end(until.or(reached.last))?;
    tested.end(until.or(reached.last))?;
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
    let warnings = tested.doubts.map(|doubts| doubts.warnings(&recorded.settings)).unwrap_or_default();
    Ok((Backtest { findings, remedies, same_findings, same_remedies, warnings }, reached))
}

fn pair<T, K: Eq + std::hash::Hash>(
    [recorded, tested]: [Vec<T>; 2],
    key: impl Fn(&T) -> K,
    is_same: impl Fn(&T, &T) -> bool,
) -> (Vec<BacktestDiff<T>>, usize) {
    let mut unmatched: HashMap<K, std::collections::VecDeque<usize>> = HashMap::new();
    recorded.iter().enumerate().for_each(|(at, item)| unmatched.entry(key(item)).or_default().push_back(at));
    let mut shifts: Vec<_> =
        recorded.into_iter().map(|item| BacktestDiff { recorded: Some(item), tested: None }).collect();
    for item in tested {
        match unmatched.get_mut(&key(&item)).and_then(|places| places.pop_front()) {
            Some(at) => shifts[at].tested = Some(item),
            None => shifts.push(BacktestDiff { recorded: None, tested: Some(item) }),
        }
    }
    let all = shifts.len();
    shifts.retain(|shift| !matches!(shift, BacktestDiff { recorded: Some(a), tested: Some(b) } if is_same(a, b)));
    let same = all - shifts.len();
    (shifts, same)
}
