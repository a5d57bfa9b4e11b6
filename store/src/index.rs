//! The index that seals a segment. It lets a reader pass over the segments that have nothing on an object.

use serde::{Deserialize, Serialize};

use crate::files::Location;
use crate::frame::{Frame, FrameType};
use crate::wire::{Key, Place, fingerprint, from_bincode, to_bincode};

const ZSTD_LEVEL: i32 = 3;
/// How much of a file's end is fetched to find it: enough for most, and then for any.
const ENDS: [u64; 2] = [256 << 10, 16 << 20];
const MAX_RAW_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Index {
    /// Where each block starts in the file and in the log.
    blocks: Vec<(u64, Place)>,
    /// The sorted fingerprints of the objects that have an event here, each less the one before it.
    objects: Vec<u32>,
}

/// Gathers the fingerprints for an index while its segment is decoded.
#[derive(Default)]
pub(crate) struct Touched {
    /// By slot, until its first event.
    waiting: Vec<Option<[u32; 2]>>,
    objects: Vec<u32>,
}

fn fingerprints(namespace: &str, name: &str) -> [u32; 2] {
    [None, Some(namespace)].map(|namespace| fingerprint(namespace, name))
}

impl Touched {
    pub fn add_slot(&mut self, key: &Key) {
        self.waiting.push(Some(fingerprints(key.namespace, key.name)));
    }

    pub fn note_slot(&mut self, slot: usize) {
        self.objects.extend(self.waiting[slot].take().into_iter().flatten());
    }

    pub fn note_name(&mut self, namespace: &str, name: &str) {
        self.objects.extend(fingerprints(namespace, name));
    }
}

impl Index {
    pub fn new(blocks: Vec<(u64, Place)>, Touched { mut objects, .. }: Touched) -> Index {
        objects.sort_unstable();
        objects.dedup();
        for at in (1..objects.len()).rev() {
            objects[at] -= objects[at - 1];
        }
        Index { blocks, objects }
    }

    pub fn payload(&self) -> std::io::Result<Vec<u8>> {
        zstd::bulk::compress(&to_bincode(self), ZSTD_LEVEL)
    }

    /// `None` for any trouble, which a reading of the whole segment then reports.
    pub fn of_sealed(segment: &Location) -> Option<Index> {
        use std::io::Read;
        let payload = ENDS.into_iter().find_map(|limit| {
            let end = segment.disk.read_end(segment, limit).ok()?;
            Frame::last_before_heads(&end).filter(|frame| frame.kind == FrameType::Index).map(|it| it.payload.to_vec())
        })?;
        let mut raw = Vec::new();
        zstd::Decoder::with_buffer(&payload[..]).ok()?.take(MAX_RAW_BYTES).read_to_end(&mut raw).ok()?;
        from_bincode(&raw).ok()
    }

    pub fn has_any(&self, fingerprints: [u32; 2]) -> bool {
        let mut sum: u32 = 0;
        self.objects.iter().any(|step| {
            sum = sum.wrapping_add(*step);
            fingerprints.contains(&sum)
        })
    }
}
