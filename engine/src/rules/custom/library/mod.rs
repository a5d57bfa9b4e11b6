//! The functions that expressions can call.
//!
//! Most come from the `cel` crate. Kubernetes' own libraries are written here, because each function must pay for its
//! work from the budget, and because the `kube-cel` crate needs an older version of `cel`.

mod lists;
mod macros;
mod missing;
mod patterns;
mod quantity;
#[cfg(test)]
mod tests;
mod versions;

use std::cmp::Ordering;
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use cel::{DeclarationError, Env, Value};
pub(super) use missing::{why_no_function, why_no_name};
pub(super) use patterns::{PATTERN_COST, parse_pattern};
pub(crate) use quantity::Quantity;
pub(super) use versions::Semver;

use super::health;
use super::interpreter::Runtime;
use crate::Id;

/// The functions of the `cel` crate that an expression may call. The work of each is bounded by the size of its
/// arguments.
const FROM_CEL_CRATE: &str = "size contains startsWith endsWith matches string int uint double bool bytes timestamp \
    duration type dyn orValue hasValue value or of none ofNonZeroValue lowerAscii upperAscii trim split substring indexOf \
    lastIndexOf charAt join replace format strings.quote slice flatten reverse sort getFullYear getMonth getDate \
    getDayOfMonth getDayOfWeek getDayOfYear getHours getMinutes getSeconds getMilliseconds";

pub(super) static ENVIRONMENT: LazyLock<Arc<Env>> =
    LazyLock::new(|| Arc::new(environment().expect("the standard library leaves these names free")));

fn environment() -> Result<Env, DeclarationError> {
    let mut environment = Env::stdlib().with_optional_support(true);
    environment.add_extension(cel::extensions::strings)?;
    environment.add_extension(cel::extensions::lists)?;
    environment.add_extension(lists::add_searches)?;
    environment.add_extension(macros::add_two_variable_macros)?;
    Ok(environment)
}

/// A function that is written in this crate.
pub(super) struct Function {
    pub name: &'static str,
    /// How it is called, for errors: `list.sum()`.
    pub usage: &'static str,
    /// Whether it is called on a value, as in `list.sum()`.
    pub is_method: bool,
    /// How many arguments it takes between its parentheses.
    pub arguments: RangeInclusive<usize>,
    /// For a method, the first value is the one that it is called on.
    pub run: Run,
}

type Run = fn(&Runtime, &[Value]) -> Outcome;
pub(super) type Outcome = Result<Value, Failure>;

/// Why a function has no result.
pub(super) enum Failure {
    /// An argument has the wrong type.
    WrongType,
    Invalid(String),
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure::Invalid(message)
    }
}

impl Function {
    pub const fn global(name: &'static str, usage: &'static str, arguments: RangeInclusive<usize>, run: Run) -> Self {
        Function { name, usage, is_method: false, arguments, run }
    }

    const fn method(name: &'static str, usage: &'static str, arguments: RangeInclusive<usize>, run: Run) -> Self {
        Function { name, usage, is_method: true, arguments, run }
    }
}

const SHARED: &[Function] = &[
    Function::method("compareTo", "a.compareTo(b), on two quantities or two semvers", 1..=1, |_, values| {
        Ok(Value::Int(compare(values)? as i64))
    }),
    Function::method("isLessThan", "a.isLessThan(b), on two quantities or two semvers", 1..=1, |_, values| {
        Ok(Value::Bool(compare(values)?.is_lt()))
    }),
    Function::method("isGreaterThan", "a.isGreaterThan(b), on two quantities or two semvers", 1..=1, |_, values| {
        Ok(Value::Bool(compare(values)?.is_gt()))
    }),
    Function::global("hash", "hash(string)", 1..=1, hash),
    health::FUNCTION,
];

pub(super) fn function_named(name: &str) -> Option<&'static Function> {
    let tables = [lists::FUNCTIONS, macros::FUNCTIONS, patterns::FUNCTIONS, quantity::FUNCTIONS, versions::FUNCTIONS];
    tables.into_iter().flatten().chain(SHARED).find(|function| function.name == name)
}

pub(super) fn is_from_cel_crate(name: &str) -> bool {
    let unqualified = name.strip_prefix("optional.").unwrap_or(name);
    FROM_CEL_CRATE.split_whitespace().any(|known| known == unqualified)
}

/// The quantity or the semver that a value holds.
fn downcast<T: 'static>(value: &Value) -> Result<&T, Failure> {
    match value {
        Value::Opaque(opaque) => opaque.downcast_ref().ok_or(Failure::WrongType),
        _ => Err(Failure::WrongType),
    }
}

fn compare(values: &[Value]) -> Result<Ordering, Failure> {
    let [left, right] = values else { return Err(Failure::WrongType) };
    match downcast::<Quantity>(left) {
        Ok(left) => Ok(left.compare(downcast(right)?)),
        Err(_) => Ok(downcast::<Semver>(left)?.cmp(downcast(right)?)),
    }
}

fn hash(_: &Runtime, values: &[Value]) -> Outcome {
    let [Value::String(text)] = values else { return Err(Failure::WrongType) };
    Ok(Id::of([text.as_str()]).as_str().into())
}
