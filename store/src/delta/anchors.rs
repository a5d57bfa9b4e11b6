//! The places where JSON goes on after a change: the next comma, or the next line of a long string.
//!
//! One byte in twenty is such a place, so a search for each, as `memchr` makes, costs more than a mask of 64 bytes.

use std::ops::Range;

/// Two texts are lined up by this many bytes from an anchor.
pub(super) const WINDOW: usize = 16;
const BLOCK: usize = u64::BITS as usize;

/// Yields each place with its window. It may go on to the end of the block in which the part ends.
pub(super) struct Anchors<'a> {
    text: &'a [u8],
    unread: Range<usize>,
    /// The anchors still to come in the block before `unread`.
    mask: u64,
}

impl Anchors<'_> {
    pub fn of(text: &[u8], part: Range<usize>) -> Anchors<'_> {
        Anchors { text, unread: part.start..part.end.min(text.len()), mask: 0 }
    }
}

impl<'a> Iterator for Anchors<'a> {
    type Item = (usize, &'a [u8; WINDOW]);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        while self.mask == 0 {
            if self.unread.is_empty() {
                return None;
            }
            let rest = &self.text[self.unread.start..];
            self.mask = match rest.first_chunk() {
                Some(block) => mask_of(block),
                None => mask_of(&std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))),
            };
            self.unread.start += BLOCK;
        }
        let at = self.unread.start - BLOCK + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some((at, self.text[at..].first_chunk()?))
    }
}

#[inline(always)]
fn mask_of(block: &[u8; BLOCK]) -> u64 {
    /// Moves the lowest bit of each byte into the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let flags = block.map(|byte| u8::from((byte == b',') | (byte == b'\\')));
    let bytes = flags.as_chunks::<8>().0.iter().map(|word| u64::from_le_bytes(*word).wrapping_mul(GATHER) >> 56);
    bytes.enumerate().fold(0, |mask, (number, bits)| mask | bits << (8 * number))
}
