//! What a replay showed of each object: its edits, its last version even if it was deleted, and when it was ready.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use driftlog_engine::{Change, Event, FieldChange, Kind, Noise, Object, ObjectKey, State, Time, differences};
use foldhash::HashMap;
use serde_json::Value;

use super::readiness::Life;
use crate::query::edits::{is_generated, is_report, template_owner};
use crate::query::history::attribution::WriteIndex;
use crate::{Edit, Recording, ReplayResult, ReplayStep, Result, Revision, Scan};

/// Of an object that changes more often, the oldest edits are forgotten.
const MAX_EDITS: usize = 200;
/// How many deleted objects are kept among those whose names differ only in a generated suffix.
const MAX_DELETED_ALIKE: usize = 32;
/// A store's versions are small until they are read, so this many of an object wait before any is.
const MAX_UNREAD: usize = 128;

/// Collects the history that an [`Investigator`](crate::Investigator) needs from the steps of a replay.
#[derive(Default)]
pub struct Past {
    tracks: BTreeMap<ObjectKey, Track>,
    /// By kind, namespace and the name without its generated suffix.
    deleted: HashMap<ObjectKey, VecDeque<ObjectKey>>,
    writes: WriteIndex,
    recorded_since: Option<Time>,
    max_unread: usize,
    /// The objects whose history has been worked out. The next step may outdate it.
    investigated: RefCell<Vec<ObjectKey>>,
}

struct Track {
    last: Arc<Object>,
    last_seen: Time,
    is_gone: bool,
    read: ReadRevisions,
    /// Each revision comes with the time of the one before.
    unread: Vec<(Revision, Option<Time>)>,
    history: OnceCell<History>,
}

/// What is kept of the revisions that have been read.
#[derive(Clone, Default)]
struct ReadRevisions {
    /// Those that changed more than the status, each with the time of the revision before.
    revisions: VecDeque<(Revision, Option<Time>)>,
    lives: Vec<Life>,
}

pub(super) struct History {
    /// The intent of the last version.
    pub intent: Value,
    /// Oldest first.
    pub edits: Vec<Edit>,
    /// For a Pod or a Node, one for each object that has had the name.
    pub lives: Vec<Life>,
}

impl Past {
    /// Starts an empty history for a replay of this recording.
    pub fn new(recording: &Recording) -> Past {
        let is_store = matches!(recording.source(), Recording::Store(_));
        Past { max_unread: if is_store { MAX_UNREAD } else { 0 }, ..Past::default() }
    }

    /// Reads a recording up to `until`. With `since`, the part of a store before that time may be skipped.
    pub fn read(recording: &Recording, since: Option<Time>, until: Option<Time>) -> Result<(Past, ReplayResult)> {
        let mut past = Past::new(recording);
        let scan = since.into_iter().fold(Scan::default().until(until), Scan::after);
        let result = recording.read(scan, |step| {
            past.apply(step);
            Ok(())
        })?;
        Ok((past, result))
    }

    /// The history of a state that is all there is, such as a live cluster that was listed once.
    pub fn of_state(state: &State) -> Past {
        let mut past = Past::default();
        past.apply(ReplayStep::Start(state, 0));
        past
    }

    /// Takes the next step of the replay. More steps may follow after an [`Investigator`](crate::Investigator) has run.
    pub fn apply(&mut self, step: ReplayStep) {
        for key in self.investigated.take() {
            self.tracks.entry(key).and_modify(|track| track.history = OnceCell::new());
        }
        self.writes.apply(step, |write| !write.is_to_status());
        match step {
            ReplayStep::Start(state, _) => self.start_from(state),
            ReplayStep::Entry(entry, _) => {
                self.recorded_since.get_or_insert(entry.batch.time);
                for (seq, input) in entry.batch.numbered() {
                    input.as_event().into_iter().for_each(|event| self.add(entry.batch.time, seq, event));
                }
            }
            _ => {}
        }
    }

