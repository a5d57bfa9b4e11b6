//! Reads a store of earlier imports back as capture records, so that new captures can be merged in at any point.

use std::collections::HashSet;

use driftlog_engine::{Change, CoverageChange, Entry, Input, Kind, Notice, State};
use driftlog_store::{Item, Selection, Store};

use crate::Result;
use crate::capture::record::{CaptureRecord, RecordStream, TimedRecord};
use crate::capture::snapshot::{CompleteList, Snapshot};

pub(super) fn stream(store: &Store) -> Result<RecordStream> {
    let mut state = State::default();
    let mut streamed_kinds = HashSet::new();
    let records = store.read(Selection::default())?.flat_map(move |item| match item {
        // The first entry has the versions and the settings, which each import writes afresh.
        Ok(Item::Entry(entry)) if entry.batch.seq == 1 => Vec::new(),
        Ok(Item::Entry(entry)) => {
            state.apply(&entry);
            records_of(entry, &state, &mut streamed_kinds).into_iter().map(Ok).collect()
        }
        Ok(Item::Damage(damage)) => vec![Err(driftlog_store::Error::Damaged(damage).into())],
        Ok(_) => Vec::new(),
        Err(error) => vec![Err(error.into())],
    });
    Ok(RecordStream { label: format!("the store {}", store.dir().display()), records: Box::new(records) })
}

/// The records that an entry was made from. `after` is the state after the entry.
///
/// A snapshot was stored as its differences from the state before it. A new capture can change that state, so the whole
/// snapshot is rebuilt.
fn records_of(entry: Entry, after: &State, streamed_kinds: &mut HashSet<Kind>) -> Vec<TimedRecord> {
    let mut snapshot = Snapshot::default();
    for notice in entry.batch.inputs.iter().filter_map(Input::as_notice) {
        match notice {
            Notice::Sight { scope, sight: CoverageChange::Streamed | CoverageChange::Listed { .. } } => {
                streamed_kinds.insert(scope.kind.clone());
            }
            Notice::Bookmark(bookmark) => {
                streamed_kinds.insert(bookmark.scope.kind.clone());
            }
            Notice::Sight { scope, sight: CoverageChange::Captured { api_version } } => {
                let list = CompleteList { api_version: api_version.clone(), ..CompleteList::default() };
                snapshot.complete_lists.insert(scope.clone(), list);
                for version in after.select(&scope.into()) {
                    snapshot.add(version.object.clone());
                }
            }
            _ => {}
        }
    }
    let has_snapshot = !snapshot.complete_lists.is_empty();

    let mut records = Vec::new();
    for input in entry.batch.inputs {
        match input {
            Input::Event(event) => {
                let key = event.object.key();
                let is_from_full_watch = streamed_kinds.contains(&key.kind);
                let is_listed = snapshot.complete_lists.keys().any(|scope| scope.contains(key));
                let is_from_snapshot = event.change != Change::Deleted
                    && event.actor.is_none()
                    && (is_listed || has_snapshot && !is_from_full_watch && after.get(key).is_some());
                if !is_from_snapshot {
                    records.push(CaptureRecord::Event {
                        change: event.change,
                        object: event.object,
                        actor: event.actor,
                        is_from_full_watch,
                    });
                } else if let Some(version) = after.get(key) {
                    snapshot.add(version.object.clone());
                }
            }
            Input::Notice(notice)
                if !matches!(*notice, Notice::Sight { sight: CoverageChange::Captured { .. }, .. }) =>
            {
                records.push(CaptureRecord::Notice(notice));
            }
            _ => {}
        }
    }

    if has_snapshot {
        records.push(CaptureRecord::Snapshot(Box::new(snapshot)));
    }
    records.push(CaptureRecord::Tick);
    records.into_iter().map(|record| (entry.batch.time, record)).collect()
}
