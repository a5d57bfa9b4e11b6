//! Keeps a store within its age and its size. A segment goes in three steps, and a crash between any two is harmless:
//!
//! 1. Its digest is written to `audit/`.
//! 2. The log records an [`Expiry`], which has the digest's hash, so that expiry is never mistaken for tampering.
//! 3. The segment is deleted.

use std::collections::VecDeque;

use driftlog_engine::{Expiry, Retention, Span, Time};

use crate::digest::{self, Digest, digest_path};
use crate::files::Location;
use crate::header::{list_segments, peek_header};
use crate::wire::to_json;
use crate::{Head, Result};

/// A copy of the log's last [`Expiry`], for readers that start at the oldest segment. `verify` trusts only the log.
pub(crate) const MARKER: &str = "expired.json";
/// A store that filled its volume could not even record that a segment had expired.
const PERCENT_OF_VOLUME: u64 = 80;
/// A daemon that crashed in an expiry records its start and its settings before it goes on. This is room for a few.
const RESTART_ROOM: u64 = 4 << 10;

/// How `maxSize` is shared out.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub total: u64,
}

impl Budget {
    pub const UNLIMITED: Budget = Budget { total: u64::MAX };

    /// The entries of one segment: several times its checkpoint, or checkpoints would crowd out history.
    pub fn segment(self, usual: u64, checkpoint: u64) -> u64 {
        usual.min(self.total / 8).max((4 * checkpoint).min(self.total / 4)).max(checkpoint)
    }

    /// Views that would be larger are not kept, which only makes a restart read the whole segment.
    pub fn views(self) -> u64 {
        self.total / 4
    }

    fn audit(self) -> u64 {
        self.total / 3
    }

    /// For the next batch, which may be a list of everything, then the next checkpoint, and a digest.
    /// Where most records are decisions, a digest is nearly as large as its segment.
    fn headroom(self, checkpoint: u64, largest_segment: u64) -> u64 {
        2 * checkpoint + RESTART_ROOM + largest_segment.clamp(self.total / 12, self.total / 3)
    }
}

struct Sealed {
    number: u64,
    ended: Time,
    bytes: u64,
}

/// What the store holds besides its newest segment and its views. It changes only at a roll or an expiry.
pub(crate) struct Inventory {
    dir: Location,
    capacity: Option<u64>,
    segments: VecDeque<Sealed>,
    digests: VecDeque<(u64, u64)>,
    /// When the oldest digest's segment ended, once that has been read.
    oldest_digest: Option<Time>,
    /// All that was counted above, and the small files.
    bytes: u64,
    has_warned: bool,
}

/// The parts of the store that change all the time.
pub(crate) struct Usage {
    pub newest_segment: u64,
    pub checkpoint: u64,
    /// With the room that their next save may need.
    pub views: u64,
}

impl Inventory {
    /// Also finishes what a crash left undone: all that `expired` covers goes, and so does unfinished work.
    pub fn take(dir: &Location, expired: Option<&Expiry>) -> Result<Inventory> {
        let (log, audit) = (dir.join("log"), dir.join("audit"));
        let (through, audit_from) = expired.map_or((0, 0), |expired| (expired.segment, expired.audit_from));
        if let Some(json) =
            expired.map(to_json).filter(|json| dir.join(MARKER).read_if_there().ok().flatten().as_ref() != Some(json))
        {
            dir.join(MARKER).write_whole(&json)?;
        }
        if expired.is_none() {
            dir.join(MARKER).remove()?;
        }
        // Oldest first, so that a reader never finds a hole.
        for (folder, first_kept) in [(&log, through + 1), (&audit, audit_from)] {
            let is_spent = |name: &String| {
                name.ends_with(".tmp")
                    || name
                        .split('.')
                        .next()
                        .and_then(|number| number.parse().ok())
                        .is_some_and(|number: u64| number < first_kept)
            };
            let mut spent: Vec<String> = folder.names()?.into_iter().filter(is_spent).collect();
            spent.sort();
            spent.iter().try_for_each(|name| folder.join(name).remove())?;
        }
        let (all, mut segments) = (list_segments(&log)?, VecDeque::new());
        let mut ended = Time::MAX;
        for pair in all.windows(2).rev() {
            ended = peek_header(&pair[1].1)?.map_or(ended, |next| next.time);
            segments.push_front(Sealed { number: pair[0].0, ended, bytes: pair[0].1.size() });
        }
        let digests = audit.numbered(digest::ENDING)?.into_iter().filter(|(number, _)| *number <= through);
        let changing = all.last().map_or(0, |(_, newest)| newest.size()) + dir.join("views").size();
        Ok(Inventory {
            capacity: dir.disk.capacity(dir),
            segments,
            digests: digests.map(|(number, file)| (number, file.size())).collect(),
            oldest_digest: None,
            bytes: dir.size().saturating_sub(changing),
            has_warned: false,
            dir: dir.clone(),
        })
    }

