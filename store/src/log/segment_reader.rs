//! Reads one segment: verifies its checksums and its hash chain, and yields the committed checkpoint and entries.

use std::ops::Range;

use super::header::{Header, MAGIC, header_frame};
use crate::codec::compression::Decompressor;
use crate::codec::decoder::{DecodeError, Decoded, Decoder};
use crate::codec::encoder::Slot;
use crate::codec::filter::Filter;
use crate::codec::frame::{Frame, FrameType};
use crate::codec::record::LogPosition;
use crate::disk::DiskPath;
use crate::error::IoContext;
use crate::folder::manifest::parse_versioned;
use crate::{Damage, Error, Head, Result};

/// The largest segment or record number that a header may have. Counting on from it cannot overflow.
const MAX_NUMBER: u64 = u64::MAX / 2;

/// Every offset in here counts bytes from the start of the file.
pub(crate) struct SegmentReader {
    pub path: DiskPath,
    pub header: Header,
    bytes: Vec<u8>,
    /// Where the next frame starts.
    pub offset: usize,
    /// Where the committed frames end. Nothing after this is decoded.
    committed_end: usize,
    /// Where the frames with a right checksum end.
    intact_end: usize,
    /// Where the checkpoint's frames end, or 0 until they have been read.
    pub checkpoint_end: usize,
    /// Where the commit that is being decoded starts.
    commit_start: usize,
    /// The hash chain up to `offset`. Its `seq` is not kept current: the decoder counts the records.
    chain: Head,
    decompressor: Decompressor,
    /// The decompressed records of the current commit, and the part of them that is not decoded yet.
    records: Vec<u8>,
    undecoded: Range<usize>,
    pub decoder: Decoder,
    /// Where each block that was read starts, for the index.
    pub blocks: Vec<(u64, LogPosition)>,
    /// Whether the index frame has been read.
    pub is_sealed: bool,
    /// Whether the last frame that was read is a head frame.
    pub is_at_head_frame: bool,
}

impl SegmentReader {
    pub fn open(path: &DiskPath, filter: Filter) -> Result<SegmentReader> {
        let bytes = path.read_all()?;
        let damaged = |reason| Error::Damaged(Damage::of_whole_file(path, bytes.len(), reason));
        let frame = header_frame(&bytes).ok_or_else(|| damaged("the segment's header is damaged"))?;
        let header: Header = parse_versioned(frame.payload, path)?;
        if header.number.max(header.previous.seq) > MAX_NUMBER {
            return Err(damaged("the segment's header has a number that no log reaches"));
        }

        let mut chain = header.previous;
        chain.extend(frame.bytes);
        let offset = MAGIC.len() + frame.bytes.len();
        let (committed_end, intact_end) = find_ends(&bytes, offset);
        Ok(SegmentReader {
            path: path.clone(),
            decoder: Decoder::new(filter, header.position(), Vec::new()),
            header,
            bytes,
            offset,
            committed_end,
            intact_end,
            checkpoint_end: 0,
            commit_start: offset,
            chain,
            decompressor: Decompressor::new().or_cannot("decompress", path)?,
            records: Vec::new(),
            undecoded: 0..0,
            blocks: Vec::new(),
            is_sealed: false,
            is_at_head_frame: false,
        })
    }

    /// The head after the last entry that was returned, if that entry was the last of its commit.
    pub fn head(&self) -> Option<Head> {
        self.undecoded.is_empty().then_some(self.last_head())
    }

    /// The head as far as the segment has been read.
    pub fn last_head(&self) -> Head {
        Head { seq: self.decoder.position.seq - 1, ..self.chain }
    }

    /// The size on disk of the commit that is being decoded, divided by the size of its records.
    pub fn compression_ratio(&self) -> f64 {
        (self.offset - self.commit_start) as f64 / self.records.len() as f64
    }

    /// Jumps to the block that starts at `offset` without decoding what is before it. `position` and `slots` are
    /// the decoder's state there. Returns false, and leaves the reader unusable, unless the head there is `head`.
    pub fn skip_to(&mut self, offset: usize, head: Head, position: LogPosition, slots: Vec<Option<Slot>>) -> bool {
        while self.offset < offset.min(self.committed_end) {
            let Some(frame) = Frame::parse_unchecked(&self.bytes[self.offset..]) else { return false };
            self.offset += frame.bytes.len();
            if frame.kind != FrameType::Head {
                self.chain.extend(frame.bytes);
            }
            if self.checkpoint_end == 0 && matches!(frame.kind, FrameType::Data { commits: true, .. }) {
                self.checkpoint_end = self.offset;
            }
        }
        self.decoder = Decoder::new(Filter::everything(), position, slots);
        self.offset == offset && self.head() == Some(head)
    }

