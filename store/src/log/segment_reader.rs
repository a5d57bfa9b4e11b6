//! Reads one segment: verifies its checksums and its hash chain, and yields the committed checkpoint and entries.

use std::ops::Range;

use super::header::{Header, MAGIC, MAX_HEADER_BYTES, header_frame};
use super::segment_file::SegmentFile;
use crate::codec::compression::Decompressor;
use crate::codec::decoder::{DecodeError, Decoded, Decoder};
use crate::codec::encoder::Slot;
use crate::codec::filter::Filter;
use crate::codec::frame::{Frame, FrameType};
use crate::codec::record::{LogPosition, take_record};
use crate::disk::DiskPath;
use crate::error::IoContext;
use crate::folder::manifest::parse_versioned;
use crate::{Damage, Error, Head, Result};

/// The largest segment or record number that a header may have. Counting on from it cannot overflow.
const MAX_NUMBER: u64 = u64::MAX / 2;

/// The limit on the decompressed records of one commit. The largest commits are checkpoints, which take about a tenth
/// of the size of the live objects' JSON.
const MAX_COMMIT_BYTES: usize = 2 << 30;

/// Every offset in here counts bytes from the start of the file.
pub(crate) struct SegmentReader {
    pub path: DiskPath,
    pub header: Header,
    file: SegmentFile,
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
    /// The size of its records so far.
    commit_bytes: usize,
    /// Whether more of its frames follow.
    is_mid_commit: bool,
    /// The hash chain up to `offset`. Its `seq` is not kept current: the decoder counts the records.
    chain: Head,
    decompressor: Decompressor,
    /// The decompressed records of the last frame, and the whole ones among them that are not decoded yet. A commit
    /// can hold every object, so it is decoded frame by frame.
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
        let mut file = SegmentFile::open(path)?;
        let length = file.length;
        let damaged = |reason| Error::Damaged(Damage::of_whole_file(path, length, reason));
        let start = file.read(0..MAX_HEADER_BYTES as usize)?;
        let frame = header_frame(start).ok_or_else(|| damaged("the segment's header is damaged"))?;
        let header: Header = parse_versioned(frame.payload, path)?;
        if header.number.max(header.previous.seq) > MAX_NUMBER {
            return Err(damaged("the segment's header has a number that no log reaches"));
        }

