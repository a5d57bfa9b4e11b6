//! Checks a definition and compiles its expressions.

use super::definition::{Definition, Related};
use super::expression::{Expression, Mistake};
use super::{RuleMistake, judge};
use crate::{Kind, Need, Right, RuleInfo, Severity, Span, Verb};

/// The version of every user's rule. It is raised when the same text could give other decisions. The log does not record
/// it, so the engine's version is raised with it.
const VERSION: u32 = 2;
const USUAL_GRACE: Span = Span::minutes(1);
const MOST_NAMES: usize = 32;
pub(super) const OBJECT: &str = "object";
pub(super) const PREVIOUS: &str = "previous";

#[derive(Debug)]
pub(crate) struct Program {
    pub(super) definition: Definition,
    pub(super) compiled: Result<Compiled, RuleMistake>,
}

#[derive(Debug)]
pub(super) struct Compiled {
    pub related: Vec<Relation>,
    pub variables: Vec<(String, Expression)>,
    pub when: Expression,
    pub message: Template,
    pub fix: Option<Fix>,
    pub reads_previous: bool,
}

#[derive(Debug)]
pub(super) struct Relation {
    pub variable: String,
    pub kind: Kind,
    pub namespace: Option<Expression>,
    pub tie: Tie,
}

#[derive(Debug)]
pub(super) enum Tie {
    Name(Expression),
    Labels(Expression),
    Owner,
    Owned,
}

#[derive(Debug)]
pub(super) struct Fix {
    pub summary: Template,
    pub when: Option<Expression>,
    pub patch: Expression,
}

/// Text, each piece with the `{{ expression }}` that follows it.
pub(super) type Template = Vec<(String, Option<Expression>)>;

impl Program {
    pub(super) fn new(definition: Definition) -> Program {
        let compiled = Compiler { known: vec![OBJECT], reads_previous: false }.compile(&definition);
        Program { definition, compiled }
    }

    pub(super) fn info(&'static self) -> RuleInfo {
        let Definition { name, summary, subject, related, grace, severity, .. } = &self.definition;
        let need = |api_version: &'static str, kind: &str| Need {
            kind: Kind::of(api_version, kind),
            version: api_version.rsplit('/').next().unwrap_or_default(),
            namespace: None,
            is_subject: false,
            by_label: false,
        };
        let of_subject = need(&subject.api_version, &subject.kind);
        let of_subject = Need { is_subject: true, namespace: subject.namespace.as_deref(), ..of_subject };
        let others = related
            .values()
            .map(|it| Need { by_label: it.labels.is_some() || it.owned, ..need(&it.api_version, &it.kind) });
        let rights = self.definition.fix.iter().map(|fix| Right {
            kind: of_subject.kind.clone(),
            verb: Verb::Patch,
            is_to_status: fix.subresource.is_some(),
            namespace: subject.namespace.as_deref(),
            name: subject.name.as_deref(),
        });
        RuleInfo {
            rights: Vec::from_iter(rights).leak(),
            name: std::borrow::Borrow::borrow(name),
            version: VERSION,
            summary,
            grace: grace.unwrap_or(USUAL_GRACE),
            severity: severity.unwrap_or(Severity::Warning),
            needs: Vec::from_iter([of_subject].into_iter().chain(others)).leak(),
            evaluate: judge::evaluate,
            sees_changes: self.compiled.as_ref().is_ok_and(|compiled| compiled.reads_previous),
            program: Some(self),
            ..RuleInfo::PLAIN
        }
    }
}

struct Compiler<'a> {
    known: Vec<&'a str>,
    reads_previous: bool,
}

fn located(keys: &[&str], (message, spot): Mistake) -> RuleMistake {
    RuleMistake { keys: keys.iter().map(ToString::to_string).collect(), spot, message }
}

fn require(holds: bool, keys: &[&str], message: &str) -> Result<(), RuleMistake> {
    if holds { Ok(()) } else { Err(located(keys, (message.into(), None))) }
}

fn check_kind(keys: &[&str], api_version: &str, kind: &str) -> Result<(), RuleMistake> {
    let version = api_version.rsplit('/').next().unwrap_or_default();
    let is_version = version.starts_with('v') && version.chars().all(|c| c.is_ascii_alphanumeric());
    require(is_version, &[keys, &["apiVersion"]].concat(), "write it as in a manifest: `v1`, or `apps/v1`")?;
    let is_kind = kind.starts_with(char::is_uppercase) && kind.chars().all(|c| c.is_ascii_alphanumeric());
    require(is_kind, &[keys, &["kind"]].concat(), "write it as in a manifest: `Deployment`, not `deployments`")
}

