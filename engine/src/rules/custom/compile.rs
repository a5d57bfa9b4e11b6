//! Checks the definition of a custom rule and compiles its expressions.
//!
//! A rule that does not compile reports the mistake's keys and message in its findings. The log records those, so
//! rewording one needs a new version of custom rules.

use super::definition::{self, Definition};
use super::expression::{Expression, ExpressionError};
use crate::Kind;

/// The most variables and related objects that one rule can declare.
const MAX_DECLARED: usize = 32;
/// The name of the subject in expressions.
pub(super) const OBJECT: &str = "object";
/// The name of the subject's earlier version in expressions.
pub(super) const PREVIOUS: &str = "previous";

/// What is wrong with a custom rule, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RuleMistake {
    /// The field at fault as a person would name it, from the top of the rule. An item of `variables` appears under
    /// its name: `["variables", "ready", "expression"]`.
    pub keys: Vec<String>,
    /// The field at fault as a YAML parser finds it, from the top of the rule. An item of a list appears as its index:
    /// `["variables", "0", "expression"]`.
    pub path: Vec<String>,
    /// The line of the expression that has the mistake, and the mistake's column in that line, from 0.
    pub spot: Option<(String, usize)>,
    /// How many characters of the field's value come before the mistake, if it is at one place in that value.
    pub offset: Option<usize>,
    /// What is wrong.
    pub message: String,
}

/// The expressions of a rule, ready to run.
#[derive(Debug)]
pub(super) struct Compiled {
    pub related: Vec<Related>,
    pub variables: Vec<(String, Expression)>,
    pub when: Expression,
    pub message: Template,
    pub fix: Option<Fix>,
    /// Some expression reads `previous`.
    pub reads_previous: bool,
}

/// An entry of `related`.
#[derive(Debug)]
pub(super) struct Related {
    /// The name under which expressions read it.
    pub variable: String,
    pub kind: Kind,
    pub namespace: Option<Expression>,
    pub lookup: Lookup,
}

/// How related objects are found.
#[derive(Debug)]
pub(super) enum Lookup {
    Name(Expression),
    Labels(Expression),
    /// The owner of the subject.
    Owner,
    /// The objects that the subject owns.
    Owned,
}

#[derive(Debug)]
pub(super) struct Fix {
    pub summary: Template,
    pub when: Option<Expression>,
    pub patch: Expression,
}

/// Text with `{{ expression }}` placeholders.
pub(crate) type Template = Vec<TemplatePart>;

#[derive(Debug)]
pub(crate) enum TemplatePart {
    Text(String),
    Placeholder(Expression),
}

pub(super) fn compile(rule: &Definition) -> Result<Compiled, RuleMistake> {
    require(crate::rule_named(rule.name.as_str()).is_none(), &["name"], "a built-in rule has this name")?;
    check_kind(&["subject"], &rule.subject.api_version, &rule.subject.kind)?;
    let is_word = |reason: &String| !reason.is_empty() && reason.chars().all(|c| c.is_ascii_alphanumeric());
    require(rule.reason.as_ref().is_none_or(is_word), &["reason"], "use one word, such as `TooFewReplicas`")?;

    // The expressions that find related objects can read only the subject.
    let mut compiler = Compiler::for_object();
    let related = rule.related.iter().map(|(name, it)| compiler.related(name, it)).collect::<Result<_, _>>()?;

    compiler.in_scope.push(PREVIOUS);
    for name in rule.related.keys() {
        compiler.declare(&["related", name], name)?;
    }
    let variables = rule.variables.iter().enumerate().map(|(index, variable)| compiler.variable(index, variable));
    let variables = variables.collect::<Result<_, _>>()?;

    let when = compiler.expression(&["when"], &rule.when)?;
    let message = compiler.template(&["message"], &rule.message)?;
    let fix = rule.fix.as_ref().map(|fix| compiler.fix(fix)).transpose()?;
    Ok(Compiled { related, variables, when, message, fix, reads_previous: compiler.reads_previous })
}

