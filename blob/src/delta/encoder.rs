//! Makes a delta by finding what two versions have in common.
//!
//! The delta is correct for any bytes. The search assumes JSON, so other data may only get a longer delta.

use std::ops::Range;

use super::anchors::{Anchors, WINDOW};
use crate::varint::put_varint;

/// A shorter copy costs more than zstd would spend on the bytes themselves.
const MIN_COPY: usize = 24;
/// A copy may be this short if it follows a value that was replaced by one of the same length.
const MIN_COPY_IN_PLACE: usize = 12;
/// The longest such replacement that is looked for before the slower search begins.
const MAX_IN_PLACE_CHANGE: usize = 32;

/// At first, only this many bytes of the base after the last copy are indexed.
const NEARBY_BASE_BYTES: usize = 256;
/// If that finds no match in this many bytes of the target, the whole base is indexed.
const NEARBY_TARGET_BYTES: usize = 128;

/// Makes deltas. It reuses its hash table from one call to the next.
#[derive(Default)]
pub struct DeltaEncoder {
    /// Maps the hash of an anchor's window to its offset in the base. It is never cleared: an offset is only a hint,
    /// and the bytes there are compared before they are used.
    table: Vec<u32>,
    /// Whether the table covers all of the current base.
    is_fully_indexed: bool,
}

/// `length` bytes that are equal from these offsets on in the target and the base.
#[derive(Clone, Copy)]
struct Match {
    target: usize,
    base: usize,
    length: usize,
}

/// How far the encoding has come: the last copy ended at `base_end`, and the target is encoded up to `done`.
#[derive(Clone, Copy)]
struct Remainder<'a> {
    base: &'a [u8],
    target: &'a [u8],
    base_end: usize,
    done: usize,
}

impl DeltaEncoder {
    /// Returns the delta that makes `target` from `base`.
    pub fn encode(&mut self, base: &[u8], target: &[u8]) -> Vec<u8> {
        let mut delta = Vec::with_capacity(256);
        let mut done = 0;
        let mut base_end = 0;
        self.is_fully_indexed = false;
        while done < target.len() {
            let rest = Remainder { base, target, base_end, done };
            let found = rest.match_in_place().or_else(|| self.search_base(rest)).unwrap_or_else(|| rest.match_at_end());
            put_varint(&mut delta, (found.target - done) as u64);
            delta.extend_from_slice(&target[done..found.target]);
            put_varint(&mut delta, found.length as u64);
            let distance = found.base as i64 - base_end as i64;
            put_varint(&mut delta, ((distance << 1) ^ (distance >> 63)) as u64);
            done = found.target + found.length;
            base_end = found.base + found.length;
        }
        delta
    }

    /// Looks for the next match when it does not lie at the same distance in both texts.
    fn search_base(&mut self, rest: Remainder) -> Option<Match> {
        let Remainder { base, target, base_end, done } = rest;

        // Most often one value changed its length, and both texts agree again from their next anchors on.
        let next = Anchors::of(base, base_end..base.len()).next().map_or(base_end, |(at, _)| at);
        let replaced = rest.match_at(next, Anchors::of(target, done..target.len()).next()?.0);
        if let Some(found) = replaced.filter(|found| found.length >= 2 * MIN_COPY) {
            return Some(found);
        }

        let bits = (base.len() / 8).max(2).next_power_of_two().ilog2();
        self.table.resize(self.table.len().max(1 << bits), 0);
        // JSON repeats itself, so the table may point at a short match that only looks alike. Two more offsets are
        // tried: the same distance on (right after a replacement), and the base's next anchor (after an insertion).
        let search = |table: &[u32], reach: usize| {
            Anchors::of(target, done..done + reach).find_map(|(at, window)| {
                let offsets = [table[hash(window, bits)] as usize, base_end + (at - done), next];
                offsets.into_iter().filter_map(|from| rest.match_at(from, at)).max_by_key(|found| found.length)
            })
        };
        self.index(base, base_end..base_end + NEARBY_BASE_BYTES, bits);
        if !self.is_fully_indexed {
            if let Some(found) = search(&self.table, NEARBY_TARGET_BYTES) {
                return Some(found);
            }
            self.index(base, 0..base.len(), bits);
            self.index(base, base_end..base_end + NEARBY_BASE_BYTES, bits);
            self.is_fully_indexed = true;
        }
        search(&self.table, target.len())
    }

    fn index(&mut self, base: &[u8], part: Range<usize>, bits: u32) {
        for (at, window) in Anchors::of(base, part) {
            self.table[hash(window, bits)] = at as u32;
        }
    }
}

impl Remainder<'_> {
    /// Looks for a match at the same distance in both texts. Most changes replace a counter or a time with one of the
    /// same length.
    fn match_in_place(self) -> Option<Match> {
        let Remainder { base, target, base_end, done } = self;
        (0..MAX_IN_PLACE_CHANGE).find_map(|skip| {
            let old = base.get(base_end + skip..)?;
            let new = target.get(done + skip..)?;
            let is_equal = old.first_chunk::<MIN_COPY_IN_PLACE>()? == new.first_chunk()?;
            is_equal.then(|| Match {
                target: done + skip,
                base: base_end + skip,
                length: common_prefix_length(old, new),
            })
        })
    }

    /// The match that aligns offset `from` of the base with offset `at` of the target, if it is long enough to copy.
    #[inline]
    fn match_at(self, from: usize, at: usize) -> Option<Match> {
        let old = self.base.get(from..)?;
        let new = &self.target[at..];
        if old.first_chunk::<WINDOW>()? != new.first_chunk()? {
            return None;
        }
        let back = common_suffix_length(&self.base[..from], &self.target[self.done..at]);
        let length = back + common_prefix_length(old, new);
        (length >= MIN_COPY).then_some(Match { target: at - back, base: from - back, length })
    }

    /// The match at the end of both texts. It is empty if that is too short to copy.
    fn match_at_end(self) -> Match {
        match common_suffix_length(self.base, &self.target[self.done..]) {
            ..MIN_COPY => Match { target: self.target.len(), base: self.base_end, length: 0 },
            length => Match { target: self.target.len() - length, base: self.base.len() - length, length },
        }
    }
}

fn common_suffix_length(a: &[u8], b: &[u8]) -> usize {
    a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
}

fn hash(window: &[u8; WINDOW], bits: u32) -> usize {
    let word = u128::from_le_bytes(*window);
    ((word as u64 ^ ((word >> 64) as u64).rotate_left(29)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - bits)) as usize
}

fn common_prefix_length(a: &[u8], b: &[u8]) -> usize {
    fn equal_chunks<const N: usize>(a: &[u8], b: &[u8]) -> usize {
        N * a.as_chunks::<N>().0.iter().zip(b.as_chunks::<N>().0).take_while(|(a, b)| a == b).count()
    }
    let at = equal_chunks::<32>(a, b);
    let at = at + equal_chunks::<8>(&a[at..], &b[at..]);
    match (a[at..].first_chunk(), b[at..].first_chunk()) {
        (Some(a), Some(b)) => at + (u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b)).trailing_zeros() as usize / 8,
        _ => at + equal_chunks::<1>(&a[at..], &b[at..]),
    }
}
