//! The configuration. It is a recorded input, so its serde form is both the user's file and the stored record.

mod size;
mod window;

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};
pub use size::Size;
pub use window::Window;

use crate::record::words;
use crate::{Name, Object, ParseError, Redaction, RuleInfo, Selector, Span, serde_as_text};

words! {
    /// How far a rule may go, from least to most.
    pub enum Mode {
        Off = "off",
        Observe = "observe",
        Approve = "approve",
        Enforce = "enforce",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Settings {
    pub mode: Mode,
    #[serde(deserialize_with = "crate::object::typed::null_as_default")]
    pub rules: BTreeMap<RuleName, RuleSettings>,
    /// Files and folders of rules, relative to the configuration. Whoever loads that fills `custom_rules` from them.
    #[serde(skip_serializing, deserialize_with = "crate::object::typed::null_as_default")]
    pub rule_files: Vec<String>,
    /// The rules that users wrote. Their whole text is recorded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub custom_rules: Vec<crate::CustomRule>,
    /// Resources to record beside those that the rules need, named as kubectl takes them.
    pub watch: Vec<String>,
    #[serde(deserialize_with = "crate::object::typed::null_as_default")]
    pub guardrails: Guardrails,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention: Option<Retention>,
    /// Never recorded: a pattern can give away what it hides.
    #[serde(skip_serializing, deserialize_with = "crate::object::typed::null_as_default")]
    pub redact: Redaction,
}

impl Default for Settings {
    fn default() -> Settings {
        let workloads = [
            "namespaces",
            "pods",
            "events",
            "services",
            "replicasets.apps",
            "statefulsets.apps",
            "daemonsets.apps",
            "jobs.batch",
        ];
        Settings {
            mode: Mode::Observe,
            rules: BTreeMap::new(),
            rule_files: Vec::new(),
            custom_rules: Vec::new(),
            watch: workloads.map(String::from).into(),
            guardrails: Guardrails::default(),
            retention: None,
            redact: Redaction::default(),
        }
    }
}

impl Settings {
    pub fn rule(&self, name: &str) -> &RuleSettings {
        static UNSET: RuleSettings =
            RuleSettings { mode: None, selector: None, grace: None, writes_per_minute: None, operator: None };
        self.rules.get(name).unwrap_or(&UNSET)
    }

    /// The built-in rules, then those that users wrote.
    pub fn all_rules(&self) -> impl Iterator<Item = &'static RuleInfo> {
        crate::rules().chain(self.custom_rules.iter().map(crate::CustomRule::info))
    }

    pub fn rule_named(&self, name: &str) -> Option<&'static RuleInfo> {
        self.all_rules().find(|rule| rule.name == name)
    }

    /// A user's rule writes only when it is given a mode by name, so that adding a file never changes the cluster.
    pub fn mode_of(&self, rule: &str) -> Mode {
        let is_custom = || self.custom_rules.iter().any(|custom| custom.info().name == rule);
        self.rule(rule).mode.unwrap_or_else(|| if is_custom() { self.mode.min(Mode::Observe) } else { self.mode })
    }

    /// The mode for one subject. Outside the rule's selector it is at most `observe`.
    pub fn mode_for(&self, rule: &str, subject: &Object) -> Mode {
        match &self.rule(rule).selector {
            Some(selector) if !selector.matches(subject) => self.mode_of(rule).min(Mode::Observe),
            _ => self.mode_of(rule),
        }
    }

    pub fn grace_of(&self, rule: &RuleInfo) -> Span {
        self.rule(rule.name).grace.unwrap_or(rule.grace)
    }

    /// The same settings with nothing allowed to write.
    pub fn observing(mut self) -> Settings {
        let modes = self.rules.values_mut().filter_map(|rule| rule.mode.as_mut()).chain([&mut self.mode]);
        modes.for_each(|mode| *mode = Mode::Observe.min(*mode));
        self
    }

    /// Finds what the types cannot: the path of the key, and what is wrong with it.
    pub fn first_mistake(&self) -> Option<(Vec<&str>, &'static str)> {
        for (name, rule) in &self.rules {
            let path = |key| vec!["rules", name.0.as_str(), key];
            match &rule.operator {
                Some(_) if name.0 != "mirror-overrides" => {
                    return Some((path("operator"), "only mirror-overrides takes this key"));
                }
                Some(operator) if operator.split('/').map(str::is_empty).ne([false, false]) => {
                    return Some((path("operator"), "name the Deployment as namespace/name"));
                }
                _ => {}
            }
            if rule.writes_per_minute == Some(0) {
                return Some((path("writesPerMinute"), "must be at least 1; use mode observe for no writes"));
            }
        }
        let kept = self.retention.clone().unwrap_or_default();
        let too_small = [
            ("maxSize", kept.size() < Retention::LEAST_SIZE, "must be at least 1Mi"),
            ("maxAge", kept.age() < Retention::LEAST_AGE, "must be at least 1s"),
            ("auditMaxAge", kept.audit_max_age.is_some_and(|age| age < kept.age()), "must be at least maxAge"),
        ];
        if let Some((key, _, least)) = too_small.into_iter().find(|(_, is_wrong, _)| *is_wrong) {
            return Some((vec!["retention", key], least));
        }
        let limits = &self.guardrails;
        let counts = [
            ("attempts", limits.attempts),
            ("writesPerMinute", limits.writes_per_minute),
            ("ruleWritesPerMinute", limits.rule_writes_per_minute),
        ];
        if let Some((key, _)) = counts.iter().find(|(_, count)| *count == 0) {
            return Some((vec!["guardrails", key], "must be at least 1; use mode observe for no writes"));
        }
        (limits.breaker.percent > 100).then(|| (vec!["guardrails", "breaker", "percent"], "must be at most 100"))
    }
}

