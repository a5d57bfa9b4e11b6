//! The one writer of a store: recovery, appending, and keeping segments and views in proportion.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftlog_engine::{Entry, Input, Redactor, State};

use crate::decode::{KindFilter, Unit};
use crate::header::list_segments;
use crate::log::Log;
use crate::segment::SegmentReader;
use crate::views::{Loaded, Position, Views};
use crate::{Cluster, Damage, Error, Head, Manifest, Origin, Result, files};

/// Sizes that trade space for the time that a read takes. None of them is part of the format.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Tuning {
    /// A segment rolls once its entries take this much disk, and several times its checkpoint.
    pub segment_bytes: u64,
    /// A block ends after this many bytes of records, before compression.
    pub block_bytes: usize,
    /// The views are saved once the objects appended since weigh this much, and more than the live ones.
    pub tail_bytes: u64,
}

impl Default for Tuning {
    fn default() -> Tuning {
        Tuning { segment_bytes: 6 << 20, block_bytes: 8 << 20, tail_bytes: 64 << 20 }
    }
}

/// What opening a store found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Recovery {
    pub state: State,
    /// Why the views could not be used, if they could not.
    pub views_rebuilt: Option<String>,
    /// Entries folded in from the log, beyond the views or the checkpoint.
    pub entries_read: u64,
    /// Its bytes are kept: in place, or beside the segment if it was a torn tail.
    pub damage: Vec<Damage>,
}

/// After any error the writer must be dropped and the store opened again.
pub struct Writer {
    manifest: Manifest,
    redactor: Redactor,
    tuning: Tuning,
    log: Log,
    views: Option<Views>,
    /// The JSON appended since the views were saved, and how much of that calls for the next save.
    tail_bytes: u64,
    tail_limit: u64,
    _lock: File,
}

pub(crate) fn claim(dir: &Path, origin: Origin, cluster: Option<Cluster>) -> Result<(File, Manifest, Redactor)> {
    // Once before anything is created in the folder, and once more when no one else can be creating it.
    Manifest::claim(dir, origin, cluster.clone())?;
    files::create_dir(dir)?;
    let lock = files::lock(dir)?;
    Ok((lock, Manifest::claim(dir, origin, cluster)?, Redactor::new(files::redaction_key(dir)?)))
}

impl Writer {
    /// Opens or creates a store, and recovers its state without running a rule.
    pub fn open(dir: &Path, origin: Origin, cluster: Option<Cluster>, tuning: Tuning) -> Result<(Writer, Recovery)> {
        let (lock, manifest, redactor) = claim(dir, origin, cluster)?;
        manifest.write_if_new(dir)?;
        let (log_dir, mut views) = (dir.join("log"), Views::new(&dir.join("views")));
        let segments = list_segments(&log_dir)?;
        let mut recovery =
            Recovery { state: State::default(), views_rebuilt: None, entries_read: 0, damage: Vec::new() };
        let reader = recover(&segments, &mut views, &mut recovery)?;

        let newest = segments.last().map_or(0, |(number, _)| *number);
        let is_sound = recovery.damage.iter().all(|damage| damage.is_torn_tail);
        if let Some(reader) = reader.as_ref().filter(|_| is_sound) {
            set_tail_aside(reader)?;
        }
        let log = match reader {
            Some(reader) if is_sound && !reader.sealed => Log::resume(reader, tuning)?,
            reader => {
                let previous = reader.map(|reader| reader.last_head()).unwrap_or_default();
                Log::start(&log_dir, &manifest, newest + 1, previous, &recovery.state, tuning)?
            }
        };
        Ok((Writer::new(manifest, redactor, tuning, log, Some(views), lock), recovery))
    }

