//! Evaluates a custom rule on one subject.

use std::collections::BTreeMap;

use cel::Value;
use serde_json::Value as Json;

use super::compile::{Compiled, Lookup, OBJECT, PREVIOUS, Related};
use super::definition::Definition;
use super::expression::Expression;
use super::interpreter::{Interpreter, RunError};
use super::scope::Evaluate;
use super::values::{from_json, json_of};
use crate::object::merge_patch::would_change;
use crate::rules::framework::{Context, Fault, Plan, Step, Verdict};
use crate::{Kind, Object, ObjectKey, Query, Version};

const MAX_RELATED: usize = 1000;
/// A related kind with one of these names is taken to be cluster-scoped, whatever its group.
const CLUSTER_SCOPED_NAMES: [&str; 4] = ["Node", "Namespace", "PersistentVolume", "StorageClass"];
/// The fields of `metadata` that a fix must not patch.
const PROTECTED_METADATA: [&str; 5] = ["name", "namespace", "uid", "resourceVersion", "managedFields"];

/// The error names the field of the rule that failed on this subject, and says why: `when: it must be true or false`.
type Result<T> = std::result::Result<T, String>;

pub(super) fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let program = cx.rule().program?;
    let kept_previous = cx.note(subject, PREVIOUS).and_then(|note| serde_json::from_str(&note).ok());
    cx.remove_note(PREVIOUS);
    if !applies_to(&program.definition, subject) {
        return None;
    }
    let compiled = match &program.compiled {
        Ok(compiled) => compiled,
        Err(mistake) => return Some(rule_error(&format!("{}: {}", mistake.keys.join("."), mistake.message))),
    };

    let mut evaluator = Evaluator {
        cx,
        definition: &program.definition,
        compiled,
        subject,
        subject_json: json_of(subject),
        interpreter: Interpreter::new(cx.now()),
        variable_errors: BTreeMap::new(),
    };
    let verdict = evaluator.verdict(kept_previous);
    for time in evaluator.interpreter.take_times_checked() {
        // Asking sets a timer if the time is still to come.
        cx.has_passed(time);
    }
    verdict.unwrap_or_else(|error| Some(rule_error(&error)))
}

fn applies_to(definition: &Definition, object: &Object) -> bool {
    let wanted = &definition.subject;
    wanted.namespace.as_ref().is_none_or(|namespace| *namespace == object.key().namespace)
        && wanted.name.as_ref().is_none_or(|name| *name == object.key().name)
        && wanted.selector.as_ref().is_none_or(|selector| selector.matches(object))
}

fn rule_error(error: &str) -> Verdict {
    let advice = "Correct the rule, and try it with `driftlog backtest --rules FILE`. It still judges other objects.";
    let fault = Fault::new("RuleError", format!("the rule cannot judge it: {error}"), advice);
    fault.informational().without_grace().report_only()
}

struct Evaluator<'a, 'cx> {
    cx: &'cx Context<'a>,
    definition: &'static Definition,
    compiled: &'static Compiled,
    subject: &'a Object,
    subject_json: Json,
    interpreter: Interpreter,
    /// The variables that failed. Such an error counts only if another expression reads the variable.
    variable_errors: BTreeMap<&'static str, String>,
}

