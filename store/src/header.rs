//! What tells segments apart without reading them: their file names and their headers.

use driftlog_engine::Time;
use serde::{Deserialize, Serialize};

use crate::files::Location;
use crate::frame::{Frame, FrameType};
use crate::manifest::parse_versioned;
use crate::{Head, Manifest, Result};

pub(crate) const MAGIC: &[u8] = b"driftlog";
const MAX_HEADER_BYTES: u64 = 16 << 10;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Header {
    #[serde(flatten)]
    pub manifest: Manifest,
    pub number: u64,
    /// Where the segment before this one ended.
    pub previous: Head,
    /// The time of the checkpoint.
    pub time: Time,
}

/// The segments of a log folder, oldest first.
pub(crate) fn list_segments(log: &Location) -> Result<Vec<(u64, Location)>> {
    log.numbered(".seg")
}

pub(crate) fn segment_path(log: &Location, number: u64) -> Location {
    log.join(format!("{number:08}.seg"))
}

pub(crate) fn header_frame(bytes: &[u8]) -> Option<Frame<'_>> {
    Frame::parse(bytes.strip_prefix(MAGIC)?).filter(|frame| frame.kind == FrameType::Header)
}

/// The header alone, without reading the file. `None` if it is damaged.
pub(crate) fn peek_header(file: &Location) -> Result<Option<Header>> {
    header_frame(&file.read(MAX_HEADER_BYTES)?).map(|frame| parse_versioned(frame.payload, file)).transpose()
}
