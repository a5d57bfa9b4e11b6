//! The versions of objects, each with who wrote it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use driftlog_engine::{
    Change, Event, Input, Name, Notice, Object, ObjectKey, Span, State, Time, Wrote, comparable, is_redacted_anew,
    managers_of_change,
};
use serde_json::Value;

use crate::deletion::Stage;
use crate::kinds::is_plural_of;
use crate::{FieldChange, KindName, Noise, Recording, ReplayResult, ReplayStep, Result, Scan, differences};

/// How far a watch and an audit log may differ on the time of one write.
const SAME_WRITE: Span = Span::seconds(2);

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Revision {
    pub time: Time,
    pub seq: u64,
    pub change: Change,
    pub object: Arc<Object>,
    /// The version before, of this object or of an earlier one with its name.
    pub previous: Option<Arc<Object>>,
    /// From an audit log.
    pub user: Option<Name>,
    managers: OnceLock<Vec<String>>,
}

impl Revision {
    pub(crate) fn new(time: Time, seq: u64, event: &Event, previous: Option<Arc<Object>>) -> Revision {
        let (change, object, user) = (event.change, event.object.clone(), event.actor.clone());
        Revision { time, seq, change, object, previous, user, managers: OnceLock::new() }
    }

    /// The same name, but another object.
    pub fn is_recreated(&self) -> bool {
        let differs = |previous: &Arc<Object>| {
            previous.uid() != self.object.uid() && !previous.uid().is_empty() && !self.object.uid().is_empty()
        };
        !self.change.removes() && self.previous.as_ref().is_some_and(differs)
    }

    /// The object is seen for the first time, although it is older than that.
    pub fn is_first_seen(&self) -> bool {
        let created = || self.object.value().ok()?["metadata"]["creationTimestamp"].as_str()?.parse::<Time>().ok();
        self.previous.is_none()
            && !self.change.removes()
            && (self.change == Change::Modified
                || self.user.is_none() && created().is_none_or(|created| self.time - created > SAME_WRITE))
    }

    /// [`Revision::previous`] without the differences that come from redaction alone, which are nobody's change.
    pub fn comparable_previous(&self) -> Option<Arc<Object>> {
        self.previous.as_ref().map(|previous| comparable(previous, &self.object))
    }

    /// Some values cannot be compared with those of the version before, because only one of the two has them redacted.
    pub fn is_redacted_differently(&self) -> bool {
        let is_rewritten = |previous| !Arc::ptr_eq(previous, &comparable(previous, &self.object));
        !self.change.removes() && self.previous.as_ref().is_some_and(is_rewritten)
    }

    /// This is the version before, recorded again with other values redacted.
    pub fn differs_only_in_redaction(&self) -> bool {
        !self.change.removes()
            && self.previous.as_ref().is_some_and(|previous| is_redacted_anew(previous, &self.object))
    }

    fn versions(&self) -> Option<[Value; 2]> {
        Some([self.comparable_previous()?.value().ok()?, self.object.value().ok()?])
    }

    pub fn changes(&self, noise: Noise) -> Vec<FieldChange> {
        let versions = self.versions().filter(|_| !self.change.removes());
        versions.map(|[before, after]| differences(&before, &after, noise)).unwrap_or_default()
    }

    /// [`Revision::changes`] of each, for less: a version is parsed once, for both its neighbours and for its managers.
    pub fn changes_of_each(revisions: &[Revision], noise: Noise) -> Vec<Vec<FieldChange>> {
        let mut last: Option<(&Arc<Object>, Value)> = None;
        let changes = revisions.iter().map(|revision| {
            let previous = &revision.comparable_previous().filter(|_| !revision.change.removes())?;
            let parsed = last.take().filter(|(object, _)| Arc::ptr_eq(object, previous)).map(|(_, value)| value);
            let (before, after) = (parsed.or_else(|| previous.value().ok())?, revision.object.value().ok()?);
            let changes = differences(&before, &after, noise);
            if !changes.is_empty() && !revision.is_recreated() {
                revision.managers.get_or_init(|| Vec::from_iter(managers_of_change(&before, &after)));
            }
            last = Some((&revision.object, after));
            Some(changes)
        });
        changes.map(Option::unwrap_or_default).collect()
    }

    /// The field managers that made this version. Deleting an object or a field leaves none.
    pub fn managers(&self) -> &[String] {
        self.managers.get_or_init(|| {
            if self.change.removes() || self.is_first_seen() {
                return Vec::new();
            }
            let new = || self.object.value().map(|after| [Value::Null, after]).ok();
            let versions = self.versions().filter(|_| !self.is_recreated()).or_else(new);
            versions.map(|[before, after]| Vec::from_iter(managers_of_change(&before, &after))).unwrap_or_default()
        })
    }
}

