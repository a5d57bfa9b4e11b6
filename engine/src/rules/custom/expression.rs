//! Compiles one CEL expression.
//!
//! It parses the expression, refuses unknown names and functions, and inserts the calls through which the interpreter
//! counts the expression's cost.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::thread;

use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue};
use regex::Regex;

use super::interpreter::{CHARGE_RANGE, CHARGE_VALUE, ENVIRONMENT, PASSED};

const MAX_BYTES: usize = 4096;
const MAX_DEPTH: usize = 48;
const PARSER_STACK_BYTES: usize = 256 << 20;
/// The longest separator of `join` and replacement of `replace`. A longer one could multiply the size of a text.
const MAX_INSERTED_BYTES: usize = 64;
/// The cost of a call to `matches`. Compiling a pattern takes far more work than its length suggests.
const PATTERN_COST: i64 = 200;

/// The functions that an expression may call. The work of each is bounded by the size of its arguments.
const FUNCTIONS: &str = "size contains startsWith endsWith matches string int uint double bool timestamp duration type dyn \
    orValue hasValue value or of none ofNonZeroValue lowerAscii upperAscii trim split substring indexOf lastIndexOf charAt \
    join replace getFullYear getMonth getDate getDayOfMonth getDayOfWeek getDayOfYear getHours getMinutes getSeconds";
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
const BUILT_IN_NAMES: [&str; 11] =
    ["optional", "int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type"];

#[derive(Debug)]
pub(crate) struct Expression {
    pub tree: IdedExpr,
    /// The variables that it reads.
    pub names: BTreeSet<String>,
}

/// Why an expression does not compile.
pub(crate) struct ExpressionError {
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
    /// `in_scope` has the variables that the expression may read.
    pub fn compile(source: &str, in_scope: &[&str]) -> Result<Expression, ExpressionError> {
        if source.len() > MAX_BYTES {
            let message =
                format!("the expression is longer than {MAX_BYTES} bytes; split it, in a rule with `variables`");
            return Err(ExpressionError::new(message));
        }
        let mut tree = parse(source)?;
        let mut rewriter = Rewriter { source, in_scope, bound: Vec::new(), names: BTreeSet::new(), cost: 0 };
        rewriter.visit(&mut tree, 0)?;
        Ok(Expression { tree, names: rewriter.names })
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

/// The parser counts lines and columns from 1. An error at the end of the input is placed just after the last token.
fn offset_of_position(source: &str, line: isize, column: isize) -> usize {
    let from_zero = |number: isize| (number - 1).max(0) as usize;
    let lines_before = source.split_inclusive('\n').take(from_zero(line));
    let offset = lines_before.map(|line| line.chars().count()).sum::<usize>() + from_zero(column);
    offset.min(source.trim_end().chars().count())
}

/// How an identifier is used.
#[derive(PartialEq)]
enum Role {
    Variable,
    Field,
    Function,
}

/// The offset of the first use of an identifier in a role. The syntax tree has no positions, so this scans the source.
fn offset_of_identifier(source: &str, name: &str, role: Role) -> Option<usize> {
    // String literals and comments are matched too, so that the words in them are skipped.
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|//.*|[A-Za-z0-9_]+"#).expect("the pattern is a constant")
    });
    let role_of = |token: &regex::Match| {
        if source[token.end()..].trim_start().starts_with('(') {
            Role::Function
        } else if source[..token.start()].trim_end().trim_end_matches('?').ends_with('.') {
            Role::Field
        } else {
            Role::Variable
        }
    };
    let token = TOKEN.find_iter(source).find(|token| token.as_str() == name && role_of(token) == role)?;
    Some(source[..token.start()].chars().count())
}

/// Walks a syntax tree, checks each node, and wraps those that have a cost in a call that charges it.
struct Rewriter<'a> {
    source: &'a str,
    in_scope: &'a [&'a str],
    /// The variables of the comprehensions around the current node.
    bound: Vec<String>,
    /// The variables of `in_scope` that were read so far.
    names: BTreeSet<String>,
    /// The cost of evaluating each node visited so far once.
    cost: i64,
}

