//! Gets booleans, texts and JSON from compiled expressions, for custom rules and for health checks.

use cel::Value;
use serde_json::Value as Json;

use super::compile::{Template, TemplatePart};
use super::expression::{Expression, OBJECT};
use super::interpreter::{Interpreter, RunError};
use super::values::{from_json, json_of, to_json};
use crate::object::untyped::as_text;
use crate::{Object, Time};

const MAX_TEXT_CHARS: usize = 1000;

/// The error names the field that failed, and says why: `when: it must be true or false`.
type Result<T> = std::result::Result<T, String>;

/// In each method, `key` is the field that holds the expression, for the error.
pub(crate) trait Evaluate {
    fn value(&self, key: &str, expression: &Expression) -> Result<Value>;

    fn json(&self, key: &str, expression: &Expression) -> Result<Json> {
        to_json(&self.value(key, expression)?)
            .ok_or_else(|| format!("{key}: JSON cannot hold this value; use string()"))
    }

    fn boolean(&self, key: &str, expression: &Expression) -> Result<bool> {
        self.json(key, expression)?.as_bool().ok_or_else(|| format!("{key}: it must be true or false"))
    }

    fn string(&self, key: &str, expression: &Expression) -> Result<String> {
        self.json(key, expression)?.as_str().map(String::from).ok_or_else(|| format!("{key}: it must be a string"))
    }

    fn render(&self, key: &str, template: &Template) -> Result<String> {
        let mut rendered = String::new();
        for part in template {
            match part {
                TemplatePart::Text(text) => rendered += text,
                TemplatePart::Placeholder(expression) => rendered += &as_text(&self.json(key, expression)?),
            }
        }
        Ok(crate::shortened(&rendered, MAX_TEXT_CHARS))
    }
}

/// Evaluates expressions that read one object and nothing else.
pub(crate) struct ObjectScope(Interpreter);

impl ObjectScope {
    pub fn new(object: &Object, now: Time) -> ObjectScope {
        let mut interpreter = Interpreter::new(now);
        interpreter.set_variable(OBJECT, from_json(&json_of(object)));
        ObjectScope(interpreter)
    }

    /// The times that expressions gave to `passed`.
    pub fn take_times_checked(&self) -> Vec<Time> {
        self.0.take_times_checked()
    }
}

impl Evaluate for ObjectScope {
    fn value(&self, key: &str, expression: &Expression) -> Result<Value> {
        self.0.run(expression).map_err(|error| match error {
            RunError::Failed(message) => format!("{key}: {message}"),
            RunError::UnsetVariable => format!("{key}: it reads a name that has no value"),
        })
    }
}
