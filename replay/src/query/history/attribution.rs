//! Works out which user made each revision, from the writes in an audit log.

use std::collections::{BTreeSet, HashMap};

use driftlog_engine::{AuditedWrite, Name, Object, ObjectKey, Time};

use super::revision::{CLOCK_TOLERANCE, Revision};
use crate::capture::has_finalizers;

/// Sets [`Revision::user`] on the revisions of one object, which must be in order of time.
///
/// A write that names a resourceVersion is matched by that. Any other is matched by its time, and counts only if no
/// other user could have made the same revision.
pub(crate) fn attribute(key: &ObjectKey, revisions: &mut [Revision], writes: &[(Time, AuditedWrite)]) {
    if writes.is_empty() {
        return;
    }
    let is_for_object = |write: &AuditedWrite| {
        write.group == key.kind.group && write.namespace == key.namespace && key.kind.has_plural(&write.resource)
    };
    let stages: Vec<Stage> = revisions.iter().map(Stage::of).collect();
    let versions = (0..revisions.len()).filter(|at| !revisions[*at].change.removes());
    let by_version: HashMap<Name, usize> =
        versions.rev().map(|at| (revisions[at].object.resource_version().into(), at)).collect();

    let mut candidates = vec![Candidates::default(); revisions.len()];
    // For each verb, the indexes of the revisions that it can have caused.
    let mut by_verb: HashMap<&str, Vec<usize>> = HashMap::new();
    for (time, write) in writes.iter().filter(|(_, write)| is_for_object(write)) {
        let named = by_version.get(&write.resource_version).filter(|_| !write.resource_version.is_empty());
        if let Some(&at) = named.filter(|at| stages[**at].can_result_from(&write.verb))
            && revisions[at].user.is_none()
        {
            revisions[at].user = Some(write.actor.clone());
            continue;
        }

        // A write with a resourceVersion can still be a removal: its response shows a version that someone else made.
        let may_match = |at: &usize| write.resource_version.is_empty() || revisions[*at].change.removes();
        let possible = by_verb
            .entry(&write.verb)
            .or_insert_with(|| (0..stages.len()).filter(|at| stages[*at].can_result_from(&write.verb)).collect());
        let (earlier, later) = possible.split_at(possible.partition_point(|at| revisions[*at].time <= *time));
        let distance = |at: usize| (revisions[at].time - *time).max(*time - revisions[at].time);
        let nearest =
            earlier.last().into_iter().chain(later.first()).copied().filter(may_match).min_by_key(|at| distance(*at));
        if let Some(at) = nearest.filter(|at| distance(*at) <= CLOCK_TOLERANCE) {
            candidates[at].at_same_time.insert(&write.actor);
            continue;
        }

        // Between two snapshots, an object may have been both edited and marked for deletion.
        let next = revisions.partition_point(|revision| revision.time <= *time);
        let can_be_next = |stage: &Stage| *stage == Stage::Terminating || stage.can_result_from(&write.verb);
        if next > 0 && stages.get(next).is_some_and(can_be_next) && may_match(&next) {
            candidates[next].since_previous.insert(&write.actor);
        }
    }

    for (revision, candidates) in revisions.iter_mut().zip(candidates) {
        if let Some(user) = candidates.only_user()
            && !revision.differs_only_in_redaction()
        {
            revision.user.get_or_insert_with(|| user.clone());
        }
    }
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
    /// An ordinary version.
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
            _ => Stage::Written,
        }
    }

    fn can_result_from(self, verb: &str) -> bool {
        let is_deletion = verb.starts_with("delete");
        match self {
            Stage::Written | Stage::Finalized => !is_deletion,
            // An eviction is logged as the creation of a subresource.
            Stage::Terminating => is_deletion || verb == "create",
            Stage::Deleted => is_deletion,
        }
    }
}

fn is_terminating(object: &Object) -> bool {
    object.deleted_at().is_some()
}
