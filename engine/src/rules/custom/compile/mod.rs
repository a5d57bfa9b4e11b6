//! Checks the definition of a custom rule and compiles its expressions.
//!
//! A rule that does not compile reports the mistake's keys and message in its findings. The log records those, so
//! rewording one needs a new version of custom rules.

use super::definition::{self, Definition};
use super::expression::{Expression, ExpressionError, Inputs, Names, OBJECT, OLD_OBJECT, PREVIOUS, Stage};
use super::fix::Fix;
use super::related::{self, Related};
use crate::rules::general;

/// The most variables and related objects that one rule can declare.
const MAX_DECLARED: usize = 32;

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
    /// Each entry comes after those that it builds on.
    pub related: Vec<Related>,
    pub variables: Vec<(String, Expression)>,
    pub when: Expression,
    pub reason: Option<Template>,
    pub message: Template,
    pub fix: Option<Fix>,
    /// What all the expressions read.
    pub inputs: Inputs,
    /// The names under which expressions read the subject's earlier version.
    pub names_of_previous: Vec<&'static str>,
    /// A mistake for which a new rule is refused, although it can run.
    pub bad_literal: Option<RuleMistake>,
}

/// Text with `{{ expression }}` placeholders.
pub(crate) type Template = Vec<TemplatePart>;

#[derive(Debug)]
pub(crate) enum TemplatePart {
    Text(String),
    Placeholder(Expression),
}

pub(super) fn compile(rule: &Definition) -> Result<Compiled, RuleMistake> {
    // Users could take the names of the general rules before those existed, and their stores hold such rules.
    let is_taken = crate::rule_named(rule.name.as_str()).is_some_and(|built_in| !general::has(built_in));
    require(!is_taken, &["name"], "a built-in rule has this name")?;
    check_subject(&rule.subject)?;

    let mut compiler = Compiler::for_object();
    for name in rule.related.keys() {
        compiler.declare(&["related", name], name)?;
    }
    let related = related::compile(&mut compiler, &rule.related)?;
    compiler.begin_judgement(rule, &related);

    let variables = rule.variables.iter().enumerate().map(|(index, variable)| compiler.variable(index, variable));
    let variables = variables.collect::<Result<_, _>>()?;
    let when = compiler.expression(&["when"], &rule.when)?;
    let reason = rule.reason.as_ref().map(|reason| compiler.reason(reason)).transpose()?;
    let message = compiler.template(&["message"], &rule.message)?;
    let fix = rule.fix.as_ref().map(|fix| Fix::compile(&mut compiler, rule, fix, &related)).transpose()?;

    let Compiler { inputs, names_of_previous, bad_literal, .. } = compiler;
    Ok(Compiled { related, variables, when, reason, message, fix, inputs, names_of_previous, bad_literal })
}

pub(crate) fn mistake(keys: &[&str], message: &str) -> RuleMistake {
    let keys: Vec<String> = keys.iter().map(ToString::to_string).collect();
    RuleMistake { path: keys.clone(), keys, spot: None, offset: None, message: message.into() }
}

pub(super) fn require(is_valid: bool, keys: &[&str], message: &str) -> Result<(), RuleMistake> {
    if is_valid { Ok(()) } else { Err(mistake(keys, message)) }
}

fn check_subject(subject: &definition::Subject) -> Result<(), RuleMistake> {
    if !subject.is_any_kind() {
        return check_kind(&["subject"], &subject.api_version, &subject.kind);
    }
    let advice = "with the kind `*`, leave it out, or name an API group as in `example.com/v1`";
    let names_group = match subject.api_version.split_once('/') {
        Some((group, _)) => !group.is_empty() && !group.contains('*'),
        None => subject.api_version == "v1",
    };
    require(subject.is_any_group() || names_group, &["subject", "apiVersion"], advice)
}

/// Whether a text can be the reason of a finding.
pub(super) fn is_one_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric())
}

pub(super) fn check_kind(keys: &[&str], api_version: &str, kind: &str) -> Result<(), RuleMistake> {
    let version = api_version.rsplit('/').next().unwrap_or_default();
    let is_version = version.starts_with('v') && version.chars().all(|c| c.is_ascii_alphanumeric());
    require(is_version, &[keys, &["apiVersion"]].concat(), "write it as in a manifest: `v1`, or `apps/v1`")?;

    let is_kind = kind.starts_with(char::is_uppercase) && kind.chars().all(|c| c.is_ascii_alphanumeric());
    require(is_kind, &[keys, &["kind"]].concat(), "write it as in a manifest: `Deployment`, not `deployments`")
}

