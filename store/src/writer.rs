//! The one writer of a store. It appends entries, and decides when to seal a segment, to save the restart checkpoint
//! and to expire old history.

use std::path::Path;
use std::sync::Arc;

use driftlog_engine::{Entry, Expiry, Input, Kind, Redactor, Retention, Span, State, Time};

use crate::disk::DiskPath;
use crate::folder::lock::LockGuard;
use crate::folder::names;
use crate::log::recovery::recover;
use crate::log::segment_writer::SegmentWriter;
use crate::retention::budget::Budget;
use crate::retention::inventory::{ActiveSizes, Inventory};
use crate::views::checkpoint::CheckpointDb;
use crate::views::checkpoint::CheckpointPosition;
use crate::views::rows::RowWriter;
use crate::{Cluster, Disk, Head, Manifest, Origin, Recovery, Result, StoreLock, Tuning, ViewReader};

/// Appends entries to a store, and holds the store's lock.
///
/// After any error, drop the writer and open the store again.
pub struct Writer {
    manifest: Manifest,
    redactor: Redactor,
    tuning: Tuning,
    segment: SegmentWriter,
    /// Set by [`Writer::seal_every`].
    seal_interval: Option<Span>,
    /// `None` on a disk that sled cannot use, and during a rewrite.
    checkpoint_db: Option<CheckpointDb>,
    /// The size of that database's folder after the last save.
    checkpoint_db_bytes: u64,
    /// The rows of the views. `None` on a disk that has no place for them, and during a rewrite.
    rows: Option<RowWriter>,
    /// `None` unless this is a live store, since only those expire.
    inventory: Option<Inventory>,
    /// The size of the JSON that a restart would have to read from the log.
    tail_bytes: u64,
    /// The restart checkpoint is saved when `tail_bytes` reaches this.
    tail_limit: u64,
    /// This is the last field, so that the files above are closed before the lock is released.
    _lock: LockGuard,
}

impl StoreLock {
    /// Opens a writer under this lock, as [`Writer::open`] does.
    ///
    /// # Panics
    ///
    /// Panics if a writer that was opened under this lock still exists.
    pub fn open(&self, tuning: Tuning) -> Result<(Writer, Recovery)> {
        assert_eq!(Arc::strong_count(&self.guard), 1, "a store has one writer");
        let dir = &self.dir;
        self.manifest.write_if_new(dir)?;
        let mut checkpoint_db = dir.disk.is_local().then(|| CheckpointDb::new(dir.join(names::CHECKPOINT)));
        let (segment, recovery) = recover(&dir.join(names::LOG), &self.manifest, checkpoint_db.as_mut(), tuning)?;

        let mut writer = Writer::new(self, tuning, segment);
        if self.manifest.origin == Origin::Live {
            writer.inventory = Some(Inventory::clean_and_list(dir, recovery.state.ledger().expired())?);
        }
        writer.checkpoint_db_bytes = checkpoint_db.as_ref().map_or(0, CheckpointDb::size);
        writer.checkpoint_db = checkpoint_db;
        writer.rows = RowWriter::for_store(dir);
        Ok((writer, recovery))
    }
}

impl Writer {
    /// Locks and opens the store in `dir`, or creates it, and recovers its state without running a rule.
    pub fn open(dir: &Path, origin: Origin, cluster: Option<Cluster>, tuning: Tuning) -> Result<(Writer, Recovery)> {
        StoreLock::acquire(dir, origin, cluster)?.open(tuning)
    }

    /// Like [`Writer::open`], on another disk, such as a simulated one.
    pub fn open_on(
        disk: Arc<dyn Disk>,
        dir: &Path,
        origin: Origin,
        cluster: Option<Cluster>,
        tuning: Tuning,
    ) -> Result<(Writer, Recovery)> {
        StoreLock::acquire_at(DiskPath { disk, path: dir.into() }, origin, cluster)?.open(tuning)
    }

    /// A writer without views and without retention.
    pub(crate) fn new(lock: &StoreLock, tuning: Tuning, segment: SegmentWriter) -> Writer {
        Writer {
            manifest: lock.manifest.clone(),
            redactor: lock.redactor.clone(),
            tuning,
            segment,
            seal_interval: None,
            checkpoint_db: None,
            checkpoint_db_bytes: 0,
            rows: None,
            inventory: None,
            tail_bytes: 0,
            tail_limit: tuning.tail_bytes,
            _lock: lock.guard.clone(),
        }
    }

