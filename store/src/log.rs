//! Appends to the newest segment, and seals it when the next one starts.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftlog_engine::{Entry, State};

use crate::encode::Encoder;
use crate::error::IoContext;
use crate::frame::FrameType;
use crate::header::{Header, MAGIC, segment_path};
use crate::segment::SegmentReader;
use crate::wire::{Index, Place, to_bincode, to_json};
use crate::{Head, Manifest, Result, Tuning, files};

const ZSTD_LEVEL: i32 = 3;
/// Records wait in memory up to this size, even within one batch.
const FRAME_BYTES: usize = 1 << 20;
/// A checkpoint must be a small part of its segment, or checkpoints would crowd out history.
const CHECKPOINTS_PER_SEGMENT: u64 = 4;

pub(crate) struct Log {
    path: PathBuf,
    header: Header,
    tuning: Tuning,
    file: File,
    length: u64,
    checkpoint_end: u64,
    hash: Head,
    /// The last head that a head frame records.
    marked: Option<Head>,
    pub encoder: Encoder,
    raw: Vec<u8>,
    block: Option<Block>,
    /// The last frame ended in the middle of a batch.
    uncommitted: bool,
    unsynced: bool,
}

struct Block {
    zstd: zstd::stream::write::Encoder<'static, Vec<u8>>,
    raw_bytes: usize,
}

impl Log {
    /// Starts a segment with a checkpoint of `state`. The file gets its name only when that is on disk.
    pub fn start(
        dir: &Path,
        manifest: &Manifest,
        number: u64,
        previous: Head,
        state: &State,
        tuning: Tuning,
    ) -> Result<Log> {
        files::create_dir(dir)?;
        let path = segment_path(dir, number);
        let unfinished = path.with_extension("tmp");
        let header = Header { manifest: manifest.clone(), number, previous, time: state.time() };
        let place = Place { seq: previous.seq + 1, micros: state.time().micros() };
        let file = files::create(&unfinished)?;
        let mut log = Log::new(unfinished, header, tuning, file, previous, Encoder::new(place, Vec::new()));
        log.write(MAGIC)?;
        log.write_frame(FrameType::Header, &to_json(&log.header))?;

        log.begin();
        log.encoder.ledger(&mut log.raw, state.ledger());
        for version in state.objects() {
            log.encoder.live(&mut log.raw, version);
            log.spill(false)?;
        }
        log.commit()?;
        log.checkpoint_end = log.length;
        files::rename(&log.path, &path)?;
        Ok(Log { path, ..log })
    }

    /// Goes on, with a new block, where `reader` has stopped, which must be the end of the file.
    pub fn resume(reader: SegmentReader, tuning: Tuning) -> Result<Log> {
        let (head, path, length) = (reader.last_head(), reader.path, reader.offset as u64);
        let file = OpenOptions::new().append(true).open(&path).or_cannot("open", &path)?;
        let encoder = Encoder::new(reader.decoder.place, reader.decoder.into_slots());
        let log = Log::new(path, reader.header, tuning, file, head, encoder);
        Ok(Log { length, checkpoint_end: reader.checkpoint_end as u64, ..log })
    }

    fn new(path: PathBuf, header: Header, tuning: Tuning, file: File, hash: Head, encoder: Encoder) -> Log {
        let (raw, block, marked) = (Vec::new(), None, None);
        let (length, checkpoint_end, uncommitted, unsynced) = (0, 0, false, false);
        Log {
            path,
            header,
            tuning,
            file,
            length,
            checkpoint_end,
            hash,
            marked,
            encoder,
            raw,
            block,
            uncommitted,
            unsynced,
        }
    }