        let mut chain = header.previous;
        chain.extend(frame.bytes);
        let offset = MAGIC.len() + frame.bytes.len();
        let (committed_end, intact_end) = find_ends(&mut file, offset)?;
        Ok(SegmentReader {
            path: path.clone(),
            decoder: Decoder::new(filter, header.position(), Vec::new()),
            header,
            file,
            offset,
            committed_end,
            intact_end,
            checkpoint_end: 0,
            commit_start: offset,
            commit_bytes: 0,
            is_mid_commit: false,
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
        (self.undecoded.is_empty() && !self.is_mid_commit).then_some(self.last_head())
    }

    /// The head as far as the segment has been read.
    pub fn last_head(&self) -> Head {
        Head { seq: self.decoder.position.seq - 1, ..self.chain }
    }

    /// The size on disk of the commit that is being decoded, divided by the size of its records.
    pub fn compression_ratio(&self) -> f64 {
        (self.offset - self.commit_start) as f64 / self.commit_bytes as f64
    }

    /// Jumps to the block that starts at `offset` without decoding what is before it. `position` and `slots` are
    /// the decoder's state there. Returns false, and leaves the reader unusable, unless the head there is `head`.
    pub fn skip_to(&mut self, offset: usize, head: Head, position: LogPosition, slots: Vec<Option<Slot>>) -> bool {
        while self.offset < offset.min(self.committed_end) {
            let Ok(Some(frame)) = self.file.frame_at(self.offset) else { return false };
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
            let decoded = self.decoder.next(&mut records, !self.is_mid_commit);
            self.undecoded.start = self.undecoded.end - records.len();
            match decoded {
                Ok(Some(decoded)) => return Ok(Some(decoded)),
                Ok(None) if self.offset < self.committed_end => self.read_frame()?,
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

    /// Reads the next frame, and decompresses it if it has records.
    fn read_frame(&mut self) -> Result<()> {
        let start = self.offset;
        if !self.is_mid_commit {
            self.commit_start = start;
            self.commit_bytes = 0;
        }
        self.records.drain(..self.undecoded.end);
        self.undecoded = 0..0;
        if let Err(reason) = self.take_frame()? {
            return Err(Error::Damaged(self.damage(start, reason)));
        }
        if !self.is_mid_commit && self.checkpoint_end == 0 {
            self.checkpoint_end = self.offset;
        }
        // A record may go on in the next frame.
        let mut rest = &self.records[..];
        let mut whole = if self.is_mid_commit { 0 } else { rest.len() };
        while self.is_mid_commit && take_record(&mut rest).is_some() {
            whole = self.records.len() - rest.len();
        }
        self.undecoded = 0..whole;
        Ok(())
    }

    /// The inner error says what is wrong with the frame.
    fn take_frame(&mut self) -> Result<std::result::Result<(), String>> {
        let head = self.head();
        let start = self.offset;
        let Some(frame) = self.file.frame_at(start)? else { return Ok(Err("it changed while it was read".into())) };
        self.offset += frame.bytes.len();
        self.is_at_head_frame = frame.kind == FrameType::Head;
        match frame.kind {
            FrameType::Head if head.is_some_and(|head| head.encode() == frame.payload) => return Ok(Ok(())),
            FrameType::Head => return Ok(Err("the hash chain does not lead to the recorded head".into())),
            FrameType::Index if !self.is_sealed && !self.is_mid_commit => self.is_sealed = true,
            FrameType::Data { starts_block, commits } if !self.is_sealed => {
                if starts_block {
                    self.blocks.push((start as u64, self.decoder.position));
                }
                let before = self.records.len();
                let room = MAX_COMMIT_BYTES - self.commit_bytes;
                if let Err(error) = self.decompressor.decompress(starts_block, frame.payload, &mut self.records, room) {
                    return Ok(Err(format!("a frame cannot be decompressed: {error}")));
                }
                self.commit_bytes += self.records.len() - before;
                self.is_mid_commit = !commits;
            }
            _ => return Ok(Err("a frame is out of place".into())),
        }
        self.chain.extend(frame.bytes);
        Ok(Ok(()))
    }

    /// Reports any bytes after the last commit, as a torn tail if a crash can explain them.
    fn check_tail(&mut self) -> Result<()> {
        // A crash cannot explain a missing checkpoint: a segment gets its name only after that is on disk.
        let has_checkpoint = self.checkpoint_end != 0;
        if has_checkpoint && self.committed_end == self.file.length {
            return Ok(());
        }
        let damage = if has_checkpoint && !self.has_frame_after_break()? {
            Damage { is_torn_tail: true, ..self.damage(self.committed_end, "the last write is not whole") }
        } else {
            self.damage(self.committed_end, format!("the frame at byte {} fails its checksum", self.intact_end))
        };
        Err(Error::Damaged(damage))
    }

    /// An intact frame after a broken one shows that the broken one was not the last write.
    fn has_frame_after_break(&mut self) -> Result<bool> {
        let rest = self.file.read(self.intact_end..usize::MAX)?;
        Ok((0..rest.len()).any(|at| Frame::parse(&rest[at..]).is_some()))
    }

    /// The bytes after the last commit.
    pub fn tail(&mut self) -> Result<&[u8]> {
        self.file.read(self.committed_end..usize::MAX)
    }

    /// The file without an unfinished write at its end. Other damage is kept, so that a copy shows it too.
    pub fn without_torn_tail(&mut self) -> Result<&[u8]> {
        let end = if self.has_frame_after_break()? { usize::MAX } else { self.committed_end };
        self.file.read(0..end)
    }

    fn damage(&self, from: usize, reason: impl Into<String>) -> Damage {
        Damage {
            path: self.path.path.clone(),
            bytes: from as u64..self.file.length as u64,
            after_seq: self.decoder.position.seq - 1,
            reason: reason.into(),
            is_torn_tail: false,
        }
    }
}

/// Verifies the checksums of the frames from `start` on. Returns where the committed frames end, and where the intact
/// ones end.
fn find_ends(file: &mut SegmentFile, start: usize) -> Result<(usize, usize)> {
    let mut committed_end = start;
    let mut intact_end = start;
    while let Some(frame) = file.frame_at(intact_end)? {
        intact_end += frame.bytes.len();
        if !matches!(frame.kind, FrameType::Data { commits: false, .. }) {
            committed_end = intact_end;
        }
    }
    Ok((committed_end, intact_end))
}
