//! Finds keys in JSON text by substring search, which is much faster than scanning when a key may be at any depth.

use std::sync::LazyLock;

use memchr::arch::all::packedpair::HeuristicFrequencyRank;
use memchr::memmem::{Finder, FinderBuilder};
use serde::de::DeserializeOwned;

/// A search first looks for the two rarest bytes of its needle. The default ranking takes punctuation to be rare, which
/// is wrong for JSON.
struct FrequencyInJson;

impl HeuristicFrequencyRank for FrequencyInJson {
    fn rank(&self, byte: u8) -> u8 {
        const COMMONEST_LAST: &[u8] = b"vbhgdumplcfnsroiate0,{:}\"";
        COMMONEST_LAST.iter().position(|common| *common == byte).map_or(0, |rank| rank as u8 + 1)
    }
}

pub fn finder(needle: &'static str) -> Finder<'static> {
    FinderBuilder::new().build_forward_with_ranker(FrequencyInJson, needle)
}

/// The rest of the text after each match.
pub fn text_after_each<'a>(needle: &'a Finder, json: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    needle.find_iter(json).map(|at| &json[at + needle.needle().len()..])
}

/// Parses the value that the text starts with, and ignores what follows it.
pub fn first_value<T: DeserializeOwned>(json: &[u8]) -> Option<T> {
    T::deserialize(&mut serde_json::Deserializer::from_slice(json)).ok()
}

/// Whether a letter may be written as an escape such as `\u0061`, which would hide a key from a search.
pub fn has_escaped_letter(json: &[u8]) -> bool {
    static ASCII_ESCAPE: LazyLock<Finder> = LazyLock::new(|| finder(r"\u00"));
    text_after_each(&ASCII_ESCAPE, json).any(|digits| matches!(digits, [b'4'..=b'7', ..]))
}
