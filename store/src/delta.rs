//! Copy and insert deltas between two byte strings.
//!
//! A delta is a run of steps: a varint count of new bytes, those bytes, a varint count of bytes to copy from the
//! base, and where from, as a zigzag distance from where the last copy ended. It is built for the zstd stream that
//! follows: the same kind of change to two objects gives nearly the same bytes.

use std::ops::Range;

use crate::wire::{MAX_STORED_OBJECT, put_varint, take_varint};

/// A shorter copy costs more than zstd would spend on the bytes themselves.
const MIN_COPY: usize = 24;
/// Enough when the base simply goes on after a value of the same length.
const MIN_COPY_IN_PLACE: usize = 12;
/// The base is indexed at every this many bytes, by a hash of [`WINDOW`] bytes.
const STRIDE: usize = 8;
const WINDOW: usize = 16;
/// How far an in-place change may run before the base is indexed to look elsewhere.
const IN_PLACE_REACH: usize = 32;

/// The base is indexed this far past where it left off, and all of it only if that does not help within [`NEAR_MISS`].
const NEARBY: usize = 512;
const NEAR_MISS: usize = 48;

/// Keeps its table between calls.
#[derive(Default)]
pub(crate) struct Differ {
    /// Never cleared: a place that it gives is only a guess, which is compared before it is used.
    table: Vec<u32>,
    /// The part of the base that the table has.
    indexed: Range<usize>,
}

#[derive(Clone, Copy)]
struct Run {
    target: usize,
    base: usize,
    length: usize,
}

impl Differ {
    pub fn diff(&mut self, base: &[u8], target: &[u8]) -> Vec<u8> {
        let mut delta = Vec::new();
        let (mut done, mut base_end) = (0, 0);
        self.indexed = 0..0;
        while done < target.len() {
            let run = in_place(base, target, base_end, done).or_else(|| self.elsewhere(base, target, base_end, done));
            let run = run.unwrap_or(Run { target: target.len(), base: base_end, length: 0 });
            put_varint(&mut delta, (run.target - done) as u64);
            delta.extend_from_slice(&target[done..run.target]);
            put_varint(&mut delta, run.length as u64);
            let distance = run.base as i64 - base_end as i64;
            put_varint(&mut delta, ((distance << 1) ^ (distance >> 63)) as u64);
            (done, base_end) = (run.target + run.length, run.base + run.length);
        }
        delta
    }

    fn elsewhere(&mut self, base: &[u8], target: &[u8], base_end: usize, done: usize) -> Option<Run> {
        if base.len() < MIN_COPY {
            return None;
        }
        let bits = (base.len() / STRIDE * 2).next_power_of_two().ilog2();
        self.table.resize(self.table.len().max(1 << bits), 0);
        self.index(base, base_end..base_end + NEARBY, bits);
        let mut best: Option<Run> = None;
        let mut give_up_at = usize::MAX;
        for (at, window) in target[done..].windows(WINDOW).enumerate().map(|(offset, window)| (done + offset, window)) {
            if at > give_up_at {
                break;
            }
            if at == done + NEAR_MISS && best.is_none() {
                self.index(base, 0..base.len(), bits);
            }
            // JSON repeats itself, so the table may point at a look-alike. The two likeliest places compete with it:
            // where the base left off, as after an insertion, and the same distance on, as after a replacement.
            for from in [base_end, base_end + (at - done), self.table[hash(window, bits)] as usize] {
                if base.get(from..).and_then(<[u8]>::first_chunk::<WINDOW>) != window.first_chunk() {
                    continue;
                }
                let back =
                    target[done..at].iter().rev().zip(base[..from].iter().rev()).take_while(|(a, b)| a == b).count();
                let run =
                    Run { target: at - back, base: from - back, length: back + common(&base[from..], &target[at..]) };
                if run.length >= MIN_COPY && best.is_none_or(|best| run.length > best.length) {
                    best = Some(run);
                    give_up_at = give_up_at.min(at + STRIDE);
                }
            }
        }
        best
    }

    fn index(&mut self, base: &[u8], part: Range<usize>, bits: u32) {
        let start = if self.indexed.contains(&part.start) { self.indexed.end } else { part.start };
        let end = part.end.min(base.len());
        for (offset, window) in base.get(start..end).unwrap_or_default().windows(WINDOW).enumerate().step_by(STRIDE) {
            self.table[hash(window, bits)] = (start + offset) as u32;
        }
        self.indexed = if start == part.start { start..end } else { self.indexed.start..self.indexed.end.max(end) };
    }
}

