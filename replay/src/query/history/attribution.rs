//! Works out which user made each revision, from the writes in an audit log.

use std::collections::BTreeSet;

use driftlog_engine::{AuditedWrite, Name, Object, ObjectKey, Span, Time};
use foldhash::HashMap;

use super::revision::{CLOCK_TOLERANCE, Revision};
use crate::capture::has_finalizers;
use crate::{ReplayStep, TimedWrite};

/// Writes that are further apart than twice the tolerance cannot have made the same revision.
const BURST_GAP: Span = Span::seconds(4);

/// A write that names its version is found even if the audit log's clock is this far off.
pub(crate) const CLOCK_SKEW: Span = Span::minutes(60);

/// The audited writes that a replay has come across, by the namespace and the name of their object.
#[derive(Clone, Default)]
pub(crate) struct WriteIndex(HashMap<(Name, Name), Vec<TimedWrite>>);

impl WriteIndex {
    /// Keeps those writes of a step that `is_wanted` accepts.
    pub fn apply(&mut self, step: ReplayStep, is_wanted: impl Fn(&AuditedWrite) -> bool) {
        let mut add = |(time, write): (Time, &AuditedWrite)| {
            if is_wanted(write) {
                let writes = self.0.entry((write.namespace.clone(), write.name.clone())).or_default();
                writes.insert(writes.partition_point(|(other, _)| *other <= time), (time, write.clone()));
            }
        };
        match step {
            ReplayStep::Entry(entry, _) => {
                let notices = entry.batch.inputs.iter().filter_map(|input| input.as_notice());
                notices.filter_map(|notice| notice.audited_write(entry.batch.time)).for_each(add);
            }
            ReplayStep::AuditLog(writes) => writes.iter().for_each(|(time, write)| add((*time, write))),
            ReplayStep::Start(..) | ReplayStep::Mark(_) => {}
        }
    }

    /// Forgets the writes before this time.
    pub fn forget_before(&mut self, time: Time) {
        self.0.retain(|_, writes| {
            writes.drain(..writes.partition_point(|(other, _)| *other < time));
            !writes.is_empty()
        });
    }

    /// The writes in a period to one object, and the deletions of collections that it may have been in.
    fn of(&self, key: &ObjectKey, from: Time, to: Time) -> Vec<&TimedWrite> {
        let named = |name: &str| {
            let writes = self.0.get(&(key.namespace.clone(), name.into())).map_or(&[][..], Vec::as_slice);
            writes[writes.partition_point(|(time, _)| *time < from)..].iter().take_while(move |(time, _)| *time <= to)
        };
        let of_collections = named("").filter(|(_, write)| write.verb == "deletecollection");
        let mut writes = Vec::from_iter(named(&key.name).chain(of_collections).filter(|it| it.1.is_to_kind(&key.kind)));
        writes.sort_by_key(|(time, _)| *time);
        // The daemon may have recorded a write that an audit log beside its store has too.
        writes.dedup();
        writes
    }

    /// Sets [`Revision::user`] on consecutive revisions of one object.
    ///
    /// A write that names a resourceVersion is matched by that. Any other is matched by its time, and counts only if no
    /// other user could have made the same revision.
    pub fn attribute(&self, revisions: &mut [Revision]) {
        let (Some(first), Some(last)) = (revisions.first(), revisions.last()) else { return };
        // A snapshot's version may be of any age. One that follows another was written after that was seen.
        let from = if first.seq == 0 { first.time - CLOCK_SKEW } else { Time::MIN };
        let writes = self.of(first.object.key(), from, last.time + CLOCK_SKEW);
        if writes.is_empty() {
            return;
        }
        let stages: Vec<Stage> = revisions.iter().map(Stage::of).collect();
        let unmatched = match_by_version(revisions, &stages, writes);

        let mut candidates = vec![Candidates::default(); revisions.len()];
        let unpaired = pair_in_order(revisions, &stages, unmatched, &mut candidates);
        match_by_time(revisions, &stages, unpaired, &mut candidates);
        for (revision, candidates) in revisions.iter_mut().zip(candidates) {
            if let Some(user) = candidates.only_user()
                && !revision.differs_only_in_redaction()
            {
                revision.user.get_or_insert_with(|| user.clone());
            }
        }
    }
}

/// Returns the writes that name none of these versions.
fn match_by_version<'a>(
    revisions: &mut [Revision],
    stages: &[Stage],
    mut writes: Vec<&'a TimedWrite>,
) -> Vec<&'a TimedWrite> {
    let versions = (0..revisions.len()).filter(|at| !revisions[*at].change.removes());
    let by_version: HashMap<Name, usize> =
        versions.rev().map(|at| (revisions[at].object.resource_version().into(), at)).collect();
    writes.retain(|(_, write)| {
        let named = by_version.get(&write.resource_version).filter(|_| !write.resource_version.is_empty());
        let named = named.filter(|at| stages[**at].can_result_from(write) && revisions[**at].user.is_none());
        named.inspect(|at| revisions[**at].user = Some(write.actor.clone())).is_none()
    });
    writes
}

