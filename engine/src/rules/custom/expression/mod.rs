//! Compiles one CEL expression.
//!
//! It parses the expression, refuses unknown names and functions, and inserts the calls through which the interpreter
//! counts the expression's cost.

mod calls;
mod names;
mod rewrite;
mod source;

use std::collections::BTreeSet;
use std::thread;

use cel::common::ast::{Expr, IdedExpr, LiteralValue};
pub(super) use names::{Names, OBJECT, OLD_OBJECT, PREVIOUS, Stage, qualified_variable};
use rewrite::Rewriter;
use source::offset_of_position;

use super::last_change::TrackedField;
use super::library::ENVIRONMENT;

const MAX_BYTES: usize = 4096;
const MAX_DEPTH: usize = 48;
const PARSER_STACK_BYTES: usize = 256 << 20;

#[derive(Debug)]
pub(crate) struct Expression {
    pub(super) tree: IdedExpr,
    pub(super) inputs: Inputs,
    /// The first literal that can only fail, such as a pattern that is not a regular expression. The expression can
    /// still run, as it must if an earlier release accepted it and recorded its decisions.
    pub(super) bad_literal: Option<ExpressionError>,
}

/// What must be provided before an expression runs.
#[derive(Debug, Default)]
pub(super) struct Inputs {
    /// The variables that it reads.
    pub names: BTreeSet<String>,
    /// The arguments of its calls to `lastChange`.
    pub tracked_fields: BTreeSet<TrackedField>,
    /// It calls `health`.
    pub needs_health: bool,
}

impl Inputs {
    pub fn add(&mut self, other: &Inputs) {
        self.names.extend(other.names.iter().cloned());
        self.tracked_fields.extend(other.tracked_fields.iter().cloned());
        self.needs_health |= other.needs_health;
    }
}

/// Why an expression does not compile.
#[derive(Debug, Clone)]
pub(super) struct ExpressionError {
    pub message: String,
    /// How many characters of the expression come before the error, if it is at one place.
    pub offset: Option<usize>,
}

impl ExpressionError {
    fn new(message: impl Into<String>) -> ExpressionError {
        ExpressionError { message: message.into(), offset: None }
    }
}

impl Expression {
    pub(super) fn compile(source: &str, names: &Names) -> Result<Expression, ExpressionError> {
        if source.len() > MAX_BYTES {
            let message =
                format!("the expression is longer than {MAX_BYTES} bytes; split it, in a rule with `variables`");
            return Err(ExpressionError::new(message));
        }
        let mut tree = parse(source)?;
        let mut rewriter = Rewriter::new(source, names);
        rewriter.visit(&mut tree, 0)?;
        Ok(Expression { tree, inputs: rewriter.inputs, bad_literal: rewriter.bad_literal })
    }

    /// Its value, if it is only a string such as `'hypershift'`.
    pub(super) fn as_literal(&self) -> Option<&str> {
        match &self.tree.expr {
            Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
            _ => None,
        }
    }
}

/// Parses on a thread with a large stack. The parser can panic, and it recurses once for each operator in a chain such
/// as `1 + 1 + 1`, whatever its depth limit.
fn parse(source: &str) -> Result<IdedExpr, ExpressionError> {
    let run_parser = || ENVIRONMENT.parser().max_recursion_depth(MAX_DEPTH as u16).parse(source);
    let parsed = thread::scope(|scope| {
        thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, run_parser).ok()?.join().ok()
    });
    let parsed = parsed.ok_or_else(|| ExpressionError::new("the CEL parser failed on this"))?;

    parsed.map_err(|errors| {
        let Some(first) = errors.errors.first() else { return ExpressionError::new(errors.to_string()) };
        // What follows "expecting" is a long list of the grammar's tokens.
        let message = first.msg.split(" expecting ").next().unwrap_or_default();
        let (line, column) = first.pos;
        ExpressionError { message: message.into(), offset: Some(offset_of_position(source, line, column)) }
    })
}