/// Lower-case words joined by dashes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RuleName(Name);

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

impl std::fmt::Display for RuleName {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(RuleName);

impl Borrow<str> for RuleName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct RuleSettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// An empty `selector:` is refused rather than read as "every subject".
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub selector: Option<Selector>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grace: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writes_per_minute: Option<usize>,
    /// The HyperShift operator's Deployment, as `namespace/name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<String>,
}

pub(crate) fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Guardrails {
    /// Sends for one finding, conflicts aside, before a person is needed.
    pub attempts: usize,
    /// The wait before the second attempt. It doubles each time.
    pub backoff: Span,
    pub writes_per_minute: usize,
    pub rule_writes_per_minute: usize,
    pub breaker: Breaker,
    /// When disruptive commands may be sent. Unset means at any time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maintenance_window: Option<Window>,
    /// How long a remedy of several steps may make no progress before its finding becomes critical.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step_timeout: Option<Span>,
}

impl Default for Guardrails {
    fn default() -> Guardrails {
        Guardrails {
            attempts: 3,
            backoff: Span::seconds(10),
            writes_per_minute: 30,
            rule_writes_per_minute: 10,
            breaker: Breaker::default(),
            maintenance_window: None,
            step_timeout: None,
        }
    }
}

impl Guardrails {
    pub(crate) fn time_for_a_step(&self) -> Span {
        self.step_timeout.unwrap_or(Span::minutes(5))
    }
}

/// A rule that wants to change more than `subjects` subjects, and more than `percent` of all, waits for approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Breaker {
    pub subjects: usize,
    pub percent: usize,
}

impl Default for Breaker {
    fn default() -> Breaker {
        Breaker { subjects: 5, percent: 50 }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Retention {
    pub max_age: Option<Span>,
    pub max_size: Option<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit_max_age: Option<Span>,
}

impl Retention {
    const LEAST_SIZE: Size = Size(1 << 20);
    const LEAST_AGE: Span = Span::seconds(1);

    /// How long every event is kept.
    pub fn age(&self) -> Span {
        self.max_age.unwrap_or(Span::days(14))
    }

    /// The bytes of the whole store. It wins over both ages.
    pub fn size(&self) -> Size {
        self.max_size.unwrap_or(Size(2 << 30))
    }

    /// How long decisions and their evidence are kept.
    pub fn audit_age(&self) -> Span {
        self.audit_max_age.unwrap_or(Span::days(365)).max(self.age())
    }
}
