//! Tracks the sizes and ages of a store's sealed segments and digests, and decides which of them expires next.

use std::collections::VecDeque;

use driftlog_engine::{Expiry, Retention, Time};

use super::budget::Budget;
use super::digest::{Digest, PreviousHeads, digest_path, list_digests};
use crate::Result;
use crate::codec::record::to_json;
use crate::disk::{DiskPath, NumberedFile};
use crate::folder::names;
use crate::log::header::{Header, list_segments};

/// A store never takes more than this share of its volume. On a full volume it could not even record an expiry.
const MAX_PERCENT_OF_VOLUME: u64 = 80;

struct SegmentInfo {
    number: u64,
    end_time: Time,
    bytes: u64,
}

struct DigestInfo {
    number: u64,
    bytes: u64,
}

/// Everything in a store except its newest segment and its views. That changes only when a segment is sealed or
/// something expires, so the files need not be listed for each batch.
pub(crate) struct Inventory {
    dir: DiskPath,
    volume_bytes: Option<u64>,
    /// The sealed segments, oldest first.
    segments: VecDeque<SegmentInfo>,
    /// The digests, oldest first.
    digests: Vec<DigestInfo>,
    /// When the segment of the oldest digest ended. `None` until that digest has been read.
    oldest_digest_end: Option<Time>,
    /// The size of the sealed segments, the digests and the store's small files.
    bytes: u64,
    has_warned_of_small_limit: bool,
}

/// The sizes in bytes of the parts of the store that the [`Inventory`] leaves out.
pub(crate) struct ActiveSizes {
    pub newest_segment: u64,
    /// The checkpoint of the newest segment.
    pub checkpoint: u64,
    /// The rows and the restart checkpoint, including the extra space that their next save may need.
    pub views: u64,
}

impl Inventory {
    /// Deletes what `expired` covers, and then lists what is left. `expired` is the log's last expiry.
    pub fn clean_and_list(dir: &DiskPath, expired: Option<&Expiry>) -> Result<Inventory> {
        let log = dir.join(names::LOG);
        let last_expired = expired.map_or(0, |expired| expired.segment);
        update_expired_file(dir, expired)?;
        remove_files_before(&log, last_expired + 1)?;
        remove_files_before(&dir.join(names::AUDIT), expired.map_or(0, |expired| expired.audit_from))?;

        let all_segments = list_segments(&log)?;
        let mut segments = VecDeque::new();
        // If the next header is damaged, a segment counts as ending when the next one does.
        let mut end_time = Time::MAX;
        for [segment, next] in all_segments.array_windows().rev() {
            end_time = Header::read(&next.path)?.map_or(end_time, |next| next.time);
            segments.push_front(SegmentInfo { number: segment.number, end_time, bytes: segment.path.size() });
        }

        // A digest whose expiry is not recorded yet will be written again.
        let digests = list_digests(dir)?.into_iter().filter(|digest| digest.number <= last_expired);
        let views_bytes = dir.join(names::CHECKPOINT).size() + dir.join(names::ROWS).size();
        let active_bytes = all_segments.last().map_or(0, |newest| newest.path.size()) + views_bytes;
        Ok(Inventory {
            dir: dir.clone(),
            volume_bytes: dir.disk.capacity(dir),
            segments,
            digests: digests.map(|digest| DigestInfo { number: digest.number, bytes: digest.path.size() }).collect(),
            oldest_digest_end: None,
            bytes: dir.size().saturating_sub(active_bytes),
            has_warned_of_small_limit: false,
        })
    }

    /// Repeats [`Inventory::clean_and_list`], after a segment was sealed or an expiry was recorded.
    pub fn refresh(&mut self, expired: Option<&Expiry>) -> Result<()> {
        let fresh = Inventory::clean_and_list(&self.dir, expired)?;
        *self = Inventory { has_warned_of_small_limit: self.has_warned_of_small_limit, ..fresh };
        Ok(())
    }

    pub fn budget(&self, limits: &Retention) -> Budget {
        let share_of_volume = self.volume_bytes.map_or(u64::MAX, |bytes| bytes / 100 * MAX_PERCENT_OF_VOLUME);
        Budget { total: limits.size().0.min(share_of_volume) }
    }

    /// When something next expires by age, as far as that is known without reading a file.
    pub fn next_due(&self, limits: &Retention) -> Option<Time> {
        let segment = self.segments.front().map(|oldest| oldest.end_time + limits.age());
        let digest = self.oldest_digest_end.map(|end| end + limits.audit_age());
        segment.into_iter().chain(digest).min()
    }