impl<'a> Evaluator<'a, '_> {
    /// `kept_previous` is the value of `previous` with which `when` was true in the last evaluation.
    fn verdict(&mut self, kept_previous: Option<Json>) -> Result<Option<Verdict>> {
        self.interpreter.set_variable(OBJECT, from_json(&self.subject_json));
        let mut inputs = Vec::new();
        for related in &self.compiled.related {
            let Some(value) = self.find_related(related)? else { return Ok(None) };
            inputs.push((related.variable.as_str(), from_json(&value)));
        }
        if !self.compiled.reads_previous {
            return Ok(Some(self.find_fault(&inputs)?.unwrap_or(Verdict::HEALTHY)));
        }

        // While a finding is open, `previous` stays the version from before the fault. Scale from 3 to 0 and then edit
        // a label: `previous.spec.replicas` is still 3. So that version is tried before those of this batch.
        let replaced = self.cx.changes().map(|[before, _]| json_of(before));
        for previous in kept_previous.into_iter().chain(replaced) {
            let outcome = self.find_fault(&[inputs.as_slice(), &[(PREVIOUS, from_json(&previous))]].concat());
            let is_healthy = matches!(outcome, Ok(None));
            if !is_healthy {
                self.cx.set_note(PREVIOUS, previous);
                return outcome;
            }
        }
        Ok(Some(Verdict::HEALTHY))
    }

    /// Runs the variables and `when` with these inputs and a full budget. `None` means that `when` is false.
    fn find_fault(&mut self, inputs: &[(&str, Value)]) -> Result<Option<Verdict>> {
        self.interpreter.reset();
        self.interpreter.set_variable(OBJECT, from_json(&self.subject_json));
        for (name, value) in inputs {
            self.interpreter.set_variable(name, value.clone());
        }

        self.variable_errors.clear();
        for (name, expression) in &self.compiled.variables {
            match self.value(&format!("variables.{name}"), expression) {
                Ok(value) => self.interpreter.set_variable(name, value),
                Err(error) => {
                    self.variable_errors.insert(name, error);
                }
            }
        }

        if !self.boolean("when", &self.compiled.when)? {
            return Ok(None);
        }
        let reason = self.definition.reason.as_deref().unwrap_or("Matched");
        let message = self.render("message", &self.compiled.message)?;
        let advice = self.definition.advice.as_deref().unwrap_or("The rule's author gave no advice.").trim_end();
        Ok(Some(Fault::new(reason, message, advice).remedied_by(self.plan()?)))
    }

    /// `None` if the rule has no fix, the fix does not apply, or the patch would change nothing.
    fn plan(&self) -> Result<Option<Plan>> {
        let Some(fix) = &self.compiled.fix else { return Ok(None) };
        let Some(definition) = &self.definition.fix else { return Ok(None) };
        if let Some(when) = &fix.when
            && !self.boolean("fix.when", when)?
        {
            return Ok(None);
        }

        let patch = self.json("fix.patch", &fix.patch)?;
        let fields = patch.as_object().ok_or("fix.patch: it must be a map")?;
        if changes_identity(&patch) {
            return Err(
                "fix.patch: it cannot change what the object is: its kind, name, namespace, uid or version".into()
            );
        }
        let step = match (&definition.subresource, fields.get("status")) {
            (Some(_), Some(status)) if fields.len() == 1 => Step::patch_status(self.subject, status.clone()),
            (Some(_), _) => return Err("fix.patch: with `subresource: status` it must hold `status` alone".into()),
            (None, _) => Step::patch(self.subject, patch.clone()),
        };
        if !would_change(&patch, &self.subject_json) {
            return Ok(None);
        }

        let plan = Plan::new(self.render("fix.summary", &fix.summary)?, &patch, [step]);
        Ok(Some(plan.needs_approval(definition.needs_approval)))
    }

    /// The value of an entry of `related`: an object, null, or a list of objects. `None` if its kind is not recorded,
    /// since finding no object then proves nothing.
    fn find_related(&self, related: &Related) -> Result<Option<Json>> {
        let key = format!("related.{}", related.variable);
        let kind = &related.kind;
        let namespace = match &related.namespace {
            Some(expression) => self.string(&key, expression)?,
            None if is_cluster_scoped(kind) => String::new(),
            None => self.subject.key().namespace.to_string(),
        };
        let scope = (!namespace.is_empty()).then_some(namespace.as_str());
        if !self.cx.has_complete_list_of(kind, scope) {
            return Ok(None);
        }

        let object_or_null = |found: Option<&Version>| found.map_or(Json::Null, |version| json_of(&version.object));
        let list = |query: Query| match self.cx.select_up_to(query, MAX_RELATED) {
            Some(found) => Ok(found.iter().map(|version| json_of(&version.object)).collect()),
            None => Err(format!("{key}: more than {MAX_RELATED} objects match")),
        };
        let in_scope = Query::all(kind.clone(), scope);
        let value = match &related.lookup {
            Lookup::Name(expression) => match self.string(&key, expression)?.as_str() {
                "" => Json::Null,
                name => object_or_null(self.get(kind, &namespace, name)),
            },
            Lookup::Owner => object_or_null(self.owner(kind, &namespace)),
            Lookup::Owned => list(in_scope.owned_by(self.subject.uid()))?,
            Lookup::Labels(expression) => {
                let labels = serde_json::from_value(self.json(&key, expression)?)
                    .map_err(|_| format!("{key}: labels must be a map of strings"))?;
                list(in_scope.with_labels(labels))?
            }
        };
        Ok(Some(value))
    }

    /// The first owner of this kind that exists with the uid that the subject's ownerReferences give.
    fn owner(&self, kind: &Kind, namespace: &str) -> Option<&'a Version> {
        // Only the name of the kind is compared, since the uid identifies the owner.
        let mut references = self.subject.owner_references();
        references.retain(|reference| reference.kind.name == kind.name);
        references.iter().find_map(|reference| {
            let owner = self.get(kind, namespace, &reference.name)?;
            (!reference.uid.is_empty() && reference.uid == owner.object.uid()).then_some(owner)
        })
    }

    fn get(&self, kind: &Kind, namespace: &str, name: &str) -> Option<&'a Version> {
        let key = ObjectKey::new(kind.clone(), namespace, name);
        self.cx.note_query(Query::one(&key));
        self.cx.state.get(&key)
    }
}

impl Evaluate for Evaluator<'_, '_> {
    fn value(&self, key: &str, expression: &Expression) -> Result<Value> {
        self.interpreter.run(expression).map_err(|error| match error {
            RunError::Failed(message) => format!("{key}: {message}"),
            RunError::UnsetVariable => {
                let cause = expression.names.iter().find_map(|name| self.variable_errors.get(name.as_str()));
                cause.cloned().unwrap_or_default()
            }
        })
    }
}

fn is_cluster_scoped(kind: &Kind) -> bool {
    kind.is_known_to_be_cluster_scoped() || CLUSTER_SCOPED_NAMES.contains(&kind.name.as_str())
}

/// Whether a patch sets a field that identifies the object, or replaces its whole metadata.
fn changes_identity(patch: &Json) -> bool {
    let changes_metadata = patch.get("metadata").is_some_and(|metadata| {
        !metadata.is_object() || PROTECTED_METADATA.iter().any(|field| metadata.get(field).is_some())
    });
    changes_metadata || patch.get("kind").is_some() || patch.get("apiVersion").is_some()
}
