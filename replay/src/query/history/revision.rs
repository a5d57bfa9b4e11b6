//! One version of an object, with what changed in it and who changed it.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use driftlog_engine::{
    Change, Event, FieldChange, Name, Noise, Object, ObjectKey, Span, State, Time, align_redaction, differences,
    differs_only_in_redaction, managers_of_change,
};
use serde_json::Value;

/// How far a watch, an audit log and an object's own timestamps may differ on the time of one write.
pub(crate) const CLOCK_TOLERANCE: Span = Span::seconds(2);

/// One event in the history of an object.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Revision {
    /// When the event was recorded.
    pub time: Time,
    /// The number of its record in the log.
    pub seq: u64,
    /// Whether the object was added, modified or removed.
    pub change: Change,
    /// The object after the event. For a removal, its last version.
    pub object: Arc<Object>,
    /// The version before. It may belong to an earlier object with the same name.
    pub previous: Option<Arc<Object>>,
    /// The user who made the change, if an audit log shows that.
    pub user: Option<Name>,
    /// How many versions the daemon left out between `previous` and this one, because the object churned. The changes
    /// are then those of all these versions together. Only [`history`](crate::history) sets this and the next field.
    pub left_out: u64,
    /// When this version of a Lease ran out, if its holder did not renew it in time.
    pub lapsed_since: Option<Time>,
    managers: OnceLock<Vec<String>>,
}

impl Revision {
    pub(crate) fn new(time: Time, seq: u64, event: &Event) -> Revision {
        Revision {
            time,
            seq,
            change: event.change,
            object: event.object.clone(),
            previous: None,
            user: event.actor.clone(),
            left_out: 0,
            lapsed_since: None,
            managers: OnceLock::new(),
        }
    }

    /// Stands for a version that was known at `time`, and that changed nothing.
    pub(crate) fn unchanged(time: Time, object: Arc<Object>) -> Revision {
        Revision { previous: Some(object.clone()), ..Revision::new(time, 0, &Event::new(Change::Modified, object)) }
    }

    /// Whether this is a new object with the name of the previous one, going by their uids.
    pub fn is_recreated(&self) -> bool {
        let differs = |previous: &Arc<Object>| {
            previous.uid() != self.object.uid() && !previous.uid().is_empty() && !self.object.uid().is_empty()
        };
        !self.change.removes() && self.previous.as_ref().is_some_and(differs)
    }

    /// Whether the object appears in the recording for the first time here, but was created earlier.
    pub fn is_first_seen(&self) -> bool {
        let created = || self.object.created_at();
        self.previous.is_none()
            && !self.change.removes()
            && (self.change == Change::Modified
                || self.user.is_none() && created().is_none_or(|created| self.time - created > CLOCK_TOLERANCE))
    }

    /// Whether nothing but the status and bookkeeping differs from the previous version.
    pub(crate) fn is_status_only(&self) -> bool {
        !self.change.removes() && self.previous.as_ref().is_some_and(|it| it.differs_only_in_status(&self.object))
    }

    /// [`Revision::previous`], without the differences that are due only to a change in what is redacted.
    pub fn comparable_previous(&self) -> Option<Arc<Object>> {
        self.previous.as_ref().map(|previous| align_redaction(previous, &self.object))
    }

    /// Whether some values cannot be compared with the previous version, because only one of the two has them redacted.
    pub fn is_redacted_differently(&self) -> bool {
        let is_rewritten = |previous| !Arc::ptr_eq(previous, &align_redaction(previous, &self.object));
        !self.change.removes() && self.previous.as_ref().is_some_and(is_rewritten)
    }

    /// Whether this is the previous version again, recorded a second time because the redaction settings changed.
    pub fn differs_only_in_redaction(&self) -> bool {
        !self.change.removes()
            && self.previous.as_ref().is_some_and(|previous| differs_only_in_redaction(previous, &self.object))
    }

    fn versions(&self) -> Option<[Value; 2]> {
        Some([self.comparable_previous()?.value().ok()?, self.object.value().ok()?])
    }

    /// The fields that differ from the previous version. There are none for a first version or a removal.
    pub fn changes(&self, noise: Noise) -> Vec<FieldChange> {
        let versions = self.versions().filter(|_| !self.change.removes());
        versions.map(|[before, after]| differences(&before, &after, noise)).unwrap_or_default()
    }

    /// [`Revision::changes`] for each of a series of revisions. It is faster, because it parses each version only once.
    pub fn changes_of_each(revisions: &[Revision], noise: Noise) -> Vec<Vec<FieldChange>> {
        let mut last: Option<(&Arc<Object>, Value)> = None;
        let changes = revisions.iter().map(|revision| {
            let previous = &revision.comparable_previous().filter(|_| !revision.change.removes())?;
            let parsed = last.take().filter(|(object, _)| Arc::ptr_eq(object, previous)).map(|(_, value)| value);
            let before = parsed.or_else(|| previous.value().ok())?;
            let after = revision.object.value().ok()?;

            let changes = differences(&before, &after, noise);
            if !changes.is_empty() && !revision.is_recreated() {
                revision.managers.get_or_init(|| Vec::from_iter(managers_of_change(&before, &after)));
            }
            last = Some((&revision.object, after));
            Some(changes)
        });
        changes.map(Option::unwrap_or_default).collect()
    }

    /// The field managers that wrote this version, according to `managedFields`. There are none for a deletion of the
    /// object or of a field, which `managedFields` does not record.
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

/// Turns events into revisions, by remembering each object's latest version.
#[derive(Default)]
pub(crate) struct RevisionTracker {
    pub latest: BTreeMap<ObjectKey, Revision>,
}

impl RevisionTracker {
    /// Catches up with a checkpoint. Returns a revision for each wanted object whose version is new to the tracker.
    pub fn start(&mut self, state: &State, wanted: impl Fn(&ObjectKey) -> bool) -> Vec<Revision> {
        let mut revisions = Vec::new();
        for version in state.objects().filter(|version| wanted(version.object.key())) {
            if self.latest.get(version.object.key()).is_none_or(|known| known.seq != version.seq) {
                let event = Event::new(Change::Modified, version.object.clone());
                revisions.push(self.apply(state.time(), version.seq, &event));
            }
        }
        revisions
    }

    pub fn apply(&mut self, time: Time, seq: u64, event: &Event) -> Revision {
        let mut revision = Revision::new(time, seq, event);
        revision.previous = self.latest.insert(event.object.key().clone(), revision.clone()).map(|old| old.object);
        revision
    }
}