    /// When the history begins. No change before that is known, except from a workload's old revisions.
    pub fn recorded_since(&self) -> Option<Time> {
        self.recorded_since
    }

    /// Every object that was recorded, including deleted ones.
    pub fn keys(&self) -> impl Iterator<Item = &ObjectKey> {
        self.tracks.keys()
    }

    fn start_from(&mut self, state: &State) {
        let live = self.tracks.iter().filter(|(key, track)| !track.is_gone && state.get(key).is_none());
        for object in Vec::from_iter(live.map(|(_, track)| track.last.clone())) {
            self.add(state.time(), 0, &Event::new(Change::Vanished, object));
        }
        for version in state.objects() {
            self.recorded_since.get_or_insert(state.time());
            self.add(state.time(), version.seq, &Event::new(Change::Modified, version.object.clone()));
        }
    }

    fn add(&mut self, time: Time, seq: u64, event: &Event) {
        let key = event.object.key();
        if is_report(&key.kind) {
            return;
        }
        if event.change == Change::Forgotten {
            self.tracks.remove(key);
            return;
        }

        let mut revision = Revision::new(time, seq, event);
        let is_gone = event.change.removes();
        let Some(track) = self.tracks.get_mut(key) else {
            let last = event.object.clone();
            let unread = vec![(revision, None)];
            let track = Track {
                last,
                last_seen: time,
                is_gone,
                read: ReadRevisions::default(),
                unread,
                history: OnceCell::new(),
            };
            self.tracks.insert(key.clone(), track);
            return;
        };
        revision.previous = Some(std::mem::replace(&mut track.last, event.object.clone()));
        let last_seen = std::mem::replace(&mut track.last_seen, time);
        // Of a Deployment's ReplicaSet only the last version is needed.
        if key.kind.name != "ReplicaSet" || !is_generated(key) {
            track.unread.push((revision, Some(last_seen)));
        }
        track.is_gone = is_gone;
        if track.unread.len() > self.max_unread {
            track.unread.drain(..).for_each(|revision| track.read.add(revision));
        }
        if is_gone {
            self.limit_deleted(key);
        }
    }

    fn limit_deleted(&mut self, key: &ObjectKey) {
        let alike = self.deleted.entry(ObjectKey::new(key.kind.clone(), &key.namespace, key.stem())).or_default();
        alike.retain(|other| other != key);
        alike.push_back(key.clone());
        if alike.len() > MAX_DELETED_ALIKE
            && let Some(oldest) = alike.pop_front()
            && self.tracks.get(&oldest).is_some_and(|track| track.is_gone)
        {
            self.tracks.remove(&oldest);
        }
    }

