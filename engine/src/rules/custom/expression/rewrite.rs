//! Walks a syntax tree, checks each node, and wraps those that have a cost in a call that charges it.

use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue};

use super::names::BUILT_IN_NAMES;
use super::source::{Role, offset_of_identifier};
use super::{ExpressionError, Inputs, MAX_DEPTH, Names};
use crate::rules::custom::interpreter::{CHARGE_RANGE, CHARGE_VALUE};

pub(super) struct Rewriter<'a> {
    pub source: &'a str,
    pub names: &'a Names<'a>,
    /// The variables of the comprehensions around the current node.
    pub bound: Vec<String>,
    /// What the nodes visited so far read.
    pub inputs: Inputs,
    pub bad_literal: Option<ExpressionError>,
    /// The cost of evaluating each node visited so far once.
    pub cost: i64,
}

impl<'a> Rewriter<'a> {
    pub fn new(source: &'a str, names: &'a Names<'a>) -> Rewriter<'a> {
        Rewriter { source, names, bound: Vec::new(), inputs: Inputs::default(), bad_literal: None, cost: 0 }
    }

    pub fn visit(&mut self, node: &mut IdedExpr, depth: usize) -> Result<(), ExpressionError> {
        self.cost += 1;
        if depth > MAX_DEPTH {
            let message = format!("the expression nests deeper than {MAX_DEPTH}; split it, in a rule with `variables`");
            return Err(ExpressionError::new(message));
        }
        if let Some(replacement) = self.resolve_variable(&node.expr).or_else(|| self.resolve_last_change(&node.expr)) {
            node.expr = replacement?;
            return Ok(());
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
            _ => Err(ExpressionError::new("driftlog has no message types; write a map, as in {'spec': {}}")),
        }
    }

    pub fn visit_and_charge(&mut self, node: &mut IdedExpr, depth: usize) -> Result<(), ExpressionError> {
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

    /// An error at the first use of an identifier in a role.
    pub fn error_at(&self, name: &str, role: Role, message: impl Into<String>) -> ExpressionError {
        ExpressionError { message: message.into(), offset: offset_of_identifier(self.source, name, role) }
    }
}

/// Replaces `node` with `function(node, extra)`.
fn wrap_in_call(node: &mut IdedExpr, function: &str, extra: Option<IdedExpr>) {
    let mut args = vec![std::mem::take(node)];
    args.extend(extra);
    node.expr = Expr::Call(CallExpr { func_name: function.into(), target: None, args });
}
