//! Removes the values that an API server's error repeats from the request.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Redactor;
use super::names::Sensitivity;

/// Matches the API server's wording `field: Invalid value: ...`.
static ECHO: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?x) (?<name>[^\s:]*) :\ (?:Invalid|Unsupported|Duplicate)\ value:\ 
        (?: "(?<double>(?:[^"\\]|\\.)*)" | (?<object> [^\s"{]*(?:\ \{\})?\{ (?s:.*) ) )"#,
    )
    .expect("the pattern is a constant")
});

/// Replaces a repeated object with `{…}`, and marks a repeated string whose field may hold a secret.
pub(super) fn without_echo<'a>(redactor: &Redactor, message: &'a str) -> Cow<'a, str> {
    ECHO.replace_all(message, |found: &Captures| {
        let whole = found.get_match();
        let name = &found["name"];
        let prefix = |value: regex::Match| &message[whole.start()..value.start()];
        match (found.name("object"), found.name("double")) {
            (Some(object), _) => {
                let explanation = object.as_str().rsplit_once('}').map_or("", |(_, rest)| rest);
                format!("{}{{…}}{}", prefix(object), without_echo(redactor, explanation))
            }
            (_, Some(value))
                if name.ends_with(".value")
                    || value.as_str().contains('{')
                    || Sensitivity::of(name).hides(value.as_str()) =>
            {
                format!("{}{}\"", prefix(value), redactor.mark(value.as_str()))
            }
            _ => whole.as_str().into(),
        }
    })
}
