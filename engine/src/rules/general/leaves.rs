//! Lists the strings, numbers and booleans in a JSON value, each with the key that it stands under.

use serde_json::Value;

use crate::object::untyped::as_text;
use crate::{Id, Time};

pub(super) struct Leaf<'a> {
    /// The keys from the root down to the value. Positions in lists are left out.
    pub keys: Vec<&'a str>,
    pub value: &'a Value,
    /// What names the value, if its key does not: the `name` beside a `value`, or the argument before it in a list.
    pub label: &'a str,
}

impl<'a> Leaf<'a> {
    pub fn key(&self) -> &'a str {
        self.keys.last().copied().unwrap_or_default()
    }

    pub fn text(&self) -> String {
        as_text(self.value)
    }
}

pub(super) fn leaves_of(value: &Value) -> Vec<Leaf<'_>> {
    let mut leaves = Vec::new();
    collect(value, &mut Vec::new(), "", &mut leaves);
    leaves
}

fn collect<'a>(value: &'a Value, keys: &mut Vec<&'a str>, label: &'a str, leaves: &mut Vec<Leaf<'a>>) {
    match value {
        Value::Null => {}
        Value::Object(fields) => {
            let name = value["name"].as_str().unwrap_or_default();
            for (key, field) in fields {
                keys.push(key);
                collect(field, keys, if key == "value" { name } else { "" }, leaves);
                keys.pop();
            }
        }
        Value::Array(items) => {
            let mut flag = "";
            for item in items {
                collect(item, keys, flag, leaves);
                flag = item.as_str().filter(|text| text.starts_with('-') && !text.contains('=')).unwrap_or_default();
            }
        }
        _ => leaves.push(Leaf { keys: keys.clone(), value, label }),
    }
}

/// A hash of the content that ignores times and the order of lists.
pub(super) fn timeless_hash(value: &Value) -> Id {
    let is_time = |value: &Value| value.as_str().is_some_and(|text| text.parse::<Time>().is_ok());
    // An operator that counts its own writes in `observedGeneration` has not changed anything by that.
    let kept = leaves_of(value).into_iter().filter(|leaf| !is_time(leaf.value) && leaf.key() != "observedGeneration");
    let mut lines = Vec::from_iter(kept.map(|leaf| format!("{}={}", leaf.keys.join("."), leaf.value)));
    lines.sort();
    Id::of(lines.iter().map(String::as_str))
}
