//! Rules that users write, in YAML with CEL.
//!
//! ```text
//! Definition (recorded) ─▶ Program (checked, metered) ─▶ RuleInfo, which the engine runs like any other
//! ```

mod definition;
mod expression;
mod judge;
mod meter;
mod program;
mod values;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use definition::Definition;
pub(crate) use program::Program;
use serde::{Deserialize, Serialize};

use crate::RuleInfo;

/// A rule with a mistake still loads, so that any store opens. It reports the mistake on each subject.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(from = "Definition")]
pub struct CustomRule {
    info: &'static RuleInfo,
    program: &'static Program,
}

/// What is wrong with a rule, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RuleMistake {
    /// From the top of the rule.
    pub keys: Vec<String>,
    /// The line of the expression that holds the mistake, and the mistake's column in it, from 0.
    pub spot: Option<(String, usize)>,
    pub message: String,
}

impl CustomRule {
    pub fn info(&self) -> &'static RuleInfo {
        self.info
    }

    pub fn mistake(&self) -> Option<&RuleMistake> {
        self.program.compiled.as_ref().err()
    }
}

impl From<Definition> for CustomRule {
    /// Each distinct text is compiled once and kept for good: every checkpoint of a store repeats its rules.
    fn from(definition: Definition) -> CustomRule {
        static COMPILED: Mutex<BTreeMap<String, CustomRule>> = Mutex::new(BTreeMap::new());
        let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        *compiled.entry(serde_json::json!(definition).to_string()).or_insert_with(|| {
            let program: &'static Program = Box::leak(Box::new(Program::new(definition)));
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
    fn eq(&self, other: &CustomRule) -> bool {
        std::ptr::eq(self.program, other.program)
    }
}
