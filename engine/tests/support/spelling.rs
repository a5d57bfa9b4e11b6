//! Writes one JSON value in the many ways that mean the same, for tests of code that looks at bytes.

use fastrand::Rng;
use serde_json::Value;

/// One style of writing JSON: its white space, its order of keys and its escapes.
pub struct Spelling {
    rng: Rng,
    /// The choices for the white space between two tokens.
    spaces: &'static [&'static str],
    shuffles_keys: bool,
    /// Out of 256, how many characters of a string are written as `\uXXXX`.
    escapes: u8,
}

impl Spelling {
    /// The seed picks the style. Every style writes a single line.
    pub fn new(seed: u64) -> Spelling {
        const SPACES: [&[&str]; 5] =
            [&[""], &[""], &[" "], &["", "", " ", "\t", "  "], &["", "", "", "", "", "", "", " "]];
        let mut rng = Rng::with_seed(seed);
        let spaces = SPACES[rng.usize(..SPACES.len())];
        let shuffles_keys = rng.bool();
        let escapes = [0, 0, 0, 1, 40][rng.usize(..5)];
        Spelling { rng, spaces, shuffles_keys, escapes }
    }

    pub fn write(&mut self, value: &Value) -> String {
        match value {
            Value::String(text) => self.string(text),
            Value::Array(items) => {
                let items = Vec::from_iter(items.iter().map(|item| self.padded(item)));
                format!("[{}]", items.join(","))
            }
            Value::Object(fields) => {
                let mut fields = Vec::from_iter(fields);
                if self.shuffles_keys {
                    self.rng.shuffle(&mut fields);
                }
                let field =
                    |(key, value): (&String, &Value)| self.padded(&key.as_str().into()) + ":" + &self.padded(value);
                format!("{{{}}}", Vec::from_iter(fields.into_iter().map(field)).join(","))
            }
            other => other.to_string(),
        }
    }

    fn padded(&mut self, value: &Value) -> String {
        let before = self.spaces[self.rng.usize(..self.spaces.len())];
        let after = self.spaces[self.rng.usize(..self.spaces.len())];
        format!("{before}{}{after}", self.write(value))
    }

    fn string(&mut self, text: &str) -> String {
        let mut written = String::from('"');
        for character in text.chars() {
            if character < ' ' || self.rng.u8(..) < self.escapes {
                written.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
            } else if matches!(character, '"' | '\\') {
                written.extend(['\\', character]);
            } else {
                written.push(character);
            }
        }
        written + "\""
    }
}
