//! The history of an object: each of its versions, with who wrote it.

pub(crate) mod attribution;
pub(crate) mod revision;

use std::collections::BTreeMap;

use attribution::WriteIndex;
use driftlog_engine::{KindName, Notice, ObjectKey, Time};
use revision::{CLOCK_TOLERANCE, Revision, RevisionTracker};

use crate::{Recording, ReplayResult, ReplayStep, Result, Scan};

type RevisionsByObject = BTreeMap<ObjectKey, Vec<Revision>>;

/// The revisions between `since` and `until` of each object with this kind and name, oldest first.
///
/// Without a namespace, objects in all namespaces match.
pub fn history(
    recording: &Recording,
    kind: &KindName,
    namespace: Option<&str>,
    name: &str,
    [since, until]: [Option<Time>; 2],
) -> Result<(RevisionsByObject, ReplayResult)> {
    let read = |from| read_history(recording, kind, namespace, name, [from, until]);
    let Some(since) = since else { return read(None).map(|all| (all.by_object, all.result)) };
    let count_earlier = |revisions: &[Revision]| revisions.partition_point(|revision| revision.time < since);

    // An audit log may time a write slightly before the version that it made.
    let mut history = read(Some(since - CLOCK_TOLERANCE))?;

    // A checkpoint lacks the objects that were deleted before it, and the audited writes since each object's last
    // version. If the first wanted revision could depend on those, the log must be read from its start.
    let depends_on_checkpoint = |revisions: &Vec<Revision>| {
        let (before, wanted) = revisions.split_at(count_earlier(revisions));
        !wanted.is_empty() && before.last().is_none_or(|last| last.seq < history.first_seq)
    };
    if history.first_seq > 1 && history.by_object.values().any(depends_on_checkpoint) {
        history = read(None)?;
    }

    for revisions in history.by_object.values_mut() {
        revisions.drain(..count_earlier(revisions));
    }
    Ok((history.by_object, history.result))
}

struct History {
    by_object: RevisionsByObject,
    result: ReplayResult,
    /// The number of the first record that was read.
    first_seq: u64,
}

/// Reads the revisions from the last checkpoint before `from`.
fn read_history(
    recording: &Recording,
    kind: &KindName,
    namespace: Option<&str>,
    name: &str,
    [from, until]: [Option<Time>; 2],
) -> Result<History> {
    let is_in_namespace = |own: &str| own.is_empty() || namespace.is_none_or(|namespace| namespace == own);
    let wanted = |key: &ObjectKey| key.name == name && is_in_namespace(&key.namespace) && kind.fits(&key.kind);
    let filter = kind.clone();
    let scan = Scan::changes_since(from).until(until).named(namespace, name).kinds(move |kind| filter.fits(kind));

    let mut tracker = RevisionTracker::default();
    let mut revisions = Vec::new();
    let mut writes = WriteIndex::default();
    let mut left_out = BTreeMap::new();
    let mut first_seq = None;
    let result = recording.read(scan, |step| {
        writes.apply(step, |write| (write.name == name || write.name.is_empty()) && is_in_namespace(&write.namespace));
        match step {
            ReplayStep::Start(state, seq) => {
                first_seq.get_or_insert(seq);
                revisions.extend(tracker.start(state, wanted));
                for object in state.objects().map(|version| &version.object) {
                    if let Some(since) = state.lease_lapsed_since(object) {
                        note_lapse(&mut revisions, object.key(), since);
                    }
                }
            }
            ReplayStep::Entry(entry, _) => {
                for (seq, input) in entry.batch.numbered() {
                    if let Some(event) = input.as_event().filter(|event| wanted(event.object.key())) {
                        let mut revision = tracker.apply(entry.batch.time, seq, event);
                        revision.left_out = left_out.remove(event.object.key()).unwrap_or(0);
                        revisions.push(revision);
                    }
                    match input.as_notice() {
                        Some(Notice::Coalesced { object, versions }) if wanted(object) => {
                            left_out.insert(object.clone(), *versions);
                        }
                        Some(Notice::Lapsed { lease, since }) if wanted(lease) => {
                            note_lapse(&mut revisions, lease, *since)
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        Ok(())
    })?;

    let mut by_object = RevisionsByObject::new();
    for revision in revisions {
        by_object.entry(revision.object.key().clone()).or_default().push(revision);
    }
    for revisions in by_object.values_mut() {
        writes.attribute(revisions);
    }
    Ok(History { by_object, result, first_seq: first_seq.unwrap_or(1) })
}

fn note_lapse(revisions: &mut [Revision], lease: &ObjectKey, since: Time) {
    if let Some(last) = revisions.iter_mut().rfind(|revision| revision.object.key() == lease) {
        last.lapsed_since = Some(since);
    }
}
