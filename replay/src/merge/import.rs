//! Imports captures into a store. The store is rewritten atomically, so a failed import leaves it unchanged.

use std::path::Path;

use driftlog_engine::{Entry, Redaction, Settings, State};
use driftlog_store::{Head, Item, Origin, Rewrite, Selection, Store, Tuning};

use super::rerun::Rerun;
use super::{Merger, store_records};
use crate::{Captures, Result, Summary};

/// The outcome of [`import`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Imported {
    /// What was read from the captures.
    pub summary: Summary,
    /// The number of events in the store after the import.
    pub events: u64,
    /// The number of events in the store before the import.
    pub events_before: u64,
    /// The number of objects that exist at the end of the store's history.
    pub objects: u64,
    /// The end of the store's hash chain.
    pub head: Head,
    /// The store had lost its redaction key and got a new one. The same secret therefore has one marker in the old
    /// events and another in the new ones.
    pub is_rekeyed: bool,
}

/// Merges the captures into the store in `dir`, creating it if necessary, and runs the rules over the merged history.
///
/// Without `settings`, the rules run with those of the previous import. Secrets are redacted with the store's key and
/// with `redaction`, not with the redactor in the captures' options.
pub fn import(
    mut captures: Captures,
    dir: &Path,
    settings: Option<Settings>,
    redaction: Redaction,
) -> Result<Imported> {
    let (mut rewrite, existing) = Rewrite::begin(dir, Origin::Import, Tuning::default())?;
    let is_rekeyed = existing.as_ref().map_or(Ok(false), Store::lacks_key)?;
    captures.options.redactor = rewrite.writer.redactor().with(redaction).for_bulk();

    let (mut streams, pending_summary) = captures.open()?;
    let mut previous = PreviousImport::default();
    if let Some(store) = &existing {
        previous = PreviousImport::read(store)?;
        streams.insert(0, store_records::stream(store)?);
    }

    let mut merger = Merger::new(streams, captures.options.same_cluster)?;
    let mut rerun = Rerun::new(settings.or(previous.settings));
    let mut events = 0;
    let mut is_first = true;
    let append = &mut |entry: &Entry, state: &State| Ok(rewrite.writer.append(entry, state)?);
    while let Some((time, inputs)) = merger.next_batch()? {
        if is_first {
            rerun.start(time, append)?;
            is_first = false;
        }
        events += inputs.iter().filter(|input| input.as_event().is_some()).count() as u64;
        rerun.feed(time, inputs, append)?;
    }

    // The merger has also seen the store's own objects, which do not show that the captures had any.
    let has_objects = if existing.is_some() { pending_summary.has_records() } else { merger.has_objects };
    let summary = captures.finish(pending_summary, has_objects)?;
    // Building the views takes memory too, so all but the state is freed first.
    drop(merger);
    let state = rerun.driver.into_state();
    let objects = state.objects().count() as u64;
    let head = rewrite.finish_with_views(&state)?;
    Ok(Imported { summary, events, events_before: previous.events, objects, is_rekeyed, head })
}

#[derive(Default)]
struct PreviousImport {
    events: u64,
    /// `None` if it used the default settings.
    settings: Option<Settings>,
}

impl PreviousImport {
    fn read(store: &Store) -> Result<PreviousImport> {
        let mut cursor = store.read(Selection::default().kinds(|_| false))?;
        let mut initial = State::default();
        for item in &mut cursor {
            match item? {
                Item::Entry(entry) if entry.batch.seq == 1 => initial.apply(&entry),
                _ => {}
            }
        }
        // Rewriting a truncated log would give it a valid end, and so hide the loss for good.
        if let Some(damage) = cursor.cut_short() {
            return Err(driftlog_store::Error::Damaged(damage).into());
        }

        let [events, _] = cursor.counts();
        let settings = Some(initial.ledger().settings().clone()).filter(|settings| *settings != Settings::default());
        Ok(PreviousImport { events, settings })
    }
}
