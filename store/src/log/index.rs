//! The index at the end of a sealed segment. It lets a reader skip segments that have no event about an object.

use std::io::Read;

use serde::{Deserialize, Serialize};

use crate::SegmentSummary;
use crate::codec::fingerprint::FingerprintCollector;
use crate::codec::frame::{Frame, FrameType};
use crate::codec::record::{LogPosition, split_bincode, to_bincode, to_json};
use crate::disk::DiskPath;

const ZSTD_LEVEL: i32 = 3;
/// How much of a segment's end is fetched to find its index. The first size is enough for most, the last for any.
const FETCH_SIZES: [u64; 3] = [32 << 10, 512 << 10, 16 << 20];
const MAX_DECOMPRESSED_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Index {
    /// Where each block starts, in the file and in the log.
    blocks: Vec<(u64, LogPosition)>,
    /// The sorted fingerprints of the objects that have an event here, each as its difference from the one before.
    fingerprint_differences: Vec<u32>,
    /// It follows the other fields as JSON, where a reader of an earlier release does not look.
    #[serde(skip)]
    pub summary: Option<SegmentSummary>,
}

impl Index {
    pub fn new(
        blocks: Vec<(u64, LogPosition)>,
        fingerprints: FingerprintCollector,
        summary: Option<SegmentSummary>,
    ) -> Index {
        let mut differences = fingerprints.into_sorted();
        for at in (1..differences.len()).rev() {
            differences[at] -= differences[at - 1];
        }
        Index { blocks, fingerprint_differences: differences, summary }
    }

    /// The payload of the index frame.
    pub fn encode(&self) -> std::io::Result<Vec<u8>> {
        let mut bytes = to_bincode(self);
        bytes.extend(self.summary.iter().flat_map(to_json));
        zstd::bulk::compress(&bytes, ZSTD_LEVEL)
    }

    /// Returns `None` if the segment is not sealed, or on any error. The caller then reads the whole segment, which
    /// reports the error.
    pub fn read(segment: &DiskPath) -> Option<Index> {
        let payload = FETCH_SIZES.into_iter().find_map(|limit| {
            let end = segment.disk.read_end(segment, limit).ok()?;
            let frame = Frame::last_before_heads(&end).filter(|frame| frame.kind == FrameType::Index)?;
            Some(frame.payload.to_vec())
        })?;
        let mut bytes = Vec::new();
        zstd::Decoder::with_buffer(&payload[..]).ok()?.take(MAX_DECOMPRESSED_BYTES).read_to_end(&mut bytes).ok()?;
        let (index, rest) = split_bincode(&bytes).ok()?;
        Some(Index { summary: serde_json::from_slice(rest).ok(), ..index })
    }

    pub fn has_any(&self, fingerprints: [u32; 2]) -> bool {
        let mut fingerprint: u32 = 0;
        self.fingerprint_differences.iter().any(|difference| {
            fingerprint = fingerprint.wrapping_add(*difference);
            fingerprints.contains(&fingerprint)
        })
    }
}
