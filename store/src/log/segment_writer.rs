//! Appends to the newest segment, and seals it when the next one starts.

use driftlog_engine::{CoverageChange, Entry, Input, Kind, Notice, State, Time};
use foldhash::HashMap;

use super::header::{Header, MAGIC};
use super::index::Index;
use super::segment_reader::SegmentReader;
use super::summary::Summarizer;
use crate::codec::compression::BlockCompressor;
use crate::codec::decoder::Decoded;
use crate::codec::encoder::Encoder;
use crate::codec::filter::Filter;
use crate::codec::fingerprint::FingerprintCollector;
use crate::codec::frame::FrameType;
use crate::codec::record::to_json;
use crate::disk::DiskPath;
use crate::error::IoContext;
use crate::folder::names;
use crate::views::rows::LogEnd;
use crate::{DiskFile, Head, Manifest, Origin, Result, Tuning};

/// A query reads at least one segment. With this many records for each object, the checkpoint of the next segment adds
/// only a few percent to the log, so a small cluster gets short segments.
const RECORDS_PER_OBJECT: u64 = 32;
/// A shorter segment is read in less time than the program takes to start.
const MIN_RECORDS: u64 = 10_000;

pub(crate) struct SegmentWriter {
    path: DiskPath,
    header: Header,
    /// The time of the checkpoint. A store's first checkpoint has none, so there it is the time of the first entry.
    start_time: Option<Time>,
    tuning: Tuning,
    file: Box<dyn DiskFile>,
    length: u64,
    synced_length: u64,
    /// The offset at which the checkpoint's frames end, or 0 while they are being written.
    pub checkpoint_end: u64,
    /// The hash chain over the frames written so far. Its `seq` is not kept current: the encoder counts the records.
    chain: Head,
    /// The head in the last head frame that this writer wrote.
    marked_head: Option<Head>,
    pub encoder: Encoder,
    /// The records that are not compressed and written yet.
    buffer: Vec<u8>,
    /// How much of `buffer` the events of each kind take. It is kept only for a live store, and leaves out lists.
    buffered_by_kind: HashMap<Kind, usize>,
    /// The same for the frames that were written, after compression, until the writer's owner takes it.
    pub written_by_kind: HashMap<Kind, f64>,
    /// `None` if the next data frame starts a new block.
    block: Option<BlockCompressor>,
    /// Whether the last data frame ended in the middle of an entry or of the checkpoint.
    is_mid_commit: bool,
}

impl SegmentWriter {
    /// Starts a segment with a checkpoint of `state`. The file gets its final name only when that is on disk.
    pub fn start(
        log_dir: &DiskPath,
        manifest: &Manifest,
        number: u64,
        previous: Head,
        state: &State,
        tuning: Tuning,
    ) -> Result<SegmentWriter> {
        log_dir.create_dir()?;
        let path = log_dir.join(names::segment(number));
        let temporary = path.with_extension("tmp");
        let file = temporary.create()?;
        let header = Header { manifest: manifest.clone(), number, previous, time: state.time() };
        let encoder = Encoder::new(header.position(), Vec::new());
        let mut segment = SegmentWriter::new(temporary, header, tuning, file, previous, encoder);
        segment.write(MAGIC)?;
        segment.write_frame(FrameType::Header, &to_json(&segment.header))?;

        segment.start_block_if_needed();
        segment.encoder.put_ledger(&mut segment.buffer, state.ledger());
        for version in state.objects() {
            segment.encoder.put_live_object(&mut segment.buffer, version);
            segment.flush_if_full(false)?;
        }
        segment.commit()?;
        segment.checkpoint_end = segment.length;

        segment.path.rename_to(&path)?;
        segment.path = path;
        Ok(segment)
    }

    /// Continues a segment, with a new block, after the last commit. `reader` must have read up to there.
    pub fn resume(reader: SegmentReader, tuning: Tuning) -> Result<SegmentWriter> {
        let head = reader.last_head();
        let length = reader.offset as u64;
        let path = reader.path;
        let file = path.disk.resume(&path, length).or_cannot("open", &path)?;
        // The last writer may have crashed after it renamed the segment and before it synced the name.
        path.sync_name()?;

        let encoder = Encoder::new(reader.decoder.position, reader.decoder.into_slots());
        let mut segment = SegmentWriter::new(path, reader.header, tuning, file, head, encoder);
        segment.length = length;
        segment.synced_length = length;
        segment.checkpoint_end = reader.checkpoint_end as u64;
        if segment.start_time.is_none() {
            segment.start_time = first_entry_time(&segment.path)?;
        }
        Ok(segment)
    }