impl<'a> Compiler<'a> {
    fn compile(mut self, rule: &'a Definition) -> Result<Compiled, RuleMistake> {
        require(crate::rule_named(&rule.name.to_string()).is_none(), &["name"], "a built-in rule has this name")?;
        check_kind(&["subject"], &rule.subject.api_version, &rule.subject.kind)?;
        let is_word = |reason: &String| !reason.is_empty() && reason.chars().all(|c| c.is_ascii_alphanumeric());
        require(rule.reason.as_ref().is_none_or(is_word), &["reason"], "use one word, such as `TooFewReplicas`")?;
        let related = rule.related.iter().map(|(name, it)| self.relation(name, it)).collect::<Result<_, _>>()?;
        self.known.push(PREVIOUS);
        rule.related.keys().try_for_each(|name| self.declare(&["related", name], name))?;
        let mut variables = Vec::new();
        for variable in &rule.variables {
            let expression = self.expression(&["variables", &variable.name, "expression"], &variable.expression)?;
            self.declare(&["variables", &variable.name], &variable.name)?;
            variables.push((variable.name.clone(), expression));
        }
        let (when, message) = (self.expression(&["when"], &rule.when)?, self.template(&["message"], &rule.message)?);
        let fix = rule.fix.as_ref().map(|fix| {
            let is_known = fix.subresource.as_deref().is_none_or(|name| name == "status");
            require(is_known, &["fix", "subresource"], "only `status` can be named here")?;
            Ok(Fix {
                summary: self.template(&["fix", "summary"], &fix.summary)?,
                when: self.optional(&["fix", "when"], &fix.when)?,
                patch: self.expression(&["fix", "patch"], &fix.patch)?,
            })
        });
        let fix = fix.transpose()?;
        Ok(Compiled { related, variables, when, message, fix, reads_previous: self.reads_previous })
    }

    fn declare(&mut self, keys: &[&str], name: &'a str) -> Result<(), RuleMistake> {
        let is_usable = Expression::compile(name, &[name]).is_ok_and(|read| read.names.contains(name));
        require(is_usable, keys, "CEL cannot use this as a name: take letters and digits, and no word of its own")?;
        require(!self.known.contains(&name), keys, "this name is taken")?;
        self.known.push(name);
        require(self.known.len() <= MOST_NAMES + 2, keys, "a rule can have at most 32 variables and related objects")
    }

    fn relation(&mut self, name: &str, related: &Related) -> Result<Relation, RuleMistake> {
        check_kind(&["related", name], &related.api_version, &related.kind)?;
        let by_name = self.optional(&["related", name, "name"], &related.name)?.map(Tie::Name);
        let by_labels = self.optional(&["related", name, "labels"], &related.labels)?.map(Tie::Labels);
        let all = [by_name, by_labels, related.owner.then_some(Tie::Owner), related.owned.then_some(Tie::Owned)];
        let Ok([tie]) = <[Tie; 1]>::try_from(Vec::from_iter(all.into_iter().flatten())) else {
            return Err(located(
                &["related", name],
                ("give exactly one of name, labels, owner and owned".into(), None),
            ));
        };
        let namespace = self.optional(&["related", name, "namespace"], &related.namespace)?;
        Ok(Relation { variable: name.into(), kind: Kind::of(&related.api_version, &related.kind), namespace, tie })
    }

    fn expression(&mut self, keys: &[&str], source: &str) -> Result<Expression, RuleMistake> {
        let expression = Expression::compile(source, &self.known).map_err(|mistake| located(keys, mistake))?;
        self.reads_previous |= expression.names.contains(PREVIOUS);
        Ok(expression)
    }

    fn optional(&mut self, keys: &[&str], source: &Option<String>) -> Result<Option<Expression>, RuleMistake> {
        source.as_ref().map(|source| self.expression(keys, source)).transpose()
    }

    fn template(&mut self, keys: &[&str], mut text: &str) -> Result<Template, RuleMistake> {
        let mut pieces = Vec::new();
        while let Some((before, rest)) = text.split_once("{{") {
            let (source, after) =
                rest.split_once("}}").ok_or_else(|| located(keys, ("a `{{` has no `}}`".into(), None)))?;
            pieces.push((before.into(), Some(self.expression(keys, source)?)));
            text = after;
        }
        pieces.push((text.trim_end().into(), None));
        Ok(pieces)
    }
}
