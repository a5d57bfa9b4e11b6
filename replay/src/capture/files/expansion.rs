//! Stops a decompression bomb by limiting how much a source may unpack to.

use std::cell::Cell;
use std::io::{self, Read};
use std::rc::Rc;

use crate::capture::limits::{EXPANSION_RATIO, FREE_EXPANSION_BYTES};

/// Compares the bytes unpacked from a source with the bytes read from it. Clones share their counts.
#[derive(Clone, Default)]
pub(super) struct ExpansionLimit {
    packed: Rc<Cell<u64>>,
    unpacked: Rc<Cell<u64>>,
}

impl ExpansionLimit {
    pub fn count_packed(&self, bytes: u64) {
        self.packed.set(self.packed.get() + bytes);
    }

    pub fn packed(&self) -> u64 {
        self.packed.get()
    }

    /// Wraps a decompressor, so that reading from it fails once the source is over the limit.
    pub fn guard<R: Read>(&self, inner: R) -> LimitedReader<R> {
        LimitedReader { inner, expansion: self.clone() }
    }

    pub fn check(&self) -> io::Result<()> {
        if self.unpacked.get() <= FREE_EXPANSION_BYTES + EXPANSION_RATIO * self.packed.get() {
            return Ok(());
        }
        let limit = format!("{} MiB plus {EXPANSION_RATIO} times its size", FREE_EXPANSION_BYTES >> 20);
        Err(io::Error::other(format!("it unpacks to more than {limit}; if you trust it, unpack it first")))
    }
}

pub(super) struct LimitedReader<R> {
    inner: R,
    expansion: ExpansionLimit,
}

impl<R: Read> Read for LimitedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.expansion.unpacked.set(self.expansion.unpacked.get() + count as u64);
        self.expansion.check().map(|()| count)
    }
}
