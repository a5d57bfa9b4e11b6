//! Compares the cluster at two points in time.

use std::collections::BTreeMap;
use std::sync::Arc;

use driftlog_engine::{Input, Kind, KindName, Object, ObjectKey, Span, State, Time, align_redaction};

use super::edits::is_generated;
use crate::{Edit, EditFeed, Recording, ReplayResult, ReplayStep, Result, Scan};

const MAX_EDITS: usize = 10;

/// One object at the start and at the end of a period.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NetChange {
    /// The object at the start, or `None` if it did not exist. A value that is redacted on only one side is copied from
    /// `after`, so that it does not look like a change.
    pub before: Option<Arc<Object>>,
    /// The object at the end, or `None` if it did not exist.
    pub after: Option<Arc<Object>>,
    /// The number of events for the object within the period.
    pub events: u64,
    /// The time of the last of those events.
    pub last_event_at: Time,
    /// The last ten changes of the object's intent within the period, oldest first, without their fields. The routine
    /// work of Kubernetes' own controllers is left out.
    pub edits: Vec<Edit>,
}

/// The objects that had an event after `from` and up to `to`, including those that were created and deleted again.
///
/// An event counts only if its object is of `kind`, where that is given, and `wanted` accepts it.
pub fn changes_between(
    recording: &Recording,
    from: Time,
    to: Option<Time>,
    kind: Option<KindName>,
    wanted: impl Fn(&Object) -> bool,
) -> Result<(BTreeMap<ObjectKey, NetChange>, ReplayResult)> {
    // Most versions are those of generated pods and ReplicaSets, so their writers are looked for only on request.
    let has_kind = kind.is_some();
    let fits = move |own: &Kind| kind.as_ref().is_none_or(|kind| kind.fits(own));
    let mut start = None;
    let mut events = BTreeMap::<ObjectKey, (u64, Time)>::new();
    let mut edits = BTreeMap::<ObjectKey, Vec<Edit>>::new();
    let mut keep = |edit: Edit| {
        let of_object = edits.entry(edit.object.clone()).or_default();
        of_object.push(Edit { fields: Vec::new(), ..edit });
        of_object.drain(..of_object.len().saturating_sub(MAX_EDITS));
    };
    let mut feed = EditFeed::new(Some(from + Span::from_micros(1)), |object| {
        fits(&object.key().kind) && (has_kind || !is_generated(object.key())) && wanted(object)
    });
    let result = recording.read(Scan::default().after(from).until(to).kinds(fits.clone()), |step| {
        feed.apply(step, &mut keep);
        match step {
            ReplayStep::Mark(state) => start = Some(state.clone()),
            ReplayStep::Entry(entry, _) if start.is_some() => {
                let objects = entry.batch.inputs.iter().filter_map(Input::as_event).map(|event| &event.object);
                for object in objects.filter(|object| fits(&object.key().kind) && wanted(object)) {
                    let (count, last) = events.entry(object.key().clone()).or_default();
                    *count += 1;
                    *last = entry.batch.time;
                }
            }
            _ => {}
        }
        Ok(())
    })?;

    feed.settle(Time::MAX, &mut keep);

    let start = start.unwrap_or_default();
    let object = |state: &State, key: &ObjectKey| state.get(key).map(|version| version.object.clone());
    let changes = events.into_iter().map(|(key, (events, last_event_at))| {
        let after = object(&result.state, &key);
        let before = object(&start, &key).map(|before| match &after {
            Some(after) => align_redaction(&before, after),
            None => before,
        });
        let edits = edits.remove(&key).unwrap_or_default();
        (key, NetChange { before, after, events, last_event_at, edits })
    });
    Ok((changes.collect(), result))
}
