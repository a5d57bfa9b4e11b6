//! Keeps views current: marks the rows that an entry affects, and computes only those.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::definition::{RowContext, RowInputs, coverage_query};
use super::{HealthChecks, Row, View, expectations};
use crate::reads::{ChangeKind, ReadIndex, queries_for_key};
use crate::{Decision, Entry, Input, Kind, Notice, Object, ObjectKey, Query, State, Time};

/// A row that is new, differs from before, or is gone.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RowChange {
    /// The view that has the row.
    pub view: View,
    /// The object that the row is about.
    pub key: ObjectKey,
    /// `None` if the row is gone.
    pub row: Option<Row>,
}

/// Follows a state, and reports the rows that change. It keeps a checksum of each row, and leaves the rows to its caller.
///
/// ```
/// use driftlog_engine::{Driver, State, Time, View, ViewRows, ViewTracker};
/// # use driftlog_engine::{Change, Event, Redactor};
/// # let json = br#"{"apiVersion":"v1","kind":"Node","metadata":{"name":"worker-1"}}"#;
/// # let node = Redactor::new([0; 32]).object(json)?;
/// # let node_added = Event::new(Change::Added, node);
///
/// let mut driver = Driver::new(State::default(), 1);
/// let mut tracker = ViewTracker::new(&[View::Nodes], driver.state());
/// let mut nodes = ViewRows::new(View::Nodes, []);
///
/// driver.feed(Time::from_micros(1), vec![node_added.into()], |entry, state| {
///     tracker.apply(entry);
///     tracker.changes(state, state.time()).for_each(|change| nodes.apply(change));
///     Ok::<_, std::convert::Infallible>(())
/// })?;
///
/// let (table, _unreadable) = nodes.table();
/// assert_eq!(table[0]["name"], "worker-1");
/// # Ok::<_, Box<dyn std::error::Error>>(())
/// ```
pub struct ViewTracker {
    views: Vec<TrackedView>,
}

struct TrackedView {
    view: View,
    /// The subjects whose rows must be computed again. They are ordered so that changes come in the same order each time.
    dirty: BTreeSet<Arc<ObjectKey>>,
    /// The objects that have changed and that some row may have read. Their readers are looked up once, when the
    /// changes are taken, because thousands of rows can read one object that changes thousands of times.
    changed: HashSet<Arc<ObjectKey>>,
    row_checksums: HashMap<Arc<ObjectKey>, u64>,
    checksum: u64,
    /// Most rows depend on their subject alone, and have no entry here.
    dependencies: HashMap<Arc<ObjectKey>, Dependencies>,
    readers: ReadIndex<Arc<ObjectKey>>,
    /// The kinds that any row has asked for. An event of another kind needs no lookup in `readers`.
    kinds_read: HashSet<Kind>,
    timers: BTreeSet<(Time, Arc<ObjectKey>)>,
    /// How many rows ask for each row.
    requests: HashMap<ObjectKey, usize>,
    /// The checks that the rows were computed with.
    health_checks: HealthChecks,
    /// The expectations in the ledger may have changed since the rows were computed.
    has_new_expectations: bool,
    /// If this is set, the subjects that it rejects have no row.
    is_wanted: Option<KeyFilter>,
}

pub(super) type KeyFilter = Arc<dyn Fn(&ObjectKey) -> bool + Send + Sync>;

#[derive(Default, PartialEq)]
struct Dependencies {
    queries: Box<[Query]>,
    due: Option<Time>,
    requested: Option<ObjectKey>,
}

impl ViewTracker {
    /// Starts from a state. The first call of [`ViewTracker::changes`] reports every row of it as new.
    pub fn new(views: &[View], state: &State) -> ViewTracker {
        ViewTracker { views: views.iter().map(|view| TrackedView::new(*view, state)).collect() }
    }

    /// Computes only the rows of the subjects that `is_wanted` accepts.
    pub(super) fn restrict(&mut self, is_wanted: KeyFilter) {
        self.views.iter_mut().for_each(|view| view.is_wanted = Some(is_wanted.clone()));
    }

