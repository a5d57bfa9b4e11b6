//! Reads a store's digests and segments in order, and reports where one does not follow from the one before.

use std::collections::VecDeque;
use std::path::Path;

use driftlog_engine::{Entry, State, Time};

use super::header::Header;
use super::index::Index;
use super::restriction::Restriction;
use super::segment_reader::SegmentReader;
use crate::codec::decoder::Decoded;
use crate::disk::{DiskPath, NumberedFile};
use crate::folder::names;
use crate::retention::digest::{Digest, digest_path};
use crate::{Damage, DigestExtent, Error, Head, Origin, Result, Selection, Store};

/// What a [`Cursor`] yields.
#[derive(Debug)]
#[non_exhaustive]
pub enum Item {
    /// The start of a segment, or of the digest of an expired one.
    Checkpoint(Checkpoint),
    /// A batch of inputs, and the decisions that the engine made for it.
    Entry(Entry),
    /// A part of the log that cannot be read. Reading continues at the next checkpoint, if there is one.
    Damage(Damage),
}

/// The state at the start of a segment.
#[derive(Debug)]
#[non_exhaustive]
pub struct Checkpoint {
    /// The ledger, and those live objects that the [`Selection`] asks for.
    pub state: Box<State>,
    /// The number of the next record.
    pub seq: u64,
    /// Whether the entries read so far lead to exactly this point. A reader that applied them has this state already.
    pub continues: bool,
    /// Set if this is the digest of an expired segment: what the digest covers, and the digest's own head.
    pub digest: Option<(Box<DigestExtent>, Head)>,
    /// The head of the log before this checkpoint.
    pub previous: Head,
}

/// An iterator over the checkpoints and entries of a store, oldest first. [`Store::read`] makes one.
pub struct Cursor {
    store: Store,
    selection: Selection,
    /// The digests that are still to be read. They come before the segments.
    digests: VecDeque<NumberedFile>,
    /// The rest of the digest that is being read.
    digest_entries: Box<dyn Iterator<Item = Entry> + Send>,
    /// The segments that are still to be read.
    segments: VecDeque<NumberedFile>,
    /// The segment that is being read.
    reader: Option<SegmentReader>,
    /// The number that the next segment must have and the head that it must start from, if those are known.
    expected: Option<(u64, Head)>,
    /// Whether the current segment follows directly from the entries that were yielded before it.
    continues: bool,
    /// The current segment is left after the first entry that reaches this record.
    end: u64,
    /// What [`Cursor::counts`] was at the end of the last segment that was closed.
    closed_counts: [u64; 2],
    /// The head at the end of the last segment that was closed.
    closed_head: Option<Head>,
    successor: Option<DiskPath>,
    /// Set if the log ends in a way that a finished import never does.
    early_end: Option<Damage>,
    restriction: Option<Restriction>,
}

impl Cursor {
    pub(crate) fn open(store: &Store, selection: Selection) -> Result<Cursor> {
        let (mut segments, expired) = store.unexpired_segments()?;

        let may_start_anywhere = store.period()?.is_some() || store.archived_from()? > Some(1);
        let mut expected = match expired {
            _ if may_start_anywhere => None,
            Some(expired) => expired.head.parse().ok().map(|head| (expired.segment + 1, head)),
            None => Some((1, Head::default())),
        };
        let mut digests = if selection.includes_expired { store.digests_before(segments.first())? } else { Vec::new() };

        if let Some(from) = selection.from {
            let start = last_segment_starting_by(&segments, from)?;
            if start > 0 {
                segments.drain(..start);
                digests.clear();
                expected = None;
            }
        }

        // A first import that was killed leaves no log folder and has lost nothing, but an empty folder is a loss.
        let log = store.dir.join(names::LOG);
        let is_emptied = segments.is_empty() && log.exists() && !store.is_exported_period();
        Ok(Cursor {
            store: store.clone(),
            selection,
            digests: digests.into(),
            digest_entries: Box::new(std::iter::empty()),
            segments: segments.into(),
            reader: None,
            expected,
            continues: false,
            end: u64::MAX,
            closed_counts: [0; 2],
            closed_head: None,
            successor: None,
            early_end: is_emptied.then(|| early_end(&log, 0, "it has no segment")),
            restriction: store.visibility.clone().map(Restriction::new),
        })
    }

    /// The head after the last item, if a commit ends there.
    pub fn head(&self) -> Option<Head> {
        self.reader.as_ref().map_or(self.closed_head, SegmentReader::head)
    }

