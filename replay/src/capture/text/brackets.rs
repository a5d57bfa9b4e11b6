//! Finds where a JSON document of several lines ends, even if the document is invalid or cut off.

use driftlog_engine::json_tokens;

/// Tracks the depth of brackets from line to line. An unclosed string ends with its line.
#[derive(Default)]
pub(super) struct Brackets {
    depth: usize,
    /// The first byte of the last token.
    last: u8,
}

impl Brackets {
    /// Scans one more line. Returns the offset after the last bracket in it that closes a document.
    pub fn scan_line(&mut self, line: &[u8]) -> Option<usize> {
        let mut end = None;
        for token in json_tokens(line) {
            let byte = line[token.start];
            match byte {
                b'}' | b']' if self.depth <= 1 => {
                    self.depth = 0;
                    end = Some(token.end);
                }
                b'}' | b']' => self.depth -= 1,
                b'{' | b'[' => self.depth += 1,
                _ => {}
            }
            self.last = byte;
        }
        end
    }

    /// Whether a value may come next, so that a `{` would continue this document rather than start another.
    pub fn expects_value(&self) -> bool {
        b"[,:".contains(&self.last)
    }
}