    fn new(
        path: DiskPath,
        header: Header,
        tuning: Tuning,
        file: Box<dyn DiskFile>,
        chain: Head,
        encoder: Encoder,
    ) -> SegmentWriter {
        SegmentWriter {
            path,
            start_time: (header.previous.seq > 0).then_some(header.time),
            header,
            tuning,
            file,
            length: 0,
            synced_length: 0,
            checkpoint_end: 0,
            chain,
            marked_head: None,
            encoder,
            buffer: Vec::new(),
            buffered_by_kind: HashMap::default(),
            written_by_kind: HashMap::default(),
            block: None,
            is_mid_commit: false,
        }
    }

    pub fn number(&self) -> u64 {
        self.header.number
    }

    pub fn log_end(&self) -> std::io::Result<LogEnd> {
        LogEnd::of(self.number(), &self.path)
    }

    /// The size of the file.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// The size of the file plus that of the buffered records, before their compression.
    pub fn length_with_buffer(&self) -> u64 {
        self.length + self.buffer.len() as u64
    }

    /// Whether the segment has more records than [`Tuning::segment_records`], or very many for its few objects.
    pub fn has_many_records(&self) -> bool {
        let for_objects = MIN_RECORDS.max(RECORDS_PER_OBJECT * self.encoder.live_objects() as u64);
        self.encoder.position.seq - self.header.previous.seq > self.tuning.segment_records.min(for_objects)
    }

    pub fn has_unsynced(&self) -> bool {
        self.length > self.synced_length || !self.buffer.is_empty()
    }

    /// When the segment started. `None` while it holds only its checkpoint, and so is not worth sealing.
    pub fn in_use_since(&self) -> Option<Time> {
        self.start_time.filter(|_| self.encoder.position.seq > self.header.previous.seq + 1)
    }

    pub fn append(&mut self, entry: &Entry) -> Result<()> {
        assert_eq!(entry.batch.seq, self.encoder.position.seq, "entries are appended in order");
        self.start_time.get_or_insert(entry.batch.time);
        self.start_block_if_needed();
        self.encoder.put_batch_start(&mut self.buffer, entry.batch.time);
        let is_counted = self.header.manifest.origin == Origin::Live && !entry.batch.inputs.iter().any(ends_a_list);
        for input in &entry.batch.inputs {
            self.flush_if_full(false)?;
            let start = self.buffer.len();
            self.encoder.put_input(&mut self.buffer, input);
            if is_counted && let Some(event) = input.as_event() {
                *self.buffered_by_kind.entry(event.object.key().kind.clone()).or_default() += self.buffer.len() - start;
            }
        }
        for decision in &entry.decisions {
            self.flush_if_full(false)?;
            self.encoder.put_decision(&mut self.buffer, decision);
        }
        self.flush_if_full(true)
    }

    /// Makes everything that was appended durable.
    pub fn commit(&mut self) -> Result<Head> {
        self.flush(true)?;
        self.sync()?;
        Ok(Head { seq: self.encoder.position.seq - 1, ..self.chain })
    }

    /// Commits, and then records the head in a head frame.
    pub fn mark_head(&mut self) -> Result<Head> {
        let head = self.commit()?;
        if self.marked_head != Some(head) {
            self.marked_head = Some(head);
            self.write(&FrameType::Head.encode(&head.encode()))?;
        }
        self.commit()
    }

    /// Commits and ends the block, so that a reader can start decompressing at the current end of the file.
    pub fn end_block(&mut self) -> Result<Head> {
        let head = self.mark_head()?;
        self.block = None;
        Ok(head)
    }

