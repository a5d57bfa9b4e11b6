//! Jumps over a map or a list, 64 bytes at a time. Reading one field of an object is mostly this.
//!
//! Each kind of byte that matters becomes a bit mask, in which bit N stands for byte N of the block.

use wide::u8x64;

const BLOCK: usize = u64::BITS as usize;

/// The offset after the bracket that closes the map or list that opens at `start`.
pub(super) fn end_of_container(bytes: &[u8], start: usize) -> Option<usize> {
    let mut depth = 0_usize;
    let mut strings = Strings::default();
    for offset in (start..bytes.len()).step_by(BLOCK) {
        let rest = &bytes[offset..];
        let block = u8x64::from_array(rest.first_chunk().copied().unwrap_or_else(|| padded(rest)));
        let outside = !strings.mask_in(mask_of(block, b'"'), mask_of(block, b'\\'));
        // Setting this bit turns square brackets into braces, and nothing else.
        let as_braces = block | u8x64::splat(0x20);
        let opening = mask_of(as_braces, b'{') & outside;
        let mut brackets = opening | mask_of(as_braces, b'}') & outside;
        while brackets != 0 {
            let at = brackets.trailing_zeros();
            depth = (depth + 2 * (opening >> at & 1) as usize).checked_sub(1)?;
            if depth == 0 {
                return Some(offset + at as usize + 1);
            }
            brackets &= brackets - 1;
        }
    }
    None
}

#[inline(always)]
fn mask_of(block: u8x64, byte: u8) -> u64 {
    block.simd_eq(u8x64::splat(byte)).to_bitmask()
}

fn padded(rest: &[u8]) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    block[..rest.len()].copy_from_slice(rest);
    block
}

/// What the blocks so far mean for the next one.
#[derive(Default)]
struct Strings {
    /// All ones if a string is open, and otherwise zero.
    open: u64,
    /// One if the last byte was a backslash that escapes the next, and otherwise zero.
    escape: u64,
}

impl Strings {
    /// The bytes of the next block that are inside a string.
    #[inline(always)]
    fn mask_in(&mut self, quotes: u64, backslashes: u64) -> u64 {
        let mut escaped = std::mem::take(&mut self.escape);
        let mut escaping = backslashes & !escaped;
        while escaping != 0 {
            let lowest = escaping & escaping.wrapping_neg();
            escaped |= lowest << 1;
            self.escape = lowest >> (BLOCK - 1);
            escaping &= !(lowest | lowest << 1);
        }
        // A byte is inside a string if an odd number of quotes come before it.
        let inside =
            [1, 2, 4, 8, 16, 32].into_iter().fold(quotes & !escaped, |odd, shift| odd ^ odd << shift) ^ self.open;
        self.open = 0_u64.wrapping_sub(inside >> (BLOCK - 1));
        inside
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn value(rng: &mut fastrand::Rng, depth: usize) -> Value {
        let mut text =
            || String::from_iter((0..rng.usize(..70)).map(|_| char::from(*rng.choice(b"\"\\{}[];=a").unwrap())));
        let (key, string) = (text(), text());
        match rng.usize(..if depth == 0 { 2 } else { 4 }) {
            0 => json!(string),
            1 => json!(7),
            2 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect(),
            _ => json!({key: value(rng, depth - 1), "other": value(rng, depth - 1)}),
        }
    }

    #[test]
    fn a_container_ends_where_serde_ends_it_wherever_the_blocks_fall() {
        for seed in 0..2000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let before = "\"".repeat(rng.usize(..5));
            let container = json!([value(&mut rng, 4)]).to_string();
            let text = format!("{before}{container},{{\"next\":[1]}}]");
            assert_eq!(end_of_container(text.as_bytes(), before.len()), Some(before.len() + container.len()), "{text}");
            let cut = &container.as_bytes()[..rng.usize(1..container.len())];
            assert_eq!(end_of_container(cut, 0), None, "{container}");
        }
    }
}