    /// Marks the rows that an entry may have changed. Several entries may be applied before their changes are taken.
    pub fn apply(&mut self, entry: &Entry) {
        for view in &mut self.views {
            for input in &entry.batch.inputs {
                view.apply(input);
            }
            view.has_new_expectations |= entry.decisions.iter().any(|it| matches!(it, Decision::Learned(_)));
        }
    }

    /// Computes the marked rows one by one, and yields those that differ. `state` is the state after the last entry
    /// that was applied, and `now` must not go back from one call to the next.
    pub fn changes<'a>(&'a mut self, state: &'a State, now: Time) -> impl Iterator<Item = RowChange> + 'a {
        self.views.iter_mut().flat_map(move |view| {
            view.follow_settings(state);
            view.follow_expectations(state);
            view.mark_readers();
            view.fire_timers(now);
            std::iter::from_fn(move || view.next_change(state, now))
        })
    }

    /// A checksum of all the rows of a view, as the changes taken so far leave them. It is 0 for a view with no rows.
    pub fn checksum(&self, view: View) -> u64 {
        self.views.iter().find(|tracked| tracked.view == view).map_or(0, |tracked| tracked.checksum)
    }

    /// How many rows the next call of [`ViewTracker::changes`] will compute, unless time makes it more.
    #[cfg(test)]
    pub(super) fn dirty_rows(&mut self) -> usize {
        self.views.iter_mut().for_each(TrackedView::mark_readers);
        self.views.iter().map(|view| view.dirty.len()).sum()
    }
}

impl TrackedView {
    fn new(view: View, state: &State) -> TrackedView {
        let keys = state.objects().map(|version| version.object.shared_key());
        TrackedView {
            view,
            dirty: keys.filter(|key| (view.definition().is_subject)(&key.kind)).cloned().collect(),
            changed: HashSet::default(),
            row_checksums: HashMap::default(),
            checksum: 0,
            dependencies: HashMap::default(),
            readers: ReadIndex::default(),
            kinds_read: HashSet::default(),
            timers: BTreeSet::new(),
            requests: HashMap::default(),
            health_checks: state.ledger().settings().health.clone(),
            has_new_expectations: true,
            is_wanted: None,
        }
    }

    fn apply(&mut self, input: &Input) {
        if let Some(event) = input.as_event() {
            self.object_changed(&event.object);
        }
        match input.as_notice() {
            Some(Notice::Sight { scope, .. }) => self.coverage_changed(&scope.kind),
            Some(Notice::Bookmark(bookmark)) => self.coverage_changed(&bookmark.scope.kind),
            Some(Notice::Lapsed { lease, .. }) => self.mark_subject_and_readers(&lease.clone().into()),
            Some(Notice::Order(_) | Notice::Carried(_)) => self.has_new_expectations = true,
            _ => {}
        }
    }

    fn mark_subject_and_readers(&mut self, key: &Arc<ObjectKey>) {
        if (self.view.definition().is_subject)(&key.kind) && !self.dirty.contains(key) {
            self.dirty.insert(key.clone());
        }
        if self.kinds_read.contains(&key.kind) && !self.changed.contains(key) {
            self.changed.insert(key.clone());
        }
    }

    fn object_changed(&mut self, object: &Object) {
        self.mark_subject_and_readers(object.shared_key());
        self.dirty.extend((self.view.definition().also_affects)(object).map(Arc::new));
    }

    /// A row that reads a whole kind may also depend on whether that kind was listed in full.
    fn coverage_changed(&mut self, kind: &Kind) {
        for query in [Query::all(kind.clone(), None), coverage_query(kind)] {
            self.dirty.extend(self.readers.of(&query, ChangeKind::Updated));
        }
    }

    /// New checks in the `health` setting can change any row of that view.
    fn follow_settings(&mut self, state: &State) {
        let checks = &state.ledger().settings().health;
        if self.view == View::Health && self.health_checks != *checks {
            self.health_checks = checks.clone();
            self.dirty.extend(state.objects().map(|version| version.object.shared_key().clone()));
        }
    }

