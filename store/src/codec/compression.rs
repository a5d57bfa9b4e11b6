//! Compresses records in blocks. A block is one zstd stream, flushed at the end of each frame and never finished.

use std::io::{self, Write};

use zstd::stream::raw::{InBuffer, Operation, OutBuffer};

const ZSTD_LEVEL: i32 = 3;
/// The limit on the decompressed records of one commit. The largest commits are checkpoints, which take about a tenth
/// of the size of the live objects' JSON.
const MAX_COMMIT_BYTES: usize = 2 << 30;

/// Compresses one block.
pub(crate) struct BlockCompressor {
    stream: zstd::stream::write::Encoder<'static, Vec<u8>>,
    /// The size of the block's records so far, before compression.
    pub input_bytes: usize,
}

impl BlockCompressor {
    pub fn new() -> io::Result<BlockCompressor> {
        Ok(BlockCompressor { stream: zstd::stream::write::Encoder::new(Vec::new(), ZSTD_LEVEL)?, input_bytes: 0 })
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

    /// Appends the records in a data frame's payload to `records`.
    pub fn decompress(&mut self, starts_block: bool, payload: &[u8], records: &mut Vec<u8>) -> io::Result<()> {
        if starts_block {
            self.0.reinit()?;
        }
        let mut input = InBuffer::around(payload);
        loop {
            records.reserve(256 << 10);
            let filled = records.len();
            self.0.run(&mut input, &mut OutBuffer::around_pos(records, filled))?;
            if records.len() > MAX_COMMIT_BYTES {
                return Err(io::Error::other("it is larger than any commit"));
            }
            // zstd may have more to give as long as it fills the whole buffer.
            if input.pos() == payload.len() && records.len() < records.capacity() {
                return Ok(());
            }
        }
    }
}
