//! Reads a finding from a recording, with the events around it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result};
use driftlog_engine::{
    Command, Decision, Finding, FindingState, Input, Kind, Name, Object, ObjectKey, PastEvent, Span, State, Time, Verb,
};
use driftlog_replay::{Recording, ReplayStep, Scan, explain};

/// How much of the time before the fault is kept, in addition to one grace period.
const LEAD_TIME: Span = Span::minutes(10);
/// A fault that cleared later than this after its finding opened is kept without its end.
const MAX_FOLLOW_UP: Span = Span::minutes(120);

pub struct Incident {
    /// The finding as it was when it opened. A resolved one cites the state in which the fault had cleared.
    pub finding: Finding,
    /// The first patch that its rule proposed, with that remedy's summary.
    pub patch: Option<(String, Command)>,
    /// When the fault began, or when the subject was first seen if that is later.
    pub began_at: Time,
    /// When the finding opened, or would have if the recording had gone on.
    pub open_at: Time,
    pub resolved_at: Option<Time>,
    /// They begin with every object as it was some time before the fault.
    pub events: Vec<ObjectEvent>,
    /// The kinds that the recording has in full, each with its `apiVersion` if that is known.
    pub listed_kinds: BTreeMap<Kind, Name>,
}

pub struct ObjectEvent {
    pub time: Time,
    pub is_removal: bool,
    pub object: Arc<Object>,
}

/// The objects that exist at one moment.
pub type Objects<'a> = BTreeMap<&'a ObjectKey, &'a Object>;

impl Incident {
    pub fn read(recording: &Recording, id: &str) -> Result<Incident> {
        let (explained, _) = explain(recording, id)?;
        let latest = explained.finding.context("that is a command for routine upkeep, which has no finding")?;
        let Opening { finding, recorded_at, earlier_ended_at } = Opening::find(recording, &latest)?;

        let grace = explained.settings.rule_named(&finding.rule).map(|rule| explained.settings.grace_of(rule));
        let open_at = match finding.state {
            FindingState::Pending => recorded_at.max(finding.since + grace.unwrap_or(Span::ZERO)),
            _ => recorded_at,
        };
        let first_sign = events_of_fault(&finding).map(|event| event.time).fold(finding.since, Time::min);
        let start = first_sign - LEAD_TIME - (open_at - finding.since);
        let start = earlier_ended_at.map_or(start, |ended_at| start.max(ended_at));
        let resolved_at = latest.resolved_at.filter(|time| open_at < *time && *time <= open_at + MAX_FOLLOW_UP);

        let commands =
            explained.remedies.iter().filter_map(|it| Some((it.summary.clone(), it.commands.first()?.clone())));
        let mut incident = Incident {
            patch: commands.into_iter().find(|(_, command)| command.verb == Verb::Patch),
            began_at: finding.since,
            finding,
            open_at,
            resolved_at,
            events: Vec::new(),
            listed_kinds: BTreeMap::new(),
        };
        incident.read_events(recording, start)?;

        let subject = &incident.finding.subject;
        let first_seen = incident.subject_seen_at().filter(|_| incident.objects_at(open_at).contains_key(&subject.key));
        let first_seen =
            first_seen.with_context(|| format!("{} did not exist when the finding opened", subject.key))?;
        incident.began_at = incident.began_at.max(first_seen).min(open_at);
        Ok(incident)
    }

    fn read_events(&mut self, recording: &Recording, start: Time) -> Result<()> {
        let mut has_begun = false;
        let scan = Scan::default().until(Some(self.end())).after(start);
        let result = recording.read(scan, |step| {
            match step {
                ReplayStep::Mark(state) => {
                    has_begun = true;
                    self.add_state(start.max(state.time()), state);
                }
                ReplayStep::Start(state, _) if has_begun => self.add_state(state.time(), state),
                ReplayStep::Entry(entry, _) if has_begun => {
                    for event in entry.batch.inputs.iter().filter_map(Input::as_event) {
                        self.add(entry.batch.time, event.change.removes(), &event.object);
                    }
                }
                _ => {}
            }
            Ok(())
        })?;

        let listed = result.state.ledger().coverage().filter(|(_, coverage)| coverage.known);
        self.listed_kinds =
            listed.map(|(scope, coverage)| (scope.kind.clone(), coverage.api_version.clone())).collect();
        Ok(())
    }

    fn add_state(&mut self, time: Time, state: &State) {
        for version in state.objects() {
            self.add(time, false, &version.object);
        }
    }

