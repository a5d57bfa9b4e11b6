//! Mutates the records inside a segment, and then compresses and checksums them again. A mutation of the file's own
//! bytes would fail a checksum and never reach the record decoder.

use std::io::Write;

use zstd::stream::write::Encoder;

use crate::codec::compression::Decompressor;
use crate::codec::frame::{Frame, FrameType};
use crate::codec::record::{put_record, take_record};
use crate::log::header::MAGIC;

/// A frame's type and payload. The payload of a data frame is decompressed.
type PlainFrame = (FrameType, Vec<u8>);

/// Returns the file with one part changed by `mutate`, and with valid checksums. `seed` chooses the part.
/// `None` tells the caller to change the file's own bytes, which the frame parser has to withstand too.
pub fn mutate_segment(file: &[u8], seed: u64, mutate: impl FnOnce(&mut Vec<u8>)) -> Option<Vec<u8>> {
    let mut choices = blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof();
    let mut choose = |count: usize| {
        let mut bytes = [0; size_of::<usize>()];
        choices.fill(&mut bytes);
        usize::from_le_bytes(bytes).checked_rem(count)
    };
    let mut frames = unpack(file)?;
    let chosen = choose(frames.len())?;
    let (kind, payload) = &mut frames[chosen];
    match (kind, choose(16)?) {
        (_, 0) => return None,
        (_, 1) => drop(frames.remove(chosen)),
        (FrameType::Data { .. }, 4..) => {
            // The record's length is written anew, so that the records after it are still found.
            let mut rest = payload.as_slice();
            let records: Vec<_> = std::iter::from_fn(|| take_record(&mut rest)).collect();
            let (before, from_chosen) = records.split_at(choose(records.len())?);
            let (&(tag, body), after) = from_chosen.split_first()?;
            let mut body = body.to_vec();
            mutate(&mut body);
            let mut changed = Vec::new();
            for (tag, body) in before.iter().chain(&[(tag, body.as_slice())]).chain(after) {
                put_record(&mut changed, *tag, body);
            }
            *payload = changed;
        }
        _ => mutate(payload),
    }
    pack(&frames).ok()
}

/// Head frames are left out, since after any mutation the reader would stop at the first of them.
fn unpack(file: &[u8]) -> Option<Vec<PlainFrame>> {
    let mut rest = file.strip_prefix(MAGIC)?;
    let mut decompressor = Decompressor::new().ok()?;
    let mut frames = Vec::new();
    while let Some(frame) = Frame::parse_unchecked(rest) {
        rest = &rest[frame.bytes.len()..];
        match frame.kind {
            FrameType::Head => {}
            FrameType::Data { starts_block, .. } => {
                let mut records = Vec::new();
                decompressor.decompress(starts_block, frame.payload, &mut records, usize::MAX).ok()?;
                frames.push((frame.kind, records));
            }
            FrameType::Header | FrameType::Index => frames.push((frame.kind, frame.payload.into())),
        }
    }
    Some(frames)
}

fn pack(frames: &[PlainFrame]) -> std::io::Result<Vec<u8>> {
    const FASTEST_LEVEL: i32 = 1;
    let mut file = MAGIC.to_vec();
    let mut block = Encoder::new(Vec::new(), FASTEST_LEVEL)?;
    for (kind, payload) in frames {
        let FrameType::Data { starts_block, .. } = kind else {
            file.extend(kind.encode(payload));
            continue;
        };
        if *starts_block {
            block = Encoder::new(Vec::new(), FASTEST_LEVEL)?;
        }
        block.write_all(payload)?;
        block.flush()?;
        file.extend(kind.encode(&std::mem::take(block.get_mut())));
    }
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzzing::check_segment;
    use crate::fuzzing::segment::damage_in;

    const SEGMENT: &[u8] = include_bytes!("../../tests/store/format-1/log/00000002.seg");

    #[test]
    fn changed_segments_get_past_the_checksums_and_cause_no_panic() {
        let mut reasons = Vec::new();
        for seed in 0..100 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let change_a_byte = |bytes: &mut Vec<u8>| {
                if let Some(byte) = rng.choice(bytes.iter_mut()) {
                    *byte ^= 0x55;
                }
            };
            if let Some(file) = mutate_segment(SEGMENT, seed, change_a_byte) {
                check_segment(&file);
                reasons.extend(damage_in(&file));
            }
        }
        let count = |words: &str| reasons.iter().filter(|reason| reason.contains(words)).count();
        assert!(count("a record cannot be read") > 0 && count("a delta") > 0, "{reasons:#?}");
        assert!(count("checksum") + count("decompressed") < 10, "{reasons:#?}");
    }
}