/// A controller answers a write within milliseconds, which is less than the two clocks differ by. So where a burst has
/// as many writes as revisions, they are paired by their order. Returns the other writes.
fn pair_in_order<'a>(
    revisions: &[Revision],
    stages: &[Stage],
    writes: Vec<&'a TimedWrite>,
    candidates: &mut [Candidates<'a>],
) -> Vec<&'a TimedWrite> {
    let (pairable, mut unpaired): (Vec<_>, Vec<_>) =
        writes.into_iter().partition(|(_, write)| write.resource_version.is_empty() && !write.is_to_status());
    let is_open = |at: &usize| stages[*at] != Stage::StatusWritten && revisions[*at].user.is_none();
    let open = Vec::from_iter((0..revisions.len()).filter(is_open));
    for burst in pairable.chunk_by(|earlier, later| later.0 - earlier.0 <= BURST_GAP) {
        let start = open.partition_point(|at| revisions[*at].time < burst[0].0 - CLOCK_TOLERANCE);
        let end = open.partition_point(|at| revisions[*at].time <= burst[burst.len() - 1].0 + CLOCK_TOLERANCE);
        let pairs = || burst.iter().zip(&open[start..end]);
        if burst.len() == end - start && pairs().all(|((_, write), at)| stages[*at].can_result_from(write)) {
            pairs().for_each(|((_, write), at)| _ = candidates[*at].at_same_time.insert(&write.actor));
        } else {
            unpaired.extend(burst);
        }
    }
    unpaired
}

fn match_by_time<'a>(
    revisions: &[Revision],
    stages: &[Stage],
    writes: Vec<&'a TimedWrite>,
    candidates: &mut [Candidates<'a>],
) {
    for (time, write) in writes {
        // A write with a resourceVersion can still be a removal: its response shows a version that someone else made.
        let may_match = |at: &usize| write.resource_version.is_empty() || revisions[*at].change.removes();
        let start = revisions.partition_point(|revision| revision.time < *time - CLOCK_TOLERANCE);
        let end = revisions.partition_point(|revision| revision.time <= *time + CLOCK_TOLERANCE);
        let possible = (start..end).filter(|at| stages[*at].can_result_from(write) && may_match(at));

        // A write to the status can change a label too, and a kind without that subresource has its status written
        // like any other field. Both are the rarer case.
        let is_other_part = |at: usize| (stages[at] == Stage::StatusWritten) != write.is_to_status();
        let distance = |at: usize| (revisions[at].time - *time).max(*time - revisions[at].time);
        if let Some(at) = possible.min_by_key(|at| (is_other_part(*at), distance(*at))) {
            candidates[at].at_same_time.insert(&write.actor);
            continue;
        }

        // Between two snapshots, an object may have been both edited and marked for deletion.
        let next = revisions.partition_point(|revision| revision.time <= *time);
        let can_be_next = |stage: &Stage| *stage == Stage::Terminating || stage.can_result_from(write);
        let is_possible = next > 0 && stages.get(next).is_some_and(can_be_next) && may_match(&next);
        if is_possible && could_be_seen_late(*time, write, &revisions[next]) {
            candidates[next].since_previous.insert(&write.actor);
        }
    }
}

/// Whether a write may have made a revision that was recorded long after it. Mostly such a write changed nothing.
fn could_be_seen_late(time: Time, write: &AuditedWrite, revision: &Revision) -> bool {
    if write.name.is_empty() {
        // The selector of a deleted collection is not known, so only the time can tie it to an object.
        return false;
    }
    if write.verb.starts_with("delete") || write.is_to_status() || revision.is_status_only() {
        return true;
    }
    // A write that changes something renews its manager's time in managedFields.
    let mut times = revision.object.writers().filter_map(|(_, time)| time).peekable();
    times.peek().is_none() || times.any(|written| written + BURST_GAP >= time)
}

/// The users whose writes could have made one revision.
#[derive(Clone, Default)]
struct Candidates<'a> {
    at_same_time: BTreeSet<&'a Name>,
    since_previous: BTreeSet<&'a Name>,
}

impl<'a> Candidates<'a> {
    fn only_user(&self) -> Option<&'a Name> {
        let users = if self.at_same_time.is_empty() { &self.since_previous } else { &self.at_same_time };
        users.first().copied().filter(|_| users.len() == 1)
    }
}

/// Where a revision is in the object's life, which decides the verbs that can have caused it.
///
/// Deleting an object with finalizers takes two requests. The delete only sets `deletionTimestamp`, and the object goes
/// with the update that removes its last finalizer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// A version in which only the status changed.
    StatusWritten,
    /// Any other ordinary version.
    Written,
    /// The first version with a `deletionTimestamp`.
    Terminating,
    /// The removal of an object that was waiting for finalizers.
    Finalized,
    /// Any other removal.
    Deleted,
}

impl Stage {
    fn of(revision: &Revision) -> Stage {
        let previous = revision.previous.as_deref().filter(|_| !revision.is_recreated());
        let was_waiting = |object: &Object| is_terminating(object) && has_finalizers(object);
        match previous {
            Some(previous) if revision.change.removes() && was_waiting(previous) => Stage::Finalized,
            _ if revision.change.removes() => Stage::Deleted,
            Some(previous) if is_terminating(&revision.object) && !is_terminating(previous) => Stage::Terminating,
            _ if revision.is_status_only() => Stage::StatusWritten,
            _ => Stage::Written,
        }
    }

    fn can_result_from(self, write: &AuditedWrite) -> bool {
        let verb = &write.verb;
        let is_deletion = verb.starts_with("delete");
        match self {
            Stage::StatusWritten | Stage::Written | Stage::Finalized => !is_deletion,
            // An eviction is logged as the creation of a subresource.
            Stage::Terminating => is_deletion || verb == "create",
            Stage::Deleted => is_deletion,
        }
    }
}

fn is_terminating(object: &Object) -> bool {
    object.deleted_at().is_some()
}
