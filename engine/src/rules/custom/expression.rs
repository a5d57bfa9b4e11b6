//! One CEL expression: parsed, checked for unknown names, and rewritten so that it pays for what it does.

use std::collections::BTreeSet;
use std::thread;

use cel::common::ast::{CallExpr, EntryExpr, Expr, IdedExpr, LiteralValue};

use super::meter::{COST, ENVIRONMENT, PASSED, RANGE};

const LONGEST: usize = 4096;
const DEEPEST: usize = 48;
const PARSER_STACK: usize = 256 << 20;
const LONGEST_FILLER: usize = 64;
/// Only functions whose work is bounded by the size of their arguments.
const FUNCTIONS: &str = "size contains startsWith endsWith matches string int uint double bool timestamp duration type dyn \
    orValue hasValue value or of none ofNonZeroValue lowerAscii upperAscii trim split substring indexOf lastIndexOf charAt \
    join replace getFullYear getMonth getDate getDayOfMonth getDayOfWeek getDayOfYear getHours getMinutes getSeconds";
/// These take no time, or must see their arguments unevaluated.
const FREE: [&str; 15] = [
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
pub(super) struct Expression {
    pub tree: IdedExpr,
    /// The variables that it reads.
    pub names: BTreeSet<String>,
}

/// A message, and the line of the expression with the column in it.
pub(super) type Mistake = (String, Option<(String, usize)>);

impl Expression {
    pub fn compile(source: &str, known: &[&str]) -> Result<Expression, Mistake> {
        if source.len() > LONGEST {
            return Err((format!("the expression is longer than {LONGEST} bytes; split it with `variables`"), None));
        }
        let parse = || ENVIRONMENT.parser().max_recursion_depth(DEEPEST as u16).parse(source);
        // The parser recurses once for each operator of a chain, whatever its limit, and it can panic.
        let parsed = thread::scope(|scope| {
            thread::Builder::new().stack_size(PARSER_STACK).spawn_scoped(scope, parse).ok()?.join().ok()
        });
        let mut tree = parsed.ok_or(("the CEL parser failed on this".to_string(), None))?.map_err(|errors| {
            let Some(first) = errors.errors.first() else { return (errors.to_string(), None) };
            let line = source.lines().nth((first.pos.0 - 1).max(0) as usize);
            let words = first.msg.split(" expecting ").next().unwrap_or_default();
            (words.into(), line.map(|line| (line.into(), (first.pos.1 - 1).max(0) as usize)))
        })?;
        let mut rewriter = Rewriter { known, bound: Vec::new(), names: BTreeSet::new(), nodes: 0 };
        rewriter.visit(&mut tree, 0).map_err(|(message, word)| (message, spot_of(source, &word)))?;
        Ok(Expression { tree, names: rewriter.names })
    }
}

fn spot_of(source: &str, word: &str) -> Option<(String, usize)> {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    source.lines().filter(|_| !word.is_empty()).find_map(|line| {
        let is_whole =
            |at: &usize| !line[..*at].ends_with(is_letter) && !line[at + word.len()..].starts_with(is_letter);
        let at = line.match_indices(word).map(|(at, _)| at).find(is_whole)?;
        Some((line.into(), line[..at].chars().count()))
    })
}

struct Rewriter<'a> {
    known: &'a [&'a str],
    /// The variables of the comprehensions around the node.
    bound: Vec<String>,
    names: BTreeSet<String>,
    nodes: i64,
}

/// A message, and the word that it is about.
type Refusal = (String, String);