    /// Keeps the event if its object may turn out to be related to the subject.
    fn add(&mut self, time: Time, is_removal: bool, object: &Arc<Object>) {
        let key = object.key();
        let subject = &self.finding.subject;
        let evidence = &self.finding.evidence;
        let may_be_owned = subject.key.namespace.is_empty() || subject.key.namespace == key.namespace;
        let is_relevant = *key == subject.key
            || evidence.queries.iter().any(|query| query.kind == key.kind && (may_be_owned || query.matches_key(key)))
            || evidence.objects.iter().any(|cited| cited.object.key == *key)
            || events_of_fault(&self.finding).any(|event| event.object == *key)
            || may_be_owned && is_owned_by(object, &subject.uid);
        if is_relevant {
            self.events.push(ObjectEvent { time, is_removal, object: object.clone() });
        }
    }

    pub fn retain_objects(&mut self, keys: &BTreeSet<ObjectKey>) {
        self.events.retain(|event| keys.contains(event.object.key()));
    }

    pub fn subject(&self) -> &ObjectKey {
        &self.finding.subject.key
    }

    /// When the subject first appears in the events.
    pub fn subject_seen_at(&self) -> Option<Time> {
        let is_subject = |object: &Object| object.key() == self.subject() && object.uid() == self.finding.subject.uid;
        self.events.iter().find(|event| is_subject(&event.object)).map(|event| event.time)
    }

    /// The last moment without the fault, if the subject existed then.
    pub fn just_before(&self) -> Option<Time> {
        self.subject_seen_at().filter(|time| *time < self.began_at).map(|_| self.began_at - Span::from_micros(1))
    }

    pub fn end(&self) -> Time {
        self.resolved_at.unwrap_or(self.open_at)
    }

    /// How long the fault had lasted when its finding opened, in whole seconds.
    pub fn grace(&self) -> Span {
        Span::seconds((self.open_at - self.began_at).micros() / 1_000_000)
    }

    pub fn events_until(&self, time: Time) -> impl DoubleEndedIterator<Item = &ObjectEvent> {
        self.events.iter().filter(move |event| event.time <= time)
    }

    pub fn objects_at(&self, time: Time) -> Objects<'_> {
        let mut objects = Objects::new();
        for event in self.events_until(time) {
            if event.is_removal {
                objects.remove(event.object.key());
            } else {
                objects.insert(event.object.key(), &event.object);
            }
        }
        objects
    }
}

/// The earlier events that the finding cites, apart from those on other occasions from which its rule learned.
pub fn events_of_fault(finding: &Finding) -> impl Iterator<Item = &PastEvent> {
    finding.evidence.history.iter().filter(|event| !event.is_precedent)
}

pub fn is_owned_by(object: &Object, uid: &str) -> bool {
    !uid.is_empty() && object.owner_references().iter().any(|owner| owner.uid == uid)
}

/// The record in which a finding opened, or its last one if it never did.
struct Opening {
    finding: Finding,
    recorded_at: Time,
    /// When the same rule's previous finding on the same subject ended.
    earlier_ended_at: Option<Time>,
}

impl Opening {
    fn find(recording: &Recording, wanted: &Finding) -> Result<Opening> {
        let mut opening: Option<Opening> = None;
        let mut earlier_ended_at = None;
        let mut consider = |finding: &Finding, recorded_at: Time| {
            let has_opened = opening.as_ref().is_some_and(|it| it.finding.state == FindingState::Open);
            if has_opened || finding.rule != wanted.rule || finding.subject.key != wanted.subject.key {
                return;
            }
            if finding.id != wanted.id {
                earlier_ended_at = finding.resolved_at.filter(|time| *time <= wanted.since).or(earlier_ended_at);
            } else if finding.state != FindingState::Resolved {
                opening = Some(Opening { finding: finding.clone(), recorded_at, earlier_ended_at });
            }
        };

        recording.read(Scan::default().kinds(|_| false), |step| {
            match step {
                // If the opening has expired, the oldest state that is left stands in for it.
                ReplayStep::Start(state, _) => state.ledger().findings().for_each(|it| consider(it, state.time())),
                ReplayStep::Entry(entry, _) => {
                    for decision in &entry.decisions {
                        if let Decision::Finding(finding) = decision {
                            consider(finding, entry.batch.time);
                        }
                    }
                }
                _ => {}
            }
            Ok(())
        })?;
        opening.with_context(|| format!("the events around finding {} have expired, so there is no capture", wanted.id))
    }
}
