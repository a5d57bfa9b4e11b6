//! One entry of the configuration's `rules` section: the keys that every rule takes, and the rule's own parameters.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Mode, Name, ParseError, Selector, Severity, Span, serde_as_text};

/// The name of a rule: lower-case words joined by dashes, such as `stuck-deletion`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RuleName(Name);

impl RuleName {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for RuleName {
    type Err = ParseError;

    fn from_str(name: &str) -> Result<RuleName, ParseError> {
        let is_word =
            |word: &str| !word.is_empty() && word.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
        if name.len() <= 63 && name.split('-').all(is_word) {
            return Ok(RuleName(name.into()));
        }
        Err(ParseError(format!("{name:?} is not a rule's name: use up to 63 lower-case letters, digits and dashes")))
    }
}

impl fmt::Display for RuleName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(RuleName);

impl Borrow<str> for RuleName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// The settings of one rule. Each one that is set overrides the rule's default or the top-level setting.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RuleSettings {
    /// How far this rule may go.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// The subjects for which the rule may write. It only observes the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<Selector>,
    /// How long a fault must last before its finding opens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grace: Option<Span>,
    /// The most writes that this rule may send in one minute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writes_per_minute: Option<usize>,
    /// The severity of the rule's findings, in place of the one that the rule gives them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// The value of the parameter `operator`, for a rule that declares it.
    // RELEASED FIELD: version 0.1 made this parameter a public field, so its value has to be stored here. Only
    // `parameter` and `set_parameter` below know that. A new parameter needs no field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<String>,
    /// The values of the parameters that rules declare for themselves, by key.
    #[serde(flatten)]
    parameters: BTreeMap<&'static str, String>,
}

/// The settings of a rule that the configuration does not name.
pub(super) static UNSET: RuleSettings = RuleSettings {
    mode: None,
    selector: None,
    grace: None,
    writes_per_minute: None,
    severity: None,
    operator: None,
    parameters: BTreeMap::new(),
};

impl RuleSettings {
    /// The configured value of a parameter.
    pub(crate) fn parameter(&self, key: &str) -> Option<&str> {
        match key {
            "operator" => self.operator.as_deref(),
            _ => self.parameters.get(key).map(String::as_str),
        }
    }

    fn set_parameter(&mut self, key: &'static str, value: String) {
        if key == "operator" {
            self.operator = Some(value);
        } else {
            self.parameters.insert(key, value);
        }
    }
}

/// The keys that every rule takes, then the parameters of all built-in rules.
///
/// Serde does not say which rule an entry belongs to, so any rule's parameter is accepted here.
/// [`Settings::first_mistake`](crate::Settings::first_mistake) reports one that is under the wrong rule.
static KEYS: LazyLock<Vec<&'static str>> = LazyLock::new(|| {
    let parameters: BTreeSet<&str> = crate::rules().flat_map(|rule| rule.parameters).map(|it| it.key).collect();
    ["mode", "selector", "grace", "writesPerMinute", "severity"].into_iter().chain(parameters).collect()
});

impl<'de> Deserialize<'de> for RuleSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<RuleSettings, D::Error> {
        deserializer.deserialize_struct("RuleSettings", &KEYS, RuleSettingsVisitor)
    }
}

/// Written by hand because serde cannot combine `flatten` with `deny_unknown_fields`.
struct RuleSettingsVisitor;

impl<'de> Visitor<'de> for RuleSettingsVisitor {
    type Value = RuleSettings;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the settings of a rule")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<RuleSettings, A::Error> {
        let mut settings = RuleSettings::default();
        let mut seen = BTreeSet::new();
        while let Some(Key(key)) = map.next_key()? {
            if !seen.insert(key) {
                return Err(Error::duplicate_field(key));
            }
            match key {
                "mode" => settings.mode = map.next_value()?,
                // A `selector:` with no value is an error. Read as unset, it would select every subject.
                "selector" => settings.selector = Some(map.next_value()?),
                "grace" => settings.grace = map.next_value()?,
                "writesPerMinute" => settings.writes_per_minute = map.next_value()?,
                "severity" => settings.severity = map.next_value()?,
                parameter => {
                    if let Some(value) = map.next_value()? {
                        settings.set_parameter(parameter, value);
                    }
                }
            }
        }
        Ok(settings)
    }
}

/// One of [`KEYS`]. Any other key fails while it is being read, so that the YAML parser reports its position.
struct Key(&'static str);

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Key, D::Error> {
        deserializer.deserialize_identifier(KeyVisitor)
    }
}

struct KeyVisitor;

impl Visitor<'_> for KeyVisitor {
    type Value = Key;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Key, E> {
        match KEYS.iter().find(|key| **key == text) {
            Some(key) => Ok(Key(key)),
            None => Err(E::unknown_field(text, &KEYS)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(yaml: &str) -> Result<RuleSettings, String> {
        serde_saphyr::from_str(yaml).map_err(|error| error.without_snippet().to_string())
    }

    #[test]
    fn parameters_are_recorded_after_the_common_keys_and_read_back() {
        // `panicsOn` is a parameter of the rule that exists only in tests.
        let settings = parse("{panicsOn: 7, operator: a/b, writesPerMinute: 2, mode: enforce}").unwrap();
        assert_eq!(settings.operator.as_deref(), Some("a/b"));
        assert_eq!(settings.parameter("panicsOn"), Some("7"));

        let recorded = serde_json::to_string(&settings).unwrap();
        assert_eq!(recorded, r#"{"mode":"enforce","writesPerMinute":2,"operator":"a/b","panicsOn":"7"}"#);
        assert_eq!(serde_json::from_str::<RuleSettings>(&recorded).unwrap(), settings);
    }

    #[test]
    fn a_null_means_unset_except_for_the_selector() {
        assert_eq!(parse("{mode: ~, grace: ~, writesPerMinute: ~, operator: ~}").unwrap(), UNSET);
        assert!(parse("selector: ~").is_err());
    }

    #[test]
    fn an_unknown_key_is_reported_with_its_line_and_the_valid_keys() {
        let error = parse("mode: observe\noprator: a/b\n").unwrap_err();
        let expected =
            "unknown field `oprator`, expected one of mode, selector, grace, writesPerMinute, severity, operator";
        assert!(error.contains(expected) && error.contains("line 2"), "{error}");
    }
}