/// Follows the objects that `wanted` picks, for the version before each event.
#[derive(Default)]
pub(crate) struct Follower {
    pub latest: BTreeMap<ObjectKey, Revision>,
}

impl Follower {
    pub fn start(&mut self, state: &State, wanted: impl Fn(&ObjectKey) -> bool) -> Vec<Revision> {
        let mut revisions = Vec::new();
        for version in state.objects().filter(|version| wanted(version.object.key())) {
            if self.latest.get(version.object.key()).is_none_or(|known| known.seq != version.seq) {
                revisions.push(self.take(
                    state.time(),
                    version.seq,
                    &Event::new(Change::Modified, version.object.clone()),
                ));
            }
        }
        revisions
    }

    pub fn take(&mut self, time: Time, seq: u64, event: &Event) -> Revision {
        let mut revision = Revision::new(time, seq, event, None);
        revision.previous = self.latest.insert(event.object.key().clone(), revision.clone()).map(|old| old.object);
        revision
    }
}

type Histories = BTreeMap<ObjectKey, Vec<Revision>>;

/// The revisions of every object that fits, by object. Without a namespace, of any namespace.
pub fn history(
    recording: &Recording,
    kind: &KindName,
    namespace: Option<&str>,
    name: &str,
    [since, until]: [Option<Time>; 2],
) -> Result<(Histories, ReplayResult)> {
    let read = |from| histories_from(recording, kind, namespace, name, [from, until]);
    let Some(since) = since else { return read(None).map(|(by_object, reached, _)| (by_object, reached)) };
    // Early enough for a write that an audit log times a little before its version.
    let (mut by_object, mut reached, first_read) = read(Some(since - SAME_WRITE))?;
    let earlier = |revisions: &[Revision]| revisions.partition_point(|revision| revision.time < since);
    // A checkpoint has neither the objects that were deleted before it nor the writes since an object's last version.
    let lacks_a_predecessor = |revisions: &Vec<Revision>| {
        let (before, wanted) = revisions.split_at(earlier(revisions));
        !wanted.is_empty() && before.last().is_none_or(|last| last.seq < first_read)
    };
    if first_read > 1 && by_object.values().any(lacks_a_predecessor) {
        (by_object, reached, _) = read(None)?;
    }
    by_object.values_mut().for_each(|revisions| drop(revisions.drain(..earlier(revisions))));
    Ok((by_object, reached))
}

/// Also gives the number of the first record that was read.
fn histories_from(
    recording: &Recording,
    kind: &KindName,
    namespace: Option<&str>,
    name: &str,
    [from, until]: [Option<Time>; 2],
) -> Result<(Histories, ReplayResult, u64)> {
    let is_here = |own: &str| own.is_empty() || namespace.is_none_or(|namespace| namespace == own);
    let wanted = |key: &ObjectKey| key.name == name && is_here(&key.namespace) && kind.fits(&key.kind);
    let (mut follower, mut revisions, mut writes) = (Follower::default(), Vec::new(), Vec::new());
    let (filter, mut first_read) = (kind.clone(), None);
    let scan = Scan::changes_since(from).until(until).named(namespace, name).kinds(move |kind| filter.fits(kind));
    let reached = recording.read(scan, |moment| {
        match moment {
            ReplayStep::Start(state, seq) => {
                first_read.get_or_insert(seq);
                revisions.extend(follower.start(state, wanted));
            }
            ReplayStep::Entry(entry, _) => {
                for (seq, input) in entry.batch.numbered() {
                    match input {
                        Input::Event(event) if wanted(event.object.key()) => {
                            revisions.push(follower.take(entry.batch.time, seq, event))
                        }
                        Input::Notice(notice) => match &**notice {
                            Notice::Wrote(wrote) if wrote.name == name && is_here(&wrote.namespace) => {
                                writes.push((entry.batch.time, wrote.clone()))
                            }
                            _ => {}
                        },
                        _ => {}
                    }
                }
            }
            ReplayStep::Mark(_) => {}
        }
        Ok(())
    })?;
    let mut by_object = Histories::new();
    revisions
        .into_iter()
        .for_each(|revision| by_object.entry(revision.object.key().clone()).or_default().push(revision));
    by_object.iter_mut().for_each(|(key, revisions)| attribute(key, revisions, &writes));
    Ok((by_object, reached, first_read.unwrap_or(1)))
}

