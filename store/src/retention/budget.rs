//! How `retention.maxSize` is divided between the log, the digests and the views.

/// A daemon that crashed during an expiry records its start and its settings before it finishes the expiry. This
/// leaves space for a few such restarts.
const RESTART_BYTES: u64 = 4 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// The most that the whole store may take, in bytes.
    pub total: u64,
}

impl Budget {
    pub const UNLIMITED: Budget = Budget { total: u64::MAX };

    /// The size of its entries at which a segment is sealed. That is `preferred`, but less in a small store, and more
    /// after a large checkpoint: otherwise checkpoints would take most of the space that is meant for history.
    pub fn for_segment(self, preferred: u64, checkpoint: u64) -> u64 {
        let in_small_store = preferred.min(self.total / 8);
        let for_checkpoint = (4 * checkpoint).min(self.total / 4).max(checkpoint);
        in_small_store.max(for_checkpoint)
    }

    /// A store keeps no restart checkpoint that would be larger than this. A restart then reads the whole newest segment.
    pub fn for_checkpoint_db(self) -> u64 {
        self.total / 4
    }

    /// A store keeps no rows of views if they are larger than this. `view` then folds the log. It is no more than the
    /// [headroom](Budget::headroom), so even a full store has room to build the rows before anything expires.
    pub fn for_rows(self) -> u64 {
        self.total / 12
    }

    pub(super) fn for_digests(self) -> u64 {
        self.total / 3
    }

    /// The space that must stay free: for the next batch, which may list every object, for the next checkpoint, and
    /// for a digest. If most records are decisions, a digest is nearly as large as its segment.
    pub(super) fn headroom(self, checkpoint: u64, largest_segment: u64) -> u64 {
        2 * checkpoint + RESTART_BYTES + largest_segment.clamp(self.total / 12, self.total / 3)
    }
}