impl Rewriter<'_> {
    fn visit(&mut self, node: &mut IdedExpr, depth: usize) -> Result<(), Refusal> {
        self.nodes += 1;
        if depth > DEEPEST {
            return Err((
                format!("the expression nests deeper than {DEEPEST}; split it with `variables`"),
                String::new(),
            ));
        }
        match &mut node.expr {
            Expr::Literal(_) => Ok(()),
            Expr::Ident(name) => self.read(name),
            Expr::Select(select) => self.visit(&mut select.operand, depth + 1),
            Expr::List(list) => list.elements.iter_mut().try_for_each(|element| self.visit_and_charge(element, depth)),
            Expr::Map(map) => map.entries.iter_mut().try_for_each(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => {
                    self.visit_and_charge(&mut entry.key, depth)?;
                    self.visit_and_charge(&mut entry.value, depth)
                }
                EntryExpr::StructField(_) => Err(("use a map here".into(), String::new())),
            }),
            Expr::Call(call) => {
                check_function(call)?;
                let is_free = FREE.contains(&call.func_name.as_str());
                // Compiling a pattern costs far more than its length says.
                self.nodes += if call.func_name == "matches" { 200 } else { 0 };
                let mut operands = call.target.iter_mut().map(|target| &mut **target).chain(&mut call.args);
                operands.try_for_each(|it| {
                    if is_free { self.visit(it, depth + 1) } else { self.visit_and_charge(it, depth) }
                })
            }
            Expr::Comprehension(each) if each.iter_var2.is_none() => {
                self.visit(&mut each.iter_range, depth + 1)?;
                self.visit(&mut each.accu_init, depth + 1)?;
                let before = self.nodes;
                self.bound.extend([each.iter_var.clone(), each.accu_var.clone()]);
                for part in [&mut each.loop_cond, &mut each.loop_step, &mut each.result] {
                    self.visit(part, depth + 1)?;
                }
                self.bound.truncate(self.bound.len() - 2);
                let each_costs = Expr::Literal(LiteralValue::Int((self.nodes - before).into()));
                wrap(&mut each.iter_range, RANGE, Some(IdedExpr { id: 0, expr: each_costs }));
                Ok(())
            }
            _ => Err(("messages, and macros with two variables, are not supported".into(), String::new())),
        }
    }

    fn visit_and_charge(&mut self, node: &mut IdedExpr, depth: usize) -> Result<(), Refusal> {
        self.visit(node, depth + 1)?;
        let is_free = match &node.expr {
            // A list's elements have paid, and `@result` is what a macro gathers them in.
            Expr::Literal(_) | Expr::List(_) | Expr::Map(_) => true,
            Expr::Ident(name) => name.starts_with('@') || BUILT_IN_NAMES.contains(&name.as_str()),
            Expr::Call(call) => call.func_name == "type",
            _ => false,
        };
        if !is_free {
            wrap(node, COST, None);
        }
        Ok(())
    }

    fn read(&mut self, name: &str) -> Result<(), Refusal> {
        if self.bound.iter().any(|bound| bound == name) || BUILT_IN_NAMES.contains(&name) {
            return Ok(());
        }
        if !self.known.contains(&name) {
            return Err((format!("unknown name `{name}`, expected one of {}", self.known.join(", ")), name.into()));
        }
        self.names.insert(name.into());
        Ok(())
    }
}

fn check_function(call: &CallExpr) -> Result<(), Refusal> {
    let name = call.func_name.as_str();
    let is_operator = !name.starts_with(char::is_alphabetic);
    let bare = name.strip_prefix("optional.").unwrap_or(name);
    if !is_operator && name != PASSED && !FUNCTIONS.split_whitespace().any(|known| known == bare) {
        return Err((format!("there is no function `{name}`; docs/writing-rules.md lists them"), name.into()));
    }
    let filler = call.args.get(usize::from(name == "replace")).filter(|_| matches!(name, "join" | "replace"));
    match filler.map(|filler| &filler.expr) {
        None => Ok(()),
        Some(Expr::Literal(LiteralValue::String(text))) if text.len() <= LONGEST_FILLER => Ok(()),
        Some(_) => {
            Err((format!("what `{name}` puts in must be a literal of at most {LONGEST_FILLER} bytes"), name.into()))
        }
    }
}

fn wrap(node: &mut IdedExpr, function: &str, extra: Option<IdedExpr>) {
    let args = [std::mem::take(node)].into_iter().chain(extra).collect();
    node.expr = Expr::Call(CallExpr { func_name: function.into(), target: None, args });
}
