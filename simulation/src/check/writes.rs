//! The checkers `stale-sight`, `paced-steps` and `applied-once`. They judge each write by what the API server held when
//! the write left, and when it arrived.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{Decision, Entry, Id, ObjectKey, ReadRequest, Remedy, Span, Time, Verb, WriteRequest};
use serde_json::Value;

use super::{Checked, fail, require};
use crate::api_server::{ApiServer, Revision};

/// driftlog promises 30 seconds of recorded time, which can run 10% slow. The rest is a moment for the batch.
const OLDEST_EVIDENCE: Span = Span::seconds(34);

#[derive(Default)]
pub struct WriteChecker {
    /// When the server was last asked for each remedy's evidence.
    asked_at: BTreeMap<Id, Time>,
    /// The deletes and creates that took effect, by remedy and step.
    applied: BTreeSet<(Id, usize)>,
    /// When each freeze of the process ended, and how much older evidence may be because of it. Oldest first.
    freezes: Vec<(Time, Span)>,
}

/// What the engine knew when it decided on a write.
pub struct WriteBasis {
    remedy: Remedy,
    asked_at: Time,
}

impl WriteChecker {
    pub fn note_read(&mut self, read: &ReadRequest, now: Time) {
        self.asked_at.insert(read.remedy.clone(), now);
    }

    pub fn note_freeze(&mut self, end: Time, allowance: Span) {
        self.freezes.push((end, allowance));
    }

    /// `entry` is the one that has the write.
    pub fn basis_of(&self, write: &WriteRequest, entry: &Entry, now: Time) -> Checked<WriteBasis> {
        for decision in &entry.decisions {
            if let Decision::Remedy(remedy) = decision
                && remedy.id == write.remedy
            {
                let asked_at = self.asked_at.get(&remedy.id).copied().unwrap_or(now);
                return Ok(WriteBasis { remedy: Remedy::clone(remedy), asked_at });
            }
        }
        fail("stale-sight", format!("the write of {} comes with no evidence", write.remedy))
    }

    /// Judges a write as it leaves. Each object that the remedy rests on, and each absence, must have been true at some
    /// time since the server was asked. A later step rests only on the delete before it.
    pub fn check_evidence(&self, write: &WriteRequest, basis: &WriteBasis, server: &ApiServer) -> Checked {
        let remedy = &basis.remedy;
        let id = &remedy.id;
        if let Some(previous) = remedy.commands[..write.command].last() {
            let is_still_there = server.get(&previous.target.key)["metadata"]["uid"] == previous.target.uid.as_str();
            require!("paced-steps", !is_still_there, "{id} goes on while {} still exists", previous.target.key);
            return Ok(());
        }

        let since = basis.asked_at.max(self.oldest_allowed(server.now()));
        let keys: BTreeSet<&ObjectKey> = server.revisions().iter().map(Revision::key).collect();
        // The write's precondition covers the target.
        for key in keys.into_iter().filter(|key| **key != write.target.key) {
            let cited = remedy.evidence.objects.iter().find(|cited| cited.object.key == *key);
            let seen = cited.map(|cited| cited.object.resource_version.as_str());
            let actual = versions_since(since, key, remedy, server);
            require!("stale-sight", actual.contains(&seen), "{id} saw {key} at {seen:?}, but it was at {actual:?}");
        }
        Ok(())
    }

    /// The earliest time at which the evidence of a write that leaves `now` may last have been true.
    fn oldest_allowed(&self, now: Time) -> Time {
        let mut oldest = now - OLDEST_EVIDENCE;
        for (end, allowance) in self.freezes.iter().rev() {
            if *end > oldest {
                oldest = oldest - *allowance;
            }
        }
        oldest
    }

    /// Judges a write that the server has accepted, by its target before and after.
    pub fn check_effect(&mut self, write: &WriteRequest, before: &Value, after: &Value) -> Checked {
        let WriteRequest { remedy, command, verb, target, .. } = write;
        let is_repeat = match verb {
            Verb::Patch => differs_only_in_stamps(before, after),
            // A delete of an object that is already terminating is accepted, and does nothing.
            _ => before != after && !self.applied.insert((remedy.clone(), *command)),
        };
        require!("applied-once", !is_repeat, "{remedy} did its {verb} of {} again", target.key);

        let metadata = &before["metadata"];
        let is_as_seen = metadata["uid"] == target.uid.as_str()
            && (*command > 0 || metadata["resourceVersion"] == target.resource_version.as_str());
        require!("stale-sight", *verb == Verb::Create || is_as_seen, "{remedy} changed an unseen {}", target.key);
        Ok(())
    }
}

/// The versions that the remedy's queries would have returned for `key` at any time since `since`. `None` stands for a
/// time at which they would not have returned the object.
fn versions_since<'a>(since: Time, key: &ObjectKey, remedy: &Remedy, server: &'a ApiServer) -> Vec<Option<&'a str>> {
    let mut versions = vec![None];
    for revision in server.revisions().iter().filter(|revision| revision.key() == key) {
        if revision.at < since {
            versions.clear();
        }
        let is_evidence = remedy.evidence.queries.iter().any(|query| revision.is_listed_by(query));
        versions.push(is_evidence.then(|| revision.event.object.resource_version()));
    }
    versions
}

/// Whether two versions are the same, apart from the fields that change with every write.
fn differs_only_in_stamps(before: &Value, after: &Value) -> bool {
    const STAMPS: [&str; 3] = ["resourceVersion", "lastTransitionTime", "kubectl.kubernetes.io/restartedAt"];
    match (before, after) {
        (Value::Object(old), Value::Object(new)) => {
            let mut fields = old.keys().chain(new.keys()).filter(|field| !STAMPS.contains(&field.as_str()));
            fields.all(|field| differs_only_in_stamps(&before[field], &after[field]))
        }
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| differs_only_in_stamps(old, new))
        }
        _ => before == after,
    }
}