    /// The contents of `store.json`.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// A redactor with this store's key, so that a secret gets the same mark in every run.
    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// The number that the next batch must have.
    pub fn next_seq(&self) -> u64 {
        self.segment.encoder.position.seq
    }

    /// Adds an entry, which is not durable until [`Writer::commit`]. `state` is the state after the entry.
    pub fn append(&mut self, entry: &Entry, state: &State) -> Result<()> {
        if entry.is_empty() {
            return Ok(());
        }
        self.segment.append(entry)?;
        if let Some(rows) = &mut self.rows {
            rows.apply(entry);
        }
        let events = entry.batch.inputs.iter().filter_map(Input::as_event);
        self.tail_bytes += events.map(|event| event.object.size() as u64).sum::<u64>();

        if self.is_segment_full(state) {
            self.roll(state)?;
        }
        if self.tail_bytes >= self.tail_limit {
            self.save_restart_checkpoint(state)?;
        }
        Ok(())
    }

    /// The bytes on disk that the events of each kind have taken since the last call, in no particular order.
    ///
    /// Only a live store counts them. Lists are left out, since their size says nothing about how often objects change.
    pub fn take_bytes_by_kind(&mut self) -> Vec<(Kind, f64)> {
        self.segment.written_by_kind.drain().collect()
    }

    pub(crate) fn size_limit(&self, state: &State) -> Option<u64> {
        self.inventory.is_some().then(|| self.budget(state).total)
    }

    /// Whether a crash at this moment could lose an appended entry.
    pub fn has_uncommitted(&self) -> bool {
        self.segment.has_unsynced()
    }

    /// Makes every appended entry durable, and returns the head after the last one.
    pub fn commit(&mut self) -> Result<Head> {
        // Readers report an import as cut short unless it ends with a head frame.
        if self.manifest.origin == Origin::Import { self.segment.mark_head() } else { self.segment.commit() }
    }

    /// Commits, and also records the head in the log.
    pub fn mark_head(&mut self) -> Result<Head> {
        self.segment.mark_head()
    }

    /// Like [`Writer::mark_head`], and also frees the compressor.
    pub(crate) fn end_block(&mut self) -> Result<Head> {
        self.segment.end_block()
    }

    /// Commits, and stores the rows of the views that have changed since the last call. `state` is the current state.
    ///
    /// Returns how many rows it wrote or removed. Only the commit can fail: without rows, readers fold the log.
    pub fn save_views(&mut self, state: &State) -> Result<usize> {
        let head = self.commit()?;
        let max_bytes = self.budget(state).for_rows();
        let Some(rows) = self.rows.as_mut().filter(|_| head.seq > 0) else { return Ok(0) };
        Ok(self.segment.log_end().map_or(0, |log_end| rows.save(state, head, log_end, max_bytes)))
    }

    /// A handle with which other threads can read what [`Writer::save_views`] has stored.
    pub fn view_reader(&self) -> ViewReader {
        self.rows.as_ref().map(RowWriter::reader).unwrap_or_default()
    }

    /// Commits, and saves the views and the restart checkpoint. `state` is the current state.
    pub fn close(mut self, state: &State) -> Result<Head> {
        self.save_restart_checkpoint(state)?;
        let head = self.segment.mark_head()?;
        self.save_views(state)?;
        Ok(head)
    }

    /// Seals each segment at this age at the latest. Only sealed segments are archived, so this bounds how much
    /// history an archive lacks.
    pub fn seal_every(&mut self, span: Span) {
        self.seal_interval = Some(span);
    }

    /// When [`Writer::prepare_expiry`] will next have work to do, even if nothing is appended.
    pub fn next_expiry(&self, state: &State) -> Option<Time> {
        let inventory = self.inventory.as_ref()?;
        let limits = retention_limits(state);
        self.seal_deadline(&limits).into_iter().chain(inventory.next_due(&limits)).min()
    }

