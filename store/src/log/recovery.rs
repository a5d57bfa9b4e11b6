//! Finds the state that the log ends with, and prepares the log for appending. No rule runs: the recorded decisions
//! are applied as they are.

use driftlog_engine::{Batch, Entry, Notice, State};

use super::header::list_segments;
use super::segment_reader::SegmentReader;
use super::segment_writer::SegmentWriter;
use crate::codec::decoder::Decoded;
use crate::codec::filter::Filter;
use crate::disk::{DiskPath, NumberedFile};
use crate::error::IoContext;
use crate::views::checkpoint::CheckpointDb;
use crate::views::checkpoint::RestartCheckpoint;
use crate::{Damage, Error, Manifest, Result, Tuning};

/// What a writer found when it opened a store.
#[derive(Debug)]
#[non_exhaustive]
pub struct Recovery {
    /// The state after the last entry that could be read.
    pub state: State,
    /// Why the restart checkpoint in `views/` could not be used, if it could not. The log was then read instead.
    pub views_rebuilt: Option<String>,
    /// The number of entries that were read from the log, after the restart checkpoint or the segment's own.
    pub entries_read: u64,
    /// The damage that was found. Its bytes are kept: in place, or in a `.torn` file if they are a torn tail.
    pub damage: Vec<Damage>,
    /// Set if records that were once committed are missing from `state`, with the reason.
    pub lost: Option<String>,
}

/// Recovers the state, and returns a writer for the segment to append to.
///
/// That is the newest segment if it is undamaged and not sealed, so a crash loop does not pile up segments.
/// Otherwise a new one is started.
pub(crate) fn recover(
    log_dir: &DiskPath,
    manifest: &Manifest,
    views: Option<&mut CheckpointDb>,
    tuning: Tuning,
) -> Result<(SegmentWriter, Recovery)> {
    let segments = list_segments(log_dir)?;
    let mut recovery =
        Recovery { state: State::default(), views_rebuilt: None, entries_read: 0, damage: Vec::new(), lost: None };
    let mut reader = read_last_state(&segments, views, &mut recovery)?;

    let state_after_damage = record_damage(&mut recovery);
    let is_undamaged = state_after_damage.is_none();
    if is_undamaged && let Some(reader) = &mut reader {
        move_torn_tail_aside(reader)?;
    }

    let segment = match reader {
        Some(reader) if is_undamaged && !reader.is_sealed => SegmentWriter::resume(reader, tuning)?,
        reader => {
            let number = segments.last().map_or(0, |newest| newest.number) + 1;
            let previous = reader.map(|reader| reader.last_head()).unwrap_or_default();
            let state = state_after_damage.as_ref().unwrap_or(&recovery.state);
            SegmentWriter::start(log_dir, manifest, number, previous, state, tuning)?
        }
    };
    Ok((segment, recovery))
}

/// Applies the entries of the newest segment that has a readable checkpoint, and returns that segment's reader.
fn read_last_state(
    segments: &[NumberedFile],
    mut views: Option<&mut CheckpointDb>,
    recovery: &mut Recovery,
) -> Result<Option<SegmentReader>> {
    for segment in segments.iter().rev() {
        let mut reader = match SegmentReader::open(&segment.path, Filter::everything()) {
            Err(Error::Damaged(damage)) => {
                recovery.damage.push(damage);
                continue;
            }
            opened => opened?,
        };

        let mut has_state = false;
        if let Some(views) = &mut views {
            match skip_to_restart_checkpoint(&mut reader, views, recovery) {
                Ok(()) => has_state = true,
                Err(reason) => {
                    views.discard();
                    recovery.views_rebuilt = Some(reason);
                    reader = SegmentReader::open(&segment.path, Filter::everything())?;
                }
            }
        }

        loop {
            match reader.next() {
                Ok(Some(Decoded::Checkpoint(state))) => {
                    recovery.state = *state;
                    has_state = true;
                }
                Ok(Some(Decoded::Entry(entry))) => {
                    recovery.state.apply(&entry);
                    recovery.entries_read += 1;
                }
                Ok(None) => break,
                Err(Error::Damaged(damage)) => {
                    recovery.damage.push(damage);
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        if has_state {
            return Ok(Some(reader));
        }
    }
    Ok(None)
}

/// Takes the state from the restart checkpoint and moves the reader to its position, or says why that is impossible.
fn skip_to_restart_checkpoint(
    reader: &mut SegmentReader,
    views: &mut CheckpointDb,
    recovery: &mut Recovery,
) -> std::result::Result<(), String> {
    let RestartCheckpoint { position, state, slots } = views.load_checkpoint().map_err(|error| error.to_string())?;
    if position.segment < reader.header.number {
        return Err("the restart checkpoint is of another segment".into());
    }
    let is_in_log = position.segment == reader.header.number
        && reader.skip_to(position.offset as usize, position.head, position.log_position, slots);
    if !is_in_log {
        // A restart checkpoint is saved only after a commit, so the log once reached its position.
        recovery.lost = Some("the log ends before records that were committed".into());
        return Err("the restart checkpoint is ahead of the log or differs from it".into());
    }
    recovery.state = state;
    Ok(())
}

/// If there is damage other than a torn tail, sets `recovery.lost` and returns the state for the next checkpoint.
///
/// Later starts read only the new segment and never see this damage. So its checkpoint must say that records were
/// lost, in case this run ends before it records a notice of that.
fn record_damage(recovery: &mut Recovery) -> Option<State> {
    let damage = recovery.damage.iter().find(|damage| !damage.is_torn_tail)?;
    let cause = format!("the log is damaged: {damage}");
    recovery.lost = Some(cause.clone());

    let batch = Batch { seq: 0, time: recovery.state.time(), inputs: vec![Notice::RecordsLost { cause }.into()] };
    let mut state = recovery.state.clone();
    state.apply(&Entry { batch, decisions: Vec::new() });
    Some(state)
}

/// Moves the bytes after the last commit to a `.torn` file. This is done for a sealed segment too, because a torn tail
/// reads as damage once another segment follows.
fn move_torn_tail_aside(reader: &mut SegmentReader) -> Result<()> {
    let torn = reader.path.with_extension(&format!("{}.torn", reader.offset));
    let tail = reader.tail()?;
    if !tail.is_empty() {
        torn.write_atomically(tail)?;
    }
    // This also syncs the file. If the last writer was killed, what was read may exist only in the page cache.
    reader.path.disk.resume(&reader.path, reader.offset as u64).map(drop).or_cannot("write", &reader.path)
}
