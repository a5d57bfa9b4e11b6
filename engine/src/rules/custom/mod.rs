//! Custom rules: those that users write in YAML, with expressions in the Common Expression Language (CEL).
//!
//! ```text
//! Definition (the YAML, which the log records) ─▶ Program (compiled) ─▶ RuleInfo (run like a built-in rule)
//! ```

mod compile;
mod definition;
mod evaluate;
mod expression;
mod fix;
mod health;
mod interpreter;
mod last_change;
pub(crate) mod library;
mod parsed;
mod related;
mod scope;
mod values;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use compile::Compiled;
pub use compile::RuleMistake;
pub(crate) use compile::{Compiler, Template, mistake};
use definition::Definition;
pub(crate) use evaluate::DEFAULT_REASON;
pub(crate) use expression::Expression;
pub(crate) use parsed::ParsedObjects;
pub(crate) use scope::{Evaluate, ObjectScope};
use serde::{Deserialize, Serialize};

use crate::{Kind, Need, Right, RuleInfo, Severity, Span};

/// The version of every custom rule. It is raised when the same text could give other decisions. The log does not
/// record it, so the engine's version must be raised with it.
const VERSION: u32 = 2;
const DEFAULT_GRACE: Span = Span::minutes(1);

/// A rule that a user wrote. Get one by deserializing its YAML.
///
/// A rule that does not compile still deserializes, so that a store which recorded it can always be opened. Check
/// [`CustomRule::mistake`] before using a new rule. If such a rule runs, it reports its mistake on each subject.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(from = "Definition")]
pub struct CustomRule {
    info: &'static RuleInfo,
    program: &'static Program,
}

impl CustomRule {
    /// The rule as the engine runs it.
    pub fn info(&self) -> &'static RuleInfo {
        self.info
    }

    /// The first reason why the rule does not compile, or else the first literal that can only fail, such as a pattern
    /// that is not a regular expression.
    pub fn mistake(&self) -> Option<&RuleMistake> {
        match &self.program.compiled {
            Ok(compiled) => compiled.bad_literal.as_ref(),
            Err(mistake) => Some(mistake),
        }
    }
}

impl From<Definition> for CustomRule {
    /// Compiles each distinct text once and keeps it until the process ends, because every checkpoint of a store
    /// repeats the rules.
    fn from(definition: Definition) -> CustomRule {
        static COMPILED: Mutex<BTreeMap<String, CustomRule>> = Mutex::new(BTreeMap::new());
        let mut cache = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        *cache.entry(serde_json::json!(definition).to_string()).or_insert_with(|| {
            let compiled = compile::compile(&definition);
            let program: &'static Program = Box::leak(Box::new(Program { definition, compiled }));
            CustomRule { info: Box::leak(Box::new(program.info())), program }
        })
    }
}

impl Serialize for CustomRule {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.program.definition.serialize(serializer)
    }
}

impl PartialEq for CustomRule {
    /// Rules with the same text share one program.
    fn eq(&self, other: &CustomRule) -> bool {
        std::ptr::eq(self.program, other.program)
    }
}

/// A definition with the result of compiling it.
#[derive(Debug)]
pub(crate) struct Program {
    definition: Definition,
    compiled: Result<Compiled, RuleMistake>,
}

impl Program {
    pub fn has_subjects_of(&self, kind: &Kind) -> bool {
        self.definition.subject.includes_kind(kind)
    }

    /// Whether a verdict on any subject may change once objects of this kind are known, or no longer are.
    pub fn looks_up(&self, kind: &Kind) -> bool {
        self.compiled.as_ref().is_ok_and(|compiled| {
            compiled.related.iter().any(|entry| entry.kind == *kind)
                || compiled.inputs.needs_health && health::ABSENCE_MATTERS.contains(kind)
        })
    }

    fn info(&'static self) -> RuleInfo {
        let definition = &self.definition;
        RuleInfo {
            name: definition.name.as_str(),
            version: VERSION,
            summary: &definition.summary,
            grace: definition.grace.unwrap_or(DEFAULT_GRACE),
            severity: definition.severity.unwrap_or(Severity::Warning),
            needs: self.needs().leak(),
            rights: self.rights().leak(),
            evaluate: evaluate::evaluate,
            // A prefilter cannot see the definition, so `evaluate` picks the subjects.
            prefilter: definition.subject.is_any_kind().then_some(|_, _| true),
            reads_changes: self.compiled.as_ref().is_ok_and(|compiled| !compiled.names_of_previous.is_empty()),
            evaluates_terminating: definition.subject.include_terminating,
            program: Some(self),
            ..RuleInfo::DEFAULT
        }
    }

    fn needs(&'static self) -> Vec<Need> {
        let need = |api_version: &'static str, kind: &str| Need {
            kind: Kind::of(api_version, kind),
            version: api_version.rsplit('/').next().unwrap_or_default(),
            namespace: None,
            is_subject: false,
            by_label: false,
        };

        let subject = &self.definition.subject;
        let namespace = subject.namespace.as_deref();
        let mut needs = Vec::new();
        if !subject.is_any_kind() {
            needs.push(Need { is_subject: true, namespace, ..need(&subject.api_version, &subject.kind) });
        }
        for related in self.definition.related.values() {
            let by_label = related.labels.is_some() || related.owned;
            needs.push(Need { by_label, ..need(&related.api_version, &related.kind) });
        }
        needs
    }

    fn rights(&'static self) -> Vec<Right> {
        let Ok(compiled) = &self.compiled else { return Vec::new() };
        compiled.fix.iter().map(|fix| fix.right(&self.definition.subject, &compiled.related)).collect()
    }
}
