//! Decodes a store on a thread of its own, a little ahead of the reader.

use driftlog_engine::Input;
use driftlog_store::{Cursor, Head, Item};

/// A chunk ends at whichever comes first.
const CHUNK_ITEMS: usize = 512;
const CHUNK_BYTES: usize = 1 << 20;
const WAITING_CHUNKS: usize = 4;

/// An item, and what the cursor said after it.
pub(crate) struct Read {
    pub item: driftlog_store::Result<Item>,
    pub counts: [u64; 2],
    pub head: Option<Head>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Objects {
    /// Few will be looked at.
    Lazy,
    /// The rules for any kind will look at each.
    Prepared,
}

/// Afterwards the cursor is at its end, if `consume` went that far.
pub(crate) fn read_ahead<T>(
    cursor: &mut Cursor,
    objects: Objects,
    consume: impl FnOnce(&mut dyn Iterator<Item = Read>) -> T,
) -> T {
    let (sender, chunks) = crossbeam_channel::bounded(WAITING_CHUNKS);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            std::iter::from_fn(|| next_chunk(cursor, objects)).try_for_each(|chunk| sender.send(chunk).ok())
        });
        let mut reads = chunks.into_iter().flatten();
        consume(&mut reads)
    })
}

fn next_chunk(cursor: &mut Cursor, objects: Objects) -> Option<Vec<Read>> {
    let (mut chunk, mut bytes) = (Vec::with_capacity(CHUNK_ITEMS), 0);
    while chunk.len() < CHUNK_ITEMS
        && bytes < CHUNK_BYTES
        && let Some(item) = cursor.next()
    {
        match &item {
            Ok(Item::Entry(entry)) if objects == Objects::Prepared => {
                for event in entry.batch.inputs.iter().filter_map(Input::as_event) {
                    event.object.prepare();
                    bytes += event.object.size();
                }
            }
            Ok(Item::Checkpoint(_)) => bytes = CHUNK_BYTES,
            _ => {}
        }
        chunk.push(Read { item, counts: cursor.counts(), head: cursor.head() });
    }
    Some(chunk).filter(|chunk| !chunk.is_empty())
}