/// Most changes replace a counter or a time with one of the same length.
fn in_place(base: &[u8], target: &[u8], base_end: usize, done: usize) -> Option<Run> {
    (0..IN_PLACE_REACH).find_map(|skip| {
        let (old, new) = (base.get(base_end + skip..)?, target.get(done + skip..)?);
        let goes_on = old.first_chunk::<MIN_COPY_IN_PLACE>()? == new.first_chunk()?;
        goes_on.then(|| Run { target: done + skip, base: base_end + skip, length: common(old, new) })
    })
}

fn hash(window: &[u8], bits: u32) -> usize {
    let word = |at: usize| u64::from_le_bytes(window[at..at + 8].try_into().unwrap_or_default());
    let mixed =
        (word(0).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29) ^ word(8)).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    (mixed >> (64 - bits)) as usize
}

/// The length of the common prefix.
fn common(a: &[u8], b: &[u8]) -> usize {
    const CHUNK: usize = 32;
    let chunks = a.as_chunks::<CHUNK>().0.iter().zip(b.as_chunks::<CHUNK>().0).take_while(|(a, b)| a == b).count();
    let at = chunks * CHUNK;
    at + a[at..].iter().zip(&b[at..]).take_while(|(a, b)| a == b).count()
}

/// The length of the target. `None` if the delta does not fit a base of this length.
pub(crate) fn length(base: usize, mut delta: &[u8]) -> Option<usize> {
    let (mut length, mut base_end) = (0, 0);
    while !delta.is_empty() {
        let (new, copied) = take_step(&mut delta, base_end).filter(|(_, copied)| copied.end <= base)?;
        (length, base_end) = (length + new.len() + copied.len(), copied.end);
    }
    Some(length).filter(|length| *length <= MAX_STORED_OBJECT)
}

/// For a delta that [`length`] has accepted.
pub(crate) fn apply_into(base: &[u8], mut delta: &[u8], target: &mut Vec<u8>) {
    let mut base_end = 0;
    target.clear();
    while let Some((new, copied)) = take_step(&mut delta, base_end) {
        base_end = copied.end;
        target.extend_from_slice(new);
        target.extend_from_slice(base.get(copied).unwrap_or_default());
    }
}

#[inline]
fn take_step<'a>(delta: &mut &'a [u8], base_end: usize) -> Option<(&'a [u8], Range<usize>)> {
    let new = usize::try_from(take_varint(delta)?).ok()?;
    let new = delta.split_off(..new)?;
    let (length, zigzag) = (usize::try_from(take_varint(delta)?).ok()?, take_varint(delta)?);
    let from = base_end.checked_add_signed(isize::try_from((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)).ok()?)?;
    Some((new, from..from.checked_add(length)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(base: &[u8], delta: &[u8]) -> Option<Vec<u8>> {
        let (expected, mut target) = (length(base.len(), delta)?, Vec::new());
        apply_into(base, delta, &mut target);
        assert_eq!(target.len(), expected);
        Some(target)
    }

    fn text(rng: &mut fastrand::Rng, most: usize) -> Vec<u8> {
        const WORDS: [&[u8]; 4] =
            [br#""status":"True","#, br#""lastTransitionTime":"2026-03-02T09:00:00Z","#, b"{}", b"7"];
        (0..rng.usize(..most)).flat_map(|_| [WORDS[rng.usize(..4)], &[rng.u8(..)]].concat()).collect()
    }

    #[test]
    fn any_edit_is_undone_exactly() {
        let mut differ = Differ::default();
        for seed in 0..2_000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let base = text(&mut rng, 60);
            let mut target = base.clone();
            for _ in 0..rng.usize(..5) {
                let from = rng.usize(..=target.len());
                let to = rng.usize(from..=target.len().min(from + 80));
                target.splice(from..to, text(&mut rng, 4));
            }
            assert_eq!(apply(&base, &differ.diff(&base, &target)).as_deref(), Some(&target[..]), "seed {seed}");
        }
    }

    #[test]
    fn a_changed_counter_costs_a_few_bytes() {
        let object = |version| {
            format!(r#"{{"name":"a-long-enough-name","version":"{version}","rest":"{}"}}"#, "x".repeat(9_000))
        };
        assert!(Differ::default().diff(object(1_234).as_bytes(), object(1_299).as_bytes()).len() <= 10);
    }

    #[test]
    fn garbage_never_panics_or_grows_past_the_limit() {
        for seed in 0..5_000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let delta: Vec<u8> = (0..rng.usize(..24)).map(|_| [0, 1, 3, 0xff, rng.u8(..)][rng.usize(..5)]).collect();
            assert!(apply(&[7; 40], &delta).is_none_or(|target| target.len() <= 24 * 40), "seed {seed}");
        }
    }
}
