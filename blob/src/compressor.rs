//! Compresses a blob that leaves the cache: finds a similar one that is compressed already, and keeps the difference.
//!
//! A base is always compressed before the blobs that refer to it, so the references cannot form a cycle.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use crate::blob::WeakBlob;
use crate::delta::DeltaEncoder;
use crate::encoding::{Encoding, Form};
use crate::{Blob, lock};

const LEVELS: usize = 3;
/// A delta up to this size is accepted for any text, since small objects differ in most of their bytes.
const SMALL_DELTA_BYTES: usize = 400;
/// zstd saves too little of a shorter delta to be worth its time.
const MIN_ZSTD_BYTES: usize = 1024;
const ZSTD_LEVEL: i32 = 1;
/// From this size on, each text becomes the base of the next. The deltas of many versions against one base would grow
/// with every change.
const CHAINED_BYTES: usize = 64 << 10;
/// A chain ends once its deltas amount to a quarter of the text. Each counts as at least 1/256, to limit its length.
const MAX_CHAIN_SHARE: usize = 4;
const MIN_LINK_SHARE: usize = 256;

/// The hashes of three groups that a text belongs to, from the narrowest to the widest. The texts of one group are
/// expected to be alike. A wrong guess costs only memory.
#[derive(Debug, Clone, Copy, Default)]
pub struct Similarity(pub [u32; LEVELS]);

/// The blob that the next text of a group is compared with.
#[derive(Clone)]
struct Base {
    blob: WeakBlob,
    /// What the chain that ends in this blob counts as, for a text of at least [`CHAINED_BYTES`].
    chain_bytes: usize,
}

/// The base of every group, by its level and its hash. A table of a fixed size would lose the bases of a large cluster,
/// whose objects would then take more memory each time that they change.
#[derive(Default)]
struct Bases {
    by_group: HashMap<(u8, u32), Base>,
    /// The number of groups at which those with a dropped blob are next removed.
    sweep_at: usize,
}

impl Bases {
    fn insert(&mut self, level: usize, group: u32, base: Base) {
        if self.by_group.len() >= self.sweep_at {
            self.by_group.retain(|_, base| base.blob.is_alive());
            self.sweep_at = self.by_group.len() * 5 / 4 + 1024;
        }
        self.by_group.insert((level as u8, group), base);
    }

    fn get(&self, level: usize, group: u32) -> Option<Base> {
        self.by_group.get(&(level as u8, group)).cloned()
    }
}

static BASES: LazyLock<Mutex<Bases>> = LazyLock::new(Mutex::default);

thread_local! {
    static DELTAS: RefCell<DeltaEncoder> = RefCell::default();
    static ZSTD: RefCell<zstd::bulk::Compressor<'static>> =
        zstd::bulk::Compressor::new(ZSTD_LEVEL).expect("the level is valid").into();
    static UNZSTD: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
}

/// A delta that is short enough to keep.
struct Match {
    /// The narrowest level whose base gave one, or [`LEVELS`] if none did.
    level: usize,
    base: Option<Blob>,
    delta: Vec<u8>,
    chain_bytes: usize,
}

/// Gives the blob its encoding, and makes it the base of each narrower group that had no good one.
pub(crate) fn compress(blob: &Blob, text: &[u8]) {
    let Similarity(groups) = blob.similarity();
    let found = (0..LEVELS).find_map(|level| match_in_group(level, groups[level], text));
    let Match { level, base, delta, chain_bytes } =
        found.unwrap_or_else(|| Match { level: LEVELS, base: None, delta: encode(&[], text), chain_bytes: 0 });
    blob.set_encoding(match with_zstd(&delta) {
        Some(compressed) => Encoding { base, data: compressed.into(), form: Form::CompressedDelta },
        None => Encoding { base, data: delta.into(), form: Form::Delta },
    });
    let replaced = level + usize::from(text.len() >= CHAINED_BYTES);
    let mut bases = lock(&BASES);
    for (level, group) in groups.into_iter().enumerate().take(replaced) {
        bases.insert(level, group, Base { blob: blob.downgrade(), chain_bytes });
    }
}

fn match_in_group(level: usize, group: u32, text: &[u8]) -> Option<Match> {
    let known = lock(&BASES).get(level, group)?;
    if known.chain_bytes > text.len() / MAX_CHAIN_SHARE {
        return None;
    }
    let base = known.blob.upgrade()?;
    // A base stays in memory for as long as a delta refers to it, so a much larger one would cost more than it saves.
    if base.size() > 4 * text.len() {
        return None;
    }
    let delta = encode(&base.read_without_evicting(), text);
    let longest = if level + 1 < LEVELS { text.len() / 4 } else { text.len() / 2 };
    let link_bytes = if text.len() >= CHAINED_BYTES { delta.len().max(text.len() / MIN_LINK_SHARE) } else { 0 };
    let chain_bytes = known.chain_bytes + link_bytes;
    (delta.len() <= longest.max(SMALL_DELTA_BYTES)).then_some(Match { level, base: Some(base), delta, chain_bytes })
}

fn encode(base: &[u8], text: &[u8]) -> Vec<u8> {
    DELTAS.with_borrow_mut(|deltas| deltas.encode(base, text))
}

fn with_zstd(delta: &[u8]) -> Option<Vec<u8>> {
    if delta.len() < MIN_ZSTD_BYTES {
        return None;
    }
    ZSTD.with_borrow_mut(|zstd| zstd.compress(delta)).ok().filter(|compressed| compressed.len() < delta.len())
}

/// The inverse of [`with_zstd`].
pub(crate) fn decompress(compressed: &[u8]) -> Vec<u8> {
    let size = zstd::zstd_safe::get_frame_content_size(compressed).ok().flatten();
    let delta = size.and_then(|size| UNZSTD.with_borrow_mut(|zstd| zstd.decompress(compressed, size as usize)).ok());
    delta.expect("this process has compressed it")
}
