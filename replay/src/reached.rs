//! Where a reading of the past ended, and how far its answer can be trusted.

use std::collections::BTreeSet;

use driftlog_engine::{Input, Kind, Notice, Sight, Skipped, Span, State, Time, WatchStatus};
use driftlog_store::Damage;

use crate::Summary;

/// A quiet cluster still sends bookmarks, about once a minute.
const LONGEST_QUIET: Span = Span::minutes(3);

#[derive(Debug)]
#[non_exhaustive]
pub struct ReplayResult {
    pub state: State,
    /// Object events read, and objects alive at the end.
    pub events: u64,
    pub objects: u64,
    pub skipped: Vec<Skipped>,
    /// For captures.
    pub summary: Option<Summary>,
    /// For a store: what could not be read.
    pub damage: Vec<Damage>,
    /// The time of the first batch read, and of the last one that is not after `until`.
    pub first: Option<Time>,
    pub last: Option<Time>,
    pub until: Option<Time>,
    /// The first batch after `until`.
    next: Option<Time>,
    /// Why the time between `last` and `next` is not accounted for.
    gap: Option<String>,
    has_snapshot: bool,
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
            has_snapshot: false,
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

    /// Whether the batch is within `until`.
    pub(crate) fn note(&mut self, time: Time, inputs: &[Input]) -> bool {
        let is_within = self.until.is_none_or(|until| time <= until);
        if self.next.is_some() {
            return false;
        }
        self.first.get_or_insert(time);
        let mut notices = inputs.iter().filter_map(Input::as_notice);
        let is_snapshot =
            notices.clone().any(|notice| matches!(notice, Notice::Sight { sight: Sight::Captured { .. }, .. }));
        let gap = notices.find_map(|notice| match notice {
            Notice::Gap { reason } => Some(reason.as_str()),
            Notice::Started(_) if !is_within => Some("the daemon was not running"),
            _ => None,
        });
        if is_within {
            (self.last, self.gap, self.has_snapshot) = (Some(time), gap.map(String::from), is_snapshot);
        } else {
            let between = (is_snapshot || self.has_snapshot).then_some("a snapshot shows one moment only");
            (self.next, self.gap) = (Some(time), self.gap.take().or(gap.or(between).map(String::from)));
        }
        is_within
    }

    /// Whether nothing was found after `until`, so that the whole recording was read.
    pub(crate) fn is_at_end(&self) -> bool {
        self.next.is_none()
    }

    /// The time asked for, or the end of the recording if that comes first.
    pub fn known_until(&self) -> Option<Time> {
        if self.next.is_some() { self.until } else { self.last }
    }

    /// What to tell a person of [`ReplayResult::damage`].
    pub fn damage_warnings(&self) -> impl Iterator<Item = String> {
        self.damage.iter().map(|damage| format!("part of the store cannot be read: {damage}"))
    }

    /// What a person should know before trusting what the state says of some kinds.
    pub fn caveats(&self, about: impl Fn(&Kind) -> bool) -> Vec<String> {
        let moment = self.until.map_or("the end of the recording".into(), |until| until.to_string());
        let Some(last) = self.last else {
            let start = self.first.map(|first| format!("{moment} is before the history, which starts at {first}"));
            return vec![start.unwrap_or("nothing has been recorded yet".into())];
        };
        let mut caveats = Vec::new();
        let coverage = self.state.ledger().coverage().filter(|(scope, _)| about(&scope.kind));
        let blind: Vec<_> = coverage
            .filter(|(_, coverage)| matches!(coverage.status, WatchStatus::Down | WatchStatus::Forbidden))
            .collect();
        if let Some((_, earliest)) = blind.iter().min_by_key(|(_, coverage)| coverage.since) {
            let kinds: BTreeSet<&str> = blind.iter().map(|(scope, _)| scope.kind.name.as_str()).collect();
            let what =
                if kinds.len() > 3 { format!("{} kinds", kinds.len()) } else { Vec::from_iter(kinds).join(", ") };
            let (since, why) = (earliest.since, &earliest.message);
            caveats.push(match self.until {
                Some(until) if until > since || self.next.is_some() => {
                    format!("{until} falls in a gap: {what} not watched since {since} ({why})")
                }
                _ => format!("{what} not watched since {since} ({why})"),
            });
        }
        match (self.until.filter(|until| *until > last && caveats.is_empty()), self.next, &self.gap) {
            (Some(until), Some(next), Some(why)) => {
                caveats.push(format!(
                    "{until} falls in a gap from {last} to {next} ({why}); this is the state at its start"
                ));
            }
            (Some(until), None, _) if self.has_snapshot || until - last > LONGEST_QUIET => {
                caveats.push(format!("{until} is after the history, which ends at {last}"));
            }
            _ => {}
        }
        caveats
    }
}
