//! Kubernetes' `find` and `findAll`, which search a string with a regular expression.

use std::sync::Arc;

use cel::Value;
use regex::Regex;

use super::{Failure, Function, Outcome};
use crate::rules::custom::interpreter::Runtime;

/// The cost of compiling a pattern, which takes far more work than its length suggests.
pub const PATTERN_COST: i64 = 200;
/// The search for each match may scan the whole rest of the text. This many bytes of that cost one unit.
const BYTES_SCANNED_PER_UNIT: usize = 256;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::method("find", "string.find(pattern)", 1..=1, find),
    Function::method("findAll", "string.findAll(pattern) or string.findAll(pattern, limit)", 1..=2, find_all),
];

/// The error is one line.
pub fn parse_pattern(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| {
        // The lines before the last one draw the pattern.
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("{pattern:.80?} is not a regular expression: {cause}")
    })
}

fn find(runtime: &Runtime, values: &[Value]) -> Outcome {
    let [Value::String(text), Value::String(pattern)] = values else { return Err(Failure::WrongType) };
    runtime.charge(PATTERN_COST);
    Ok(parse_pattern(pattern)?.find(text).map_or("", |found| found.as_str()).into())
}

fn find_all(runtime: &Runtime, values: &[Value]) -> Outcome {
    let [Value::String(text), Value::String(pattern), limit @ ..] = values else { return Err(Failure::WrongType) };
    let limit = match limit {
        [] => usize::MAX,
        // A negative limit means none.
        [Value::Int(limit)] => usize::try_from(*limit).unwrap_or(usize::MAX),
        _ => return Err(Failure::WrongType),
    };

    runtime.charge(PATTERN_COST);
    let mut matches = Vec::new();
    for found in parse_pattern(pattern)?.find_iter(text).take(limit) {
        runtime.charge(1 + ((text.len() - found.start()) / BYTES_SCANNED_PER_UNIT) as i64);
        matches.push(Value::from(found.as_str()));
    }
    Ok(Value::List(Arc::new(matches)))
}
