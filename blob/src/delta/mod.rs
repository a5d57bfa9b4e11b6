//! Deltas, which describe one byte string (the target) by inserts and by copies from another (the base).
//!
//! A delta is a sequence of steps. Each step is a varint count of new bytes, those bytes, a varint count of bytes to
//! copy from the base, and the zigzag distance from the end of the last copy to the start of this one. With relative
//! distances, the same change to two objects gives nearly the same delta, which zstd then compresses well.

mod anchors;
mod encoder;

use std::ops::Range;

pub use encoder::DeltaEncoder;

use crate::varint::take_varint;

/// The longest target. It is well above the limit on an object, because redaction can make an object longer.
pub const MAX_TARGET_BYTES: usize = 128 << 20;

/// Checks a delta and returns the length of its target, or `None` if the delta does not fit a base of this length.
pub fn target_length(base_length: usize, mut delta: &[u8]) -> Option<usize> {
    let mut length = 0;
    let mut base_end = 0;
    while !delta.is_empty() {
        let (new, copied) = take_step(&mut delta, base_end).filter(|(_, copied)| copied.end <= base_length)?;
        length += new.len() + copied.len();
        base_end = copied.end;
    }
    Some(length).filter(|length| *length <= MAX_TARGET_BYTES)
}

/// Replaces `target` with the result of a delta that [`target_length`] has accepted.
pub fn apply_into(base: &[u8], mut delta: &[u8], target: &mut Vec<u8>) {
    let mut base_end = 0;
    target.clear();
    while let Some((new, copied)) = take_step(&mut delta, base_end) {
        base_end = copied.end;
        target.extend_from_slice(new);
        target.extend_from_slice(base.get(copied).unwrap_or_default());
    }
}

/// Removes a step from the start of `delta`. Returns its new bytes and the range of the base that it copies.
#[inline(always)]
fn take_step<'a>(delta: &mut &'a [u8], base_end: usize) -> Option<(&'a [u8], Range<usize>)> {
    let new = usize::try_from(take_varint(delta)?).ok()?;
    let new = delta.split_off(..new)?;
    let length = usize::try_from(take_varint(delta)?).ok()?;
    let zigzag = take_varint(delta)?;
    let distance = (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64);
    let from = base_end.checked_add_signed(isize::try_from(distance).ok()?)?;
    Some((new, from..from.checked_add(length)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(base: &[u8], delta: &[u8]) -> Option<Vec<u8>> {
        let expected = target_length(base.len(), delta)?;
        let mut target = Vec::new();
        apply_into(base, delta, &mut target);
        assert_eq!(target.len(), expected);
        Some(target)
    }

    fn text(rng: &mut fastrand::Rng, max_words: usize) -> Vec<u8> {
        const WORDS: [&[u8]; 4] =
            [br#""status":"True","#, br#""lastTransitionTime":"2026-03-02T09:00:00Z","#, b"{}", b"7"];
        (0..rng.usize(..max_words)).flat_map(|_| [WORDS[rng.usize(..4)], &[rng.u8(..)]].concat()).collect()
    }

    #[test]
    fn a_delta_reproduces_any_edit_exactly() {
        let mut encoder = DeltaEncoder::default();
        for seed in 0..2_000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let base = text(&mut rng, 60);
            let mut target = base.clone();
            for _ in 0..rng.usize(..5) {
                let from = rng.usize(..=target.len());
                let to = rng.usize(from..=target.len().min(from + 80));
                target.splice(from..to, text(&mut rng, 4));
            }
            assert_eq!(apply(&base, &encoder.encode(&base, &target)).as_deref(), Some(&target[..]), "seed {seed}");
        }
    }

    #[test]
    fn a_changed_counter_costs_a_few_bytes() {
        let object = |version| {
            format!(r#"{{"name":"a-long-enough-name","version":"{version}","rest":"{}"}}"#, "x".repeat(9_000))
        };
        assert!(DeltaEncoder::default().encode(object(1_234).as_bytes(), object(1_299).as_bytes()).len() <= 10);
    }

    #[test]
    fn an_insertion_costs_little_wherever_it_is() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut lines = |between: &str| {
            Vec::from_iter((0..100).map(|_| String::from_iter((0..40).map(|_| rng.alphanumeric())))).join(between)
        };
        for base in [lines(r#"",""#), lines(r"\n"), lines("")] {
            for at in (0..base.len()).step_by(97) {
                let target = format!("{}inserted{}", &base[..at], &base[at..]);
                assert!(
                    DeltaEncoder::default().encode(base.as_bytes(), target.as_bytes()).len() < 48,
                    "at {at} of {base:.99}"
                );
            }
        }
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
