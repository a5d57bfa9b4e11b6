//! The configuration.
//!
//! Settings can affect decisions, so the log records them. Their serde form is therefore both the user's file and the
//! stored record, and no key may be renamed.

mod guardrails;
mod left_out;
mod retention;
mod rule;
mod size;
mod validate;
mod watch;
mod window;

use std::collections::BTreeMap;

pub use guardrails::{Breaker, Guardrails};
pub use left_out::LeftOut;
pub use retention::Retention;
pub use rule::{RuleName, RuleSettings};
use serde::{Deserialize, Serialize};
pub use size::Size;
pub use watch::WatchList;
pub use window::Window;

use crate::text::string_enum;
use crate::{CustomRule, HealthChecks, Object, Redaction, RuleInfo, Span, StandingSilence};

string_enum! {
    /// How far a rule may go, from least to most.
    pub enum Mode {
        /// The rule does not run.
        Off = "off",
        /// The rule reports findings and proposes commands, but nothing is sent.
        Observe = "observe",
        /// A command is sent once a person has approved it.
        Approve = "approve",
        /// A command is sent as soon as the guardrails allow it.
        Enforce = "enforce",
    }
}

/// The whole configuration file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Settings {
    /// The mode of each built-in rule that has no mode of its own in `rules`.
    pub mode: Mode,
    /// The settings of single rules, by the rule's name.
    #[serde(deserialize_with = "crate::object::typed::null_as_default")]
    pub rules: BTreeMap<RuleName, RuleSettings>,
    /// Files and folders of custom rules, relative to the configuration file. The engine reads no files, so the caller
    /// loads them into `custom_rules`.
    #[serde(skip_serializing, deserialize_with = "crate::object::typed::null_as_default")]
    pub rule_files: Vec<String>,
    /// The rules that users wrote. The log records their whole text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub custom_rules: Vec<CustomRule>,
    /// Resources to record in addition to those that the rules need, as a [`WatchList`] reads them.
    pub watch: Vec<String>,
    /// The only namespaces to record. If there are none, the whole cluster is recorded.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::object::typed::null_as_default")]
    pub namespaces: Vec<String>,
    /// Checks in CEL that decide the health of a kind's objects before driftlog's own do.
    #[serde(
        skip_serializing_if = "HealthChecks::is_empty",
        deserialize_with = "crate::object::typed::null_as_default"
    )]
    pub health: HealthChecks,
    /// The findings that are silenced for as long as the configuration says so.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::object::typed::null_as_default")]
    pub silences: Vec<StandingSilence>,
    /// The limits on writes to the cluster.
    #[serde(deserialize_with = "crate::object::typed::null_as_default")]
    pub guardrails: Guardrails,
    /// How much history the store keeps. `None` means the defaults of [`Retention`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention: Option<Retention>,
    /// What to redact in addition to the defaults. It is never recorded, because a pattern can reveal what it hides.
    #[serde(skip_serializing, deserialize_with = "crate::object::typed::null_as_default")]
    pub redact: Redaction,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            mode: Mode::Observe,
            rules: BTreeMap::new(),
            rule_files: Vec::new(),
            custom_rules: Vec::new(),
            watch: vec!["*".into()],
            namespaces: Vec::new(),
            health: HealthChecks::default(),
            silences: Vec::new(),
            guardrails: Guardrails::default(),
            retention: None,
            redact: Redaction::default(),
        }
    }
}

impl Settings {
    /// The settings under `rules.NAME`. All of them are unset for a rule that the configuration does not name.
    pub fn rule(&self, name: &str) -> &RuleSettings {
        self.rules.get(name).unwrap_or(&rule::UNSET)
    }

    /// The built-in rules, then the custom rules.
    pub fn all_rules(&self) -> impl Iterator<Item = &'static RuleInfo> {
        let custom = self.custom_rules.iter().map(CustomRule::info);
        let others = custom.clone();
        // A custom rule may have the name of a general one, and then takes its place.
        crate::rules().filter(move |rule| others.clone().all(|other| other.name != rule.name)).chain(custom)
    }

    /// The built-in or custom rule with this name.
    pub fn rule_named(&self, name: &str) -> Option<&'static RuleInfo> {
        let custom = self.custom_rules.iter().map(CustomRule::info).find(|rule| rule.name == name);
        custom.or_else(|| crate::rule_named(name))
    }

    /// The mode of a rule. A custom rule writes only if it has a mode of its own, so that adding a rule file never
    /// changes the cluster.
    pub fn mode_of(&self, rule: &str) -> Mode {
        if let Some(mode) = self.rule(rule).mode {
            return mode;
        }
        let is_custom = self.custom_rules.iter().any(|custom| custom.info().name == rule);
        if is_custom { self.mode.min(Mode::Observe) } else { self.mode }
    }

    /// The mode of a rule for one subject. If the rule's selector does not match the subject, it is at most `observe`.
    pub fn mode_for(&self, rule: &str, subject: &Object) -> Mode {
        match &self.rule(rule).selector {
            Some(selector) if !selector.matches(subject) => self.mode_of(rule).min(Mode::Observe),
            _ => self.mode_of(rule),
        }
    }

    /// Whether any rule is in a mode that can write to the cluster.
    pub fn may_write(&self) -> bool {
        self.all_rules().any(|rule| self.mode_of(rule.name) > Mode::Observe)
    }

    /// How long a fault must last before the rule's finding opens.
    pub fn grace_of(&self, rule: &RuleInfo) -> Span {
        self.rule(rule.name).grace.unwrap_or(rule.grace)
    }

    /// The same settings with every mode lowered to `observe` at most, so that nothing is written.
    pub fn observing(mut self) -> Settings {
        self.mode = self.mode.min(Mode::Observe);
        for rule in self.rules.values_mut() {
            rule.mode = rule.mode.map(|mode| mode.min(Mode::Observe));
        }
        self
    }
}

/// Deserializes an optional key that must have a value if it is present. Serde would read a null as `None`.
pub(crate) fn not_null<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Deserialize<'de>,
{
    T::deserialize(deserializer).map(Some)
}
