//! Judges each write by what the server held when it left, and when it landed.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{Decision, Entry, Id, Span, Time, Verb, WriteRequest};
use serde_json::Value;

use super::{Checked, fail, require};
use crate::api_server::{ApiServer, Revision};

/// The promised age of evidence, and a moment for the batch.
const OLDEST_EVIDENCE: Span = Span::seconds(31);

#[derive(Default)]
pub struct Wire {
    /// When each remedy's evidence was last asked for.
    asked: BTreeMap<Id, Time>,
    /// The deletes and creates that took effect.
    done: BTreeSet<(Id, usize)>,
}

impl Wire {
    pub fn read_sent(&mut self, request: &Decision, now: Time) {
        if let Decision::Read(read) = request {
            self.asked.insert(read.remedy.clone(), now);
        }
    }

    /// Each object that a remedy rests on, and each absence, must have been true at some time since it was asked for.
    /// A later step rests only on the delete before it.
    pub fn write_sent(&self, write: &WriteRequest, entries: &[Entry], server: &ApiServer) -> Checked {
        let remedy = entries.iter().flat_map(|entry| &entry.decisions).find_map(|decision| match decision {
            Decision::Remedy(remedy) if remedy.id == write.remedy => Some(remedy),
            _ => None,
        });
        let Some(remedy) = remedy else { return fail("stale-sight", "a write comes with no evidence") };
        if let Some(previous) = remedy.commands[..write.command].last() {
            let is_still_there = server.get(&previous.target.key)["metadata"]["uid"] == previous.target.uid.as_str();
            require!("paced-steps", !is_still_there, "{} goes on while {} is there", remedy.id, previous.target.key);
            return Ok(());
        }
        let since =
            self.asked.get(&write.remedy).map_or(server.now(), |asked| (*asked).max(server.now() - OLDEST_EVIDENCE));
        let keys: BTreeSet<_> = server.revisions().iter().map(Revision::key).collect();
        // The precondition answers for the target.
        for key in keys.into_iter().filter(|key| **key != write.target.key) {
            let cited = remedy.evidence.objects.iter().find(|cited| cited.object.key == *key);
            let seen = cited.map(|cited| cited.object.resource_version.as_str());
            let mut truths = vec![None];
            for revision in server.revisions().iter().filter(|revision| revision.key() == key) {
                if revision.at < since {
                    truths.clear();
                }
                let is_evidence = remedy.evidence.queries.iter().any(|query| revision.is_listed_by(query));
                truths.push(is_evidence.then(|| revision.event.object.resource_version()));
            }
            let id = &write.remedy;
            require!("stale-sight", truths.contains(&seen), "{id} saw {key} at {seen:?}, but it was at {truths:?}");
        }
        Ok(())
    }

    pub fn write_applied(&mut self, write: &WriteRequest, before: &Value, after: &Value) -> Checked {
        let WriteRequest { remedy, command, verb, target, .. } = write;
        let is_repeat = match verb {
            Verb::Patch => is_same_but_for_stamps(before, after),
            // A delete of an object that is already terminating is accepted, and does nothing.
            _ => before != after && !self.done.insert((remedy.clone(), *command)),
        };
        require!("applied-once", !is_repeat, "{remedy} did its {verb} of {} again", target.key);
        let metadata = &before["metadata"];
        let is_as_seen = metadata["uid"] == target.uid.as_str()
            && (*command > 0 || metadata["resourceVersion"] == target.resource_version.as_str());
        require!("stale-sight", *verb == Verb::Create || is_as_seen, "{remedy} changed an unseen {}", target.key);
        Ok(())
    }
}

fn is_same_but_for_stamps(before: &Value, after: &Value) -> bool {
    const STAMPS: [&str; 3] = ["resourceVersion", "lastTransitionTime", "kubectl.kubernetes.io/restartedAt"];
    match (before, after) {
        (Value::Object(old), Value::Object(new)) => (old.keys().chain(new.keys()))
            .all(|field| STAMPS.contains(&field.as_str()) || is_same_but_for_stamps(&before[field], &after[field])),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_same_but_for_stamps(old, new))
        }
        _ => before == after,
    }
}
