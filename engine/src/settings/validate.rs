//! Finds the mistakes in a configuration that deserializing it cannot, such as a limit of zero.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::watch;
use crate::{Guardrails, Retention, RuleSettings, Settings, Size, Span};

/// The keys that lead to the field at fault, and what is wrong with it.
type Mistake<'a> = (Vec<&'a str>, &'static str);

const AT_LEAST_ONE: &str = "must be at least 1; use mode observe for no writes";
const NAMESPACE_NAME: &str = "a namespace's name has only lowercase letters, digits and hyphens";

/// For each parameter of a built-in rule, the message for finding it under a rule that does not declare it.
static MISPLACED: LazyLock<BTreeMap<&str, String>> = LazyLock::new(|| {
    let mut owners: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for rule in crate::rules() {
        for parameter in rule.parameters {
            owners.entry(parameter.key).or_default().push(rule.name);
        }
    }
    owners.into_iter().map(|(key, rules)| (key, format!("only {} takes this key", rules.join(" or ")))).collect()
});

impl Settings {
    /// The first invalid value, as the keys that lead to it in the configuration file and what is wrong with it. For
    /// example: `(["guardrails", "breaker", "percent"], "must be at most 100")`.
    pub fn first_mistake(&self) -> Option<(Vec<&str>, &'static str)> {
        self.validate().err()
    }

    fn validate(&self) -> Result<(), Mistake<'_>> {
        for (name, rule) in &self.rules {
            validate_rule(name.as_str(), rule)?;
        }
        for entry in &self.watch {
            if let Some(message) = watch::mistake_in(entry, &self.watch) {
                return Err((vec!["watch", entry], message));
            }
        }
        for name in &self.namespaces {
            require(watch::is_dns_label(name), &["namespaces", name], NAMESPACE_NAME)?;
        }
        if let Some(retention) = &self.retention {
            validate_retention(retention)?;
        }
        validate_guardrails(&self.guardrails)
    }
}

fn require<'a>(is_valid: bool, keys: &[&'a str], message: &'static str) -> Result<(), Mistake<'a>> {
    if is_valid { Ok(()) } else { Err((keys.to_vec(), message)) }
}

fn validate_rule<'a>(name: &'a str, settings: &RuleSettings) -> Result<(), Mistake<'a>> {
    let declared = crate::rule_named(name).map(|rule| rule.parameters).unwrap_or_default();
    for (key, misplaced) in MISPLACED.iter() {
        let Some(value) = settings.parameter(key) else { continue };
        let outcome = match declared.iter().find(|parameter| parameter.key == *key) {
            Some(parameter) => (parameter.validate)(value),
            None => Err(misplaced.as_str()),
        };
        outcome.map_err(|message| (vec!["rules", name, key], message))?;
    }
    require(settings.writes_per_minute != Some(0), &["rules", name, "writesPerMinute"], AT_LEAST_ONE)
}

fn validate_retention(retention: &Retention) -> Result<(), Mistake<'static>> {
    require(retention.size() >= Size(1 << 20), &["retention", "maxSize"], "must be at least 1Mi")?;
    require(retention.age() >= Span::seconds(1), &["retention", "maxAge"], "must be at least 1s")?;
    let is_share = (1..=100).contains(&retention.percent_for_one_kind());
    require(is_share, &["retention", "kindPercent"], "must be from 1 to 100; `coalesce: 0s` keeps every version")?;
    // The rules for every kind take ten minutes without a change to mean that a controller or a fight has stopped.
    require(retention.coalescing_interval() <= Span::minutes(5), &["retention", "coalesce"], "must be at most 5m")?;
    let outlasts_events = retention.audit_max_age.is_none_or(|age| age >= retention.age());
    require(outlasts_events, &["retention", "auditMaxAge"], "must be at least maxAge")
}

fn validate_guardrails(limits: &Guardrails) -> Result<(), Mistake<'static>> {
    require(limits.attempts > 0, &["guardrails", "attempts"], AT_LEAST_ONE)?;
    require(limits.writes_per_minute > 0, &["guardrails", "writesPerMinute"], AT_LEAST_ONE)?;
    require(limits.rule_writes_per_minute > 0, &["guardrails", "ruleWritesPerMinute"], AT_LEAST_ONE)?;
    require(limits.breaker.percent <= 100, &["guardrails", "breaker", "percent"], "must be at most 100")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mistake_in(yaml: &str) -> Option<String> {
        let settings: Settings = serde_saphyr::from_str(yaml).unwrap();
        settings.first_mistake().map(|(keys, message)| format!("{}: {message}", keys.join(".")))
    }

    #[test]
    fn each_mistake_has_the_path_of_its_field() {
        for (yaml, expected) in [
            ("rules: {write-fight: {operator: a/b}}", "rules.write-fight.operator: only mirror-overrides takes this"),
            ("rules: {mirror-overrides: {operator: a}}", "rules.mirror-overrides.operator: name the Deployment as"),
            ("rules: {mirror-overrides: {operator: a/}}", "rules.mirror-overrides.operator: name the Deployment as"),
            ("rules: {mirror-overrides: {panicsOn: a}}", "rules.mirror-overrides.panicsOn: only widgets takes this"),
            ("rules: {widgets: {panicsOn: ''}}", "rules.widgets.panicsOn: name a state"),
            ("rules: {mine: {writesPerMinute: 0}}", "rules.mine.writesPerMinute: must be at least 1;"),
            ("watch: ['pod*']", "watch.pod*: a pattern is `*` or `*.GROUP`"),
            ("watch: ['*.']", "watch.*.: a pattern is"),
            ("watch: ['!*.*.io']", "watch.!*.*.io: a pattern is"),
            ("watch: ['!*']", "watch.!*: write `watch: []`"),
            ("watch: [pods, '!pods']", "watch.!pods: it is both listed and excluded"),
            ("namespaces: [shop, 'team-*']", "namespaces.team-*: a namespace's name has only"),
            ("retention: {maxSize: 1Ki}", "retention.maxSize: must be at least 1Mi"),
            ("retention: {kindPercent: 0}", "retention.kindPercent: must be from 1 to 100;"),
            ("retention: {coalesce: 1h}", "retention.coalesce: must be at most 5m"),
            ("retention: {maxAge: 0s}", "retention.maxAge: must be at least 1s"),
            ("retention: {auditMaxAge: 1d}", "retention.auditMaxAge: must be at least maxAge"),
            ("guardrails: {ruleWritesPerMinute: 0}", "guardrails.ruleWritesPerMinute: must be at least 1;"),
            ("guardrails: {breaker: {percent: 101}}", "guardrails.breaker.percent: must be at most 100"),
        ] {
            let mistake = mistake_in(yaml).unwrap_or_default();
            assert!(mistake.starts_with(expected), "{yaml} gave {mistake:?}");
        }
    }

    #[test]
    fn a_parameter_is_valid_under_the_rule_that_declares_it() {
        assert_eq!(mistake_in("rules: {mirror-overrides: {operator: a/b}, widgets: {panicsOn: hot}}"), None);
    }
}
