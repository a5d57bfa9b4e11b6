//! Finds where a JSON document of several lines ends, even if the document is invalid or cut off.

/// Tracks the depth of brackets from line to line. An unclosed string ends with its line.
#[derive(Default)]
pub(super) struct Brackets {
    depth: usize,
    /// The last byte outside of a string that is not whitespace.
    last: u8,
}

impl Brackets {
    /// Scans one more line. Returns the offset after the last bracket in it that closes a document.
    pub fn scan_line(&mut self, line: &[u8]) -> Option<usize> {
        let mut in_string = false;
        let mut is_escaped = false;
        let mut end = None;
        for (offset, &byte) in line.iter().enumerate() {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' if in_string => is_escaped = true,
                b'"' => {
                    in_string = !in_string;
                    self.last = byte;
                }
                _ if in_string || byte.is_ascii_whitespace() => {}
                b'}' | b']' if self.depth <= 1 => {
                    self.depth = 0;
                    end = Some(offset + 1);
                }
                b'}' | b']' => {
                    self.depth -= 1;
                    self.last = byte;
                }
                b'{' | b'[' => {
                    self.depth += 1;
                    self.last = byte;
                }
                _ => self.last = byte,
            }
        }
        end
    }

    /// Whether a value may come next, so that a `{` would continue this document rather than start another.
    pub fn expects_value(&self) -> bool {
        b"[,:".contains(&self.last)
    }
}
