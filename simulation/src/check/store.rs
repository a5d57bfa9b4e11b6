//! The checkers that look at the disk: `durable-intent`, `max-size` and `verify`.

use std::path::Path;

use driftlog_engine::{Entry, Settings, Time};
use driftlog_store::{Head, Item, Selection, Store};

use super::{Checked, fail, require};
use crate::disk::{FakeDisk, STORE};

pub(super) fn read(disk: &FakeDisk, selection: Selection) -> Checked<Vec<Item>> {
    let items = Store::open_on(disk.shared(), Path::new(STORE)).and_then(|store| store.read(selection)?.collect());
    items.or_else(|error| fail("store", format!("it cannot be read: {error}")))
}

/// The worst power cut must spare the entry, or a checkpoint after it. `occasion` says why, for the failure's message.
pub fn entry_is_durable(entry: &Entry, disk: &FakeDisk, occasion: &str) -> Checked {
    let seq = entry.batch.seq;
    let items = read(&disk.synced_copy(), Selection::default().from(Time::MAX).kinds(|_| false))?;
    let covers_entry = |item: &Item| match item {
        Item::Entry(stored) => stored.batch.seq == seq && stored.decisions == entry.decisions,
        Item::Checkpoint(checkpoint) => checkpoint.seq > seq,
        _ => false,
    };
    require!("durable-intent", items.iter().any(covers_entry), "{occasion} before record {seq} was on disk");
    Ok(())
}

/// The store must have been within `maxSize` at every moment since the last call, unfinished files included.
pub fn store_is_within_max_size(disk: &FakeDisk, settings: &Settings) -> Checked {
    let peak = std::mem::take(&mut disk.device().peak_bytes);
    let limit = settings.retention.as_ref().and_then(|retention| retention.max_size).map_or(u64::MAX, |size| size.0);
    require!("max-size", peak <= limit, "the store took {peak} bytes, and may take {limit}");
    Ok(())
}

/// Runs `verify` on what a power cut would leave, since the daemon has said that `head` is on disk.
pub fn store_verifies(disk: &FakeDisk, head: Option<Head>) -> Checked {
    let store = Store::open_on(disk.synced_copy().shared(), Path::new(STORE));
    match store.map_err(Into::into).and_then(|store| driftlog_replay::verify(&store, head)) {
        Ok(verified) => verified.failure.map_or(Ok(()), |failure| fail("verify", failure.message)),
        Err(error) => fail("verify", error.to_string()),
    }
}