    /// One lesson can change the state of the other expectations of its kind, or push one out, so all rows are marked.
    fn follow_expectations(&mut self, state: &State) {
        if self.view == View::Expectations && std::mem::take(&mut self.has_new_expectations) {
            self.dirty
                .extend(expectations::keys(state.ledger()).map(Arc::new).chain(self.row_checksums.keys().cloned()));
        }
    }

    fn mark_readers(&mut self) {
        let queries: HashSet<Query> = self.changed.drain().flat_map(|key| queries_for_key(&key)).collect();
        for query in &queries {
            self.dirty.extend(self.readers.of(query, ChangeKind::Updated));
        }
    }

    fn fire_timers(&mut self, now: Time) {
        let due = self.timers.iter().take_while(|(time, _)| *time <= now);
        self.dirty.extend(due.map(|(_, key)| key.clone()));
    }

    fn next_change(&mut self, state: &State, now: Time) -> Option<RowChange> {
        while let Some(key) = self.dirty.pop_first() {
            if self.is_wanted.as_ref().is_some_and(|is_wanted| !is_wanted(&key)) {
                continue;
            }
            let cx = RowContext::new(state, &key, now, self.requests.contains_key(&*key));
            let value = (self.view.definition().compute)(&cx);
            let inputs = cx.into_inputs();
            let row = Row::new(value, &inputs.reads.unreadable);
            self.set_dependencies(&key, inputs);
            if self.set_checksum(&key, row.as_ref()) {
                return Some(RowChange { view: self.view, key: Arc::unwrap_or_clone(key), row });
            }
        }
        None
    }

    /// Returns whether the row differs from the one before.
    fn set_checksum(&mut self, key: &Arc<ObjectKey>, row: Option<&Row>) -> bool {
        let new = row.map(|row| row.checksum(key));
        // Inserting alone would keep the earlier version's copy of the key.
        let old = self.row_checksums.remove(key);
        self.row_checksums.extend(new.map(|new| (key.clone(), new)));
        self.checksum = self.checksum.wrapping_sub(old.unwrap_or(0)).wrapping_add(new.unwrap_or(0));
        old != new
    }

    fn set_dependencies(&mut self, key: &Arc<ObjectKey>, RowInputs { reads, due, requested }: RowInputs) {
        let new = Dependencies { queries: reads.queries.into_iter().collect(), due, requested };
        let old = self.dependencies.remove(key).unwrap_or_default();

        if old.queries != new.queries {
            self.replace_queries(key, &old.queries, &new.queries);
        }
        if let Some(due) = old.due {
            self.timers.remove(&(due, key.clone()));
        }
        if let Some(due) = new.due {
            self.timers.insert((due, key.clone()));
        }
        if old.requested != new.requested {
            self.replace_request(old.requested, new.requested.clone());
        }

        if new != Dependencies::default() {
            self.dependencies.insert(key.clone(), new);
        }
    }

    fn replace_queries(&mut self, key: &Arc<ObjectKey>, old: &[Query], new: &[Query]) {
        for query in old {
            self.readers.remove(key, query);
        }
        for query in new {
            // An entry lacks the versions that its events replaced, which a query by label or owner would need.
            debug_assert!(query.label_selector().is_none() && query.owner.is_none());
            self.readers.insert(key, query, ChangeKind::Updated);
            self.kinds_read.insert(query.kind.clone());
        }
    }

    /// A row is computed again when the first request for it comes, and when the last one goes.
    fn replace_request(&mut self, old: Option<ObjectKey>, new: Option<ObjectKey>) {
        if let Some(old) = old {
            let count = self.requests.entry(old.clone()).or_insert(1);
            *count -= 1;
            if *count == 0 {
                self.requests.remove(&old);
                self.dirty.insert(old.into());
            }
        }
        if let Some(new) = new {
            let count = self.requests.entry(new.clone()).or_default();
            *count += 1;
            if *count == 1 {
                self.dirty.insert(new.into());
            }
        }
    }
}