    /// The number of events read so far, and the number of objects that exist at this point. Both include the objects
    /// that the selection leaves out. For a restricted store they count only what was yielded.
    pub fn counts(&self) -> [u64; 2] {
        if let Some(restriction) = &self.restriction {
            return restriction.counts();
        }
        let Some(reader) = &self.reader else { return self.closed_counts };
        let [earlier_events, _] = self.closed_counts;
        [earlier_events + reader.decoder.events, reader.decoder.live_objects]
    }

    /// The path of the segment that must follow the last one that was read, if that one is sealed.
    pub fn successor(&self) -> Option<&Path> {
        self.successor.as_deref()
    }

    /// Whether an imported store has lost its end. Call this after the last item.
    ///
    /// A daemon's log may end anywhere after a crash. An import is written all at once and ends with a head frame, so
    /// any other end proves that records are missing.
    pub fn cut_short(&self) -> Option<Damage> {
        self.early_end.clone().filter(|_| self.store.manifest.origin == Origin::Import)
    }

    fn advance(&mut self) -> Result<Option<Item>> {
        loop {
            let item = if let Some(entry) = self.digest_entries.next() {
                Some(Item::Entry(entry))
            } else if let Some(digest) = self.digests.pop_front() {
                self.start_digest(&digest)?.map(Item::Checkpoint)
            } else if self.reader.is_some() {
                self.read_from_segment()?
            } else if let Some(segment) = self.segments.pop_front() {
                self.start_segment(&segment)?.map(Item::Damage)
            } else {
                return Ok(None);
            };
            if item.is_some() {
                return Ok(item);
            }
        }
    }

    /// Returns the digest's checkpoint, or `None` if retention has just deleted the digest.
    fn start_digest(&mut self, file: &NumberedFile) -> Result<Option<Checkpoint>> {
        if self.selection.ends.get(&file.number) == Some(&0) {
            return Ok(None);
        }
        let (digest, head) = match Digest::read(&file.path) {
            Err(error) if self.has_expired_since_listing(&error, file.number) => return Ok(None),
            read => read?,
        };
        let extent = Box::new(digest.extent.clone());
        let (state, entries) = digest.into_history();
        self.digest_entries = Box::new(entries);
        Ok(Some(Checkpoint {
            state: Box::new(state),
            seq: extent.previous.seq + 1,
            continues: false,
            previous: extent.previous,
            digest: Some((extent, head)),
        }))
    }

    /// Opens a segment, unless it can be skipped or has just expired. If it does not follow from the segment before,
    /// returns that as damage; the segment is then still read.
    fn start_segment(&mut self, segment: &NumberedFile) -> Result<Option<Damage>> {
        let is_first = self.closed_head.is_none();
        let is_unrelated = self.can_skip(segment);
        let chosen_end = self.selection.ends.get(&segment.number).copied().filter(|_| self.has_fitting_header(segment));
        self.end = if is_unrelated { 0 } else { chosen_end.unwrap_or(u64::MAX) };
        let expected = self.expected.take();
        if is_unrelated && !is_first || chosen_end == Some(0) {
            return Ok(None);
        }

        let reader = match SegmentReader::open(&segment.path, self.selection.filter.clone()) {
            Err(error) if self.has_expired_since_listing(&error, segment.number) => {
                if self.selection.includes_expired {
                    let path = digest_path(&self.store.dir, segment.number);
                    self.digests.push_back(NumberedFile { number: segment.number, path });
                }
                return Ok(None);
            }
            opened => opened?,
        };

        let mismatch = self.describe_mismatch(&reader.header, segment.number, expected);
        self.continues = !is_first && expected.is_some() && mismatch.is_none();
        self.reader = Some(reader);
        let after_seq = expected.map_or(0, |(_, head)| head.seq);
        Ok(mismatch.map(|reason| Damage::gap(&segment.path, after_seq, reason)))
    }

    /// Says why the header of the file named `number` does not belong at this point of the log, if it does not.
    fn describe_mismatch(&self, header: &Header, number: u64, expected: Option<(u64, Head)>) -> Option<String> {
        if header.manifest != self.store.manifest {
            return Some("the segment does not match store.json".into());
        }
        if header.number != number {
            return Some(format!("the file holds segment {}", header.number));
        }
        let (expected_number, head) = expected?;
        if number != expected_number {
            Some(format!("records {} to {} are missing with the segment before it", head.seq + 1, header.previous.seq))
        } else if header.previous != head {
            Some(format!("it follows {}, but the segment before it ends at {head}", header.previous))
        } else {
            None
        }
    }

