//! What must be true of the disk.

use std::path::Path;

use driftlog_engine::{Decision, Entry, Settings, Time};
use driftlog_store::{Head, Item, Selection, Store};

use super::{Checked, fail, require};
use crate::disk::{FakeDisk, STORE};

pub(super) fn read(disk: &FakeDisk, selection: Selection) -> Checked<Vec<Item>> {
    let items = Store::open_on(disk.shared(), Path::new(STORE)).and_then(|store| store.read(selection)?.collect());
    items.or_else(|error| fail("store", format!("it cannot be read: {error}")))
}

/// A write may leave only if the worst power cut would spare its entry, or a checkpoint after it.
pub fn intent_is_durable(write: &Decision, entries: &[Entry], disk: &FakeDisk) -> Checked {
    let seq = entries.iter().find(|entry| entry.decisions.contains(write)).map_or(u64::MAX, |entry| entry.batch.seq);
    let items = read(&disk.synced_copy(), Selection::default().from(Time::MAX).kinds(|_| false))?;
    let has_it = |item: &Item| match item {
        Item::Entry(entry) => entry.batch.seq == seq && entry.decisions.contains(write),
        Item::Checkpoint(checkpoint) => checkpoint.seq > seq,
        _ => false,
    };
    require!("durable-intent", items.iter().any(has_it), "a write was sent before record {seq} was on disk");
    Ok(())
}

/// At every moment since the last look, unfinished files included.
pub fn store_is_within(disk: &FakeDisk, settings: &Settings) -> Checked {
    let peak = std::mem::take(&mut disk.device().peak_bytes);
    let limit = settings.retention.as_ref().and_then(|retention| retention.max_size).map_or(u64::MAX, |size| size.0);
    require!("max-size", peak <= limit, "the store took {peak} bytes of {limit}");
    Ok(())
}

/// After a last power cut, since the daemon said that this head was on disk.
pub fn store_verifies(disk: &FakeDisk, head: Option<Head>) -> Checked {
    let store = Store::open_on(disk.synced_copy().shared(), Path::new(STORE));
    match store.map_err(Into::into).and_then(|store| driftlog_replay::verify(&store, head)) {
        Ok(verified) => verified.failure.map_or(Ok(()), |failure| fail("verify", failure.message)),
        Err(error) => fail("verify", error.to_string()),
    }
}
