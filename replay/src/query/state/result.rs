//! The result of a replay: the state that it ended in, and the reasons why that state may be incomplete.

use std::collections::BTreeSet;

use driftlog_engine::{Coverage, CoverageChange, Input, Kind, Notice, Skipped, Span, State, Time, WatchStatus};
use driftlog_store::Damage;

use crate::{AlertSnapshot, Summary};

/// A longer silence means that recording has ended, since even an idle cluster sends a bookmark about once a minute.
const LONGEST_SILENCE: Span = Span::minutes(3);

/// Where a replay ended. Show [`ReplayResult::caveats`] and [`ReplayResult::damage_warnings`] with any answer from it.
#[derive(Debug)]
#[non_exhaustive]
pub struct ReplayResult {
    /// The state at the end of the scan.
    pub state: State,
    /// The number of object events that were read.
    pub events: u64,
    /// The number of objects that exist at the end.
    pub objects: u64,
    /// The rules that could not run, because a kind that they need was not recorded.
    pub skipped: Vec<Skipped>,
    /// What was read and what was broken, if the recording consists of captures.
    pub summary: Option<Summary>,
    /// The parts that could not be read, if the recording is a store.
    pub damage: Vec<Damage>,
    /// The time of the first batch that was read.
    pub first: Option<Time>,
    /// The time of the last batch that is not after `until`.
    pub last: Option<Time>,
    /// The time at which the scan was asked to stop.
    pub until: Option<Time>,
    /// The time of the first batch after `until`.
    next: Option<Time>,
    /// Why nothing is known of the time between `last` and `next`.
    gap: Option<String>,
    last_is_snapshot: bool,
    /// Set if the reader may see only a part of the cluster.
    pub(super) restriction: Option<String>,
}

impl ReplayResult {
    pub(crate) fn new(until: Option<Time>) -> ReplayResult {
        ReplayResult {
            state: State::default(),
            events: 0,
            objects: 0,
            skipped: Vec::new(),
            summary: None,
            damage: Vec::new(),
            first: None,
            last: None,
            until,
            next: None,
            gap: None,
            last_is_snapshot: false,
            restriction: None,
        }
    }

    /// The result for a state that is known to be the latest one, without reading the log. `events` is zero.
    pub fn at_end(state: State) -> ReplayResult {
        ReplayResult {
            objects: state.objects().count() as u64,
            skipped: state.skipped(),
            last: Some(state.time()),
            state,
            ..ReplayResult::new(None)
        }
    }

    /// Takes note of the next batch. Returns false if it is after `until`, and so must not be applied.
    pub(crate) fn advance(&mut self, time: Time, inputs: &[Input]) -> bool {
        if self.next.is_some() {
            return false;
        }
        let is_within = self.until.is_none_or(|until| time <= until);
        self.first.get_or_insert(time);

        let mut notices = inputs.iter().filter_map(Input::as_notice);
        let is_snapshot = notices
            .clone()
            .any(|notice| matches!(notice, Notice::Sight { sight: CoverageChange::Captured { .. }, .. }));
        let gap = notices.find_map(|notice| match notice {
            Notice::Gap { reason } => Some(reason.as_str()),
            Notice::Started(_) if !is_within => Some("the daemon was not running"),
            _ => None,
        });

        if is_within {
            self.last = Some(time);
            self.gap = gap.map(String::from);
            self.last_is_snapshot = is_snapshot;
        } else {
            let between = (is_snapshot || self.last_is_snapshot).then_some("a snapshot shows one moment only");
            self.next = Some(time);
            self.gap = self.gap.take().or(gap.or(between).map(String::from));
        }
        is_within
    }

    /// Whether nothing was found after `until`, so that the whole recording was read.
    pub(crate) fn is_at_end(&self) -> bool {
        self.next.is_none()
    }

    /// Whether the state is that of a snapshot, such as a must-gather.
    pub fn ends_in_snapshot(&self) -> bool {
        let is_final = |it: &Coverage| it.status == WatchStatus::Captured && Some(it.since) == self.last;
        match &self.summary {
            Some(summary) => summary.ends_in_snapshot(),
            None => self.state.ledger().coverage().any(|(_, coverage)| is_final(coverage)),
        }
    }

    /// The time asked for, or the end of the recording if that comes first.
    pub fn known_until(&self) -> Option<Time> {
        if self.next.is_some() { self.until } else { self.last }
    }

    /// The alerts of the latest snapshot that has a file of them and is not after `until`. A store has none.
    pub fn alerts(&self) -> Option<&AlertSnapshot> {
        self.summary.as_ref()?.alerts.iter().rfind(|alerts| self.until.is_none_or(|until| alerts.time <= until))
    }

    /// A warning for each entry of [`ReplayResult::damage`].
    pub fn damage_warnings(&self) -> impl Iterator<Item = String> {
        self.damage.iter().map(|damage| format!("part of the store cannot be read: {damage}"))
    }

    /// Warnings that the state may be out of date: the time asked for is outside the recording or in a gap, or one of
    /// the kinds that `about` accepts was not being watched. A reader who may see only a part of the cluster is told
    /// so.
    pub fn caveats(&self, about: impl Fn(&Kind) -> bool) -> Vec<String> {
        let Some(last) = self.last else {
            let asked = self.until.map_or("the end of the recording".into(), |until| until.to_string());
            let start = self.first.map(|first| format!("{asked} is before the history, which starts at {first}"));
            return vec![start.unwrap_or("nothing has been recorded yet".into())];
        };
        let outdated = self.unwatched_warning(about).or_else(|| self.unrecorded_time_warning(last));
        outdated.into_iter().chain(self.restriction.clone()).collect()
    }

    fn unwatched_warning(&self, about: impl Fn(&Kind) -> bool) -> Option<String> {
        let coverage = self.state.ledger().coverage().filter(|(scope, _)| about(&scope.kind));
        let unwatched: Vec<_> = coverage
            .filter(|(_, coverage)| matches!(coverage.status, WatchStatus::Down | WatchStatus::Forbidden))
            .collect();
        let (_, earliest) = unwatched.iter().min_by_key(|(_, coverage)| coverage.since)?;

        let kinds: BTreeSet<&str> = unwatched.iter().map(|(scope, _)| scope.kind.name.as_str()).collect();
        let what = if kinds.len() > 3 { format!("{} kinds", kinds.len()) } else { Vec::from_iter(kinds).join(", ") };
        let warning = format!("{what} not watched since {} ({})", earliest.since, earliest.message);
        Some(match self.until {
            Some(until) if until > earliest.since || self.next.is_some() => {
                format!("{until} falls in a gap: {warning}")
            }
            _ => warning,
        })
    }

    fn unrecorded_time_warning(&self, last: Time) -> Option<String> {
        let until = self.until.filter(|until| *until > last)?;
        match (self.next, &self.gap) {
            (Some(next), Some(why)) => Some(format!(
                "{until} falls in a gap from {last} to {next} ({why}); this is the state at the start of the gap"
            )),
            (None, _) if self.last_is_snapshot || until - last > LONGEST_SILENCE => {
                Some(format!("{until} is after the history, which ends at {last}"))
            }
            _ => None,
        }
    }
}
