//! Turns the steps of a replay into edits as it goes, so that its memory does not grow with the history.

use std::sync::Arc;

use driftlog_engine::{Entry, Object, ObjectKey, Span, State, Time};
use foldhash::HashMap;

use super::answers::Prompts;
use super::{Edit, is_report};
use crate::query::history::attribution::WriteIndex;
use crate::{ReplayStep, Revision};

/// An API server posts its audit events in batches, by default up to 30 s late.
const AUDIT_DELAY: Span = Span::seconds(45);
/// An object that is rewritten without a pause has its edits reported after this many.
const MAX_WAITING: usize = 64;

/// Reports the edits in a replay. Each one waits a little, since who made it and why may be recorded after it.
#[derive(Clone)]
pub struct EditFeed<F> {
    since: Option<Time>,
    is_wanted: F,
    includes_routine: bool,
    recorded_since: Option<Time>,
    next_settling: Time,
    latest: HashMap<ObjectKey, Latest>,
    waiting: HashMap<ObjectKey, Vec<Revision>>,
    prompts: Prompts,
    writes: WriteIndex,
    routine_count: u64,
}

#[derive(Clone)]
struct Latest {
    object: Arc<Object>,
    seen_at: Time,
}

impl<F: Fn(&Object) -> bool> EditFeed<F> {
    /// Reports the edits from `since` on, of the objects that `is_wanted` accepts in their old or their new version.
    /// To tell answers apart, it must accept their owners too.
    pub fn new(since: Option<Time>, is_wanted: F) -> EditFeed<F> {
        EditFeed {
            since,
            is_wanted,
            includes_routine: false,
            recorded_since: None,
            next_settling: Time::MIN,
            latest: HashMap::default(),
            waiting: HashMap::default(),
            prompts: Prompts::default(),
            writes: WriteIndex::default(),
            routine_count: 0,
        }
    }

    /// Also reports what a workload's controller does to its ReplicaSets and Pods, which is otherwise only counted.
    pub fn with_routine(self, includes_routine: bool) -> EditFeed<F> {
        EditFeed { includes_routine, ..self }
    }

    /// How many routine changes were not reported.
    pub fn routine_count(&self) -> u64 {
        self.routine_count
    }

    /// Forgets the audited writes before this time. A feed that never ends calls this to keep its memory bounded.
    pub fn forget_writes_before(&mut self, time: Time) {
        self.writes.forget_before(time);
    }

    /// Takes the next step. Edits are reported in order for each object, but not across objects.
    pub fn apply(&mut self, step: ReplayStep, report: &mut dyn FnMut(Edit)) {
        self.writes.apply(step, |write| !write.is_to_status());
        match step {
            ReplayStep::Start(state, _) => self.start_from(state),
            ReplayStep::Entry(entry, _) => {
                let now = entry.batch.time;
                if now >= self.next_settling {
                    self.settle(now - AUDIT_DELAY, report);
                    self.next_settling = now + AUDIT_DELAY;
                }
                self.apply_entry(entry);
            }
            _ => {}
        }
    }

    /// What differs across a hole in the log has no time and no writer, so it is not reported.
    fn start_from(&mut self, state: &State) {
        let seen_at = state.time();
        let objects = state.objects().map(|version| version.object.clone()).filter(|it| !is_report(&it.key().kind));
        self.latest = objects.map(|object| (object.key().clone(), Latest { object, seen_at })).collect();
        if !self.latest.is_empty() {
            self.recorded_since.get_or_insert(seen_at);
        }
    }

    fn apply_entry(&mut self, entry: &Entry) {
        let time = entry.batch.time;
        self.recorded_since.get_or_insert(time);
        for (seq, input) in entry.batch.numbered() {
            let Some(event) = input.as_event().filter(|event| !is_report(&event.object.key().kind)) else { continue };
            let key = event.object.key();
            let previous = if event.change.removes() {
                self.latest.remove(key)
            } else {
                self.latest.insert(key.clone(), Latest { object: event.object.clone(), seen_at: time })
            };
            let is_wanted =
                (self.is_wanted)(&event.object) || previous.as_ref().is_some_and(|it| (self.is_wanted)(&it.object));
            // A cluster-scoped object can prompt an answer in any namespace.
            if !is_wanted && !key.namespace.is_empty() || self.since.is_some_and(|since| time < since - AUDIT_DELAY) {
                continue;
            }

            let mut revision = Revision::new(time, seq, event);
            revision.previous = previous.as_ref().map(|previous| previous.object.clone());
            if revision.is_status_only() {
                continue;
            }
            self.prompts.note(&revision);
            if is_wanted {
                let waiting = self.waiting.entry(key.clone()).or_default();
                // The list begins with the previous version, which bounds the time and the writers of the next one.
                if let Some(Latest { object, seen_at }) = previous.filter(|_| waiting.is_empty()) {
                    waiting.push(Revision::unchanged(seen_at, object));
                }
                waiting.push(revision);
            }
        }
    }

    /// Reports the edits of each object that has had none after `time`. Call it with [`Time::MAX`] at the end.
    pub fn settle(&mut self, time: Time, report: &mut dyn FnMut(Edit)) {
        let is_settled = |_: &ObjectKey, revisions: &mut Vec<Revision>| {
            revisions.len() > MAX_WAITING || revisions.last().is_none_or(|last| last.time <= time)
        };
        let mut settled = Vec::from_iter(self.waiting.extract_if(is_settled));
        for (_, revisions) in &mut settled {
            self.writes.attribute(revisions);
            revisions.iter().for_each(|revision| self.prompts.note_user(revision));
        }
        for (_, revisions) in settled {
            let mut last_seen = None;
            for revision in &revisions {
                self.edit_of(revision, last_seen.replace(revision.time)).into_iter().for_each(&mut *report);
            }
        }
        let oldest_waiting = self.waiting.values().filter_map(|revisions| revisions.get(1).or(revisions.first()));
        self.prompts.forget_before(oldest_waiting.map(|revision| revision.time).fold(time, Time::min));
    }

    fn edit_of(&mut self, revision: &Revision, last_seen: Option<Time>) -> Option<Edit> {
        let recorded_since = self.recorded_since?;
        if self.since.is_some_and(|since| revision.time < since) {
            return None;
        }
        super::change_of_intent(revision, recorded_since).filter(|_| !revision.is_status_only())?;
        let is_routine = self.prompts.is_routine(revision);
        if is_routine && !self.includes_routine {
            self.routine_count += 1;
            return None;
        }
        let edit = Edit::of(revision, recorded_since, last_seen)?;
        let is_answer = is_routine || self.prompts.is_answer(&edit);
        Some(Edit { is_answer, before: None, after: None, ..edit })
    }
}