    /// Returns the next expiry that the retention settings in `state` call for, if any. The caller records it as a
    /// notice and then calls [`Writer::expire`].
    pub fn prepare_expiry(&mut self, now: Time, state: &State) -> Result<Option<Expiry>> {
        let limits = retention_limits(state);
        if self.inventory.is_some() && self.seal_deadline(&limits).is_some_and(|deadline| deadline <= now) {
            self.roll(state)?;
        }

        let space_for_checkpoint_db = self.space_for_checkpoint_db(state);
        if space_for_checkpoint_db.is_none() {
            self.discard_checkpoint_db();
        }

        let space_for_rows = self.rows.as_ref().map_or(0, |rows| rows.space_needed(self.budget(state).for_rows()));

        let Some(inventory) = &mut self.inventory else { return Ok(None) };
        let active = ActiveSizes {
            newest_segment: self.segment.length_with_buffer(),
            checkpoint: self.segment.checkpoint_end,
            views: space_for_checkpoint_db.unwrap_or(0) + space_for_rows,
        };
        inventory.prepare_expiry(&limits, now, active, state.ledger().expired())
    }

    /// Commits, and deletes the files that `state` records as expired.
    pub fn expire(&mut self, state: &State) -> Result<()> {
        self.segment.commit()?;
        self.refresh_inventory(state)
    }

    fn is_segment_full(&self, state: &State) -> bool {
        let checkpoint = self.segment.checkpoint_end;
        let preferred = if self.segment.has_many_records() { 0 } else { self.tuning.segment_bytes };
        self.segment.length() - checkpoint >= self.budget(state).for_segment(preferred, checkpoint)
    }

    /// When the newest segment is sealed even if it is not full. Only a sealed segment can expire, so without this a
    /// quiet cluster's history would outlive `maxAge`.
    fn seal_deadline(&self, limits: &Retention) -> Option<Time> {
        let for_retention = Span::from_micros(limits.age().micros() / 4);
        let max_age = self.seal_interval.map_or(for_retention, |interval| interval.min(for_retention));
        Some(self.segment.in_use_since()? + max_age)
    }

    /// Seals the newest segment and starts the next.
    fn roll(&mut self, state: &State) -> Result<()> {
        self.segment.roll(state)?;
        self.tail_bytes = 0;
        self.refresh_inventory(state)
    }

    fn refresh_inventory(&mut self, state: &State) -> Result<()> {
        match &mut self.inventory {
            Some(inventory) => inventory.refresh(state.ledger().expired()),
            None => Ok(()),
        }
    }

    fn budget(&self, state: &State) -> Budget {
        self.inventory.as_ref().map_or(Budget::UNLIMITED, |inventory| inventory.budget(&retention_limits(state)))
    }

    /// The disk space to reserve for the restart checkpoint. `None` if this store keeps none, or its size limit is too small.
    fn space_for_checkpoint_db(&self, state: &State) -> Option<u64> {
        // The first segment's checkpoint is empty. Its entries hold the first list of every object instead.
        let live_bytes = if self.segment.number() == 1 { self.segment.length() } else { self.segment.checkpoint_end };
        let space = CheckpointDb::space_needed(live_bytes).max(self.checkpoint_db_bytes);
        (self.checkpoint_db.is_some() && space <= self.budget(state).for_checkpoint_db()).then_some(space)
    }

    fn discard_checkpoint_db(&mut self) {
        if self.checkpoint_db_bytes > 0
            && let Some(checkpoint_db) = &mut self.checkpoint_db
        {
            checkpoint_db.discard();
            self.checkpoint_db_bytes = 0;
        }
    }

    fn save_restart_checkpoint(&mut self, state: &State) -> Result<()> {
        if self.space_for_checkpoint_db(state).is_none() {
            return Ok(());
        }
        let Some(checkpoint_db) = &mut self.checkpoint_db else { return Ok(()) };

        let head = self.segment.end_block()?;
        let position = CheckpointPosition {
            segment: self.segment.number(),
            offset: self.segment.length(),
            head,
            log_position: self.segment.encoder.position,
        };
        if let Err(error) = checkpoint_db.save_checkpoint(position, state.ledger(), self.segment.encoder.slots()) {
            tracing::warn!("cannot save the restart checkpoint, so the next start reads the log instead: {error}");
            checkpoint_db.discard();
        }
        self.checkpoint_db_bytes = checkpoint_db.size();

        // A save can write every live object, so saves are rarer in a large cluster.
        let live_bytes: u64 = state.objects().map(|version| version.object.size() as u64).sum();
        self.tail_bytes = 0;
        self.tail_limit = self.tuning.tail_bytes.max(4 * live_bytes);
        Ok(())
    }
}

fn retention_limits(state: &State) -> Retention {
    state.ledger().settings().retention.clone().unwrap_or_default()
}
