//! Keeps the deltas of objects that a reader did not ask for by name, in case one of them is needed after all.
//!
//! A new object is stored as a delta against a similar one. To show the Pod `web-2`, a reader may thus have to rebuild
//! `web-1` first. Copying each delta into one buffer costs much less than tracking every version of every Pod.

use std::ops::Range;

use driftlog_blob::{Blob, Similarity};

/// The version that a delta is against.
#[derive(Clone)]
pub(super) enum DeltaBase {
    /// `None` stands for the empty text.
    Available(Option<Blob>),
    Deferred(DeferredId),
}

/// Identifies a version in [`DeferredDeltas`].
#[derive(Clone, Copy)]
pub(super) struct DeferredId(usize);

#[derive(Default)]
pub(super) struct DeferredDeltas {
    bytes: Vec<u8>,
    /// Each version's base, and where its delta is in `bytes`.
    versions: Vec<(DeltaBase, Range<usize>)>,
}

impl DeferredDeltas {
    pub fn defer(&mut self, base: DeltaBase, delta: &[u8]) -> DeferredId {
        self.versions.push((base, self.bytes.len()..self.bytes.len() + delta.len()));
        self.bytes.extend_from_slice(delta);
        DeferredId(self.versions.len() - 1)
    }

    /// The version that `delta` makes. It follows the deferred deltas of the base back to a version that is available.
    /// Returns `None` if one of the deltas does not fit its own base.
    pub fn resolve(&self, mut base: DeltaBase, delta: &[u8], similarity: Similarity) -> Option<Blob> {
        let mut deltas = Vec::new();
        let oldest = loop {
            match base {
                DeltaBase::Available(version) => break version,
                DeltaBase::Deferred(DeferredId(index)) => {
                    let (earlier, delta) = &self.versions[index];
                    deltas.push(&self.bytes[delta.clone()]);
                    base = earlier.clone();
                }
            }
        };
        let base =
            deltas.into_iter().try_rfold(oldest, |base, delta| Blob::from_delta(base, delta, similarity).map(Some))?;
        Blob::from_delta(base, delta, similarity)
    }
}
