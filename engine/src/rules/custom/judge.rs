//! Runs a user's rule on one subject.

use std::collections::BTreeMap;

use cel::Value;
use serde_json::Value as Json;

use super::definition::Definition;
use super::expression::Expression;
use super::meter::Meter;
use super::program::{Compiled, OBJECT, PREVIOUS, Relation, Template, Tie};
use super::values::{from_json, json_of, to_json};
use crate::object::merge_patch::would_change;
use crate::rules::framework::{Context, Fault, Plan, Step, Verdict};
use crate::{Object, ObjectKey, Query, Severity, Version};

const LONGEST_TEXT: usize = 1000;
const MOST_RELATED: usize = 1000;
/// A related kind with one of these names is taken to have no namespace, whatever its group.
const NOT_NAMESPACED: [&str; 4] = ["Node", "Namespace", "PersistentVolume", "StorageClass"];
const IDENTITY: [&str; 5] = ["name", "namespace", "uid", "resourceVersion", "managedFields"];

/// The error is what went wrong on this subject, with the key of the rule where it did.
type Outcome<T> = Result<T, String>;

pub(super) fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let program = cx.rule().program?;
    let (rule, key) = (&program.definition, subject.key());
    let is_subject = rule.subject.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
        && rule.subject.name.as_ref().is_none_or(|name| *name == key.name)
        && rule.subject.selector.as_ref().is_none_or(|selector| selector.matches(subject));
    let kept = cx.note(subject, PREVIOUS).and_then(|note| serde_json::from_str(&note).ok());
    cx.forget(PREVIOUS);
    if !is_subject {
        return None;
    }
    let compiled =
        program.compiled.as_ref().map_err(|mistake| format!("{}: {}", mistake.keys.join("."), mistake.message));
    let judged = compiled.and_then(|compiled| {
        let meter = Meter::new(cx.now());
        let mut judge = Judge { cx, rule, compiled, subject, object: json_of(subject), meter, failed: BTreeMap::new() };
        let verdict = judge.verdict(kept);
        judge.meter.times_asked().into_iter().for_each(|time| _ = cx.has_passed(time));
        verdict
    });
    judged.unwrap_or_else(|error| {
        let advice =
            "Correct the rule, and try it with `driftlog backtest --rules FILE`. It still judges other objects.";
        let fault = Fault::new("RuleError", format!("the rule cannot judge it: {error}"), advice);
        Some(Fault { severity: Some(Severity::Info), ..fault }.without_grace().report_only())
    })
}

struct Judge<'a, 'b> {
    cx: &'b Context<'a>,
    rule: &'b Definition,
    compiled: &'b Compiled,
    subject: &'a Object,
    object: Json,
    meter: Meter,
    /// A variable's error counts only if the variable is read.
    failed: BTreeMap<&'b str, String>,
}