    /// Whether a sealed segment has no event about the objects that are selected by name. A segment that does not fit
    /// between its neighbours is never skipped, so that the damage is reported.
    fn can_skip(&self, segment: &NumberedFile) -> bool {
        let (Some(name), Some(until)) = (&self.selection.filter.name, self.selection.skips_until) else { return false };
        let Some(next) = self.segments.front().filter(|next| next.number == segment.number + 1) else { return false };
        Index::read(&segment.path).is_some_and(|index| !index.has_any(name.fingerprints()))
            && self.has_fitting_header(segment)
            && (until == Time::MAX || Header::read(&next.path).ok().flatten().is_some_and(|next| next.time <= until))
    }

    fn has_fitting_header(&self, segment: &NumberedFile) -> bool {
        let header = Header::read(&segment.path).ok().flatten();
        header.is_some_and(|own| self.describe_mismatch(&own, segment.number, self.expected).is_none())
    }

    /// Returns the next item of the open segment, or closes the segment at its end.
    fn read_from_segment(&mut self) -> Result<Option<Item>> {
        let Some(reader) = &mut self.reader else { return Ok(None) };
        match reader.next()? {
            Some(Decoded::Checkpoint(state)) => Ok(Some(Item::Checkpoint(Checkpoint {
                state,
                seq: reader.decoder.position.seq,
                continues: self.continues,
                digest: None,
                previous: reader.header.previous,
            }))),
            Some(Decoded::Entry(entry)) => {
                if entry.end() >= self.end {
                    self.close_segment();
                }
                Ok(Some(Item::Entry(entry)))
            }
            None => {
                let next = (reader.header.number + 1, reader.last_head());
                self.check_end_of_log();
                self.close_segment();
                self.expected = Some(next);
                Ok(None)
            }
        }
    }

    /// If the segment that was just read to its end is the last one, checks that a finished import would end so.
    fn check_end_of_log(&mut self) {
        let Some(reader) = self.reader.as_ref().filter(|_| self.segments.is_empty()) else { return };
        let evidence = if !reader.is_at_head_frame {
            "the file ends without its head"
        } else if reader.is_sealed && !self.store.is_exported_period() {
            "the segment after this one is missing"
        } else {
            return;
        };
        self.early_end = Some(early_end(&reader.path, reader.last_head().seq, evidence));
    }

    fn close_segment(&mut self) {
        self.closed_counts = self.counts();
        if let Some(reader) = self.reader.take() {
            self.closed_head = Some(reader.last_head());
            let next = names::segment(reader.header.number + 1);
            self.successor = reader.is_sealed.then(|| reader.path.folder().join(next));
        }
    }

    /// Retention can delete a file after the cursor listed it and before the cursor reads it.
    fn has_expired_since_listing(&self, error: &Error, number: u64) -> bool {
        error.is_not_found() && self.store.expired().ok().flatten().is_some_and(|expired| number <= expired.segment)
    }
}

impl Iterator for Cursor {
    type Item = Result<Item>;

    fn next(&mut self) -> Option<Result<Item>> {
        match self.advance() {
            Ok(item) => match &mut self.restriction {
                Some(restriction) => Some(Ok(restriction.apply(item?))),
                None => item.map(Ok),
            },
            Err(Error::Damaged(mut damage)) => {
                damage.after_seq = damage.after_seq.max(self.closed_head.map_or(0, |head| head.seq));
                damage.is_torn_tail &= self.segments.is_empty();
                if damage.is_torn_tail {
                    self.early_end = Some(early_end(&damage.path, damage.after_seq, "the file ends within a write"));
                }
                self.close_segment();
                Some(Ok(Item::Damage(damage)))
            }
            Err(error) => {
                self.reader = None;
                self.segments.clear();
                self.digests.clear();
                Some(Err(error))
            }
        }
    }
}

/// The index of the last segment whose checkpoint is not after `time`, or 0 if there is none.
///
/// This is a binary search, since each header of an archive costs a request. It tries the newest segment first, which
/// is the answer to most questions. A damaged header can only make the result earlier.
pub(super) fn last_segment_starting_by(segments: &[NumberedFile], time: Time) -> Result<usize> {
    let starts_later = |segment: &NumberedFile| match Header::read(&segment.path) {
        Ok(header) => Ok(header.is_none_or(|header| header.time > time)),
        Err(error) if error.is_not_found() => Ok(false),
        Err(error) => Err(error),
    };
    let mut low = 0;
    let mut high = segments.len().saturating_sub(1);
    let mut probe = high;
    while low < high {
        if starts_later(&segments[probe])? {
            high = probe - 1;
        } else {
            low = probe;
        }
        probe = (low + high).div_ceil(2);
    }
    Ok(high)
}

fn early_end(path: &Path, after_seq: u64, evidence: &str) -> Damage {
    let reason =
        format!("the import is cut short ({evidence}); copy the store again, or import its captures into a new one");
    Damage::gap(path, after_seq, reason)
}
