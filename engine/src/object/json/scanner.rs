//! The JSON scanner. It exists beside serde because serde cannot say where a value is, or jump over known bytes.
//!
//! It has two sets of methods. [`Scanner::string`] and [`Scanner::scalar`] check the text and accept exactly what
//! `serde_json` accepts; the redactor reads outside data with them. [`Scanner::next_key`], [`Scanner::next_item`] and
//! [`Scanner::skip_value`] are for JSON that was checked before. On broken text they may stop early, but never panic.

use std::borrow::Cow;
use std::ops::Range;

use super::brackets::end_of_container;

/// The text is not JSON. A caller that needs a message gets it from `serde_json`.
pub(crate) struct InvalidJson;

/// A string or a number in the text.
pub(crate) struct Token<'a> {
    /// A string's content with its escapes resolved, or a number as it is written.
    pub value: Cow<'a, str>,
    /// Where it is, including the quotes of a string.
    pub range: Range<usize>,
}

/// A cursor in JSON text. `T` is `str`, or `[u8]` to save the check for UTF-8 where no [`Token`] is needed.
pub(crate) struct Scanner<'a, T: ?Sized = str> {
    text: &'a T,
    /// The offset of the next byte to read.
    pub position: usize,
    /// Whether the white space that [`Scanner::peek`] has skipped included a line break.
    pub has_line_break: bool,
}

impl<'a, T: AsRef<[u8]> + ?Sized> Scanner<'a, T> {
    pub fn new(text: &'a T) -> Self {
        Scanner { text, position: 0, has_line_break: false }
    }

    /// The whole text, including what has been read.
    #[inline(always)]
    pub fn bytes(&self) -> &'a [u8] {
        self.text.as_ref()
    }

    /// The text that has not been read yet.
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes()[self.position..]
    }

    /// Skips white space and returns the next byte without consuming it. Returns 0 at the end of the text.
    #[inline]
    pub fn peek(&mut self) -> u8 {
        loop {
            match self.bytes().get(self.position).copied().unwrap_or(0) {
                byte @ b'!'.. => return byte,
                b' ' | b'\t' => {}
                b'\n' | b'\r' => self.has_line_break = true,
                other => return other,
            }
            self.position += 1;
        }
    }

    /// Consumes `byte` if it comes next, and returns whether it did.
    #[inline]
    pub fn take(&mut self, byte: u8) -> bool {
        // Adding `usize::from(is_next)` would be shorter, but Rust 1.95 miscompiles a comparison that is both cast and
        // branched on.
        if self.peek() != byte {
            return false;
        }
        self.position += 1;
        true
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<(), InvalidJson> {
        if self.take(byte) { Ok(()) } else { Err(InvalidJson) }
    }

    /// Checks and consumes a number, a boolean or null.
    pub fn scalar(&mut self) -> Result<(), InvalidJson> {
        let scalar = self.skip_scalar();
        match scalar {
            b"true" | b"false" | b"null" | b"0" => Ok(()),
            [b'1'..=b'9', digits @ ..] if scalar.len() < 19 && digits.iter().all(u8::is_ascii_digit) => Ok(()),
            other => serde_json::from_slice::<f64>(other).map(drop).map_err(|_| InvalidJson),
        }
    }

    #[inline]
    fn skip_scalar(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        self.position += length;
        &rest[..length]
    }

    /// Moves to the next value of a map and returns its key, or `None` at the end of the map.
    /// Call it at the opening brace, and again after each value has been consumed.
    #[inline]
    pub fn next_key(&mut self) -> Option<Cow<'a, [u8]>> {
        if !(self.take(b',') || self.take(b'{')) || self.peek() != b'"' {
            return None;
        }
        let bytes = self.bytes();
        let start = self.position;
        let end = next_special(bytes, start + 1);
        let key = if bytes.get(end) == Some(&b'"') {
            self.position = end + 1;
            Cow::Borrowed(&bytes[start + 1..end])
        } else {
            Cow::Owned(serde_json::from_slice::<String>(self.skip_value()?).ok()?.into_bytes())
        };
        self.take(b':').then_some(key)
    }

    /// Consumes the next item of a list and returns its text, or `None` at the end of the list.
    /// The first call must be at the opening bracket.
    pub fn next_item(&mut self) -> Option<&'a [u8]> {
        if self.take(b',') || self.take(b'[') { self.skip_value() } else { None }
    }

    /// Consumes the next value, whatever its type, and returns its text.
    pub fn skip_value(&mut self) -> Option<&'a [u8]> {
        let first = self.peek();
        let start = self.position;
        self.position = match first {
            b'"' => end_of_string(self.bytes(), start)?,
            b'{' | b'[' => end_of_container(self.bytes(), start)?,
            _ => return Some(self.skip_scalar()).filter(|scalar| !scalar.is_empty()),
        };
        Some(&self.bytes()[start..self.position])
    }
}

impl<'a> Scanner<'a> {
    /// The text in a range that this scanner returned.
    pub fn slice(&self, range: Range<usize>) -> &'a str {
        &self.text[range]
    }

    /// Checks and consumes a string.
    #[inline(always)]
    pub fn string(&mut self) -> Result<Token<'a>, InvalidJson> {
        self.expect(b'"')?;
        let bytes = self.bytes();
        let start = self.position - 1;
        let mut end = next_special(bytes, self.position);
        let mut has_escape = false;
        while bytes.get(end) == Some(&b'\\') {
            end = next_special(bytes, end + 2);
            has_escape = true;
        }
        if bytes.get(end) != Some(&b'"') {
            return Err(InvalidJson);
        }

        self.position = end + 1;
        let value = if has_escape {
            Cow::Owned(unescape(&self.text[start..=end])?)
        } else {
            Cow::Borrowed(&self.text[start + 1..end])
        };
        Ok(Token { value, range: start..self.position })
    }
}

#[inline(never)]
fn unescape(quoted: &str) -> Result<String, InvalidJson> {
    serde_json::from_str(quoted).map_err(|_| InvalidJson)
}

/// The offset of the first quote, backslash or control character from `at` on. It tests eight bytes at a time.
#[inline]
fn next_special(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // Sets the high bit of the first byte that is less than `limit`. Later bytes may be set wrongly, which is harmless.
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word;
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk::<8>) {
        let word = u64::from_le_bytes(*chunk);
        let found = (below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1)) & (ONES << 7);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + bytes.iter().skip(at).take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count()
}

/// The offset after the closing quote of the string that opens at `start`.
#[inline]
fn end_of_string(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at = next_special(bytes, at);
        match bytes.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

/// Splits JSON text, which may be broken or cut short, into ranges: one for each string with its quotes, and one for
/// each other byte that is not white space. A string that is never closed reaches to the end of the text.
///
/// ```
/// let text = br#"{"a}": [1, "cut"#;
/// let first_bytes: Vec<u8> = driftlog_engine::json_tokens(text).map(|range| text[range.start]).collect();
/// assert_eq!(first_bytes, br#"{":[1,""#);
/// ```
pub fn json_tokens(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = text.len() - text[end..].trim_ascii_start().len();
        end = match text.get(start)? {
            b'"' => end_of_string(text, start).unwrap_or(text.len()),
            _ => start + 1,
        };
        Some(start..end)
    })
}

/// Removes the white space between the tokens of valid JSON.
pub(crate) fn compact(json: &[u8]) -> Vec<u8> {
    let mut compacted = Vec::with_capacity(json.len() / 2);
    for token in json_tokens(json) {
        compacted.extend_from_slice(&json[token]);
    }
    compacted
}
