//! A number of bytes, written as Kubernetes writes quantities.

use std::fmt;
use std::str::FromStr;

use crate::{ParseError, serde_as_text};

/// From largest to smallest, so that `Display` picks the largest unit that divides a size.
const UNITS: [(&str, u64); 9] = [
    ("Ti", 1 << 40),
    ("T", 1_000_000_000_000),
    ("Gi", 1 << 30),
    ("G", 1_000_000_000),
    ("Mi", 1 << 20),
    ("M", 1_000_000),
    ("Ki", 1 << 10),
    ("k", 1_000),
    ("", 1),
];

/// A number of bytes. Its text form is a whole number with an optional unit, such as `500Mi` or `2G`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

impl FromStr for Size {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Size, ParseError> {
        let bytes = UNITS.iter().find_map(|(unit, size)| {
            let count = text.strip_suffix('B').unwrap_or(text).strip_suffix(unit)?;
            count.trim().parse::<u64>().ok()?.checked_mul(*size)
        });
        bytes.map(Size).ok_or_else(|| ParseError(format!("{text:.60?} is not a size such as 500Mi or 2Gi")))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (unit, size) = UNITS.iter().find(|(_, size)| self.0.is_multiple_of(*size)).unwrap_or(&("", 1));
        write!(f, "{}{unit}", self.0 / size)
    }
}

serde_as_text!(Size);