pub(crate) fn mistake(keys: &[&str], message: &str) -> RuleMistake {
    let keys: Vec<String> = keys.iter().map(ToString::to_string).collect();
    RuleMistake { path: keys.clone(), keys, spot: None, offset: None, message: message.into() }
}

fn require(is_valid: bool, keys: &[&str], message: &str) -> Result<(), RuleMistake> {
    if is_valid { Ok(()) } else { Err(mistake(keys, message)) }
}

fn check_kind(keys: &[&str], api_version: &str, kind: &str) -> Result<(), RuleMistake> {
    let version = api_version.rsplit('/').next().unwrap_or_default();
    let is_version = version.starts_with('v') && version.chars().all(|c| c.is_ascii_alphanumeric());
    require(is_version, &[keys, &["apiVersion"]].concat(), "write it as in a manifest: `v1`, or `apps/v1`")?;

    let is_kind = kind.starts_with(char::is_uppercase) && kind.chars().all(|c| c.is_ascii_alphanumeric());
    require(is_kind, &[keys, &["kind"]].concat(), "write it as in a manifest: `Deployment`, not `deployments`")
}

pub(crate) struct Compiler<'a> {
    /// The names that the next expression can read.
    in_scope: Vec<&'a str>,
    reads_previous: bool,
}

impl<'a> Compiler<'a> {
    /// For expressions that can read `object`, and nothing else so far.
    pub fn for_object() -> Compiler<'a> {
        Compiler { in_scope: vec![OBJECT], reads_previous: false }
    }

    /// Lets the expressions that follow read `name`.
    fn declare(&mut self, keys: &[&str], name: &'a str) -> Result<(), RuleMistake> {
        let is_usable = Expression::compile(name, &[name]).is_ok_and(|expression| expression.names.contains(name));
        require(is_usable, keys, "CEL cannot use this as a name: take letters and digits, and no word of its own")?;
        require(!self.in_scope.contains(&name), keys, "this name is taken")?;

        self.in_scope.push(name);
        let declared = self.in_scope.len() - [OBJECT, PREVIOUS].len();
        require(declared <= MAX_DECLARED, keys, "a rule can have at most 32 variables and related objects")
    }

    fn related(&mut self, name: &str, related: &definition::Related) -> Result<Related, RuleMistake> {
        check_kind(&["related", name], &related.api_version, &related.kind)?;
        let by_name = self.optional(&["related", name, "name"], &related.name)?;
        let by_labels = self.optional(&["related", name, "labels"], &related.labels)?;
        let lookup = match (by_name, by_labels, related.owner, related.owned) {
            (Some(expression), None, false, false) => Lookup::Name(expression),
            (None, Some(expression), false, false) => Lookup::Labels(expression),
            (None, None, true, false) => Lookup::Owner,
            (None, None, false, true) => Lookup::Owned,
            _ => return Err(mistake(&["related", name], "give exactly one of name, labels, owner and owned")),
        };
        let namespace = self.optional(&["related", name, "namespace"], &related.namespace)?;
        Ok(Related { variable: name.into(), kind: Kind::of(&related.api_version, &related.kind), namespace, lookup })
    }

    fn variable(
        &mut self,
        index: usize,
        variable: &'a definition::Variable,
    ) -> Result<(String, Expression), RuleMistake> {
        let in_field = |field: &str, mistake| RuleMistake {
            path: vec!["variables".into(), index.to_string(), field.into()],
            ..mistake
        };
        let name = &variable.name;
        let expression = self
            .expression(&["variables", name, "expression"], &variable.expression)
            .map_err(|mistake| in_field("expression", mistake))?;
        self.declare(&["variables", name], name).map_err(|mistake| in_field("name", mistake))?;
        Ok((name.clone(), expression))
    }

    fn fix(&mut self, fix: &definition::Fix) -> Result<Fix, RuleMistake> {
        let is_supported = fix.subresource.as_deref().is_none_or(|name| name == "status");
        require(is_supported, &["fix", "subresource"], "only `status` can be named here")?;
        Ok(Fix {
            summary: self.template(&["fix", "summary"], &fix.summary)?,
            when: self.optional(&["fix", "when"], &fix.when)?,
            patch: self.expression(&["fix", "patch"], &fix.patch)?,
        })
    }

    pub fn expression(&mut self, keys: &[&str], source: &str) -> Result<Expression, RuleMistake> {
        let expression = Expression::compile(source, &self.in_scope).map_err(|error| locate(keys, source, error))?;
        self.reads_previous |= expression.names.contains(PREVIOUS);
        Ok(expression)
    }

    pub fn optional(&mut self, keys: &[&str], source: &Option<String>) -> Result<Option<Expression>, RuleMistake> {
        source.as_ref().map(|source| self.expression(keys, source)).transpose()
    }

    pub fn template(&mut self, keys: &[&str], text: &str) -> Result<Template, RuleMistake> {
        let offset_of = |tail: &str| text[..text.len() - tail.len()].chars().count();
        let mut parts = Vec::new();
        let mut rest = text;
        while let Some((before, opened)) = rest.split_once("{{") {
            let Some((source, after)) = opened.split_once("}}") else {
                let offset = Some(offset_of(&rest[before.len()..]));
                return Err(RuleMistake { offset, ..mistake(keys, "a `{{` has no `}}`") });
            };
            let expression = self.expression(keys, source).map_err(|mistake| {
                let offset = Some(offset_of(opened) + mistake.offset.unwrap_or(0));
                RuleMistake { offset, ..mistake }
            })?;
            parts.push(TemplatePart::Text(before.into()));
            parts.push(TemplatePart::Placeholder(expression));
            rest = after;
        }
        parts.push(TemplatePart::Text(rest.trim_end().into()));
        Ok(parts)
    }
}

