//! Frames, the unit of writing and of checksums, and the hash chain that runs over them.
//!
//! A frame is a type byte, a varint length, the payload, and a CRC-32 of those three.

use std::fmt;
use std::str::FromStr;

use crate::wire::{put_varint, take_varint};

/// The high bits make it cheap to look for a whole frame after damage.
const DATA: u8 = 0xD0;
const STARTS_BLOCK: u8 = 1;
const COMMITS: u8 = 2;
const HEADER: u8 = 0xD4;
const INDEX: u8 = 0xD5;
const HEAD: u8 = 0xD6;
const CHECKSUM_BYTES: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FrameType {
    Header,
    /// A piece of a block's zstd stream. One that commits ends with a whole batch.
    Data {
        starts_block: bool,
        commits: bool,
    },
    Index,
    Head,
}

pub(crate) struct Frame<'a> {
    pub kind: FrameType,
    pub payload: &'a [u8],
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
    /// The frame at the start of `bytes`, if it is whole.
    pub fn parse(bytes: &[u8]) -> Option<Frame<'_>> {
        Frame::outline(bytes).filter(Frame::is_intact)
    }

    /// As [`Frame::parse`], without a look at the checksum.
    pub fn outline(bytes: &[u8]) -> Option<Frame<'_>> {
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
        Some(Frame {
            kind,
            payload,
            bytes: rest.get(CHECKSUM_BYTES..).map(|after| &bytes[..bytes.len() - after.len()])?,
        })
    }

    fn is_intact(&self) -> bool {
        let parts = self.bytes.split_last_chunk::<CHECKSUM_BYTES>();
        parts.is_some_and(|(checked, checksum)| crc32fast::hash(checked) == u32::from_le_bytes(*checksum))
    }

    /// The last frame of a file that ends with `bytes`, other than its head frames.
    pub fn last_before_heads(mut bytes: &[u8]) -> Option<Frame<'_>> {
        loop {
            let ends_there = |at: usize| Frame::outline(&bytes[at..]).filter(|it| at + it.bytes.len() == bytes.len());
            let frame = (0..bytes.len()).rev().filter_map(ends_there).find(Frame::is_intact)?;
            if frame.kind != FrameType::Head {
                return Some(frame);
            }
            bytes = &bytes[..bytes.len() - frame.bytes.len()];
        }
    }
}

/// A place in the log: the last record before it, and the hash of all frames up to it. Its text is `SEQ:HASH`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Head {
    pub(crate) seq: u64,
    pub(crate) hash: [u8; 32],
}

impl Head {
    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// Head frames stay out of the chain, so that writing the head down does not move it.
    pub(crate) fn chain(&mut self, frame: &[u8]) {
        self.hash = blake3::Hasher::new().update(&self.hash).update(frame).finalize().into();
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        [&self.seq.to_le_bytes()[..], &self.hash].concat()
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.seq, blake3::Hash::from(self.hash))
    }
}

impl FromStr for Head {
    type Err = String;

    fn from_str(text: &str) -> Result<Head, String> {
        let parts = text.trim().split_once(':');
        parts
            .and_then(|(seq, hash)| {
                Some(Head { seq: seq.parse().ok()?, hash: blake3::Hash::from_hex(hash).ok()?.into() })
            })
            .ok_or_else(|| "expected SEQ:HASH, a record number and 64 hexadecimal digits".into())
    }
}

impl serde::Serialize for Head {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Head {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Head, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