    pub(crate) fn new(
        manifest: Manifest,
        redactor: Redactor,
        tuning: Tuning,
        log: Log,
        views: Option<Views>,
        lock: File,
    ) -> Writer {
        Writer { manifest, redactor, tuning, log, views, tail_bytes: 0, tail_limit: tuning.tail_bytes, _lock: lock }
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Redacts with this store's key.
    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// The number that the next batch must have.
    pub fn next_seq(&self) -> u64 {
        self.log.encoder.place.seq
    }

    /// Adds an entry, which is not durable before [`Writer::commit`]. `state` is the state after it.
    pub fn append(&mut self, entry: &Entry, state: &State) -> Result<()> {
        if entry.is_empty() {
            return Ok(());
        }
        self.log.append(entry)?;
        let events = entry.batch.inputs.iter().filter_map(Input::as_event);
        self.tail_bytes += events.map(|event| event.object.json().len() as u64).sum::<u64>();
        if self.log.is_full() {
            self.log.roll(state)?;
            self.tail_bytes = 0;
        }
        if self.tail_bytes >= self.tail_limit { self.save_views(state) } else { Ok(()) }
    }

    pub fn has_uncommitted(&self) -> bool {
        self.log.has_unsynced()
    }

    /// Makes every appended entry durable.
    pub fn commit(&mut self) -> Result<Head> {
        self.log.commit()
    }

    /// Commits, and also writes the head into the log.
    pub fn mark_head(&mut self) -> Result<Head> {
        self.log.mark()
    }

    pub fn close(mut self, state: &State) -> Result<Head> {
        self.save_views(state)?;
        self.log.mark()
    }

    fn save_views(&mut self, state: &State) -> Result<()> {
        let Some(views) = &mut self.views else { return Ok(()) };
        let head = self.log.end_block()?;
        let position =
            Position { segment: self.log.number(), offset: self.log.length(), head, place: self.log.encoder.place };
        if let Err(error) = views.save(position, state.ledger(), self.log.encoder.slots()) {
            tracing::warn!("cannot save the views, so the next start reads the log instead: {error}");
            views.discard();
        }
        let live: u64 = state.objects().map(|version| version.object.json().len() as u64).sum();
        (self.tail_bytes, self.tail_limit) = (0, self.tuning.tail_bytes.max(4 * live));
        Ok(())
    }
}

/// Once another segment follows, a torn tail would read as damage for ever, so a sealed segment loses it too.
fn set_tail_aside(reader: &SegmentReader) -> Result<()> {
    if !reader.tail().is_empty() {
        files::write_whole(&reader.path.with_extension(format!("{}.torn", reader.offset)), reader.tail())?;
    }
    // What was read may so far be only in the page cache of a process that was killed.
    files::truncate(&reader.path, reader.offset as u64)
}

fn everything() -> KindFilter {
    Arc::new(|_| true)
}

/// Folds the newest segment that has a readable checkpoint, from the views' position if they are for it.
fn recover(segments: &[(u64, PathBuf)], views: &mut Views, recovery: &mut Recovery) -> Result<Option<SegmentReader>> {
    for (_, path) in segments.iter().rev() {
        let mut reader = match SegmentReader::open(path, everything()) {
            Err(Error::Damaged(damage)) => {
                recovery.damage.push(damage);
                continue;
            }
            opened => opened?,
        };
        let mut has_state = match start_from_views(&mut reader, views) {
            Ok(state) => {
                recovery.state = state;
                true
            }
            Err(reason) => {
                views.discard();
                recovery.views_rebuilt = Some(reason);
                reader = SegmentReader::open(path, everything())?;
                false
            }
        };
        loop {
            match reader.next() {
                Ok(Some(Unit::Checkpoint(state))) => (recovery.state, has_state) = (*state, true),
                Ok(Some(Unit::Entry(entry))) => {
                    recovery.state.apply(&entry);
                    recovery.entries_read += 1;
                }
                Ok(None) => break,
                Err(Error::Damaged(damage)) => break recovery.damage.push(damage),
                Err(error) => return Err(error),
            }
        }
        if has_state {
            return Ok(Some(reader));
        }
    }
    Ok(None)
}

fn start_from_views(reader: &mut SegmentReader, views: &mut Views) -> std::result::Result<State, String> {
    let Loaded { position, state, slots } = views.load().map_err(|error| error.to_string())?;
    if position.segment != reader.header.number {
        return Err("they are for another segment".into());
    }
    let is_in_log = reader.skip_to(position.offset as usize, position.head, everything(), position.place, slots);
    if is_in_log { Ok(state) } else { Err("they are ahead of the log or differ from it".into()) }
}
