//! What identifies a segment without reading all of it: its file name and its header.

use driftlog_engine::Time;
use serde::{Deserialize, Serialize};

use crate::codec::frame::{Frame, FrameType};
use crate::codec::record::LogPosition;
use crate::disk::{DiskPath, NumberedFile};
use crate::folder::manifest::parse_versioned;
use crate::folder::names;
use crate::{Head, Manifest, Result};

/// The first bytes of every segment.
pub(crate) const MAGIC: &[u8] = b"driftlog";
pub(super) const MAX_HEADER_BYTES: u64 = 16 << 10;

/// The JSON in a segment's first frame.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Header {
    #[serde(flatten)]
    pub manifest: Manifest,
    pub number: u64,
    /// The head at the end of the segment before this one.
    pub previous: Head,
    /// The time of this segment's checkpoint, which is also when the segment before it ended.
    pub time: Time,
}

impl Header {
    /// Reads only the start of a segment. Returns `None` if the header is damaged.
    pub fn read(segment: &DiskPath) -> Result<Option<Header>> {
        let start = segment.read(MAX_HEADER_BYTES)?;
        header_frame(&start).map(|frame| parse_versioned(frame.payload, segment)).transpose()
    }

    /// The position at which the segment starts.
    pub fn position(&self) -> LogPosition {
        LogPosition { seq: self.previous.seq + 1, micros: self.time.micros() }
    }
}

/// The header frame of a segment that starts with `bytes`, if it is intact.
pub(crate) fn header_frame(bytes: &[u8]) -> Option<Frame<'_>> {
    Frame::parse(bytes.strip_prefix(MAGIC)?).filter(|frame| frame.kind == FrameType::Header)
}

/// The segments in a log folder, oldest first.
pub(crate) fn list_segments(log: &DiskPath) -> Result<Vec<NumberedFile>> {
    log.numbered_files(names::SEGMENT_SUFFIX)
}