    pub fn retake(&mut self, expired: Option<&Expiry>) -> Result<()> {
        *self = Inventory { has_warned: self.has_warned, ..Inventory::take(&self.dir, expired)? };
        Ok(())
    }

    pub fn budget(&self, limits: &Retention) -> Budget {
        let of_volume = self.capacity.map_or(u64::MAX, |bytes| bytes / 100 * PERCENT_OF_VOLUME);
        Budget { total: limits.size().0.min(of_volume) }
    }

    /// When something next expires by age, as far as is known without reading a file.
    pub fn next_due(&self, limits: &Retention) -> Option<Time> {
        let segment = self.segments.front().map(|oldest| oldest.ended + limits.age());
        segment.into_iter().chain(self.oldest_digest.map(|ended| ended + limits.audit_age())).min()
    }

    /// Takes step 1 for the oldest segment, or picks old digests to drop, if a limit calls for it.
    pub fn prepare(
        &mut self,
        limits: &Retention,
        now: Time,
        usage: Usage,
        last: Option<&Expiry>,
    ) -> Result<Option<Expiry>> {
        let budget = self.budget(limits);
        let largest = self.segments.iter().map(|sealed| sealed.bytes).fold(usage.newest_segment, u64::max);
        let needed = self.bytes + usage.newest_segment + usage.views + budget.headroom(usage.checkpoint, largest);
        let excess = needed.saturating_sub(budget.total);
        let audit_bytes: u64 = self.digests.iter().map(|(_, bytes)| bytes).sum();
        let audit_excess =
            audit_bytes.saturating_sub(budget.audit()).max(if self.segments.is_empty() { excess } else { 0 });
        if let Some((last, audit_from)) = last.zip(self.first_digest_to_keep(audit_excess, now - limits.audit_age())) {
            let reason = if audit_excess > 0 { "maxSize" } else { "auditMaxAge" };
            let mut shorter = last.clone();
            (shorter.audit_from, shorter.reason) = (audit_from, reason.into());
            return Ok(Some(shorter));
        }
        match self.segments.front() {
            Some(oldest) if excess > 0 => self.digest(oldest.number, "maxSize", last),
            Some(oldest) if oldest.ended + limits.age() <= now => self.digest(oldest.number, "maxAge", last),
            None if excess > 0 && !std::mem::replace(&mut self.has_warned, true) => {
                let least = (16 * usage.checkpoint).div_ceil(1 << 20);
                tracing::warn!(
                    "the store's size limit leaves almost no room for history: the live objects alone call for {least}Mi"
                );
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    /// `None` if all are to be kept.
    fn first_digest_to_keep(&mut self, mut excess: u64, oldest_allowed: Time) -> Option<u64> {
        let mut first = None;
        for (number, bytes) in &self.digests {
            if excess == 0 {
                let known = self.oldest_digest.filter(|_| first.is_none());
                // One that cannot be read stays until space is needed, as evidence of its own damage.
                let read = || {
                    Digest::read(&digest_path(&self.dir.join("audit"), *number))
                        .map_or(Time::MAX, |(digest, _)| digest.extent.to)
                };
                if *self.oldest_digest.insert(known.unwrap_or_else(read)) > oldest_allowed {
                    break;
                }
            }
            (excess, first) = (excess.saturating_sub(*bytes), Some(number + 1));
        }
        first
    }

    fn digest(&self, number: u64, reason: &str, last: Option<&Expiry>) -> Result<Option<Expiry>> {
        let segments = list_segments(&self.dir.join("log"))?;
        let mut from_here = segments.iter().skip_while(|(found, _)| *found < number);
        let Some((number, segment)) = from_here.next() else { return Ok(None) };
        let Some(next) = from_here.find_map(|(_, next)| peek_header(next).transpose()).transpose()? else {
            return Ok(None);
        };
        let before =
            last.and_then(|last| Some((last.head.parse::<Head>().ok()?, last.audit_head.parse::<Head>().ok()?)));
        let mut digest = Digest::of(segment, *number, &next, before)?;
        // Otherwise a segment that someone removed would pass for expired from here on.
        let first_missing = last.map_or(1, |last| last.segment + 1);
        if first_missing < *number {
            digest.extent.damage = Some(format!("segments {first_missing} to {} were missing before it", number - 1));
        }
        let audit_head = digest.write(&digest_path(&self.dir.join("audit"), *number))?;
        let audit_from = last.map_or(*number, |last| last.audit_from);
        Ok(Some(Expiry::new(*number, next.time, next.previous.to_string(), audit_head.to_string(), audit_from, reason)))
    }
}

/// A segment is sealed at this age, so that a quiet cluster's history expires too.
pub(crate) fn segment_life(limits: &Retention) -> Span {
    Span::from_micros(limits.age().micros() / 4)
}
