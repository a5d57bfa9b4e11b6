//! Checks the calls in an expression, and sends those of this crate's own functions to the library.

use cel::common::ast::{CallExpr, Expr, IdedExpr, LiteralValue};
use cel::{Context, Value};

use super::names::too_early;
use super::rewrite::Rewriter;
use super::source::{Role, offset_of_literal};
use super::{ExpressionError, Stage};
use crate::rules::custom::health;
use crate::rules::custom::interpreter::{CALL_LIBRARY, PASSED};
use crate::rules::custom::library::{self, ENVIRONMENT, Function, PATTERN_COST, Quantity, Semver};

/// The longest separator of `join` and replacement of `replace`. A longer one could multiply the size of a text.
const MAX_INSERTED_BYTES: usize = 64;
/// The functions and operators whose arguments are not charged. They take constant time, or must get their arguments
/// unevaluated.
const UNCHARGED: [&str; 15] = [
    "_&&_",
    "_||_",
    "!_",
    "_?_:_",
    "_[_]",
    "_[?_]",
    "_?._",
    "@not_strictly_false",
    "size",
    "orValue",
    "hasValue",
    "value",
    "or",
    "type",
    "dyn",
];

impl Rewriter<'_> {
    pub fn visit_call(&mut self, call: &mut CallExpr, depth: usize) -> Result<(), ExpressionError> {
        self.join_namespace(call);
        let own_function = library::function_named(&call.func_name);
        if let Err(message) = self.check_function(call, own_function) {
            // In `authorizer.path('/').check('get')`, it is the start of the chain that tells what is wrong.
            if let Some(target) = &mut call.target {
                self.visit(target, depth + 1)?;
            }
            return Err(self.error_at_call(call, message));
        }
        if self.bad_literal.is_none() {
            self.bad_literal = self.find_bad_literal(call);
        }
        if call.func_name == "matches" {
            self.cost += PATTERN_COST;
        }
        self.inputs.needs_health |= call.func_name == health::FUNCTION.name;

        let is_charged = !UNCHARGED.contains(&call.func_name.as_str());
        for operand in call.target.as_deref_mut().into_iter().chain(&mut call.args) {
            if is_charged {
                self.visit_and_charge(operand, depth + 1)?;
            } else {
                self.visit(operand, depth + 1)?;
            }
        }
        if let Some(function) = own_function {
            redirect_to_library(call, function);
        }
        Ok(())
    }

    /// The parser reads `sets.contains(a, b)` as a method of a variable `sets`. Unless there is such a variable, this
    /// makes it a call of the function `sets.contains`.
    fn join_namespace(&self, call: &mut CallExpr) {
        let Some(Expr::Ident(namespace)) = call.target.as_ref().map(|target| &target.expr) else { return };
        let name = format!("{namespace}.{}", call.func_name);
        let is_known = library::function_named(&name).is_some()
            || library::why_no_function(&name).is_some()
            || namespace != "optional" && library::is_from_cel_crate(&name);
        if is_known && !self.is_declared(namespace) {
            call.func_name = name;
            call.target = None;
        }
    }

    fn check_function(&self, call: &CallExpr, own_function: Option<&Function>) -> Result<(), String> {
        let name = call.func_name.as_str();
        if name == health::FUNCTION.name && self.names.stage == Stage::Lookup {
            return Err(too_early(name));
        }
        if let Some(function) = own_function {
            let fits = function.is_method == call.target.is_some() && function.arguments.contains(&call.args.len());
            return if fits { Ok(()) } else { Err(format!("call it as {}", function.usage)) };
        }

        let is_operator = !name.starts_with(char::is_alphabetic);
        if !is_operator && name != PASSED && !library::is_from_cel_crate(name) {
            let unknown = || format!("there is no function `{name}`; docs/writing-rules.md lists them");
            return Err(library::why_no_function(name).unwrap_or_else(unknown));
        }
        check_inserted_text(call)
    }

    fn error_at_call(&self, call: &CallExpr, message: String) -> ExpressionError {
        self.error_at(call.func_name.rsplit('.').next().unwrap_or_default(), Role::Function, message)
    }

    /// Parses a literal that the call would parse each time that it runs.
    fn find_bad_literal(&self, call: &CallExpr) -> Option<ExpressionError> {
        let argument = if call.func_name == "matches" { call.args.last() } else { call.args.first() };
        let Expr::Literal(LiteralValue::String(text)) = &argument?.expr else { return None };
        let text = text.inner();
        let message = match call.func_name.as_str() {
            "matches" | "find" | "findAll" => library::parse_pattern(text).err()?,
            "quantity" => Quantity::parse(text).err()?,
            "semver" => Semver::parse(text, may_normalize(call)).err()?,
            "duration" if fails(call) => format!("{text:.80?} is not a duration such as 90s or 1h30m"),
            "timestamp" if fails(call) => format!("{text:.80?} is not a time such as 2026-03-02T09:00:00Z"),
            _ => return None,
        };
        let at_call = self.error_at_call(call, message);
        Some(ExpressionError { offset: offset_of_literal(self.source, text).or(at_call.offset), ..at_call })
    }
}

/// Whether the second argument of a call to `semver` could be true.
fn may_normalize(call: &CallExpr) -> bool {
    let is_false = |it: &IdedExpr| matches!(&it.expr, Expr::Literal(LiteralValue::Boolean(flag)) if !*flag.inner());
    call.args.get(1).is_some_and(|argument| !is_false(argument))
}

/// Runs a conversion of one literal, whose parser the `cel` crate does not export. That parser can panic.
fn fails(call: &CallExpr) -> bool {
    let node = IdedExpr { id: 0, expr: Expr::Call(call.clone()) };
    let run = std::panic::AssertUnwindSafe(|| Value::resolve(&node, &Context::with_env(ENVIRONMENT.clone())));
    call.target.is_none() && call.args.len() == 1 && !matches!(std::panic::catch_unwind(run), Ok(Ok(_)))
}

fn check_inserted_text(call: &CallExpr) -> Result<(), String> {
    let name = call.func_name.as_str();
    let inserted = match name {
        "join" => call.args.first(),
        "replace" => call.args.get(1),
        _ => None,
    };
    match inserted.map(|argument| &argument.expr) {
        None => Ok(()),
        Some(Expr::Literal(LiteralValue::String(text))) if text.len() <= MAX_INSERTED_BYTES => Ok(()),
        Some(_) => Err(format!("what `{name}` puts in must be a literal of at most {MAX_INSERTED_BYTES} bytes")),
    }
}

/// Replaces `a.function(b)` with `@call('function', a, b)`.
fn redirect_to_library(call: &mut CallExpr, function: &Function) {
    let name = IdedExpr { id: 0, expr: Expr::Literal(LiteralValue::String(function.name.to_owned().into())) };
    let target = call.target.take().map(|target| *target);
    call.args.splice(0..0, [name].into_iter().chain(target));
    call.func_name = CALL_LIBRARY.into();
}
