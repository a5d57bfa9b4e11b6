//! Decodes a store on a second thread, a few chunks ahead of the code that consumes its items.

use driftlog_engine::Input;
use driftlog_store::{Cursor, Head, Item};

/// A chunk ends when it has this many items or `CHUNK_BYTES` of parsed objects.
const CHUNK_ITEMS: usize = 512;
const CHUNK_BYTES: usize = 1 << 20;
const WAITING_CHUNKS: usize = 4;

/// An item of the log, with the cursor's position just after it.
pub(crate) struct DecodedItem {
    pub item: driftlog_store::Result<Item>,
    /// The number of events so far, and the number of objects that exist.
    pub counts: [u64; 2],
    pub head: Option<Head>,
}

/// When the objects in events are parsed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Parsing {
    /// On first use, for a consumer that looks at few of them.
    Lazy,
    /// On the decoding thread, for a consumer that looks at all of them.
    Eager,
}

/// Calls `consume` with the cursor's items. If it takes them all, the cursor is at its end afterwards.
pub(crate) fn read_ahead<T>(
    cursor: &mut Cursor,
    parsing: Parsing,
    consume: impl FnOnce(&mut dyn Iterator<Item = DecodedItem>) -> T,
) -> T {
    let (sender, chunks) = crossbeam_channel::bounded(WAITING_CHUNKS);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            std::iter::from_fn(|| next_chunk(cursor, parsing)).try_for_each(|chunk| sender.send(chunk).ok())
        });
        let mut items = chunks.into_iter().flatten();
        consume(&mut items)
    })
}

fn next_chunk(cursor: &mut Cursor, parsing: Parsing) -> Option<Vec<DecodedItem>> {
    let mut chunk = Vec::with_capacity(CHUNK_ITEMS);
    let mut bytes = 0;
    while chunk.len() < CHUNK_ITEMS
        && bytes < CHUNK_BYTES
        && let Some(item) = cursor.next()
    {
        match &item {
            Ok(Item::Entry(entry)) if parsing == Parsing::Eager => {
                for event in entry.batch.inputs.iter().filter_map(Input::as_event) {
                    event.object.prepare();
                    bytes += event.object.size();
                }
            }
            // A checkpoint holds a whole state, so it ends the chunk.
            Ok(Item::Checkpoint(_)) => bytes = CHUNK_BYTES,
            _ => {}
        }
        chunk.push(DecodedItem { item, counts: cursor.counts(), head: cursor.head() });
    }
    Some(chunk).filter(|chunk| !chunk.is_empty())
}