impl<'a> Judge<'a, '_> {
    fn verdict(&mut self, kept: Option<Json>) -> Outcome<Option<Verdict>> {
        self.meter.set(OBJECT, from_json(&self.object));
        let mut related = Vec::new();
        for relation in &self.compiled.related {
            let Some(value) = self.find(relation)? else { return Ok(None) };
            related.push((relation.variable.as_str(), from_json(&value)));
        }
        if !self.compiled.reads_previous {
            return self.attempt(&related).map(|fault| Some(fault.unwrap_or(Verdict::HEALTHY)));
        }
        // The version that made the condition true is kept, and tried first, for as long as it does so.
        for previous in kept.into_iter().chain(self.cx.changes().map(|[before, _]| json_of(before))) {
            let attempt = self.attempt(&[related.as_slice(), &[(PREVIOUS, from_json(&previous))]].concat());
            if !matches!(attempt, Ok(None)) {
                self.cx.remember(PREVIOUS, previous);
                return attempt;
            }
        }
        Ok(Some(Verdict::HEALTHY))
    }

    fn attempt(&mut self, given: &[(&str, Value)]) -> Outcome<Option<Verdict>> {
        self.meter.begin_again();
        self.meter.set(OBJECT, from_json(&self.object));
        given.iter().for_each(|(name, value)| self.meter.set(name, value.clone()));
        self.failed.clear();
        for (name, expression) in &self.compiled.variables {
            match self.value(&format!("variables.{name}"), expression) {
                Ok(value) => self.meter.set(name, value),
                Err(error) => _ = self.failed.insert(name, error),
            }
        }
        if !self.holds("when", &self.compiled.when)? {
            return Ok(None);
        }
        let advice = self.rule.advice.as_deref().unwrap_or("The rule's author gave no advice.").trim_end();
        let (reason, message) =
            (self.rule.reason.as_deref().unwrap_or("Matched"), self.text("message", &self.compiled.message)?);
        Ok(Some(Fault::new(reason, message, advice).remedied_by(self.plan()?)))
    }

    fn value(&self, key: &str, expression: &Expression) -> Outcome<Value> {
        self.meter.run(expression).map_err(|error| {
            let of_variable = || expression.names.iter().find_map(|name| self.failed.get(name.as_str())).cloned();
            error.map(|words| format!("{key}: {words}")).or_else(of_variable).unwrap_or_default()
        })
    }

    fn json(&self, key: &str, expression: &Expression) -> Outcome<Json> {
        to_json(&self.value(key, expression)?)
            .ok_or_else(|| format!("{key}: JSON cannot hold this value; use string()"))
    }

    fn holds(&self, key: &str, expression: &Expression) -> Outcome<bool> {
        self.json(key, expression)?.as_bool().ok_or_else(|| format!("{key}: it must be true or false"))
    }

    fn string(&self, key: &str, expression: &Expression) -> Outcome<String> {
        self.json(key, expression)?.as_str().map(String::from).ok_or_else(|| format!("{key}: it must be a string"))
    }

    fn text(&self, key: &str, template: &Template) -> Outcome<String> {
        let mut text = String::new();
        for (piece, expression) in template {
            let value = expression.as_ref().map(|expression| self.json(key, expression)).transpose()?;
            text += piece;
            text.extend(value.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from)));
        }
        Ok(crate::shortened(&text, LONGEST_TEXT))
    }

    fn plan(&self) -> Outcome<Option<Plan>> {
        let (Some(fix), Some(written)) = (&self.compiled.fix, &self.rule.fix) else { return Ok(None) };
        if !fix.when.as_ref().map_or(Ok(true), |when| self.holds("fix.when", when))? {
            return Ok(None);
        }
        let patch = self.json("fix.patch", &fix.patch)?;
        let fields = patch.as_object().ok_or("fix.patch: it must be a map")?;
        let is_allowed =
            |metadata: &Json| metadata.is_object() && IDENTITY.iter().all(|field| metadata.get(field).is_none());
        if !fields.get("metadata").is_none_or(is_allowed)
            || fields.contains_key("kind")
            || fields.contains_key("apiVersion")
        {
            return Err(
                "fix.patch: it cannot change what the object is: its kind, name, namespace, uid or version".into()
            );
        }
        let step = match (&written.subresource, fields.get("status")) {
            (Some(_), Some(status)) if fields.len() == 1 => Step::patch_status(self.subject, status.clone()),
            (Some(_), _) => return Err("fix.patch: with `subresource: status` it must hold `status` alone".into()),
            (None, _) => Step::patch(self.subject, patch.clone()),
        };
        if !would_change(&patch, &self.object) {
            return Ok(None);
        }
        let plan = Plan::new(self.text("fix.summary", &fix.summary)?, &patch, [step]);
        Ok(Some(plan.needs_approval(written.needs_approval)))
    }

    /// One object or null, or a list. `None` if the kind is not recorded, so that absence proves nothing.
    fn find(&self, relation: &Relation) -> Outcome<Option<Json>> {
        let (key, kind) = (format!("related.{}", relation.variable), &relation.kind);
        let namespace = match &relation.namespace {
            Some(expression) => self.string(&key, expression)?,
            None if kind.is_known_to_be_cluster_scoped() || NOT_NAMESPACED.contains(&kind.name.as_str()) => {
                String::new()
            }
            None => self.subject.key().namespace.to_string(),
        };
        let scope = Some(namespace.as_str()).filter(|namespace| !namespace.is_empty());
        if !self.cx.knows_kind(kind, scope) {
            return Ok(None);
        }
        let named = |name: &str| self.select(Query::one(&ObjectKey::new(kind.clone(), &namespace, name)));
        let in_scope = Query::all(kind.clone(), scope);
        let listed = |query: Query| match self.cx.select_up_to(query, MOST_RELATED) {
            Some(found) => Ok(found.iter().map(|version| json_of(&version.object)).collect()),
            None => Err(format!("{key}: more than {MOST_RELATED} objects match")),
        };
        Ok(Some(match &relation.tie {
            Tie::Name(expression) => match self.string(&key, expression)?.as_str() {
                "" => Json::Null,
                name => named(name).first().map_or(Json::Null, |version| json_of(&version.object)),
            },
            Tie::Owner => {
                let owners = self.object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
                let mut references = owners.filter(|it| it["kind"] == kind.name.as_str());
                let found = references
                    .find_map(|it| named(it["name"].as_str()?).pop().filter(|of| it["uid"] == of.object.uid()));
                found.map_or(Json::Null, |version| json_of(&version.object))
            }
            Tie::Owned => listed(in_scope.owned_by(self.subject.uid()))?,
            Tie::Labels(expression) => {
                let labels = serde_json::from_value(self.json(&key, expression)?)
                    .map_err(|_| format!("{key}: labels must be a map of strings"))?;
                listed(in_scope.with_labels(labels))?
            }
        }))
    }

    fn select(&self, query: Query) -> Vec<&'a Version> {
        let found = self.cx.state.select(&query);
        self.cx.note_query(query);
        found
    }
}
