//! A chart cut to a range and a width: which lanes to draw, and what on each. Times are in microseconds.

mod sketch;

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{Finding, Kind, ObjectKey, Remedy, Span, Time};
use driftlog_replay::{Chart, Lane, MarkKind, Standing};
pub use sketch::Sketch;

pub const STYLE: &str = include_str!("lanes.css");
/// The classes of each sample, and what it means.
pub const LEGEND: [(&str, &str); 11] = [
    ("band healthy", "healthy"),
    ("band failing", "failing"),
    ("band", "not judged"),
    ("band inferred", "inferred"),
    ("gap", "not recorded"),
    ("mark changed", "change"),
    ("mark rollout", "rollout"),
    ("mark warning", "warning"),
    ("fault", "finding"),
    ("command", "command"),
    ("command sent", "sent"),
];

#[derive(Clone, Copy)]
pub struct Range {
    pub from: Time,
    pub to: Time,
}

impl Range {
    /// With some room on both sides, but not past `limit`.
    pub fn around(from: Time, to: Time, limit: Time) -> Range {
        let room = ((to - from).micros() / 8).max(Span::seconds(10).micros());
        Range { from: Time::from_micros(from.micros() - room), to: Time::from_micros(to.micros() + room).min(limit) }
    }
}

#[derive(Default)]
pub struct Choice<'a> {
    pub namespace: Option<&'a str>,
    pub kind: Option<&'a str>,
    /// Each word must be in the lane's name, in one of its notes or in a finding on it.
    pub text: &'a str,
    /// These come first, in this order.
    pub pinned: Vec<ObjectKey>,
}

pub fn lane_id(key: &ObjectKey) -> String {
    format!("{}/{}/{}/{}", key.kind.group, key.kind.name, key.namespace, key.name)
}

pub fn lane_key(id: &str) -> Option<ObjectKey> {
    let [group, kind, namespace, name] = id.splitn(4, '/').collect::<Vec<_>>()[..] else { return None };
    let api_version = if group.is_empty() { "v1".into() } else { format!("{group}/v1") };
    Some(ObjectKey::new(Kind::of(&api_version, kind), namespace, name))
}

/// Nothing was seen to change: all that the timeline shows is inferred.
pub fn is_snapshot(chart: &Chart) -> bool {
    chart.span().is_some_and(|(first, last)| first == last)
}

/// All that is known, and the part to open on: what was recorded or, of a snapshot, its recent trouble.
pub fn ranges(chart: &Chart) -> Option<[Range; 2]> {
    let (first, last) = chart.span()?;
    let earliest = chart.lanes().values().filter_map(|lane| lane.marks().first()).map(|mark| mark.time).min();
    let least = Time::from_micros(last.micros() - Span::seconds(1).micros());
    let whole = Range { from: earliest.unwrap_or(first).min(first).min(least), to: last };
    if !is_snapshot(chart) {
        return Some([whole, Range { from: first.min(least), to: last }]);
    }
    let marks = chart.lanes().values().flat_map(Lane::marks).filter(|mark| mark.is_inferred);
    let trouble = marks.filter(|mark| mark.kind == MarkKind::Warning || mark.standing == Some(Standing::Failing));
    let since = trouble.map(|mark| mark.time).min().map_or(whole.from, |since| Range::around(since, last, last).from);
    Some([whole, Range { from: since.max(whole.from), to: last }])
}

#[derive(Default)]
struct Decided<'a> {
    findings: Vec<&'a Finding>,
    remedies: Vec<&'a Remedy>,
}

/// The first `limit` lanes that fit, and how many fit. Their order does not depend on the range, so zooming keeps it.
pub fn sketches(chart: &Chart, range: Range, choice: &Choice, width: u32, limit: usize) -> (Vec<Sketch>, usize) {
    let mut decided = BTreeMap::<&ObjectKey, Decided>::new();
    for finding in chart.report().findings() {
        decided.entry(&finding.subject.key).or_default().findings.push(finding);
    }
    for remedy in chart.report().remedies() {
        let targets: BTreeSet<_> = remedy.commands.iter().map(|command| &command.target.key).collect();
        let keys = targets.into_iter().filter(|key| chart.lanes().contains_key(key) && **key != remedy.subject.key);
        keys.chain([&remedy.subject.key]).for_each(|key| decided.entry(key).or_default().remedies.push(remedy));
    }
    let (nothing, text) = (Decided::default(), choice.text.to_lowercase());
    let all = chart.lanes().iter().map(|(key, lane)| (key, lane, decided.get(key).unwrap_or(&nothing)));
    let mut chosen: Vec<_> = all
        .filter(|(key, lane, decided)| {
            choice.namespace.is_none_or(|namespace| namespace == key.namespace)
                && choice.kind.is_none_or(|kind| kind == key.kind.name)
                && (choice.pinned.contains(key) || is_in_range(lane, range))
                && text.split_whitespace().all(|word| mentions(key, lane, decided, word))
        })
        .collect();
    chosen.sort_by_cached_key(|(key, lane, decided)| {
        let pin = choice.pinned.iter().position(|pinned| pinned == *key).unwrap_or(usize::MAX);
        let is_still = lane.marks().iter().all(|mark| mark.is_inferred || mark.kind == MarkKind::Seen);
        let calm = [decided.findings.is_empty(), decided.remedies.is_empty(), !lane.has_failed(), !lane.has_warnings()];
        (pin, calm.iter().take_while(|is_calm| **is_calm).count(), is_still, &key.namespace, &key.kind.name, &key.name)
    });
    let end = chart.span().map_or(range.to, |(_, last)| last);
    let drawn =
        chosen.iter().take(limit).map(|(key, lane, decided)| Sketch::new(key, lane, decided, range, end, width));
    (drawn.collect(), chosen.len())
}

fn is_in_range(lane: &Lane, range: Range) -> bool {
    let (before, rest) = lane.marks().split_at(lane.marks().partition_point(|mark| mark.time < range.from));
    rest.first().is_some_and(|mark| mark.time <= range.to)
        || before.iter().rev().find_map(|mark| mark.standing).is_some_and(|standing| standing != Standing::Gone)
}

fn mentions(key: &ObjectKey, lane: &Lane, decided: &Decided, word: &str) -> bool {
    let has = |text: &str| text.to_lowercase().contains(word);
    has(&key.to_string())
        || decided.findings.iter().any(|finding| has(&finding.reason) || has(&finding.rule) || has(&finding.message))
        || lane.marks().iter().filter_map(|mark| mark.note.as_deref()).any(has)
}