    /// Seals this segment and starts the next one with a checkpoint of `state`.
    pub fn roll(&mut self, state: &State) -> Result<()> {
        self.commit()?;
        let index = self.build_index()?.encode().or_cannot("compress", &self.path)?;
        self.write_frame(FrameType::Index, &index)?;
        let head = self.mark_head()?;

        let number = self.header.number + 1;
        let next = SegmentWriter::start(&self.path.folder(), &self.header.manifest, number, head, state, self.tuning)?;
        self.written_by_kind = std::mem::replace(self, next).written_by_kind;
        Ok(())
    }

    /// Builds the index by reading the file back, which also proves that the file is readable before it is sealed.
    fn build_index(&self) -> Result<Index> {
        let mut reader = SegmentReader::open(&self.path, Filter::nothing())?;
        reader.decoder.fingerprints = Some(FingerprintCollector::default());
        let summary = Summarizer::read(&mut reader)?;
        Ok(Index::new(reader.blocks, reader.decoder.fingerprints.unwrap_or_default(), summary))
    }

    fn start_block_if_needed(&mut self) {
        if self.block.is_none() && self.buffer.is_empty() {
            self.encoder.put_block_start(&mut self.buffer);
        }
    }

    fn flush_if_full(&mut self, commits: bool) -> Result<()> {
        if self.buffer.len() >= self.tuning.frame_bytes { self.flush(commits) } else { Ok(()) }
    }

    /// Writes the buffer as a data frame. `commits` says that it ends with a whole entry or checkpoint.
    fn flush(&mut self, commits: bool) -> Result<()> {
        if self.buffer.is_empty() && !self.is_mid_commit {
            return Ok(());
        }
        let starts_block = self.block.is_none();
        let mut block = match self.block.take() {
            Some(block) => block,
            None => BlockCompressor::new().or_cannot("compress", &self.path)?,
        };
        let payload = block.compress(&self.buffer).or_cannot("compress", &self.path)?;
        let ratio = payload.len() as f64 / self.buffer.len() as f64;
        for (kind, bytes) in self.buffered_by_kind.drain() {
            *self.written_by_kind.entry(kind).or_default() += bytes as f64 * ratio;
        }
        self.buffer.clear();
        // One record, such as a checkpoint's ledger, can be many times as large as a frame.
        self.buffer.shrink_to(self.tuning.frame_bytes.saturating_mul(2));

        let ends_block = commits && block.input_bytes >= self.tuning.block_bytes;
        if !ends_block {
            self.block = Some(block);
        }
        self.is_mid_commit = !commits;
        self.write_frame(FrameType::Data { starts_block, commits }, &payload)
    }

    fn write_frame(&mut self, kind: FrameType, payload: &[u8]) -> Result<()> {
        // Unsynced frames can reach the disk in any order, and an intact frame after a lost one would read as damage.
        // So each frame is synced before the next. A checkpoint needs no such care, since its file is still temporary.
        if self.checkpoint_end > 0 {
            self.sync()?;
        }
        let frame = kind.encode(payload);
        self.chain.extend(&frame);
        self.write(&frame)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.length += bytes.len() as u64;
        self.file.append(bytes).inspect_err(|_| self.truncate_unsynced()).or_cannot("write", &self.path)
    }

    fn sync(&mut self) -> Result<()> {
        if self.length > self.synced_length {
            self.file.sync().inspect_err(|_| self.truncate_unsynced()).or_cannot("sync", &self.path)?;
            self.synced_length = self.length;
        }
        Ok(())
    }

    /// After a failed write or sync, the page cache may keep showing bytes that will never reach the disk, and the
    /// next writer would build on them. Dropping them is safe: no write was sent to the cluster for unsynced records.
    fn truncate_unsynced(&self) {
        _ = self.path.disk.resume(&self.path, self.synced_length);
    }
}

fn ends_a_list(input: &Input) -> bool {
    matches!(input.as_notice(), Some(Notice::Sight { sight: CoverageChange::Listed { .. }, .. }))
}

fn first_entry_time(segment: &DiskPath) -> Result<Option<Time>> {
    let mut reader = SegmentReader::open(segment, Filter::nothing())?;
    while let Some(decoded) = reader.next()? {
        if let Decoded::Entry(entry) = decoded {
            return Ok(Some(entry.batch.time));
        }
    }
    Ok(None)
}
