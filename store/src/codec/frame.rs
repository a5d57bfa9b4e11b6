//! Frames: the unit in which a segment is written and checksummed.
//!
//! A frame is a type byte, a varint length, the payload, and a CRC-32 of those three.

use driftlog_blob::varint::{put_varint, take_varint};

// All type bytes share their high bits, which makes it cheap to search for an intact frame after damage.
const DATA: u8 = 0xD0;
const STARTS_BLOCK: u8 = 1;
const COMMITS: u8 = 2;
const HEADER: u8 = 0xD4;
const INDEX: u8 = 0xD5;
const HEAD: u8 = 0xD6;
const CHECKSUM_BYTES: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FrameType {
    /// The first frame of a segment.
    Header,
    /// A part of a block's zstd stream. A frame that commits ends with a whole entry or checkpoint. Readers ignore
    /// data frames until such a frame follows them.
    Data { starts_block: bool, commits: bool },
    /// The segment's index, which seals it. Only head frames may follow.
    Index,
    /// The current head, for readers to compare with the one that they computed.
    Head,
}

pub(crate) struct Frame<'a> {
    pub kind: FrameType,
    pub payload: &'a [u8],
    /// The whole frame, from its type to its checksum.
    pub bytes: &'a [u8],
}

impl FrameType {
    pub fn encode(self, payload: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(payload.len() + 16);
        bytes.push(match self {
            FrameType::Header => HEADER,
            FrameType::Data { starts_block, commits } => {
                DATA | (u8::from(starts_block) * STARTS_BLOCK) | (u8::from(commits) * COMMITS)
            }
            FrameType::Index => INDEX,
            FrameType::Head => HEAD,
        });
        put_varint(&mut bytes, payload.len() as u64);
        bytes.extend_from_slice(payload);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }
}

impl Frame<'_> {
    /// The type and the length take at most this much.
    pub const MAX_PREFIX_BYTES: usize = 11;

    /// The size of the whole frame that starts with these bytes.
    pub fn length(start: &[u8]) -> Option<usize> {
        let mut rest = start.get(1..)?;
        let payload = usize::try_from(take_varint(&mut rest)?).ok()?;
        payload.checked_add(start.len() - rest.len() + CHECKSUM_BYTES)
    }

    /// The frame at the start of `bytes`, if it is complete and its checksum is right.
    pub fn parse(bytes: &[u8]) -> Option<Frame<'_>> {
        Frame::parse_unchecked(bytes).filter(Frame::is_intact)
    }

    /// Like [`Frame::parse`], but does not verify the checksum.
    pub fn parse_unchecked(bytes: &[u8]) -> Option<Frame<'_>> {
        let (&first, mut rest) = bytes.split_first()?;
        let kind = match first {
            HEADER => FrameType::Header,
            INDEX => FrameType::Index,
            HEAD => FrameType::Head,
            _ if first & !(STARTS_BLOCK | COMMITS) == DATA => {
                FrameType::Data { starts_block: first & STARTS_BLOCK != 0, commits: first & COMMITS != 0 }
            }
            _ => return None,
        };
        let length = usize::try_from(take_varint(&mut rest)?).ok()?;
        let (payload, rest) = rest.split_at_checked(length)?;
        let after_frame = rest.get(CHECKSUM_BYTES..)?;
        Some(Frame { kind, payload, bytes: &bytes[..bytes.len() - after_frame.len()] })
    }

    fn is_intact(&self) -> bool {
        let parts = self.bytes.split_last_chunk::<CHECKSUM_BYTES>();
        parts.is_some_and(|(checked, checksum)| crc32fast::hash(checked) == u32::from_le_bytes(*checksum))
    }

    /// Searches backwards from the end of a file for its last frame that is not a head frame.
    pub fn last_before_heads(mut bytes: &[u8]) -> Option<Frame<'_>> {
        loop {
            let reaching_the_end =
                |at: usize| Frame::parse_unchecked(&bytes[at..]).filter(|frame| at + frame.bytes.len() == bytes.len());
            let frame = (0..bytes.len()).rev().filter_map(reaching_the_end).find(Frame::is_intact)?;
            if frame.kind != FrameType::Head {
                return Some(frame);
            }
            bytes = &bytes[..bytes.len() - frame.bytes.len()];
        }
    }
}
