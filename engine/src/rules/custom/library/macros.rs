//! The macros with two variables, such as `labels.all(key, value, value != '')`.
//!
//! The `cel` crate can run a loop with one variable only. So each macro becomes a loop over `[key, value]` pairs, whose
//! body binds the two names. Such a loop is charged and ordered like any other.

use std::collections::HashMap;
use std::sync::Arc;

use cel::common::ast::{CallExpr, ComprehensionExpr, Expr, IdedExpr, ListExpr, LiteralValue, operators};
use cel::objects::{Key, Map};
use cel::parser::{Macro, MacroExprHelper};
use cel::{DeclarationError, Env, ParseError, Value};

use super::{Failure, Function, Outcome};
use crate::rules::custom::interpreter::Runtime;

const PAIRS: &str = "@pairs";
const MAP_OF_PAIRS: &str = "@mapOfPairs";
const MAP_OF_MAPS: &str = "@mapOfMaps";
const PAIR: &str = "@pair";
const RESULT: &str = "@result";

pub(super) const FUNCTIONS: &[Function] = &[
    Function::global(PAIRS, "a macro with two variables on a list or a map", 1..=1, pairs),
    Function::global(MAP_OF_PAIRS, "transformMap on a list or a map", 1..=1, map_of_pairs),
    Function::global(MAP_OF_MAPS, "transformMapEntry with an expression that gives a map", 1..=1, map_of_maps),
];

/// A call such as `range.transformList(key, value, filter, body)`.
struct MacroCall {
    range: IdedExpr,
    names: [String; 2],
    filter: Option<IdedExpr>,
    body: IdedExpr,
}

type Expand = fn(MacroCall) -> IdedExpr;

pub(super) fn add_two_variable_macros(environment: &mut Env) -> Result<(), DeclarationError> {
    let macros: [(&str, &[usize], Expand); 7] = [
        ("all", &[3], all),
        ("exists", &[3], exists),
        ("exists_one", &[3], exists_one),
        ("existsOne", &[3], exists_one),
        ("transformList", &[3, 4], transform_list),
        ("transformMap", &[3, 4], transform_map),
        ("transformMapEntry", &[3, 4], |each| call(MAP_OF_MAPS, [transform_list(each)])),
    ];
    for (name, argument_counts, expand) in macros {
        for count in argument_counts {
            environment.add_macro(Macro::receiver(name, *count, move |helper, range, arguments| {
                let each = MacroCall::read(helper, range.take().unwrap_or_default(), std::mem::take(arguments))?;
                Ok(Some(helper.next_expr(expand(each).expr)))
            }))?;
        }
    }
    Ok(())
}

impl MacroCall {
    /// The parser has checked that there are three or four arguments.
    fn read(helper: &MacroExprHelper, range: IdedExpr, mut arguments: Vec<IdedExpr>) -> Result<MacroCall, ParseError> {
        let name = |argument: &IdedExpr| match &argument.expr {
            Expr::Ident(name) => Ok(name.clone()),
            _ => Err(helper.new_error(argument.id, "argument must be a simple name")),
        };
        let names = [name(&arguments[0])?, name(&arguments[1])?];
        if names[0] == names[1] {
            return Err(helper.new_error(arguments[1].id, "the two variables need different names"));
        }
        let body = arguments.pop().unwrap_or_default();
        Ok(MacroCall { range, names, filter: arguments.into_iter().nth(2), body })
    }
}

fn all(each: MacroCall) -> IdedExpr {
    let goes_on = call(operators::NOT_STRICTLY_FALSE, [name(RESULT)]);
    let step = call(operators::LOGICAL_AND, [name(RESULT), with_names(&each.names, each.body)]);
    fold(each.range, boolean(true), goes_on, step)
}

fn exists(each: MacroCall) -> IdedExpr {
    let goes_on = call(operators::NOT_STRICTLY_FALSE, [call(operators::LOGICAL_NOT, [name(RESULT)])]);
    let step = call(operators::LOGICAL_OR, [name(RESULT), with_names(&each.names, each.body)]);
    fold(each.range, boolean(false), goes_on, step)
}

fn exists_one(each: MacroCall) -> IdedExpr {
    let one_more = call(operators::ADD, [name(RESULT), integer(1)]);
    let step = call(operators::CONDITIONAL, [with_names(&each.names, each.body), one_more, name(RESULT)]);
    call(operators::EQUALS, [fold(each.range, integer(0), boolean(true), step), integer(1)])
}

