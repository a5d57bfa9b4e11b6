//! Checks what is kept of expired segments: the digests form a chain, and the log vouches for its end.

use std::collections::BTreeMap;

use driftlog_engine::{Entry, Expiry, Input, Notice, Time};
use driftlog_store::{Extent, Head};
use serde::Serialize;

use super::{Failure, failure};

/// The part of the history whose events are gone. Its decisions are checked by hash, and cannot be derived again.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Expired {
    /// Records from 1 to this one have expired.
    pub records: u64,
    pub until: Option<Time>,
    /// From when their decisions are kept, and how many those are.
    pub decisions_since: Option<Time>,
    pub decisions: u64,
    /// Of the last digest. It covers the ones before it.
    pub head: Option<Head>,
    /// What could not be read even before it expired.
    pub damage: Vec<String>,
}

#[derive(Default)]
pub(super) struct Digests {
    summary: Expired,
    /// By segment: the digest's head, and the log's head where the segment ended.
    heads: BTreeMap<u64, (Head, Head)>,
    /// The last expiry in the part of the log that is under the hash chain.
    recorded: Option<Expiry>,
}

impl Digests {
    pub fn take(&mut self, extent: &Extent, head: Head, store: &str) -> Result<(), Failure> {
        let wrong = |what: &str| {
            Err(failure(extent.previous.seq() + 1, format!("the digest of segment {} {what}", extent.segment)))
        };
        if extent.store != store {
            return wrong("is of another store");
        }
        if self.summary.head.is_some() && extent.previous_digest != self.summary.head {
            return wrong("does not follow the digest before it: one was changed or removed");
        }
        self.heads.insert(extent.segment, (head, extent.head));
        self.summary.decisions_since.get_or_insert(extent.from);
        (self.summary.records, self.summary.until, self.summary.head) =
            (extent.head.seq(), Some(extent.to), Some(head));
        self.summary.damage.extend(extent.damage.clone());
        Ok(())
    }

    pub fn count(&mut self, entry: &Entry) {
        self.summary.decisions += entry.decisions.len() as u64;
    }

    /// Takes the first checkpoint's word, and then that of each entry of the log.
    pub fn note(&mut self, expiry: Option<&Expiry>) -> Result<(), Failure> {
        let Some(expiry) = expiry else { return Ok(()) };
        self.recorded = Some(expiry.clone());
        match self.heads.get(&expiry.segment) {
            Some((head, _)) if head.to_string() != expiry.audit_head => Err(failure(
                head.seq(),
                format!("the digest of segment {} is not the one that the log recorded", expiry.segment),
            )),
            _ => Ok(()),
        }
    }

    pub fn note_entry(&mut self, entry: &Entry) -> Result<(), Failure> {
        entry.batch.inputs.iter().filter_map(Input::as_notice).try_for_each(|notice| match notice {
            Notice::Expired(expiry) => self.note(Some(expiry)),
            _ => Ok(()),
        })
    }

    /// The digests must end where the log begins.
    pub fn join(&self, previous: Head) -> Result<(), Failure> {
        match self.heads.last_key_value() {
            Some((segment, (_, end))) if *end != previous => {
                Err(failure(end.seq() + 1, format!("the log does not go on from the digest of segment {segment}")))
            }
            _ => Ok(()),
        }
    }

    /// For a whole store: all that is missing before the log's first segment must be recorded as expired.
    pub fn account_for(&mut self, start: Head) -> Result<(), Failure> {
        let expired = self.recorded.as_ref().and_then(|expiry| Some((expiry, expiry.head.parse::<Head>().ok()?)));
        let through = expired.map_or(0, |(_, head)| head.seq());
        if through < start.seq() {
            return Err(failure(
                through + 1,
                format!("records up to {} are missing, and the log does not say that they expired", start.seq()),
            ));
        }
        // A crash can leave the segment of the last expiry in place, and then that stands for its digest.
        let Some((expiry, _)) = expired.filter(|_| start.seq() > 0) else { return Ok(()) };
        let last = expiry.segment - u64::from(through > start.seq());
        let ends = self.heads.keys().next().zip(self.heads.keys().last());
        if expiry.audit_from <= last && ends.is_none_or(|(first, found)| *first > expiry.audit_from || *found < last) {
            return Err(failure(
                start.seq(),
                format!("digests of segments {} to {last} are missing from audit/", expiry.audit_from),
            ));
        }
        (self.summary.records, self.summary.until) = (start.seq(), self.summary.until.or(Some(expiry.until)));
        Ok(())
    }

    pub fn summary(self) -> Option<Expired> {
        Some(self.summary).filter(|summary| summary.records > 0)
    }
}
