//! The sizes at which a writer ends a frame, a block or a segment.

/// Sizes that trade disk space for the time that a read takes. None of them is part of the format.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Tuning {
    /// A segment is sealed once its entries take this much disk, but not before they are several times as large as
    /// its checkpoint.
    pub segment_bytes: u64,
    /// A segment with this many records is sealed without waiting for `segment_bytes`. The time that a query takes
    /// depends on the number of records, however well they compress.
    pub segment_records: u64,
    /// A block ends after this many bytes of records, measured before compression.
    pub block_bytes: usize,
    /// Records are buffered in memory up to this size, and then written as a frame, even in the middle of a batch.
    pub frame_bytes: usize,
    /// The restart checkpoint is saved once the JSON appended since the last one reaches this size, and four times
    /// the size of the live objects. This bounds how much of the log a restart reads.
    pub tail_bytes: u64,
}

impl Default for Tuning {
    fn default() -> Tuning {
        Tuning {
            segment_bytes: 6 << 20,
            segment_records: 100_000,
            block_bytes: 8 << 20,
            frame_bytes: 1 << 20,
            tail_bytes: 64 << 20,
        }
    }
}
