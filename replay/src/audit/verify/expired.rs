//! Verifies the expired part of a store.
//!
//! When retention removes a segment, it leaves a digest with the segment's decisions. The digests form a hash chain of
//! their own, and the log records the end of that chain.

use std::collections::BTreeMap;

use driftlog_engine::{Entry, Expiry, Input, Notice, Time};
use driftlog_store::{DigestExtent, Head};
use serde::Serialize;

use super::failure::{Failure, Verdict};

/// The part of the history whose events have expired. Its decisions are checked by hash, but cannot be derived again.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Expired {
    /// Records from 1 to this one have expired.
    pub records: u64,
    /// The time of the last expired entry.
    pub until: Option<Time>,
    /// The time from which the decisions are still kept.
    pub decisions_since: Option<Time>,
    /// The number of decisions that are still kept.
    pub decisions: u64,
    /// The head of the last digest, which covers all digests before it.
    pub head: Option<Head>,
    /// The parts of the log that were already damaged when they expired.
    pub damage: Vec<String>,
}

#[derive(Default)]
pub(super) struct DigestCheck {
    summary: Expired,
    /// By segment: the digest's head, and the log's head where the segment ended.
    heads: BTreeMap<u64, (Head, Head)>,
    /// The last expiry that the log itself records.
    recorded: Option<Expiry>,
}

impl DigestCheck {
    pub fn check_digest(&mut self, extent: &DigestExtent, head: Head, store: &str) -> Verdict {
        let wrong = |what: &str| {
            Err(Failure::at(extent.previous.seq() + 1, format!("the digest of segment {} {what}", extent.segment)))
        };
        if extent.store != store {
            return wrong("belongs to another store");
        }
        if self.summary.head.is_some() && extent.previous_digest != self.summary.head {
            return wrong("does not follow the digest before it: one was changed or removed");
        }

        self.heads.insert(extent.segment, (head, extent.head));
        self.summary.decisions_since.get_or_insert(extent.from);
        self.summary.records = extent.head.seq();
        self.summary.until = Some(extent.to);
        self.summary.head = Some(head);
        self.summary.damage.extend(extent.damage.clone());
        Ok(())
    }

    pub fn count(&mut self, entry: &Entry) {
        self.summary.decisions += entry.decisions.len() as u64;
    }

    /// Checks that an expiry, from the first checkpoint or from an entry, matches the digest of its segment.
    pub fn check_expiry(&mut self, expiry: Option<&Expiry>) -> Verdict {
        let Some(expiry) = expiry else { return Ok(()) };
        self.recorded = Some(expiry.clone());
        match self.heads.get(&expiry.segment) {
            Some((head, _)) if head.to_string() != expiry.audit_head => Err(Failure::at(
                head.seq(),
                format!("the digest of segment {} is not the one that the log recorded", expiry.segment),
            )),
            _ => Ok(()),
        }
    }

    pub fn check_entry(&mut self, entry: &Entry) -> Verdict {
        entry.batch.inputs.iter().filter_map(Input::as_notice).try_for_each(|notice| match notice {
            Notice::Expired(expiry) => self.check_expiry(Some(expiry)),
            _ => Ok(()),
        })
    }

    /// The digests must end where the log begins.
    pub fn check_log_follows(&self, previous: Head) -> Verdict {
        match self.heads.last_key_value() {
            Some((segment, (_, end))) if *end != previous => Err(Failure::at(
                end.seq() + 1,
                format!("the log does not continue from the digest of segment {segment}"),
            )),
            _ => Ok(()),
        }
    }

    /// Checks that the log records the expiry of everything before `start`, and that the digests for it exist.
    pub fn check_missing_records_expired(&mut self, start: Head) -> Verdict {
        let expired = self.recorded.as_ref().and_then(|expiry| Some((expiry, expiry.head.parse::<Head>().ok()?)));
        let through = expired.map_or(0, |(_, head)| head.seq());
        if through < start.seq() {
            return Err(Failure::at(
                through + 1,
                format!("records up to {} are missing, and the log does not say that they expired", start.seq()),
            ));
        }

        // After a crash, the last expired segment may still exist. It then takes the place of its digest.
        let Some((expiry, _)) = expired.filter(|_| start.seq() > 0) else { return Ok(()) };
        let last = expiry.segment - u64::from(through > start.seq());
        let ends = self.heads.keys().next().zip(self.heads.keys().last());
        if expiry.audit_from <= last && ends.is_none_or(|(first, found)| *first > expiry.audit_from || *found < last) {
            return Err(Failure::at(
                start.seq(),
                format!("digests of segments {} to {last} are missing from audit/", expiry.audit_from),
            ));
        }

        self.summary.records = start.seq();
        self.summary.until = self.summary.until.or(Some(expiry.until));
        Ok(())
    }

    pub fn summary(self) -> Option<Expired> {
        Some(self.summary).filter(|summary| summary.records > 0)
    }
}
