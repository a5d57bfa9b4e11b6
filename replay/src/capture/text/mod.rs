//! Turns the bytes of a file into JSON documents: decodes the text, splits it, and converts YAML and CSV.

mod brackets;
pub(super) mod documents;
pub(super) mod encoding;
pub(super) mod lines;
pub(super) mod yaml;

fn pattern(source: &str) -> regex::bytes::Regex {
    regex::bytes::Regex::new(source).expect("the pattern is a constant")
}