    /// The recorded objects of a kind, in one namespace or in all. Deleted ones are included.
    pub(super) fn of_kind<'a>(&'a self, kind: &Kind, namespace: Option<&str>) -> Vec<&'a ObjectKey> {
        let from = self.tracks.range(ObjectKey::new(kind.clone(), namespace.unwrap_or_default(), "")..);
        let keys = from.map(|(key, _)| key);
        keys.take_while(|key| key.kind == *kind && namespace.is_none_or(|it| key.namespace == it)).collect()
    }

    pub(super) fn last_version(&self, key: &ObjectKey) -> Option<&Arc<Object>> {
        self.tracks.get(key).map(|track| &track.last)
    }

    /// Whether the object had any event at or after this time, which is known without reading it.
    pub(super) fn was_seen_since(&self, key: &ObjectKey, time: Time) -> bool {
        self.tracks.get(key).is_some_and(|track| track.last_seen >= time)
    }

    /// Whether the object is there, and is not being deleted.
    pub(super) fn exists(&self, key: &ObjectKey) -> bool {
        self.tracks.get(key).is_some_and(|track| !track.is_gone && track.last.deleted_at().is_none())
    }

    pub(super) fn history(&self, key: &ObjectKey) -> Option<&History> {
        let track = self.tracks.get(key)?;
        Some(track.history.get_or_init(|| {
            self.investigated.borrow_mut().push(key.clone());
            let mut read = track.read.clone();
            track.unread.iter().for_each(|revision| read.add(revision.clone()));
            let (mut revisions, times): (Vec<_>, Vec<_>) = read.revisions.into_iter().unzip();
            self.writes.attribute(&mut revisions);

            let since = self.recorded_since.unwrap_or(Time::MAX);
            let edits = revisions.iter().zip(times).filter_map(|(it, last_seen)| Edit::of(it, since, last_seen));
            History { intent: track.last.intent(), edits: edits.collect(), lives: read.lives }
        }))
    }

    /// The intent of the last version, or null if the object was never recorded.
    pub(super) fn intent(&self, key: &ObjectKey) -> &Value {
        self.history(key).map_or(&Value::Null, |history| &history.intent)
    }

    pub(super) fn edits(&self, key: &ObjectKey) -> &[Edit] {
        self.history(key).map_or(&[], |history| &history.edits)
    }

    /// The deletion of an object that has not come back.
    pub(super) fn deletion(&self, key: &ObjectKey) -> Option<&Edit> {
        self.edits(key).last().filter(|edit| edit.change.removes() && !self.exists(key))
    }

    /// The latest edit before which `works` held for the object, if it has not held for any version since.
    pub(super) fn breaking_edit(&self, key: &ObjectKey, works: impl Fn(&Object) -> bool) -> Option<&Edit> {
        let works = |version: &Option<Arc<Object>>| version.as_deref().is_some_and(&works);
        let edits = self.edits(key).iter().rev().filter(|edit| edit.before.is_some());
        edits.take_while(|edit| !works(&edit.after)).find(|edit| works(&edit.before))
    }

    /// The edits that are still in effect, newest first, each with only those fields that were not put back.
    ///
    /// With `since`, they are the later edits, and a field counts only if it differs from what it was at that time.
    pub(super) fn lasting_edits(&self, key: &ObjectKey, since: Option<Time>) -> Vec<Edit> {
        let later = Vec::from_iter(self.edits(key).iter().filter(|edit| since.is_none_or(|since| edit.time > since)));
        if !self.exists(key) {
            return later.last().filter(|edit| edit.change.removes()).into_iter().copied().cloned().collect();
        }
        let baseline = later.first().filter(|_| since.is_some()).and_then(|first| first.before.as_ref());
        let lasting = later.iter().rev().filter(|edit| !edit.change.removes());
        lasting.filter_map(|edit| self.lasting_part(edit, baseline.or(edit.before.as_ref()))).collect()
    }

    /// `None` if all that the edit changed is again as it was in `baseline`.
    pub(super) fn lasting_part(&self, edit: &Edit, baseline: Option<&Arc<Object>>) -> Option<Edit> {
        let mut edit = edit.clone();
        let Some(baseline) = baseline.filter(|_| edit.before.is_some()) else { return Some(edit) };
        let net = differences(&baseline.intent(), self.intent(&edit.object), Noise::Hidden);
        edit.fields.retain(|field| net.iter().any(|other| overlap(field, other)));
        (!edit.fields.is_empty()).then_some(edit)
    }
}

/// Whether two changes are of one field, or one is of a part of the other's.
fn overlap(a: &FieldChange, b: &FieldChange) -> bool {
    let contains = |whole: &str, part: &str| {
        part.strip_prefix(whole).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    contains(&a.path, &b.path) || contains(&b.path, &a.path)
}

impl ReadRevisions {
    fn add(&mut self, (revision, last_seen): (Revision, Option<Time>)) {
        Life::follow(&mut self.lives, &revision, last_seen);
        // The template says all that its pods and ReplicaSets would. A Job's own failure needs no edit of it either.
        if template_owner(&revision.object).is_some() || revision.is_status_only() {
            return;
        }
        self.revisions.push_back((revision, last_seen));
        if self.revisions.len() > MAX_EDITS {
            self.revisions.pop_front();
        }
    }
}
