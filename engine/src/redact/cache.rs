//! Caches parts of recent objects with the secrets in them, because the next version repeats nearly all of the last.
//!
//! The secrets in a list or a map depend only on its bytes and on the path to it. So the same bytes at the same path
//! need not be scanned again, and comparing them is many times faster than scanning them.
//!
//! The bytes are kept in a ring buffer, and a hash table points into it. Each thread has its own cache.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;

/// A part's key includes this many of its first bytes. Shorter parts are quicker to scan than to look up.
pub(super) const PREFIX: usize = 64;
/// Enough for the last few hundred objects.
pub(super) const SMALL_RING: usize = 1 << 20;
/// Enough for the last thousand objects or more.
pub(super) const LARGE_RING: usize = 4 << 20;
const RING_BYTES_PER_BUCKET: usize = 2048;
/// The parts in one bucket. Parts that start alike and differ later have the same key, so a bucket needs several.
const WAYS: usize = 5;

/// The range of a value, including any quotes, and the string to put in its place.
pub(super) type Secret = (Range<usize>, String);

thread_local! {
    static CACHE: RefCell<PartCache> = RefCell::default();
}

/// A cached map or list.
#[derive(Clone, Copy, Default)]
struct Part {
    /// A hash of the redactor, the path and the first bytes.
    key: u64,
    /// The position in the stream of all bytes that were ever written to the ring.
    start: u64,
    length: u32,
    has_secrets: bool,
}

/// The parts with similar keys, newest first.
#[derive(Clone, Copy, Default)]
#[repr(align(128))]
struct Bucket([Part; WAYS]);

#[derive(Default)]
pub(super) struct PartCache {
    ring: Vec<u8>,
    /// This is a power of two, and so is the number of buckets.
    ring_size: usize,
    written: u64,
    buckets: Vec<Bucket>,
    /// The secrets in the ring, oldest first.
    secrets: VecDeque<CachedSecret>,
}

struct CachedSecret {
    /// A position like [`Part::start`].
    start: u64,
    length: usize,
    replacement: String,
}

/// A part of the current object that is not in the cache and is worth adding.
pub(super) struct NewPart {
    pub key: u64,
    pub range: Range<usize>,
}

/// Calls `work` with this thread's cache, which is first enlarged to `ring_size` if it is smaller.
pub(super) fn with<T>(ring_size: usize, work: impl FnOnce(&mut PartCache) -> T) -> T {
    CACHE.with_borrow_mut(|cache| {
        if cache.ring_size < ring_size {
            let buckets = vec![Bucket::default(); ring_size / RING_BYTES_PER_BUCKET];
            *cache = PartCache { ring: Vec::with_capacity(ring_size), ring_size, buckets, ..PartCache::default() };
        }
        work(cache)
    })
}

impl PartCache {
    fn bucket_of(&self, key: u64) -> usize {
        (key >> 32) as usize & (self.buckets.len() - 1)
    }

    fn offset_of(&self, position: u64) -> usize {
        position as usize & (self.ring_size - 1)
    }

    /// If `text` continues at `at` with a cached part, adds that part's secrets to `secrets` and returns its length.
    #[inline]
    pub fn lookup(&self, key: u64, text: &[u8], at: usize, secrets: &mut Vec<Secret>) -> Option<usize> {
        let part = self.buckets[self.bucket_of(key)].0.iter().filter(|part| part.key == key).find(|part| {
            let start = self.offset_of(part.start);
            let length = part.length as usize;
            let is_intact = length > 0 && self.written <= part.start + self.ring_size as u64;
            is_intact && text[at..].starts_with(&self.ring[start..start + length])
        })?;
        if part.has_secrets {
            let from = self.secrets.range(self.secrets.partition_point(|secret| secret.start < part.start)..);
            let within = from.take_while(|secret| secret.start < part.start + u64::from(part.length));
            secrets.extend(within.map(|secret| {
                let start = at + (secret.start - part.start) as usize;
                (start..start + secret.length, secret.replacement.clone())
            }));
        }
        Some(part.length as usize)
    }

    /// Adds parts of `object`. `parts` must be sorted by their ends, and `secrets` by their starts.
    pub fn insert(&mut self, object: &[u8], parts: &[NewPart], secrets: &[Secret]) {
        let ring_size = self.ring_size;
        let secrets_in = |range: &Range<usize>| {
            let [first, end] = [range.start, range.end].map(|at| secrets.partition_point(|(own, _)| own.start < at));
            &secrets[first..end]
        };
        // A part inside another one shares the outer part's bytes in the ring.
        let mut outer = 0..0;
        let mut outer_start = 0;
        for NewPart { key, range } in parts.iter().rev().filter(|part| part.range.len() <= ring_size / 4) {
            if !outer.contains(&range.start) {
                outer = range.clone();
                outer_start = self.write(&object[range.clone()]);
                self.secrets.extend(secrets_in(range).iter().map(|(own, replacement)| CachedSecret {
                    start: outer_start + (own.start - range.start) as u64,
                    length: own.len(),
                    replacement: replacement.clone(),
                }));
            }
            let start = outer_start + (range.start - outer.start) as u64;
            let has_secrets = !secrets_in(range).is_empty();
            let bucket = self.bucket_of(*key);
            let Bucket(ways) = &mut self.buckets[bucket];
            ways.copy_within(..WAYS - 1, 1);
            ways[0] = Part { key: *key, start, length: range.len() as u32, has_secrets };
        }

        let is_overwritten = |secret: &mut CachedSecret| secret.start + (ring_size as u64) < self.written;
        while self.secrets.pop_front_if(is_overwritten).is_some() {}
    }

    /// Appends bytes to the ring without wrapping them around its end, and returns their position.
    fn write(&mut self, bytes: &[u8]) -> u64 {
        if self.offset_of(self.written) + bytes.len() > self.ring_size {
            self.written = self.written.next_multiple_of(self.ring_size as u64);
        }
        let offset = self.offset_of(self.written);
        match self.ring.get_mut(offset..offset + bytes.len()) {
            Some(slot) => slot.copy_from_slice(bytes),
            None => {
                self.ring.truncate(offset);
                self.ring.extend_from_slice(bytes);
            }
        }
        self.written += bytes.len() as u64;
        self.written - bytes.len() as u64
    }
}
