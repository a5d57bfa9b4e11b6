//! Remembers parts of recent objects that held no secret, since the next version repeats nearly all of the last.
//!
//! Whether a list or a map holds a secret depends only on its bytes and on the path to it. So the same bytes at the
//! same path need no second look, and comparing them is many times faster than reading them.

use std::cell::RefCell;
use std::ops::Range;

/// Shorter parts are quicker to read than to look up. A part is filed under its first this many bytes.
pub(super) const PREFIX: usize = 64;
/// Enough for the last few hundred objects, and small enough to stay in the processor's cache.
const RING_BYTES: usize = 2 << 20;
const BUCKETS: usize = 2048;
/// Parts that begin alike and differ further on.
const WAYS: usize = 8;

thread_local! {
    static MEMO: RefCell<Memo> = RefCell::default();
}

#[derive(Clone, Copy, Default)]
struct Part {
    /// A hash of the redactor, the path and the first bytes.
    key: u64,
    /// Counted over all that was ever put into the ring.
    start: u64,
    length: u32,
}

#[derive(Default)]
pub(super) struct Memo {
    ring: Vec<u8>,
    written: u64,
    parts: Vec<Part>,
}

/// A part of the object at hand, and the slot where it was found if it was.
pub(super) struct Cleared {
    pub key: u64,
    pub place: Range<usize>,
    pub slot: Option<usize>,
}

pub(super) fn with<T>(work: impl FnOnce(&mut Memo) -> T) -> T {
    MEMO.with_borrow_mut(work)
}

fn bucket(key: u64) -> Range<usize> {
    let first = (key >> 32) as usize % BUCKETS * WAYS;
    first..first + WAYS
}

impl Memo {
    /// The slot and the length of a remembered part that `text` starts with.
    #[inline]
    pub fn find(&self, key: u64, text: &[u8]) -> Option<(usize, usize)> {
        let mut candidates = bucket(key).zip(self.parts.get(bucket(key))?).filter(|(_, part)| part.key == key);
        candidates.find_map(|(slot, part)| {
            let (start, length) = ((part.start % RING_BYTES as u64) as usize, part.length as usize);
            let is_intact = length > 0 && self.written <= part.start + RING_BYTES as u64;
            (is_intact && text.starts_with(&self.ring[start..start + length])).then_some((slot, length))
        })
    }

    pub fn remember(&mut self, object: &[u8], cleared: &[Cleared]) {
        let start = cleared.iter().map(|part| part.place.start).min().unwrap_or(0);
        let bytes = &object[start..cleared.iter().map(|part| part.place.end).max().unwrap_or(0)];
        if bytes.is_empty() || bytes.len() > RING_BYTES / 4 {
            return;
        }
        self.parts.resize(BUCKETS * WAYS, Part::default());
        let mut offset = (self.written % RING_BYTES as u64) as usize;
        if offset + bytes.len() > RING_BYTES {
            (self.written, offset) = (self.written + (RING_BYTES - offset) as u64, 0);
        }
        self.ring.resize(self.ring.len().max(offset + bytes.len()), 0);
        self.ring[offset..offset + bytes.len()].copy_from_slice(bytes);
        for Cleared { key, place, slot } in cleared {
            let oldest = || bucket(*key).min_by_key(|slot| self.parts[*slot].start).unwrap_or_default();
            let slot = slot.unwrap_or_else(oldest);
            self.parts[slot] =
                Part { key: *key, start: self.written + (place.start - start) as u64, length: place.len() as u32 };
        }
        self.written += bytes.len() as u64;
    }
}
