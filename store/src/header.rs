//! What tells segments apart without reading them: their file names and their headers.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use driftlog_engine::Time;
use serde::{Deserialize, Serialize};

use crate::error::IoContext;
use crate::frame::{Frame, FrameType};
use crate::manifest::parse_versioned;
use crate::{Head, Manifest, Result};

pub(crate) const MAGIC: &[u8] = b"driftlog";
const MAX_HEADER_BYTES: u64 = 64 << 10;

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
pub(crate) fn list_segments(log: &Path) -> Result<Vec<(u64, PathBuf)>> {
    let entries = match fs::read_dir(log) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.and_then(|entries| entries.collect::<std::io::Result<Vec<_>>>()).or_cannot("list", log)?,
    };
    let number = |entry: &fs::DirEntry| entry.file_name().to_str()?.strip_suffix(".seg")?.parse().ok();
    let mut segments: Vec<_> = entries.iter().filter_map(|entry| Some((number(entry)?, entry.path()))).collect();
    segments.sort();
    Ok(segments)
}

pub(crate) fn segment_path(log: &Path, number: u64) -> PathBuf {
    log.join(format!("{number:08}.seg"))
}

pub(crate) fn header_frame(bytes: &[u8]) -> Option<Frame<'_>> {
    Frame::parse(bytes.strip_prefix(MAGIC)?).filter(|frame| frame.kind == FrameType::Header)
}

/// The header alone, without reading the file. `None` if it is damaged.
pub(crate) fn peek_header(path: &Path) -> Result<Option<Header>> {
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(MAX_HEADER_BYTES).read_to_end(&mut bytes))
        .or_cannot("read", path)?;
    header_frame(&bytes).map(|frame| parse_versioned(frame.payload, path)).transpose()
}
