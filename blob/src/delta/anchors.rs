//! Finds anchors: the offsets at which two versions of a JSON text are likely to agree again after a change.
//!
//! An anchor is a comma or a backslash, which starts the `\n` between the lines of a long string. About one byte in
//! twenty is an anchor. At that density, a bit mask of 64 bytes at a time is faster than a `memchr` call for each.

use std::ops::Range;

use wide::u8x64;

/// Two texts are aligned by comparing this many bytes from an anchor on.
pub(super) const WINDOW: usize = 16;
const BLOCK: usize = u64::BITS as usize;

/// Yields the offset and the window of each anchor in a part of a text. It may run past that part by up to a block.
pub(super) struct Anchors<'a> {
    text: &'a [u8],
    unread: Range<usize>,
    /// One bit for each anchor that is not yielded yet, in the block before `unread`.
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

/// Sets bit N if byte N is an anchor.
#[inline(always)]
fn mask_of(block: &[u8; BLOCK]) -> u64 {
    let block = u8x64::from_array(*block);
    (block.simd_eq(u8x64::splat(b',')) | block.simd_eq(u8x64::splat(b'\\'))).to_bitmask()
}