pub(crate) struct Compiler<'a> {
    /// What the next expression can read.
    names: Names<'a>,
    /// How many variables and related objects the rule has so far.
    declared: usize,
    inputs: Inputs,
    names_of_previous: Vec<&'static str>,
    bad_literal: Option<RuleMistake>,
}

impl<'a> Compiler<'a> {
    /// For expressions that can read `object`, and nothing else so far.
    pub fn for_object() -> Compiler<'a> {
        Compiler {
            names: Names::only(OBJECT),
            declared: 0,
            inputs: Inputs::default(),
            names_of_previous: Vec::new(),
            bad_literal: None,
        }
    }

    /// Lets the expressions that follow read `name`.
    fn declare(&mut self, keys: &[&str], name: &'a str) -> Result<(), RuleMistake> {
        let is_usable = Expression::compile(name, &Names::only(name)).is_ok_and(|it| it.inputs.names.contains(name));
        require(is_usable, keys, "CEL cannot use this as a name: take letters and digits, and no word of its own")?;
        require(name != PREVIOUS && self.offer(name), keys, "this name is taken")?;

        self.declared += 1;
        require(self.declared <= MAX_DECLARED, keys, "a rule can have at most 32 variables and related objects")
    }

    /// Lets the expressions that follow read `name`. Returns false if the name already has a meaning.
    pub(super) fn offer(&mut self, name: &'a str) -> bool {
        let is_free = !self.names.in_scope.contains(&name);
        if is_free {
            self.names.in_scope.push(name);
        }
        is_free
    }

    /// Ends the expressions that find related objects. Those that follow can also read history and health.
    fn begin_judgement(&mut self, rule: &'a Definition, related: &[Related]) {
        let is_one_object = |name: &&str| related.iter().any(|entry| entry.variable == *name && !entry.is_list);
        self.names.objects.extend(rule.related.keys().map(String::as_str).filter(is_one_object));
        self.names.in_scope.insert(1, PREVIOUS);
        self.names.stage = Stage::Judgement;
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
        let expression = self.relocating(
            |compiler| compiler.expression(&["variables", name, "expression"], &variable.expression),
            |mistake| in_field("expression", mistake),
        )?;
        self.declare(&["variables", name], name).map_err(|mistake| in_field("name", mistake))?;
        self.names.variables.push(name);
        Ok((name.clone(), expression))
    }

    fn reason(&mut self, text: &str) -> Result<Template, RuleMistake> {
        let advice = "use one word, such as `TooFewReplicas`, or compute one with {{ expression }}";
        let template = self.template(&["reason"], text)?;
        let fits = |part: &TemplatePart| match part {
            TemplatePart::Text(text) => text.is_empty() || is_one_word(text),
            TemplatePart::Placeholder(_) => true,
        };
        require(!text.trim().is_empty() && template.iter().all(fits), &["reason"], advice)?;
        Ok(template)
    }

    pub fn expression(&mut self, keys: &[&str], source: &str) -> Result<Expression, RuleMistake> {
        let expression = Expression::compile(source, &self.names).map_err(|error| locate(keys, source, error))?;
        if self.bad_literal.is_none() {
            self.bad_literal = expression.bad_literal.clone().map(|error| locate(keys, source, error));
        }

        self.inputs.add(&expression.inputs);
        for name in [PREVIOUS, OLD_OBJECT] {
            let is_the_rules_own = name == OLD_OBJECT && self.names.in_scope.contains(&name);
            if expression.inputs.names.contains(name) && !is_the_rules_own && !self.names_of_previous.contains(&name) {
                self.names_of_previous.push(name);
            }
        }
        Ok(expression)
    }

    /// Compiles an expression that is a part of a field, and corrects the place of any mistake in it.
    fn relocating(
        &mut self,
        compile: impl FnOnce(&mut Self) -> Result<Expression, RuleMistake>,
        relocate: impl Fn(RuleMistake) -> RuleMistake,
    ) -> Result<Expression, RuleMistake> {
        let earlier = self.bad_literal.take();
        let expression = compile(self).map_err(&relocate)?;
        self.bad_literal = earlier.or(self.bad_literal.take().map(relocate));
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
            let expression = self.relocating(
                |compiler| compiler.expression(keys, source),
                |mistake| RuleMistake { offset: Some(offset_of(opened) + mistake.offset.unwrap_or(0)), ..mistake },
            )?;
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
mod tests;