    /// Returns the expiry to record next, if a limit calls for one. It either drops the oldest digests, or expires the
    /// oldest segment, whose digest is then written here. `last` is the log's last expiry.
    pub fn prepare_expiry(
        &mut self,
        limits: &Retention,
        now: Time,
        active: ActiveSizes,
        last: Option<&Expiry>,
    ) -> Result<Option<Expiry>> {
        let budget = self.budget(limits);
        let largest = self.segments.iter().map(|segment| segment.bytes).fold(active.newest_segment, u64::max);
        let needed = self.bytes + active.newest_segment + active.views + budget.headroom(active.checkpoint, largest);
        let excess = needed.saturating_sub(budget.total);

        // Digests within their own share make way only when no sealed segment is left to expire.
        let digest_bytes: u64 = self.digests.iter().map(|digest| digest.bytes).sum();
        let mut digest_excess = digest_bytes.saturating_sub(budget.for_digests());
        if self.segments.is_empty() {
            digest_excess = digest_excess.max(excess);
        }
        if let Some(first_kept) = self.first_digest_to_keep(digest_excess, now - limits.audit_age())
            && let Some(last) = last
        {
            let mut expiry = last.clone();
            expiry.audit_from = first_kept;
            expiry.reason = if digest_excess > 0 { "maxSize" } else { "auditMaxAge" }.into();
            return Ok(Some(expiry));
        }

        match self.segments.front() {
            Some(oldest) if excess > 0 => self.write_digest(oldest.number, "maxSize", last),
            Some(oldest) if oldest.end_time + limits.age() <= now => self.write_digest(oldest.number, "maxAge", last),
            None if excess > 0 => {
                self.warn_once_of_small_limit(active.checkpoint);
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    fn warn_once_of_small_limit(&mut self, checkpoint: u64) {
        if !self.has_warned_of_small_limit {
            self.has_warned_of_small_limit = true;
            let mebibytes = (16 * checkpoint).div_ceil(1 << 20);
            tracing::warn!(
                "the store's size limit leaves almost no space for history: \
                 this many live objects need a limit of at least {mebibytes}Mi"
            );
        }
    }

    /// Drops digests, oldest first, until `excess` bytes are freed and the rest end after `cutoff`. Returns the number
    /// of the first digest that stays, or `None` if all stay.
    fn first_digest_to_keep(&mut self, mut excess: u64, cutoff: Time) -> Option<u64> {
        let mut first_kept = None;
        for digest in &self.digests {
            if excess == 0 {
                let end = match self.oldest_digest_end {
                    Some(cached) if first_kept.is_none() => cached,
                    // An unreadable digest is evidence of damage, so it stays until its space is needed.
                    _ => Digest::read(&digest_path(&self.dir, digest.number))
                        .map_or(Time::MAX, |(digest, _)| digest.extent.to),
                };
                self.oldest_digest_end = Some(end);
                if end > cutoff {
                    break;
                }
            }
            excess = excess.saturating_sub(digest.bytes);
            first_kept = Some(digest.number + 1);
        }
        first_kept
    }

    /// Writes the digest of the first segment from `oldest` on that still exists, and returns its expiry.
    fn write_digest(&self, oldest: u64, reason: &str, last: Option<&Expiry>) -> Result<Option<Expiry>> {
        let segments = list_segments(&self.dir.join(names::LOG))?;
        let mut remaining = segments.iter().skip_while(|segment| segment.number < oldest);
        let Some(&NumberedFile { number, ref path }) = remaining.next() else { return Ok(None) };
        let next_readable_header = remaining.find_map(|next| Header::read(&next.path).transpose());
        let Some(next) = next_readable_header.transpose()? else { return Ok(None) };

        let mut digest = Digest::of_segment(path, number, &next, last.and_then(PreviousHeads::after))?;
        // Without this note, segments that someone deleted would look as if they had expired.
        let first_missing = last.map_or(1, |last| last.segment + 1);
        if first_missing < number {
            digest.extent.damage = Some(format!("segments {first_missing} to {} were missing before it", number - 1));
        }

        let audit_head = digest.write(&digest_path(&self.dir, number))?;
        let audit_from = last.map_or(number, |last| last.audit_from);
        Ok(Some(Expiry::new(number, next.time, next.previous.to_string(), audit_head.to_string(), audit_from, reason)))
    }
}

/// Makes `expired.json` agree with the log's last expiry.
fn update_expired_file(dir: &DiskPath, expired: Option<&Expiry>) -> Result<()> {
    let file = dir.join(names::EXPIRED);
    let Some(json) = expired.map(to_json) else { return file.remove() };
    let is_current = file.read_if_exists().is_ok_and(|stored| stored.as_ref() == Some(&json));
    if is_current { Ok(()) } else { file.write_atomically(&json) }
}

/// Removes the files that are numbered below `first_kept`, and the temporary files that a crash left.
fn remove_files_before(folder: &DiskPath, first_kept: u64) -> Result<()> {
    let is_obsolete = |name: &String| {
        let number = name.split('.').next().and_then(|number| number.parse::<u64>().ok());
        name.ends_with(".tmp") || number.is_some_and(|number| number < first_kept)
    };
    let mut obsolete: Vec<String> = folder.names()?.into_iter().filter(is_obsolete).collect();
    // The oldest goes first, so that a concurrent reader never finds a gap between two files.
    obsolete.sort();
    for name in &obsolete {
        folder.join(name).remove()?;
    }
    // Otherwise a power cut could bring the files back after their space has been used again.
    obsolete.last().map_or(Ok(()), |name| folder.join(name).sync_name())
}