impl Rewriter<'_> {
    fn visit(&mut self, node: &mut IdedExpr, depth: usize) -> Result<(), ExpressionError> {
        self.cost += 1;
        if depth > MAX_DEPTH {
            let message = format!("the expression nests deeper than {MAX_DEPTH}; split it, in a rule with `variables`");
            return Err(ExpressionError::new(message));
        }
        match &mut node.expr {
            Expr::Literal(_) => Ok(()),
            Expr::Ident(name) => self.visit_name(name),
            Expr::Select(select) => self.visit(&mut select.operand, depth + 1),
            Expr::List(list) => list.elements.iter_mut().try_for_each(|item| self.visit_and_charge(item, depth + 1)),
            Expr::Map(map) => map.entries.iter_mut().try_for_each(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => {
                    self.visit_and_charge(&mut entry.key, depth + 1)?;
                    self.visit_and_charge(&mut entry.value, depth + 1)
                }
                EntryExpr::StructField(_) => Err(ExpressionError::new("use a map here")),
            }),
            Expr::Call(call) => self.visit_call(call, depth),
            Expr::Comprehension(each) if each.iter_var2.is_none() => self.visit_comprehension(each, depth),
            _ => Err(ExpressionError::new("messages, and macros with two variables, are not supported")),
        }
    }

    fn visit_and_charge(&mut self, node: &mut IdedExpr, depth: usize) -> Result<(), ExpressionError> {
        self.visit(node, depth)?;
        let is_free = match &node.expr {
            // The items of a list or a map were charged one by one.
            Expr::Literal(_) | Expr::List(_) | Expr::Map(_) => true,
            // A macro collects such items in `@result`.
            Expr::Ident(name) => name.starts_with('@') || BUILT_IN_NAMES.contains(&name.as_str()),
            Expr::Call(call) => call.func_name == "type",
            _ => false,
        };
        if !is_free {
            wrap_in_call(node, CHARGE_VALUE, None);
        }
        Ok(())
    }

    fn visit_name(&mut self, name: &str) -> Result<(), ExpressionError> {
        if self.bound.iter().any(|bound| bound == name) || BUILT_IN_NAMES.contains(&name) {
            return Ok(());
        }
        if !self.in_scope.contains(&name) {
            return Err(ExpressionError {
                message: format!("unknown name `{name}`, expected one of {}", self.in_scope.join(", ")),
                offset: offset_of_identifier(self.source, name, Role::Variable),
            });
        }
        self.names.insert(name.into());
        Ok(())
    }

    fn visit_call(&mut self, call: &mut CallExpr, depth: usize) -> Result<(), ExpressionError> {
        if let Err(message) = check_function(call) {
            let name = call.func_name.rsplit('.').next().unwrap_or_default();
            return Err(ExpressionError { message, offset: offset_of_identifier(self.source, name, Role::Function) });
        }
        if call.func_name == "matches" {
            self.cost += PATTERN_COST;
        }

        let is_charged = !UNCHARGED.contains(&call.func_name.as_str());
        for operand in call.target.as_deref_mut().into_iter().chain(&mut call.args) {
            if is_charged {
                self.visit_and_charge(operand, depth + 1)?;
            } else {
                self.visit(operand, depth + 1)?;
            }
        }
        Ok(())
    }

    /// Macros such as `exists` and `filter` expand to a comprehension. It is charged in advance for every iteration.
    fn visit_comprehension(&mut self, each: &mut ComprehensionExpr, depth: usize) -> Result<(), ExpressionError> {
        self.visit(&mut each.iter_range, depth + 1)?;
        self.visit(&mut each.accu_init, depth + 1)?;

        let cost_before = self.cost;
        let bound_before = self.bound.len();
        self.bound.extend([each.iter_var.clone(), each.accu_var.clone()]);
        for part in [&mut each.loop_cond, &mut each.loop_step, &mut each.result] {
            self.visit(part, depth + 1)?;
        }
        self.bound.truncate(bound_before);

        let cost_per_item = Expr::Literal(LiteralValue::Int((self.cost - cost_before).into()));
        wrap_in_call(&mut each.iter_range, CHARGE_RANGE, Some(IdedExpr { id: 0, expr: cost_per_item }));
        Ok(())
    }
}

fn check_function(call: &CallExpr) -> Result<(), String> {
    let name = call.func_name.as_str();
    let is_operator = !name.starts_with(char::is_alphabetic);
    let unqualified = name.strip_prefix("optional.").unwrap_or(name);
    if !is_operator && name != PASSED && !FUNCTIONS.split_whitespace().any(|known| known == unqualified) {
        return Err(format!("there is no function `{name}`; docs/writing-rules.md lists them"));
    }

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

/// Replaces `node` with `function(node, extra)`.
fn wrap_in_call(node: &mut IdedExpr, function: &str, extra: Option<IdedExpr>) {
    let mut args = vec![std::mem::take(node)];
    args.extend(extra);
    node.expr = Expr::Call(CallExpr { func_name: function.into(), target: None, args });
}
