//! Health checks in CEL: those of the `health` setting, and those that driftlog ships for well-known operators.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use serde::{Deserialize, Serialize};

use super::sign::{Assessment, HealthStatus, Sign, Symptom};
use super::status::{Subject, time};
use crate::rules::custom::{Compiler, Evaluate, Expression, ObjectScope, Template, mistake};
use crate::{Kind, RuleMistake};

static SHIPPED: LazyLock<HealthChecks> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("operators.yaml")).expect("a test reads this file"));

/// The `health` setting: lists of checks, each under `Kind`, `Kind.group` or `*.group`. Get one by deserializing it.
///
/// Checks that do not compile still deserialize, so that a store which recorded them can always be opened. Ask
/// [`HealthChecks::mistake`] before using new ones.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct HealthChecks(BTreeMap<String, Vec<Check>>);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
struct Check {
    text: CheckText,
    /// Each check is compiled when an object of its kind first appears.
    #[serde(skip)]
    compiled: Arc<OnceLock<Result<Compiled, RuleMistake>>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CheckText {
    when: String,
    status: HealthStatus,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    reason: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    since: Option<String>,
}

#[derive(Debug)]
struct Compiled {
    when: Expression,
    message: Template,
    since: Option<Expression>,
}

impl PartialEq for Check {
    fn eq(&self, other: &Check) -> bool {
        self.text == other.text
    }
}

impl HealthChecks {
    /// The first reason why a check cannot be used. Its path starts below the key `health`.
    pub fn mistake(&self) -> Option<RuleMistake> {
        self.0.iter().find_map(|(pattern, checks)| {
            if !is_pattern(pattern) {
                let advice = "name a kind as in `Certificate.cert-manager.io`, or a group as in `*.cert-manager.io`";
                return Some(mistake(&[pattern], advice));
            }
            checks.iter().enumerate().find_map(|(index, check)| {
                let mut mistake = check.compiled().as_ref().err()?.clone();
                mistake.path.splice(0..0, [pattern.clone(), index.to_string()]);
                mistake.keys = [&["health".to_owned()], mistake.path.as_slice()].concat();
                Some(mistake)
            })
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn cover(&self, kind: &Kind) -> bool {
        self.matching(kind).next().is_some()
    }

    /// The patterns that select none of these kinds.
    pub(in crate::views) fn patterns_without(&self, kinds: &[&Kind]) -> Vec<String> {
        self.0.keys().filter(|pattern| !kinds.iter().any(|kind| matches(pattern, kind))).cloned().collect()
    }

    /// `*` sorts before the letters, so in reverse the checks that name the kind come first.
    fn matching<'a>(&'a self, kind: &'a Kind) -> impl Iterator<Item = (&'a String, &'a Vec<Check>)> {
        self.0.iter().rev().filter(|(pattern, _)| matches(pattern, kind))
    }
}

fn is_pattern(pattern: &str) -> bool {
    let (name, group) = pattern.split_once('.').unwrap_or((pattern, ""));
    let is_kind = name.starts_with(char::is_uppercase) && name.chars().all(|c| c.is_ascii_alphanumeric());
    let is_group = group.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '.' || c == '-');
    is_group && (is_kind || name == "*" && !group.is_empty())
}

fn matches(pattern: &str, kind: &Kind) -> bool {
    match pattern.split_once('.') {
        None => kind.name == pattern,
        Some(("*", group)) => kind.group.strip_suffix(group).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')),
        Some((name, group)) => kind.name == name && kind.group == group,
    }
}

/// What the first check that applies says, or `None` if none applies. The error names a check that failed to run.
pub(super) fn run(subject: &Subject) -> Result<Option<Assessment>, String> {
    let kind = &subject.object.key().kind;
    let configured = &subject.cx.state.ledger().settings().health;
    // Kubernetes' own kinds have no shipped checks, and are most of the objects.
    let shipped = kind.group.contains('.').then(|| SHIPPED.matching(kind));
    let mut lists = configured.matching(kind).chain(shipped.into_iter().flatten()).peekable();
    if lists.peek().is_none() {
        return Ok(None);
    }

    let scope = ObjectScope::new(subject.object, subject.cx.now());
    let mut checks = lists.flat_map(|(pattern, checks)| checks.iter().enumerate().map(move |each| (pattern, each)));
    let outcome = checks.find_map(|(pattern, (index, check))| {
        check.run(subject, &scope).map_err(|error| format!("health.{pattern}.{index}.{error}")).transpose()
    });
    for time in scope.take_times_checked() {
        subject.cx.has_passed(time);
    }
    outcome.transpose()
}

impl Check {
    fn compiled(&self) -> &Result<Compiled, RuleMistake> {
        self.compiled.get_or_init(|| {
            let mut compiler = Compiler::for_object();
            Ok(Compiled {
                when: compiler.expression(&["when"], &self.text.when)?,
                message: compiler.template(&["message"], &self.text.message)?,
                since: compiler.optional(&["since"], &self.text.since)?,
            })
        })
    }

    fn run(&self, subject: &Subject, scope: &ObjectScope) -> Result<Option<Assessment>, String> {
        let compiled = self.compiled().as_ref().map_err(|it| format!("{}: {}", it.keys.join("."), it.message))?;
        if !scope.boolean("when", &compiled.when)? {
            return Ok(None);
        }
        let since = compiled.since.as_ref().map(|since| match scope.json("since", since)? {
            value if value.is_null() => Ok(None),
            value => time(&value).map(Some).ok_or_else(|| "since: it must be a time or null".to_owned()),
        });
        let state = if self.text.reason.is_empty() { self.text.status.as_str() } else { &self.text.reason };
        let details = since.transpose().and_then(|since| Ok((scope.render("message", &compiled.message)?, since)));
        // A mistake in the details must not hide what `when` has found.
        let (message, since) = details.unwrap_or_else(|error| (format!("(the check has a mistake in {error})"), None));
        let symptom = Symptom::new(state, message, since.flatten());
        let sign = match self.text.status {
            HealthStatus::Failing => Some(Sign::Failed(symptom)),
            HealthStatus::Progressing => Some(Sign::progress(symptom)),
            HealthStatus::Suspended => Some(Sign::Paused(symptom)),
            HealthStatus::Healthy => Some(Sign::Good),
            HealthStatus::Unknown => None,
        };
        Ok(Some(Assessment::of(Vec::from_iter(sign), subject.cx)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shipped_check_compiles() {
        assert!(!SHIPPED.is_empty());
        assert_eq!(SHIPPED.mistake(), None);
    }

    #[test]
    fn a_pattern_takes_a_kind_or_a_whole_group() {
        let order = Kind::of("acme.cert-manager.io/v1", "Order");
        for pattern in ["Order", "Order.acme.cert-manager.io", "*.acme.cert-manager.io", "*.cert-manager.io"] {
            assert!(is_pattern(pattern) && matches(pattern, &order), "{pattern}");
        }
        for pattern in ["Order.cert-manager.io", "*.manager.io", "Orders"] {
            assert!(is_pattern(pattern) && !matches(pattern, &order), "{pattern}");
        }
        for pattern in ["orders", "*", "acme.cert-manager.io/Order", "Ord*"] {
            assert!(!is_pattern(pattern), "{pattern}");
        }
    }
}
