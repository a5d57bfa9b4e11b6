//! The bytes of a segment. That of a large cluster has hundreds of megabytes, so only a part of it is kept in memory.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use crate::Result;
use crate::codec::frame::Frame;
use crate::disk::DiskPath;
use crate::error::IoContext;

const WINDOW_BYTES: usize = 1 << 20;

pub(super) struct SegmentFile {
    path: DiskPath,
    /// An open file stays readable even if retention deletes it. It is `None` if the window has the whole segment, as
    /// it does on a disk that is not the machine's own.
    file: Option<File>,
    /// The size of the file when it was opened.
    pub length: usize,
    window: Vec<u8>,
    window_start: usize,
}

impl SegmentFile {
    pub fn open(path: &DiskPath) -> Result<SegmentFile> {
        let (file, window, length) = if path.disk.is_local() && path.size() > WINDOW_BYTES as u64 {
            let file = File::open(&path.path).or_cannot("read", path)?;
            let length = file.metadata().or_cannot("read", path)?.len() as usize;
            (Some(file), Vec::new(), length)
        } else {
            let bytes = path.read_all()?;
            let length = bytes.len();
            (None, bytes, length)
        };
        Ok(SegmentFile { path: path.clone(), file, length, window, window_start: 0 })
    }

    /// The bytes in this range, as far as the file has them.
    pub fn read(&mut self, range: Range<usize>) -> Result<&[u8]> {
        let range = range.start.min(self.length)..range.end.min(self.length);
        let is_in_window = self.window_start <= range.start && range.end <= self.window_start + self.window.len();
        if let Some(file) = self.file.as_ref().filter(|_| !is_in_window) {
            self.window_start = range.start;
            self.window.resize(range.len().max(WINDOW_BYTES).min(self.length - range.start), 0);
            let read = file.read_exact_at(&mut self.window, range.start as u64);
            read.inspect_err(|_| self.window.clear()).or_cannot("read", &self.path)?;
        }
        Ok(&self.window[range.start - self.window_start..range.end - self.window_start])
    }

    /// The frame at this offset, if it is complete and its checksum is right.
    pub fn frame_at(&mut self, offset: usize) -> Result<Option<Frame<'_>>> {
        let start = self.read(offset..offset + Frame::MAX_PREFIX_BYTES)?;
        let Some(length) = Frame::length(start).filter(|length| *length <= self.length - offset) else {
            return Ok(None);
        };
        Ok(Frame::parse(self.read(offset..offset + length)?))
    }
}