/// A write names its version, or else counts only where one user alone can have made the change.
pub(crate) fn attribute(key: &ObjectKey, revisions: &mut [Revision], writes: &[(Time, Wrote)]) {
    if writes.is_empty() {
        return;
    }
    let ours = |wrote: &Wrote| {
        wrote.group == key.kind.group && wrote.namespace == key.namespace && is_plural_of(&key.kind, &wrote.resource)
    };
    let stages: Vec<Stage> = revisions.iter().map(Stage::of).collect();
    let versions = (0..revisions.len()).filter(|at| !revisions[*at].change.removes());
    let by_version: HashMap<Name, usize> =
        versions.rev().map(|at| (revisions[at].object.resource_version().into(), at)).collect();
    // For each revision, the users of the writes at its time and of those since the revision before.
    let mut suspects = vec![[BTreeSet::new(), BTreeSet::new()]; revisions.len()];
    let mut by_verb: HashMap<&str, Vec<usize>> = HashMap::new();
    for (time, wrote) in writes.iter().filter(|(_, wrote)| ours(wrote)) {
        let named = by_version.get(&wrote.resource_version).filter(|_| !wrote.resource_version.is_empty());
        if let Some(&at) = named.filter(|at| stages[**at].follows(&wrote.verb))
            && revisions[at].user.is_none()
        {
            revisions[at].user = Some(wrote.actor.clone());
            continue;
        }
        // The response to a request that removes an object shows a version that someone else made.
        let may_fit = |at: &usize| wrote.resource_version.is_empty() || revisions[*at].change.removes();
        let fitting = by_verb
            .entry(&wrote.verb)
            .or_insert_with(|| (0..stages.len()).filter(|at| stages[*at].follows(&wrote.verb)).collect());
        let (earlier, later) = fitting.split_at(fitting.partition_point(|at| revisions[*at].time <= *time));
        let distance = |at: usize| (revisions[at].time - *time).max(*time - revisions[at].time);
        let nearest =
            earlier.last().into_iter().chain(later.first()).copied().filter(may_fit).min_by_key(|at| distance(*at));
        // Between two snapshots, an object may have been both edited and marked for deletion.
        let next = Some(revisions.partition_point(|revision| revision.time <= *time)).filter(|at| {
            stages.get(*at).is_some_and(|stage| *stage == Stage::Terminating || stage.follows(&wrote.verb))
                && may_fit(at)
        });
        match (nearest, next) {
            (Some(at), _) if distance(at) <= SAME_WRITE => suspects[at][0].insert(&wrote.actor),
            (_, Some(at)) if at > 0 => suspects[at][1].insert(&wrote.actor),
            _ => continue,
        };
    }
    for (revision, [then, before]) in revisions.iter_mut().zip(suspects) {
        if let [only] = Vec::from_iter(if then.is_empty() { before } else { then })[..]
            && !revision.differs_only_in_redaction()
        {
            revision.user.get_or_insert_with(|| only.clone());
        }
    }
}

/// One object at two moments, and how many events lie between.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NetChange {
    /// A value that only one of the two has redacted reads here as it does in `after`.
    pub before: Option<Arc<Object>>,
    pub after: Option<Arc<Object>>,
    pub events: u64,
}

/// The objects that had an event after `from` and until `to`, those that came and went in between included.
pub fn changes_between(
    recording: &Recording,
    from: Time,
    to: Option<Time>,
    kind: Option<KindName>,
    wanted: impl Fn(&Object) -> bool,
) -> Result<(BTreeMap<ObjectKey, NetChange>, ReplayResult)> {
    let fits = move |own: &driftlog_engine::Kind| kind.as_ref().is_none_or(|kind| kind.fits(own));
    let (mut start, mut events) = (None, BTreeMap::<ObjectKey, u64>::new());
    let reached = recording.read(Scan::default().after(from).until(to).kinds(fits.clone()), |moment| {
        match moment {
            ReplayStep::Mark(state) => start = Some(state.clone()),
            ReplayStep::Entry(entry, _) if start.is_some() => {
                let objects = entry.batch.inputs.iter().filter_map(Input::as_event).map(|event| &event.object);
                for object in objects.filter(|object| fits(&object.key().kind) && wanted(object)) {
                    *events.entry(object.key().clone()).or_default() += 1;
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    let start = start.unwrap_or_default();
    let object = |state: &State, key: &ObjectKey| state.get(key).map(|version| version.object.clone());
    let deltas = events.into_iter().map(|(key, events)| {
        let after = object(&reached.state, &key);
        let before = object(&start, &key).map(|before| match &after {
            Some(after) => comparable(&before, after),
            None => before,
        });
        (key, NetChange { before, after, events })
    });
    Ok((deltas.collect(), reached))
}
