//! Remembers parts of recent objects with the secrets in them, since the next version repeats nearly all of the last.
//!
//! The secrets of a list or a map depend only on its bytes and on the path to it. So the same bytes at the same path need
//! no second look, and comparing them is many times faster than reading them.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;

/// Shorter parts are quicker to read than to look up. A part is filed under its first this many bytes.
pub(super) const PREFIX: usize = 64;
/// Enough for the last few hundred objects, and for the last few thousand.
pub(super) const SMALL_RING: usize = 1 << 20;
pub(super) const LARGE_RING: usize = 8 << 20;
const RING_BYTES_PER_BUCKET: usize = 2048;
/// Parts that begin alike and differ further on.
const WAYS: usize = 5;

/// A string with its quotes, and what to put there.
pub(super) type Secret = (Range<usize>, String);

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
    has_secrets: bool,
}

/// The newest first.
#[derive(Clone, Copy, Default)]
#[repr(align(128))]
struct Bucket([Part; WAYS]);

#[derive(Default)]
pub(super) struct Memo {
    ring: Vec<u8>,
    /// A power of two, as is the number of buckets.
    ring_size: usize,
    written: u64,
    buckets: Vec<Bucket>,
    /// In the ring's order: where each starts, its length, and its replacement.
    secrets: VecDeque<(u64, usize, String)>,
}

/// A part of the object at hand that is worth remembering.
pub(super) struct Novel {
    pub key: u64,
    pub range: Range<usize>,
}

pub(super) fn with<T>(ring_size: usize, work: impl FnOnce(&mut Memo) -> T) -> T {
    MEMO.with_borrow_mut(|memo| {
        if memo.ring_size < ring_size {
            let buckets = vec![Bucket::default(); ring_size / RING_BYTES_PER_BUCKET];
            *memo = Memo { ring: Vec::with_capacity(ring_size), ring_size, buckets, ..Memo::default() };
        }
        work(memo)
    })
}

impl Memo {
    fn bucket_of(&self, key: u64) -> usize {
        (key >> 32) as usize & (self.buckets.len() - 1)
    }

    fn offset_of(&self, range: u64) -> usize {
        range as usize & (self.ring_size - 1)
    }

    /// The length of a remembered part that `text` has at `at`. Its secrets are added to `secrets`.
    #[inline]
    pub fn recall(&self, key: u64, text: &[u8], at: usize, secrets: &mut Vec<Secret>) -> Option<usize> {
        let part = self.buckets[self.bucket_of(key)].0.iter().filter(|part| part.key == key).find(|part| {
            let (start, length) = (self.offset_of(part.start), part.length as usize);
            let is_intact = length > 0 && self.written <= part.start + self.ring_size as u64;
            is_intact && text[at..].starts_with(&self.ring[start..start + length])
        })?;
        if part.has_secrets {
            let from = self.secrets.range(self.secrets.partition_point(|(start, ..)| *start < part.start)..);
            let within = from.take_while(|(start, ..)| *start < part.start + u64::from(part.length));
            secrets.extend(within.map(|(start, length, replacement)| {
                let start = at + (start - part.start) as usize;
                (start..start + length, replacement.clone())
            }));
        }
        Some(part.length as usize)
    }

    /// `parts` are in the order of their ends, and `secrets` in that of their places.
    pub fn remember(&mut self, object: &[u8], parts: &[Novel], secrets: &[Secret]) {
        let ring_size = self.ring_size;
        let secrets_in = |range: &Range<usize>| {
            let [first, end] = [range.start, range.end].map(|at| secrets.partition_point(|(own, _)| own.start < at));
            &secrets[first..end]
        };
        // An inner part uses the bytes of the one around it.
        let (mut outer, mut outer_start) = (0..0, 0);
        for Novel { key, range } in parts.iter().rev().filter(|part| part.range.len() <= ring_size / 4) {
            if !outer.contains(&range.start) {
                (outer, outer_start) = (range.clone(), self.write(&object[range.clone()]));
                self.secrets.extend(secrets_in(range).iter().map(|(own, replacement)| {
                    (outer_start + (own.start - range.start) as u64, own.len(), replacement.clone())
                }));
            }
            let (start, has_secrets) =
                (outer_start + (range.start - outer.start) as u64, !secrets_in(range).is_empty());
            let bucket = self.bucket_of(*key);
            let Bucket(ways) = &mut self.buckets[bucket];
            ways.copy_within(..WAYS - 1, 1);
            ways[0] = Part { key: *key, start, length: range.len() as u32, has_secrets };
        }
        while self.secrets.pop_front_if(|(start, ..)| *start + (ring_size as u64) < self.written).is_some() {}
    }

    /// Returns where the bytes start.
    fn write(&mut self, bytes: &[u8]) -> u64 {
        if self.offset_of(self.written) + bytes.len() > self.ring_size {
            self.written = self.written.next_multiple_of(self.ring_size as u64);
        }
        let offset = self.offset_of(self.written);
        match self.ring.get_mut(offset..offset + bytes.len()) {
            Some(room) => room.copy_from_slice(bytes),
            None => {
                self.ring.truncate(offset);
                self.ring.extend_from_slice(bytes);
            }
        }
        self.written += bytes.len() as u64;
        self.written - bytes.len() as u64
    }
}