    pub fn number(&self) -> u64 {
        self.header.number
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn has_unsynced(&self) -> bool {
        self.unsynced || !self.raw.is_empty()
    }

    pub fn append(&mut self, entry: &Entry) -> Result<()> {
        assert_eq!(entry.batch.seq, self.encoder.place.seq, "entries are appended in order");
        self.begin();
        self.encoder.batch(&mut self.raw, entry.batch.time);
        for input in &entry.batch.inputs {
            self.spill(false)?;
            self.encoder.input(&mut self.raw, input);
        }
        self.encoder.decisions(&mut self.raw, entry);
        self.spill(true)
    }

    /// Makes all that was appended durable.
    pub fn commit(&mut self) -> Result<Head> {
        self.flush(true)?;
        if self.unsynced {
            self.file.sync_data().or_cannot("sync", &self.path)?;
            self.unsynced = false;
        }
        Ok(Head { seq: self.encoder.place.seq - 1, ..self.hash })
    }

    /// Commits, and writes the head down.
    pub fn mark(&mut self) -> Result<Head> {
        let head = self.commit()?;
        if self.marked.replace(head) != Some(head) {
            self.write(&FrameType::Head.encode(&head.encode()))?;
        }
        self.commit()
    }

    /// Commits, so that what follows can be read without what came before.
    pub fn end_block(&mut self) -> Result<Head> {
        let head = self.mark()?;
        self.block = None;
        Ok(head)
    }

    pub fn is_full(&self) -> bool {
        self.length - self.checkpoint_end
            >= self.tuning.segment_bytes.max(CHECKPOINTS_PER_SEGMENT * self.checkpoint_end)
    }

    /// Seals this segment and starts the next with `state`.
    pub fn roll(&mut self, state: &State) -> Result<()> {
        self.commit()?;
        let index = zstd::bulk::compress(&to_bincode(&self.index()?), ZSTD_LEVEL).or_cannot("compress", &self.path)?;
        self.write_frame(FrameType::Index, &index)?;
        let (head, dir) = (self.mark()?, self.path.parent().unwrap_or(Path::new(".")));
        *self = Log::start(dir, &self.header.manifest, self.header.number + 1, head, state, self.tuning)?;
        Ok(())
    }

    /// Made from the file, which also proves that the file can be read before it is sealed.
    fn index(&self) -> Result<Index> {
        let mut reader = SegmentReader::open(&self.path, Arc::new(|_| false))?;
        reader.decoder.touched = Some(Vec::new());
        while reader.next()?.is_some() {}
        let mut objects = reader.decoder.touched.unwrap_or_default();
        objects.sort_unstable();
        objects.dedup();
        for at in (1..objects.len()).rev() {
            objects[at] -= objects[at - 1];
        }
        Ok(Index { blocks: reader.blocks, objects })
    }

    fn begin(&mut self) {
        if self.block.is_none() && self.raw.is_empty() {
            self.encoder.block(&mut self.raw);
        }
    }

    fn spill(&mut self, commits: bool) -> Result<()> {
        if self.raw.len() >= FRAME_BYTES { self.flush(commits) } else { Ok(()) }
    }

    fn flush(&mut self, commits: bool) -> Result<()> {
        if self.raw.is_empty() && !self.uncommitted {
            return Ok(());
        }
        let starts_block = self.block.is_none();
        let mut block = match self.block.take() {
            Some(block) => block,
            None => Block::new().or_cannot("compress", &self.path)?,
        };
        block.zstd.write_all(&self.raw).and_then(|()| block.zstd.flush()).or_cannot("compress", &self.path)?;
        block.raw_bytes += self.raw.len();
        self.raw.clear();
        let payload = std::mem::take(block.zstd.get_mut());
        self.block = Some(block).filter(|block| !commits || block.raw_bytes < self.tuning.block_bytes);
        self.uncommitted = !commits;
        self.write_frame(FrameType::Data { starts_block, commits }, &payload)
    }

    fn write_frame(&mut self, kind: FrameType, payload: &[u8]) -> Result<()> {
        let frame = kind.encode(payload);
        self.hash.chain(&frame);
        self.write(&frame)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        (self.length, self.unsynced) = (self.length + bytes.len() as u64, true);
        self.file.write_all(bytes).or_cannot("write", &self.path)
    }
}

impl Block {
    fn new() -> std::io::Result<Block> {
        Ok(Block { zstd: zstd::stream::write::Encoder::new(Vec::new(), ZSTD_LEVEL)?, raw_bytes: 0 })
    }
}
