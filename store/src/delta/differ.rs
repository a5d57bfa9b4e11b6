//! Finds what two versions have in common. Any delta that it gives is right; how short it is depends on guesses about JSON.

use std::ops::Range;

use super::anchors::{Anchors, WINDOW};
use crate::wire::put_varint;

/// A shorter copy costs more than zstd would spend on the bytes themselves.
const MIN_COPY: usize = 24;
/// Enough when the base simply goes on after a value of the same length.
const MIN_COPY_IN_PLACE: usize = 12;
/// How far an in-place change may run before the base is indexed to look elsewhere.
const IN_PLACE_REACH: usize = 32;

/// The base is indexed this far past where it left off, and all of it only if that does not help within [`NEAR_MISS`].
const NEARBY: usize = 256;
const NEAR_MISS: usize = 128;

/// Keeps its table between calls.
#[derive(Default)]
pub(crate) struct Differ {
    /// Never cleared: a place that it gives is only a guess, which is compared before it is used.
    table: Vec<u32>,
    /// The table has all of the base.
    is_complete: bool,
}

#[derive(Clone, Copy)]
struct Run {
    target: usize,
    base: usize,
    length: usize,
}

/// Where a diff stands: the last copy ended at `base_end`, and the target is written up to `done`.
#[derive(Clone, Copy)]
struct Rest<'a> {
    base: &'a [u8],
    target: &'a [u8],
    base_end: usize,
    done: usize,
}

impl Differ {
    pub fn diff(&mut self, base: &[u8], target: &[u8]) -> Vec<u8> {
        let mut delta = Vec::with_capacity(256);
        let (mut done, mut base_end) = (0, 0);
        self.is_complete = false;
        while done < target.len() {
            let rest = Rest { base, target, base_end, done };
            let run = rest.in_place().or_else(|| self.elsewhere(rest)).unwrap_or_else(|| rest.common_end());
            put_varint(&mut delta, (run.target - done) as u64);
            delta.extend_from_slice(&target[done..run.target]);
            put_varint(&mut delta, run.length as u64);
            let distance = run.base as i64 - base_end as i64;
            put_varint(&mut delta, ((distance << 1) ^ (distance >> 63)) as u64);
            (done, base_end) = (run.target + run.length, run.base + run.length);
        }
        delta
    }

    fn elsewhere(&mut self, rest: Rest) -> Option<Run> {
        let Rest { base, target, base_end, done } = rest;
        let next = Anchors::of(base, base_end..base.len()).next().map_or(base_end, |(at, _)| at);
        let replaced = rest.run_through(next, Anchors::of(target, done..target.len()).next()?.0);
        if let Some(run) = replaced.filter(|run| run.length >= 2 * MIN_COPY) {
            return Some(run);
        }
        let bits = (base.len() / 8).max(2).next_power_of_two().ilog2();
        self.table.resize(self.table.len().max(1 << bits), 0);
        // JSON repeats itself, so the table may point at a look-alike. The two likeliest places compete with it:
        // where the base left off, as after an insertion, and the same distance on, as after a replacement.
        let search = |table: &[u32], reach: usize| {
            Anchors::of(target, done..done + reach).find_map(|(at, window)| {
                let places = [table[hash(window, bits)] as usize, base_end + (at - done), next];
                places.into_iter().filter_map(|from| rest.run_through(from, at)).max_by_key(|run| run.length)
            })
        };
        self.index(base, base_end..base_end + NEARBY, bits);
        if !self.is_complete {
            if let Some(run) = search(&self.table, NEAR_MISS) {
                return Some(run);
            }
            self.index(base, 0..base.len(), bits);
            self.index(base, base_end..base_end + NEARBY, bits);
            self.is_complete = true;
        }
        search(&self.table, target.len())
    }

    fn index(&mut self, base: &[u8], part: Range<usize>, bits: u32) {
        Anchors::of(base, part).for_each(|(at, window)| self.table[hash(window, bits)] = at as u32);
    }
}

impl Rest<'_> {
    /// Most changes replace a counter or a time with one of the same length.
    fn in_place(self) -> Option<Run> {
        let Rest { base, target, base_end, done } = self;
        (0..IN_PLACE_REACH).find_map(|skip| {
            let (old, new) = (base.get(base_end + skip..)?, target.get(done + skip..)?);
            let goes_on = old.first_chunk::<MIN_COPY_IN_PLACE>()? == new.first_chunk()?;
            goes_on.then(|| Run { target: done + skip, base: base_end + skip, length: common(old, new) })
        })
    }

    /// The run that has the target's `at` at the base's `from`, if there is one worth copying.
    #[inline]
    fn run_through(self, from: usize, at: usize) -> Option<Run> {
        let (old, new) = (self.base.get(from..)?, &self.target[at..]);
        if old.first_chunk::<WINDOW>()? != new.first_chunk()? {
            return None;
        }
        let back = common_backwards(&self.base[..from], &self.target[self.done..at]);
        let length = back + common(old, new);
        (length >= MIN_COPY).then_some(Run { target: at - back, base: from - back, length })
    }

    /// It may be empty.
    fn common_end(self) -> Run {
        match common_backwards(self.base, &self.target[self.done..]) {
            ..MIN_COPY => Run { target: self.target.len(), base: self.base_end, length: 0 },
            length => Run { target: self.target.len() - length, base: self.base.len() - length, length },
        }
    }
}

fn common_backwards(a: &[u8], b: &[u8]) -> usize {
    a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
}

fn hash(window: &[u8; WINDOW], bits: u32) -> usize {
    let word = u128::from_le_bytes(*window);
    ((word as u64 ^ ((word >> 64) as u64).rotate_left(29)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - bits)) as usize
}

/// The length of the common prefix.
fn common(a: &[u8], b: &[u8]) -> usize {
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