    /// Returns the next checkpoint or entry. Damage is an error, after which nothing more of this segment can be read.
    pub fn next(&mut self) -> Result<Option<Decoded>> {
        loop {
            let mut records = &self.records[self.undecoded.clone()];
            let decoded = self.decoder.next(&mut records);
            self.undecoded.start = self.undecoded.end - records.len();
            match decoded {
                Ok(Some(decoded)) => return Ok(Some(decoded)),
                Ok(None) if self.offset < self.committed_end => self.read_commit()?,
                Ok(None) => return self.check_tail().map(|()| None),
                Err(DecodeError::NewerRecord(tag)) => {
                    return Err(Error::NewerRecord { path: self.path.path.clone(), tag });
                }
                Err(DecodeError::Invalid(reason)) => {
                    return Err(Error::Damaged(self.damage(self.commit_start, reason)));
                }
            }
        }
    }

    /// Decompresses the frames up to and including the next one that commits.
    fn read_commit(&mut self) -> Result<()> {
        self.records.clear();
        self.undecoded = 0..0;
        self.commit_start = self.offset;

        // `open` has verified the checksums.
        while let Some(frame) = Frame::parse_unchecked(&self.bytes[self.offset..self.committed_end]) {
            let start = self.offset;
            self.offset += frame.bytes.len();
            self.is_at_head_frame = frame.kind == FrameType::Head;
            match frame.kind {
                FrameType::Head if self.head().is_some_and(|head| head.encode() == frame.payload) => continue,
                FrameType::Head => {
                    return Err(Error::Damaged(
                        self.damage(start, "the hash chain does not lead to the recorded head"),
                    ));
                }
                FrameType::Index if !self.is_sealed => self.is_sealed = true,
                FrameType::Data { starts_block, .. } if !self.is_sealed => {
                    if starts_block {
                        self.blocks.push((start as u64, self.decoder.position));
                    }
                    if let Err(error) = self.decompressor.decompress(starts_block, frame.payload, &mut self.records) {
                        let reason = format!("a frame cannot be decompressed: {error}");
                        return Err(Error::Damaged(self.damage(start, reason)));
                    }
                }
                _ => return Err(Error::Damaged(self.damage(start, "a frame is out of place"))),
            }
            self.chain.extend(frame.bytes);
            if matches!(frame.kind, FrameType::Data { commits: true, .. }) {
                break;
            }
        }

        if self.checkpoint_end == 0 {
            self.checkpoint_end = self.offset;
        }
        self.undecoded = 0..self.records.len();
        Ok(())
    }

    /// Reports any bytes after the last commit, as a torn tail if a crash can explain them.
    fn check_tail(&self) -> Result<()> {
        // A crash cannot explain a missing checkpoint: a segment gets its name only after that is on disk.
        let has_checkpoint = self.checkpoint_end != 0;
        if has_checkpoint && self.tail().is_empty() {
            return Ok(());
        }
        let damage = if has_checkpoint && !self.has_frame_after_break() {
            Damage { is_torn_tail: true, ..self.damage(self.committed_end, "the last write is not whole") }
        } else {
            self.damage(self.committed_end, format!("the frame at byte {} fails its checksum", self.intact_end))
        };
        Err(Error::Damaged(damage))
    }

    /// An intact frame after a broken one shows that the broken one was not the last write.
    fn has_frame_after_break(&self) -> bool {
        (self.intact_end..self.bytes.len()).any(|at| Frame::parse(&self.bytes[at..]).is_some())
    }

    /// The bytes after the last commit.
    pub fn tail(&self) -> &[u8] {
        &self.bytes[self.committed_end..]
    }

    /// The file without an unfinished write at its end. Other damage is kept, so that a copy shows it too.
    pub fn without_torn_tail(&self) -> &[u8] {
        if self.has_frame_after_break() { &self.bytes } else { &self.bytes[..self.committed_end] }
    }

    fn damage(&self, from: usize, reason: impl Into<String>) -> Damage {
        Damage {
            path: self.path.path.clone(),
            bytes: from as u64..self.bytes.len() as u64,
            after_seq: self.decoder.position.seq - 1,
            reason: reason.into(),
            is_torn_tail: false,
        }
    }
}

/// Verifies the checksums of the frames from `start` on. Returns where the committed frames end, and where the intact
/// ones end.
fn find_ends(bytes: &[u8], start: usize) -> (usize, usize) {
    let mut committed_end = start;
    let mut intact_end = start;
    while let Some(frame) = Frame::parse(&bytes[intact_end..]) {
        intact_end += frame.bytes.len();
        if !matches!(frame.kind, FrameType::Data { commits: false, .. }) {
            committed_end = intact_end;
        }
    }
    (committed_end, intact_end)
}
