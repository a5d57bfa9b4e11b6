//! Cuts an answer down to a size that fits in an assistant's context, and says where it did.

use driftlog_engine::shortened;
use serde_json::Value;

/// About 12,000 tokens.
const MAX_ANSWER_BYTES: usize = 48 << 10;
/// The limits on lists and maps, and on strings, that are tried in turn until the answer fits.
const LIMITS: [(usize, usize); 7] = [(200, 4000), (100, 2000), (50, 1000), (20, 600), (10, 400), (4, 200), (1, 100)];
/// A map with no more fields than this is a record, whose fields are all kept.
const RECORD_FIELDS: usize = 40;
const MAX_NOTES: usize = 10;

/// Returns the answer, and a note for each place where it was cut. The list `timeline` keeps its latest items.
pub fn bounded(answer: Value, timeline: Option<&str>) -> (Value, Vec<String>) {
    if answer.to_string().len() <= MAX_ANSWER_BYTES {
        return (answer, Vec::new());
    }
    for (max_items, max_chars) in LIMITS {
        let mut cutter = Cutter { max_items, max_chars, timeline, notes: Vec::new() };
        let cut = cutter.cut(&answer, "");
        if cut.to_string().len() <= MAX_ANSWER_BYTES {
            cutter.notes.truncate(MAX_NOTES);
            cutter.notes.push(format!("text is cut at {max_chars} characters; ask a narrower question for the rest"));
            return (cut, cutter.notes);
        }
    }
    (Value::Null, vec!["the answer is too large even when cut; ask a narrower question".into()])
}

struct Cutter<'a> {
    max_items: usize,
    max_chars: usize,
    timeline: Option<&'a str>,
    notes: Vec<String>,
}

impl Cutter<'_> {
    fn cut(&mut self, value: &Value, path: &str) -> Value {
        match value {
            Value::String(text) => shortened(text, self.max_chars).into(),
            Value::Array(items) => {
                let kept = items.len().min(self.max_items);
                let keeps_end = Some(path) == self.timeline;
                self.note(path, if keeps_end { "last" } else { "first" }, kept, items.len());
                let start = if keeps_end { items.len() - kept } else { 0 };
                items[start..start + kept].iter().map(|item| self.cut(item, &format!("{path}[]"))).collect()
            }
            Value::Object(fields) => {
                let kept = fields.len().min(self.max_items.max(RECORD_FIELDS));
                self.note(path, "first", kept, fields.len());
                let below = |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
                fields.iter().take(kept).map(|(name, field)| (name.clone(), self.cut(field, &below(name)))).collect()
            }
            other => other.clone(),
        }
    }

    fn note(&mut self, path: &str, end: &str, kept: usize, all: usize) {
        if kept < all {
            self.notes.push(format!("{} has only the {end} {kept} of {all}", shortened(path, 100)));
        }
    }
}
