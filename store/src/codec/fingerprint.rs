//! Short hashes of object names, by which a segment's index says which objects have events in the segment.

use super::record::Key;

/// Hashes `NAMESPACE/NAME`, or just `NAME` to stand for any namespace. The kind is left out because users give it
/// loosely, as `deploy` or `deployments.apps`.
pub(crate) fn fingerprint(namespace: Option<&str>, name: &str) -> u32 {
    crc32fast::hash(namespace.map_or(name.into(), |namespace| format!("{namespace}/{name}")).as_bytes())
}

fn both_fingerprints(namespace: &str, name: &str) -> [u32; 2] {
    [fingerprint(None, name), fingerprint(Some(namespace), name)]
}

/// Collects the fingerprints of the objects that have an event in a segment, while the segment is decoded.
#[derive(Default)]
pub(crate) struct FingerprintCollector {
    /// The fingerprints of the object in each slot, until its first event moves them to `collected`.
    by_slot: Vec<Option<[u32; 2]>>,
    collected: Vec<u32>,
}

impl FingerprintCollector {
    /// Remembers which object has the next slot. An object that is only in the checkpoint is never collected.
    pub fn add_slot(&mut self, key: &Key) {
        self.by_slot.push(Some(both_fingerprints(key.namespace, key.name)));
    }

    pub fn collect_slot(&mut self, slot: usize) {
        self.collected.extend(self.by_slot[slot].take().into_iter().flatten());
    }

    pub fn collect_name(&mut self, namespace: &str, name: &str) {
        self.collected.extend(both_fingerprints(namespace, name));
    }

    /// Returns the fingerprints in ascending order, each once.
    pub fn into_sorted(mut self) -> Vec<u32> {
        self.collected.sort_unstable();
        self.collected.dedup();
        self.collected
    }
}
