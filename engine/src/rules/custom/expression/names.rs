//! Resolves the names in an expression.

use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};

use super::ExpressionError;
use super::rewrite::Rewriter;
use super::source::Role;
use crate::rules::custom::last_change::{self, PathStep, TrackedField};
use crate::rules::custom::library::why_no_name;

/// The name of the subject.
pub const OBJECT: &str = "object";
/// The name of the subject's earlier version.
pub const PREVIOUS: &str = "previous";
/// What an admission policy calls [`PREVIOUS`]. A rule may give this name to something of its own.
pub const OLD_OBJECT: &str = "oldObject";
/// An admission policy reads its variables as fields of this. A rule may give this name to something of its own.
const VARIABLES: &str = "variables";

pub(super) const BUILT_IN_NAMES: [&str; 11] =
    ["optional", "int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type"];

/// What an expression may read.
pub struct Names<'a> {
    pub stage: Stage,
    /// The names that it can read as they are.
    pub in_scope: Vec<&'a str>,
    /// Those that it can also read as `variables.NAME`.
    pub variables: Vec<&'a str>,
    /// Those that stand for one recorded object, or for null.
    pub objects: Vec<&'a str>,
}

/// When an expression runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// It is a health check, or it finds related objects. It sees objects as they are now, and nothing else.
    Lookup,
    /// It runs once all the objects of a rule were found.
    Judgement,
}

impl<'a> Names<'a> {
    /// For an expression that can read one object.
    pub fn only(name: &'a str) -> Names<'a> {
        Names { stage: Stage::Lookup, in_scope: vec![name], variables: Vec::new(), objects: vec![name] }
    }
}

/// The name under which the interpreter holds `variables.NAME`. No variable of a macro can hide it.
pub fn qualified_variable(name: &str) -> String {
    format!("{VARIABLES}:{name}")
}

impl Rewriter<'_> {
    /// Whether the rule or a macro has given the name a meaning.
    pub fn is_declared(&self, name: &str) -> bool {
        self.is_bound(name) || self.names.in_scope.contains(&name)
    }

    fn is_bound(&self, name: &str) -> bool {
        self.bound.iter().any(|bound| bound == name)
    }

    pub fn visit_name(&mut self, name: &str) -> Result<(), ExpressionError> {
        if self.is_bound(name) || BUILT_IN_NAMES.contains(&name) {
            return Ok(());
        }
        if self.is_declared(name) || name == OLD_OBJECT && self.names.stage == Stage::Judgement {
            self.inputs.names.insert(name.into());
            return Ok(());
        }

        let message = match (name, why_no_name(name)) {
            (_, Some(why)) => why.into(),
            (PREVIOUS | OLD_OBJECT | VARIABLES, _) if self.names.stage == Stage::Lookup => too_early(name),
            (VARIABLES, _) => "read one variable at a time, as `variables.NAME`".into(),
            _ => format!("unknown name `{name}`, expected one of {}", self.names.in_scope.join(", ")),
        };
        Err(self.error_at(name, Role::Variable, message))
    }

    /// What stands in for `variables.NAME`. `None` for any other node.
    pub fn resolve_variable(&mut self, node: &Expr) -> Option<Result<Expr, ExpressionError>> {
        let Expr::Select(select) = node else { return None };
        let is_qualified = matches!(&select.operand.expr, Expr::Ident(name) if name == VARIABLES);
        if !is_qualified || self.is_declared(VARIABLES) || self.names.stage == Stage::Lookup {
            return None;
        }

        let name = select.field.as_str();
        if !self.names.variables.contains(&name) {
            let message = match self.names.variables.as_slice() {
                [] => format!("no entry of `variables` before this expression is named `{name}`"),
                earlier => format!("unknown variable `{name}`, expected one of {}", earlier.join(", ")),
            };
            return Some(Err(self.error_at(name, Role::Field, message)));
        }
        if select.test {
            return Some(Ok(Expr::Literal(LiteralValue::Boolean(true.into()))));
        }
        self.inputs.names.insert(qualified_variable(name));
        Some(Ok(Expr::Ident(qualified_variable(name))))
    }

    /// What stands in for `lastChange(FIELD)`. `None` for any other node.
    pub fn resolve_last_change(&mut self, node: &Expr) -> Option<Result<Expr, ExpressionError>> {
        const NAME: &str = last_change::FUNCTION_NAME;
        let Expr::Call(CallExpr { func_name, target, args }) = node else { return None };
        if func_name != NAME {
            return None;
        }
        if self.names.stage == Stage::Lookup {
            return Some(Err(self.error_at(NAME, Role::Function, too_early(NAME))));
        }

        let field = match (target, args.as_slice()) {
            (None, [argument]) => field_named_by(&argument.expr),
            _ => None,
        };
        let is_of_one_object =
            |field: &TrackedField| self.names.objects.contains(&field.object.as_str()) && !self.is_bound(&field.object);
        let Some(field) = field.filter(|field| !field.path.is_empty() && is_of_one_object(field)) else {
            let message =
                "give it a field of `object` or of one related object, as in lastChange(object.spec.replicas)";
            return Some(Err(self.error_at(NAME, Role::Function, message)));
        };
        let variable = field.variable();
        self.inputs.tracked_fields.insert(field);
        Some(Ok(Expr::Ident(variable)))
    }
}

pub(super) fn too_early(name: &str) -> String {
    format!("`{name}` cannot be used in `related` or in a health check")
}

/// The field that a chain such as `object.metadata.labels['app']` selects, if all its steps are constant.
fn field_named_by(node: &Expr) -> Option<TrackedField> {
    let (parent, step) = match node {
        Expr::Ident(name) => return Some(TrackedField { object: name.clone(), path: Vec::new() }),
        Expr::Select(select) if !select.test => (&select.operand.expr, PathStep::Key(select.field.clone())),
        Expr::Call(call)
            if [operators::INDEX, operators::OPT_INDEX, operators::OPT_SELECT].contains(&&*call.func_name) =>
        {
            let [parent, index] = call.args.as_slice() else { return None };
            let step = match &index.expr {
                Expr::Literal(LiteralValue::String(key)) => PathStep::Key(key.inner().into()),
                Expr::Literal(LiteralValue::Int(index)) => PathStep::Index((*index.inner()).try_into().ok()?),
                _ => return None,
            };
            (&parent.expr, step)
        }
        _ => return None,
    };
    let mut field = field_named_by(parent)?;
    field.path.push(step);
    Some(field)
}
