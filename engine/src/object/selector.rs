//! Label selectors, as kubectl's `-l` takes them.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;

use crate::{Object, ParseError, serde_as_text};

/// A label selector, such as `tier=canary,env in (dev,qa)`. Parse one with [`str::parse`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Selector {
    text: String,
    requirements: Vec<Requirement>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Requirement {
    label: String,
    /// The allowed values, or `None` if the label only has to exist.
    values: Option<Vec<String>>,
    negated: bool,
}

static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)^\s*(?:
        !\s*(?<absent>[\w./-]+)
        | (?<label>[\w./-]+) (?: \s*(?<op>==|=|!=)\s*(?<value>[\w.-]*) | \s+(?<set>in|notin)\s*\((?<values>[\w.,\s-]*)\) )?
        )\s*(?:,|$)";
    Regex::new(pattern).expect("the pattern is a constant")
});

impl Selector {
    /// Whether the object's labels meet every requirement. An object whose metadata cannot be read never matches.
    pub fn matches(&self, object: &Object) -> bool {
        let Ok(meta) = object.meta() else { return false };
        self.requirements.iter().all(|requirement| {
            let is_allowed = |value| requirement.values.as_ref().is_none_or(|values| values.iter().any(|v| v == value));
            meta.label(&requirement.label).is_some_and(is_allowed) != requirement.negated
        })
    }
}

impl FromStr for Selector {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Selector, ParseError> {
        let invalid = || ParseError(format!("{text:.80?} is not a label selector such as tier=canary,env in (dev,qa)"));
        let mut rest = text;
        let mut requirements = Vec::new();
        loop {
            let found = REQUIREMENT.captures(rest).ok_or_else(invalid)?;
            let part = |name| found.name(name).map(|part| part.as_str());
            requirements.push(Requirement {
                label: part("absent").or(part("label")).unwrap_or_default().into(),
                values: part("value").or(part("values")).map(|list| list.split(',').map(|v| v.trim().into()).collect()),
                negated: part("absent").is_some() || part("op") == Some("!=") || part("set") == Some("notin"),
            });
            rest = &rest[found[0].len()..];
            if rest.is_empty() {
                return Ok(Selector { text: text.into(), requirements });
            }
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

serde_as_text!(Selector);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Redactor;

    #[test]
    fn every_operator_means_what_it_does_in_kubectl() {
        let json = r#"{"apiVersion":"v1","kind":"Node","metadata":{"name":"n","labels":{"a":"1","x.io/b":""}}}"#;
        let node = Redactor::new([0; 32]).object(json.as_bytes()).unwrap();
        let matches = |text: &str| text.parse::<Selector>().unwrap().matches(&node);
        for text in ["a", "a=1", "a==1", "a!=2", "c!=2", "!c", "x.io/b=", "a in (1, 2), x.io/b", "c notin (1)"] {
            assert!(matches(text), "{text}");
        }
        for text in ["c", "a=2", "a!=1", "!a", "a notin (1,2)", "a=1,c", "c in (1)"] {
            assert!(!matches(text), "{text}");
        }
        for text in ["", "a=1 b=2", "a in 1", "=1", "a=(1)"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