/// The step has the shape of that of `map`, for which the `cel` crate appends in place.
fn transform_list(each: MacroCall) -> IdedExpr {
    let mut step = call(operators::ADD, [name(RESULT), list([with_names(&each.names, each.body)])]);
    if let Some(filter) = each.filter {
        step = call(operators::CONDITIONAL, [with_names(&each.names, filter), step, name(RESULT)]);
    }
    fold(each.range, list([]), boolean(true), step)
}

fn transform_map(each: MacroCall) -> IdedExpr {
    let body = list([name(&each.names[0]), each.body]);
    call(MAP_OF_PAIRS, [transform_list(MacroCall { body, ..each })])
}

/// A loop over the pairs of `range`, whose value is what its last step gave.
fn fold(range: IdedExpr, start: IdedExpr, goes_on: IdedExpr, step: IdedExpr) -> IdedExpr {
    node(Expr::Comprehension(Box::new(ComprehensionExpr {
        iter_range: call(PAIRS, [range]),
        iter_var: PAIR.into(),
        iter_var2: None,
        accu_var: RESULT.into(),
        accu_init: start,
        loop_cond: goes_on,
        loop_step: step,
        result: name(RESULT),
    })))
}

/// Lets `body` read the two halves of the current pair under these names.
fn with_names([key, value]: &[String; 2], body: IdedExpr) -> IdedExpr {
    let half = |index| call(operators::INDEX, [name(PAIR), integer(index)]);
    bind(key, half(0), bind(value, half(1), body))
}

/// CEL has no `let`. A loop over nothing does the same, with the variable as its accumulator.
fn bind(variable: &str, value: IdedExpr, body: IdedExpr) -> IdedExpr {
    node(Expr::Comprehension(Box::new(ComprehensionExpr {
        iter_range: list([]),
        iter_var: "@unused".into(),
        iter_var2: None,
        accu_var: variable.into(),
        accu_init: value,
        loop_cond: boolean(false),
        loop_step: name(variable),
        result: body,
    })))
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

fn name(name: &str) -> IdedExpr {
    node(Expr::Ident(name.into()))
}

fn boolean(value: bool) -> IdedExpr {
    node(Expr::Literal(LiteralValue::Boolean(value.into())))
}

fn integer(value: i64) -> IdedExpr {
    node(Expr::Literal(LiteralValue::Int(value.into())))
}

fn list<const N: usize>(items: [IdedExpr; N]) -> IdedExpr {
    node(Expr::List(ListExpr::new(items.into())))
}

fn call<const N: usize>(function: &str, arguments: [IdedExpr; N]) -> IdedExpr {
    node(Expr::Call(CallExpr { func_name: function.into(), target: None, args: arguments.into() }))
}

/// Each index of a list with its item, or each key of a map with its value, in the order of the keys.
fn pairs(_: &Runtime, values: &[Value]) -> Outcome {
    let pair = |key: Value, value: &Value| Value::List(Arc::new(vec![key, value.clone()]));
    let pairs = match values {
        [Value::List(items)] => (0..).zip(items.iter()).map(|(index, item)| pair(Value::Int(index), item)).collect(),
        [Value::Map(map)] => {
            let mut entries = Vec::from_iter(map.map.iter());
            entries.sort_by_key(|(key, _)| *key);
            entries.into_iter().map(|(key, value)| pair(key.into(), value)).collect()
        }
        _ => return Err(Failure::WrongType),
    };
    Ok(Value::List(Arc::new(pairs)))
}

fn map_of_pairs(_: &Runtime, values: &[Value]) -> Outcome {
    let [Value::List(pairs)] = values else { return Err(Failure::WrongType) };
    let mut entries = HashMap::new();
    for pair in pairs.iter() {
        let Value::List(pair) = pair else { return Err(Failure::WrongType) };
        let [key, value] = pair.as_slice() else { return Err(Failure::WrongType) };
        let key: Key = key.clone().try_into().map_err(|_| Failure::WrongType)?;
        entries.insert(key, value.clone());
    }
    Ok(Value::Map(Map { map: Arc::new(entries) }))
}

fn map_of_maps(_: &Runtime, values: &[Value]) -> Outcome {
    let [Value::List(maps)] = values else { return Err(Failure::WrongType) };
    let mut entries = HashMap::new();
    for map in maps.iter() {
        let Value::Map(map) = map else { return Err(Failure::WrongType) };
        // The least key is named, so that the message does not depend on the hash order.
        if let Some(repeated) = map.map.keys().filter(|key| entries.contains_key(*key)).min() {
            return Err(format!("transformMapEntry gives the key {repeated} twice").into());
        }
        entries.extend(map.map.iter().map(|(key, value)| (key.clone(), value.clone())));
    }
    Ok(Value::Map(Map { map: Arc::new(entries) }))
}
