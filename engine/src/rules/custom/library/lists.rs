//! Kubernetes' functions on lists and sets, apart from those that the `cel` crate has.

use std::cmp::Ordering;
use std::sync::Arc;

use cel::common::types::{CelInt, DYN_TYPE, LIST_TYPE};
use cel::common::value::CowVal;
use cel::objects::OptionalValue;
use cel::{DeclarationError, Env, ExecutionError, Value};

use super::{Failure, Function, Outcome};
use crate::rules::custom::interpreter::Runtime;
use crate::rules::custom::values::cost;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::method("isSorted", "list.isSorted(), on items that have an order", 0..=0, is_sorted),
    Function::method("sum", "list.sum(), on numbers of one type or on durations", 0..=0, sum),
    Function::method("min", "list.min(), on items that have an order", 0..=0, |_, values| {
        extreme(list(values)?, Ordering::Less)
    }),
    Function::method("max", "list.max(), on items that have an order", 0..=0, |_, values| {
        extreme(list(values)?, Ordering::Greater)
    }),
    Function::method("first", "list.first()", 0..=0, |_, values| Ok(optional(list(values)?.first()))),
    Function::method("last", "list.last()", 0..=0, |_, values| Ok(optional(list(values)?.last()))),
    Function::method("distinct", "list.distinct()", 0..=0, distinct),
    Function::method("includes", "list.includes(item)", 1..=1, includes),
    Function::method("unwrapOpt", "list.unwrapOpt(), on optional values", 0..=0, present_values),
    Function::global("optional.unwrap", "optional.unwrap(list), on optional values", 1..=1, present_values),
    Function::global("lists.range", "lists.range(int)", 1..=1, range),
    Function::global("sets.contains", "sets.contains(list, list)", 2..=2, |runtime, values| {
        let [whole, part] = two_sets(runtime, values)?;
        Ok(Value::Bool(has_all(whole, part)))
    }),
    Function::global("sets.equivalent", "sets.equivalent(list, list)", 2..=2, |runtime, values| {
        let [left, right] = two_sets(runtime, values)?;
        Ok(Value::Bool(has_all(left, right) && has_all(right, left)))
    }),
    Function::global("sets.intersects", "sets.intersects(list, list)", 2..=2, |runtime, values| {
        let [left, right] = two_sets(runtime, values)?;
        Ok(Value::Bool(left.iter().any(|item| right.contains(item))))
    }),
];

/// Adds `indexOf` and `lastIndexOf` on lists. Strings have functions of the same names, so these must be overloads.
pub(super) fn add_searches(environment: &mut Env) -> Result<(), DeclarationError> {
    environment.add_member_overload("indexOf", "list.indexOf", LIST_TYPE, vec![DYN_TYPE], |values| {
        search(&values, |items, wanted| items.iter().position(|item| item == wanted))
    })?;
    environment.add_member_overload("lastIndexOf", "list.lastIndexOf", LIST_TYPE, vec![DYN_TYPE], |values| {
        search(&values, |items, wanted| items.iter().rposition(|item| item == wanted))
    })
}

fn search<'b, 'v>(
    values: &[CowVal<'b, 'v>],
    find: fn(&[Value], &Value) -> Option<usize>,
) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let values = values.iter().map(|value| Value::try_from(value.as_ref())).collect::<Result<Vec<_>, _>>()?;
    let [Value::List(items), wanted] = values.as_slice() else {
        return Err(ExecutionError::missing_argument_or_target());
    };
    Ok(CowVal::owned(CelInt::from(find(items, wanted).map_or(-1, |index| index as i64))))
}

fn list(values: &[Value]) -> Result<&[Value], Failure> {
    match values {
        [Value::List(items)] => Ok(items),
        _ => Err(Failure::WrongType),
    }
}

fn optional(value: Option<&Value>) -> Value {
    Value::Opaque(Arc::new(value.cloned().map_or(OptionalValue::none(), OptionalValue::of)))
}

fn order(left: &Value, right: &Value) -> Result<Ordering, Failure> {
    match (left, right) {
        (Value::Bytes(left), Value::Bytes(right)) => Ok(left.cmp(right)),
        _ => left.partial_cmp(right).ok_or(Failure::WrongType),
    }
}

fn is_sorted(_: &Runtime, values: &[Value]) -> Outcome {
    for pair in list(values)?.windows(2) {
        if order(&pair[0], &pair[1])?.is_gt() {
            return Ok(Value::Bool(false));
        }
    }
    Ok(Value::Bool(true))
}

fn sum(_: &Runtime, values: &[Value]) -> Outcome {
    let items = list(values)?;
    let is_amount =
        |item: &Value| matches!(item, Value::Int(_) | Value::UInt(_) | Value::Float(_) | Value::Duration(_));
    if !items.iter().all(is_amount) {
        return Err(Failure::WrongType);
    }
    let Some((first, rest)) = items.split_first() else { return Ok(Value::Int(0)) };
    rest.iter().try_fold(first.clone(), |sum, item| sum + item.clone()).map_err(|error| error.to_string().into())
}

/// The least item if `wanted` is `Less`, and the greatest if it is `Greater`.
fn extreme(items: &[Value], wanted: Ordering) -> Outcome {
    let mut best = items.first().ok_or_else(|| "the list is empty".to_owned())?;
    for item in items {
        if order(item, best)? == wanted {
            best = item;
        }
    }
    Ok(best.clone())
}

fn distinct(runtime: &Runtime, values: &[Value]) -> Outcome {
    let mut unique: Vec<Value> = Vec::new();
    for item in list(values)? {
        runtime.charge(unique.len() as i64 * cost(item));
        if !unique.contains(item) {
            unique.push(item.clone());
        }
    }
    Ok(Value::List(Arc::new(unique)))
}

/// A value that is not a list includes only itself.
fn includes(_: &Runtime, values: &[Value]) -> Outcome {
    match values {
        [Value::List(items), wanted] => Ok(Value::Bool(items.contains(wanted))),
        [value, wanted] => Ok(Value::Bool(value == wanted)),
        _ => Err(Failure::WrongType),
    }
}

fn present_values(_: &Runtime, values: &[Value]) -> Outcome {
    let mut present = Vec::new();
    for item in list(values)? {
        present.extend(super::downcast::<OptionalValue>(item)?.value().cloned());
    }
    Ok(Value::List(Arc::new(present)))
}

fn range(runtime: &Runtime, values: &[Value]) -> Outcome {
    let [Value::Int(size)] = *values else { return Err(Failure::WrongType) };
    runtime.charge(size.max(0));
    Ok(Value::List(Arc::new((0..size).map(Value::Int).collect())))
}

/// Charges for comparing each item of one list with each item of the other.
fn two_sets<'a>(runtime: &Runtime, values: &'a [Value]) -> Result<[&'a [Value]; 2], Failure> {
    let [Value::List(left), Value::List(right)] = values else { return Err(Failure::WrongType) };
    runtime.charge(left.len() as i64 * cost(&values[1]));
    Ok([left, right])
}

fn has_all(whole: &[Value], part: &[Value]) -> bool {
    part.iter().all(|item| whole.contains(item))
}