/// The mistake for an error in the expression `source`, which is the value of the field at `keys`.
fn locate(keys: &[&str], source: &str, error: ExpressionError) -> RuleMistake {
    let spot = error.offset.and_then(|offset| {
        let before: String = source.chars().take(offset).collect();
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = source[line_start..].lines().next()?;
        Some((line.to_owned(), before[line_start..].chars().count()))
    });
    RuleMistake { spot, offset: error.offset, ..mistake(keys, &error.message) }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn mistake_with(fields: &Value) -> RuleMistake {
        let mut rule =
            json!({"name": "mine", "subject": {"apiVersion": "v1", "kind": "Pod"}, "when": "true", "message": "m"});
        json_patch::merge(&mut rule, fields);
        compile(&serde_json::from_value(rule).unwrap()).unwrap_err()
    }

    #[test]
    fn a_mistake_has_the_path_of_its_field_and_its_offset_in_the_value() {
        let variable = |name: &str, expression: &str| json!({"name": name, "expression": expression});
        for (fields, expected) in [
            (json!({"subject": {"kind": "pods"}}), ("subject.kind", None)),
            (json!({"when": "'é' == nope"}), ("when", Some(7))),
            (json!({"when": "'é' == 'é' &&\n1 === 2"}), ("when", Some(18))),
            (json!({"when": "object.old == 'old' || old"}), ("when", Some(23))),
            (json!({"when": "object.trimm.trimm() == ''"}), ("when", Some(13))),
            (json!({"when": "true &&\n"}), ("when", Some(7))),
            (json!({"message": "{{ object }} é {{ nope }}"}), ("message", Some(18))),
            (json!({"message": "a {{ object"}), ("message", Some(2))),
            (json!({"variables": [variable("a", "1"), variable("a", "2")]}), ("variables.1.name", None)),
            (json!({"variables": [variable("a", "1 + b")]}), ("variables.0.expression", Some(4))),
        ] {
            let mistake = mistake_with(&fields);
            assert_eq!((mistake.path.join(".").as_str(), mistake.offset), expected, "{fields}: {}", mistake.message);
        }
    }

    #[test]
    fn the_keys_name_a_variable_and_the_spot_is_a_line_of_its_expression() {
        let mistake = mistake_with(&json!({"variables": [{"name": "a", "expression": "1 +\n  nope\n"}]}));
        assert_eq!(mistake.keys, ["variables", "a", "expression"]);
        assert_eq!(mistake.spot, Some(("  nope".into(), 2)));
    }
}
