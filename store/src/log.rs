//! Appends to the newest segment, and seals it when the next one starts.

use std::io::Write;

use driftlog_engine::{Entry, State, Time};

use crate::decode::Unit;
use crate::encode::Encoder;
use crate::error::IoContext;
use crate::files::Location;
use crate::filter::Filter;
use crate::frame::FrameType;
use crate::header::{Header, MAGIC, segment_path};
use crate::index::{Index, Touched};
use crate::retention::Budget;
use crate::segment::SegmentReader;
use crate::wire::{Place, to_json};
use crate::{DiskFile, Head, Manifest, Result, Tuning};

const ZSTD_LEVEL: i32 = 3;

pub(crate) struct Log {
    path: Location,
    header: Header,
    /// The time of the checkpoint. A store's first checkpoint has none, so there it is that of the first entry.
    began: Option<Time>,
    tuning: Tuning,
    file: Box<dyn DiskFile>,
    length: u64,
    synced_length: u64,
    pub checkpoint_end: u64,
    hash: Head,
    /// The last head that a head frame records.
    marked: Option<Head>,
    pub encoder: Encoder,
    raw: Vec<u8>,
    block: Option<Block>,
    /// The last frame ended in the middle of a batch.
    uncommitted: bool,
}

struct Block {
    zstd: zstd::stream::write::Encoder<'static, Vec<u8>>,
    raw_bytes: usize,
}

impl Log {
    /// Starts a segment with a checkpoint of `state`. The file gets its name only when that is on disk.
    pub fn start(
        dir: &Location,
        manifest: &Manifest,
        number: u64,
        previous: Head,
        state: &State,
        tuning: Tuning,
    ) -> Result<Log> {
        dir.create_dir()?;
        let path = segment_path(dir, number);
        let unfinished = path.with_extension("tmp");
        let header = Header { manifest: manifest.clone(), number, previous, time: state.time() };
        let place = Place { seq: previous.seq + 1, micros: state.time().micros() };
        let file = unfinished.create()?;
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
        log.path.rename_to(&path)?;
        Ok(Log { path, ..log })
    }

    /// Goes on, with a new block, where `reader` has stopped, which must be the end of the file.
    pub fn resume(reader: SegmentReader, tuning: Tuning) -> Result<Log> {
        let (head, path, length) = (reader.last_head(), reader.path, reader.offset as u64);
        let file = path.disk.resume(&path, length).or_cannot("open", &path)?;
        // A crash can come between a segment's renaming and the sync of its name.
        path.sync_name()?;
        let encoder = Encoder::new(reader.decoder.place, reader.decoder.into_slots());
        let log = Log::new(path, reader.header, tuning, file, head, encoder);
        let began = log.began.map_or_else(|| first_entry_time(&log.path), |began| Ok(Some(began)))?;
        Ok(Log { began, length, synced_length: length, checkpoint_end: reader.checkpoint_end as u64, ..log })
    }

    fn new(
        path: Location,
        header: Header,
        tuning: Tuning,
        file: Box<dyn DiskFile>,
        hash: Head,
        encoder: Encoder,
    ) -> Log {
        let (raw, block, marked) = (Vec::new(), None, None);
        let (length, synced_length, checkpoint_end, uncommitted) = (0, 0, 0, false);
        Log {
            path,
            began: (header.previous.seq > 0).then_some(header.time),
            header,
            tuning,
            file,
            length,
            synced_length,
            checkpoint_end,
            hash,
            marked,
            encoder,
            raw,
            block,
            uncommitted,
        }
    }

    pub fn number(&self) -> u64 {
        self.header.number
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn has_unsynced(&self) -> bool {
        self.length > self.synced_length || !self.raw.is_empty()
    }

    pub fn append(&mut self, entry: &Entry) -> Result<()> {
        assert_eq!(entry.batch.seq, self.encoder.place.seq, "entries are appended in order");
        self.began.get_or_insert(entry.batch.time);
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
        self.sync()?;
        Ok(Head { seq: self.encoder.place.seq - 1, ..self.hash })
    }

    fn sync(&mut self) -> Result<()> {
        if self.length > self.synced_length {
            self.file.sync().inspect_err(|_| self.drop_unsynced()).or_cannot("sync", &self.path)?;
            self.synced_length = self.length;
        }
        Ok(())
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

    pub fn is_full(&self, budget: Budget) -> bool {
        let records = self.encoder.place.seq - self.header.previous.seq;
        let usual = if records > self.tuning.segment_records { 0 } else { self.tuning.segment_bytes };
        self.length - self.checkpoint_end >= budget.segment(usual, self.checkpoint_end)
    }

    /// With the records that wait to be compressed.
    pub fn weight(&self) -> u64 {
        self.length + self.raw.len() as u64
    }

    /// When the segment began, once it has more than its checkpoint.
    pub fn in_use_since(&self) -> Option<Time> {
        self.began.filter(|_| self.encoder.place.seq > self.header.previous.seq + 1)
    }

    /// Seals this segment and starts the next with `state`.
    pub fn roll(&mut self, state: &State) -> Result<()> {
        self.commit()?;
        let index = self.index()?.payload().or_cannot("compress", &self.path)?;
        self.write_frame(FrameType::Index, &index)?;
        let (head, dir) = (self.mark()?, self.path.folder());
        *self = Log::start(&dir, &self.header.manifest, self.header.number + 1, head, state, self.tuning)?;
        Ok(())
    }

    /// Made from the file, which also proves that the file can be read before it is sealed.
    fn index(&self) -> Result<Index> {
        let mut reader = SegmentReader::open(&self.path, Filter::nothing())?;
        reader.decoder.touched = Some(Touched::default());
        while reader.next()?.is_some() {}
        Ok(Index::new(reader.blocks, reader.decoder.touched.unwrap_or_default()))
    }

    fn begin(&mut self) {
        if self.block.is_none() && self.raw.is_empty() {
            self.encoder.block(&mut self.raw);
        }
    }

    fn spill(&mut self, commits: bool) -> Result<()> {
        if self.raw.len() >= self.tuning.frame_bytes { self.flush(commits) } else { Ok(()) }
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
        // Unsynced frames can reach the disk in any order, and a whole one after a lost one would read as damage.
        // A checkpoint is exempt: its file has no name yet.
        if self.checkpoint_end > 0 {
            self.sync()?;
        }
        let frame = kind.encode(payload);
        self.hash.chain(&frame);
        self.write(&frame)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.length += bytes.len() as u64;
        self.file.append(bytes).inspect_err(|_| self.drop_unsynced()).or_cannot("write", &self.path)
    }

    /// After a failed sync the system may go on showing bytes that it will never write. Nothing was sent for them.
    fn drop_unsynced(&self) {
        _ = self.path.disk.resume(&self.path, self.synced_length);
    }
}

fn first_entry_time(path: &Location) -> Result<Option<Time>> {
    let mut reader = SegmentReader::open(path, Filter::nothing())?;
    loop {
        match reader.next()? {
            Some(Unit::Checkpoint(_)) => {}
            Some(Unit::Entry(entry)) => return Ok(Some(entry.batch.time)),
            None => return Ok(None),
        }
    }
}

impl Block {
    fn new() -> std::io::Result<Block> {
        Ok(Block { zstd: zstd::stream::write::Encoder::new(Vec::new(), ZSTD_LEVEL)?, raw_bytes: 0 })
    }
}
