//! Compresses records in blocks. A block is one zstd stream, flushed at the end of each frame and never finished.

use std::io::{self, Write};

use zstd::stream::raw::{CParameter, InBuffer, Operation, OutBuffer};

/// This makes the log about 8% smaller than level 3 does. The levels above it take much longer and gain little.
const ZSTD_LEVEL: i32 = 7;
/// The level's own table of matches is twice as large, and makes the log less than 1% smaller.
const HASH_LOG: u32 = 19;

/// Compresses one block.
pub(crate) struct BlockCompressor {
    stream: zstd::stream::write::Encoder<'static, Vec<u8>>,
    /// The size of the block's records so far, before compression.
    pub input_bytes: usize,
}

impl BlockCompressor {
    pub fn new() -> io::Result<BlockCompressor> {
        let mut stream = zstd::stream::write::Encoder::new(Vec::new(), ZSTD_LEVEL)?;
        stream.set_parameter(CParameter::HashLog(HASH_LOG))?;
        Ok(BlockCompressor { stream, input_bytes: 0 })
    }

    /// Returns the payload of the block's next data frame.
    pub fn compress(&mut self, records: &[u8]) -> io::Result<Vec<u8>> {
        self.stream.write_all(records)?;
        self.stream.flush()?;
        self.input_bytes += records.len();
        Ok(std::mem::take(self.stream.get_mut()))
    }
}

/// Decompresses the data frames of a segment, in order.
pub(crate) struct Decompressor(zstd::stream::raw::Decoder<'static>);

impl Decompressor {
    pub fn new() -> io::Result<Decompressor> {
        zstd::stream::raw::Decoder::new().map(Decompressor)
    }

    /// Appends the records in a data frame's payload to `records`. Fails if they take more than `limit` bytes.
    pub fn decompress(
        &mut self,
        starts_block: bool,
        payload: &[u8],
        records: &mut Vec<u8>,
        limit: usize,
    ) -> io::Result<()> {
        if starts_block {
            self.0.reinit()?;
        }
        let before = records.len();
        let mut input = InBuffer::around(payload);
        loop {
            records.reserve(256 << 10);
            let filled = records.len();
            self.0.run(&mut input, &mut OutBuffer::around_pos(records, filled))?;
            if records.len() - before > limit {
                return Err(io::Error::other("it is larger than any commit"));
            }
            // zstd may have more to give as long as it fills the whole buffer.
            if input.pos() == payload.len() && records.len() < records.capacity() {
                return Ok(());
            }
        }
    }
}
