//! Writes values as CEL, so that no text from a cluster can end a literal early.

use driftlog_engine::ObjectKey;
use serde_json::Value;

pub fn string(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '\'' | '\\' => format!("\\{letter}"),
        ' '..='~' => letter.to_string(),
        _ => format!("\\U{:08x}", u32::from(letter)),
    });
    format!("'{}'", String::from_iter(escaped))
}

pub fn literal(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(literal)).join(", ")),
        Value::Object(fields) => {
            let entries = fields.iter().map(|(key, value)| format!("{}: {}", string(key), literal(value)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
        other => other.to_string(),
    }
}

/// An expression for a name that would also fit other subjects: for the subject `web`, the name `web-config` becomes
/// `object.metadata.name + '-config'`.
pub fn relative_name(name: &str, subject: &ObjectKey) -> String {
    let known = [(&subject.name, "object.metadata.name"), (&subject.namespace, "object.metadata.namespace")];
    let mut terms = Vec::new();
    let mut text = String::new();
    let mut rest = name;
    while !rest.is_empty() {
        let starts_rest = |part: &str| {
            !part.is_empty() && rest.strip_prefix(part).is_some_and(|after| after.is_empty() || after.starts_with('-'))
        };
        let length = match known.iter().find(|(part, _)| starts_rest(part)) {
            Some((part, expression)) => {
                terms.extend((!text.is_empty()).then(|| string(&std::mem::take(&mut text))));
                terms.push(expression.to_string());
                part.len()
            }
            None => {
                let word = rest.split_inclusive('-').next().unwrap_or(rest);
                text += word;
                word.len()
            }
        };
        rest = &rest[length..];
    }
    if !text.is_empty() || terms.is_empty() {
        terms.push(string(&text));
    }
    terms.join(" + ")
}

#[cfg(test)]
mod tests {
    use driftlog_engine::Kind;

    use super::*;

    #[test]
    fn only_whole_words_of_a_name_are_taken_from_the_subject() {
        let subject = ObjectKey::new(Kind::of("v1", "Pod"), "shop", "web");
        for (name, expected) in [
            ("web", "object.metadata.name"),
            ("old-web-0", "'old-' + object.metadata.name + '-0'"),
            ("shop-web", "object.metadata.namespace + '-' + object.metadata.name"),
            ("cobweb-webs", "'cobweb-webs'"),
            ("it's\n", r"'it\'s\U0000000a'"),
            ("", "''"),
        ] {
            assert_eq!(relative_name(name, &subject), expected);
        }
    }
}
