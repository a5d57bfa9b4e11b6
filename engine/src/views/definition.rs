//! What a view must say about itself, and what it is given to compute a row.

use std::cell::Cell;
use std::ops::Deref;

use serde_json::Value;

use super::Column;
use crate::object::typed::Projection;
use crate::reads::{Reader, Reads, Typed};
use crate::{Kind, Object, ObjectKey, Query, Span, State, Time};

pub(super) const POD: Kind = Kind::POD;

pub(crate) struct Definition {
    pub columns: &'static [Column],
    pub kind: fn() -> Kind,
    /// Whether objects of a kind can have rows.
    pub is_subject: fn(&Kind) -> bool,
    /// Whether a kind can affect the rows. A replay for this view skips the other kinds.
    pub reads: fn(&Kind) -> bool,
    /// The value to store for one subject, or `None` if it has no row.
    pub compute: fn(&RowContext) -> Option<Value>,
    /// Turns a stored value into the fields that users see, or into `None` for a row that only supports others.
    pub display: fn(&ObjectKey, Value) -> Option<Value>,
    /// Names a row that an object affects although the row has never read it. For example, a new ReplicaSet
    /// affects the row of its Deployment.
    pub also_affects: fn(&Object) -> Option<ObjectKey>,
}

impl Definition {
    /// For a view that stores its rows as they are shown, and reads only kinds that the built-in rules read.
    pub const DEFAULTS: Definition = Definition {
        columns: &[],
        kind: || POD,
        is_subject: |_| false,
        reads: crate::is_read,
        compute: |_| None,
        display: |_, fields| Some(fields),
        also_affects: |_| None,
    };
}

/// Stands for the question whether a kind was listed in full. No object has the empty name, so no event matches it.
pub(super) fn coverage_query(kind: &Kind) -> Query {
    Query::one(&ObjectKey::new(kind.clone(), "", ""))
}

/// The subject of one row, and a [`Reader`] for all else that the row depends on.
pub(crate) struct RowContext<'a> {
    reader: Reader<'a>,
    pub key: &'a ObjectKey,
    /// Whether another row asked for this one with [`RowContext::request`].
    pub is_requested: bool,
    now: Time,
    due: Cell<Option<Time>>,
    requested: Cell<Option<ObjectKey>>,
}

/// What a row depends on, besides its subject.
pub(crate) struct RowInputs {
    pub reads: Reads,
    /// The first time at which the row can change with no event.
    pub due: Option<Time>,
    pub requested: Option<ObjectKey>,
}

impl<'a> RowContext<'a> {
    pub fn new(state: &'a State, key: &'a ObjectKey, now: Time, is_requested: bool) -> RowContext<'a> {
        RowContext {
            reader: Reader::new(state),
            key,
            is_requested,
            now,
            due: Cell::default(),
            requested: Cell::default(),
        }
    }

    /// The object that the row is for. Its own events always recompute the row, so this read is not recorded.
    pub fn subject_object(&self) -> Option<&'a Object> {
        self.reader.state.get(self.key).map(|version| &*version.object)
    }

    /// The subject's typed fields, if it exists and is of that kind.
    pub fn subject<P: Projection>(&self) -> Option<Typed<'a, P>> {
        self.reader.parse_as(self.subject_object()?)
    }

    /// Whether more than `span` has passed since `since`. If not, the row is computed again once it has.
    pub fn has_lasted(&self, since: Time, span: Span) -> bool {
        self.has_passed(since + span + Span::from_micros(1))
    }

    /// Whether it is `time` or later. If not, the row is computed again at that time.
    pub fn has_passed(&self, time: Time) -> bool {
        if time > self.now {
            self.due.set(Some(self.due.get().map_or(time, |earlier| earlier.min(time))));
        }
        time <= self.now
    }

    /// A row that depends on the time must also call [`RowContext::has_passed`].
    pub fn now(&self) -> Time {
        self.now
    }

    /// Every object of a kind, in one namespace or in all.
    pub fn objects(&self, kind: Kind, namespace: Option<&str>) -> impl Iterator<Item = &'a Object> + use<'a> {
        let query = Query::all(kind, namespace);
        let found = self.reader.state.select(&query);
        self.note_query(query);
        found.into_iter().map(|version| &*version.object)
    }

    /// Whether the kind was listed in full in this namespace. The row is computed again if that may have changed.
    pub fn is_listed(&self, kind: &Kind, namespace: &str) -> bool {
        self.note_query(coverage_query(kind));
        self.reader.state.ledger().knows(kind, Some(namespace))
    }

    /// Whether the object is known not to exist, which is more than that it was not recorded.
    pub fn is_absent(&self, key: &ObjectKey) -> bool {
        self.object(key).is_none() && self.is_listed(&key.kind, &key.namespace)
    }

    /// Asks for the row of another object, which then exists for as long as any row asks for it.
    pub fn request(&self, key: ObjectKey) {
        self.requested.set(Some(key));
    }

    pub fn into_inputs(self) -> RowInputs {
        RowInputs { reads: self.reader.into_reads(), due: self.due.get(), requested: self.requested.take() }
    }
}

impl<'a> Deref for RowContext<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}
