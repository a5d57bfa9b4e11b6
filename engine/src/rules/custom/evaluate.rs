//! Evaluates a custom rule on one subject.

use std::collections::BTreeMap;

use cel::Value;
use serde_json::Value as Json;

use super::compile::{Compiled, is_one_word};
use super::definition::Definition;
use super::expression::{Expression, OBJECT, PREVIOUS, qualified_variable};
use super::fix::TARGET;
use super::interpreter::{Interpreter, RunError, Variable};
use super::parsed::Source;
use super::related::{Finder, Found};
use super::scope::Evaluate;
use super::values::{from_json, json_of};
use super::{health, last_change};
use crate::Object;
use crate::rules::framework::{Context, Fault, Plan, Verdict};

/// The reason of a finding whose rule gives none.
pub(crate) const DEFAULT_REASON: &str = "Matched";
/// A reason becomes a label of a metric and of an alert, so a computed one must be short.
const MAX_COMPUTED_REASON_BYTES: usize = 64;

/// The error names the field of the rule that failed on this subject, and says why: `when: it must be true or false`.
type Result<T> = std::result::Result<T, String>;

pub(super) fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let program = cx.rule().program?;
    let kept_previous = cx.note(subject, PREVIOUS).and_then(|note| serde_json::from_str(&note).ok());
    cx.remove_note(PREVIOUS);
    if !program.definition.subject.includes(subject) {
        cx.remove_note(last_change::NOTE);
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
        found: Found::default(),
        inputs: vec![(OBJECT.into(), cx.parsed.get(subject.key(), Source::Subject, || json_of(subject)))],
        interpreter: Interpreter::new(cx.now()),
        variable_errors: BTreeMap::new(),
    };
    let verdict = evaluator.verdict(kept_previous);
    for time in evaluator.interpreter.take_times_checked() {
        // Asking sets a timer if the time is still to come.
        cx.has_passed(time);
    }
    let verdict = verdict.unwrap_or_else(|error| Some(rule_error(&error)))?;

    // The engine keeps nothing for an object that a rule does not apply to. For a rule of any kind, that saves an
    // entry for each healthy object, and loses nothing if only the object's own events can change the verdict.
    let reads_only_subject = compiled.related.is_empty() && !compiled.inputs.needs_health;
    let is_forgettable = program.definition.subject.is_any_kind() && reads_only_subject && verdict.fault.is_none();
    (!is_forgettable).then_some(verdict)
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
    found: Found<'a>,
    /// The values that are the same whichever version `previous` is.
    inputs: Vec<(String, Variable)>,
    interpreter: Interpreter,
    /// The variables that failed. Such an error counts only if another expression reads the variable.
    variable_errors: BTreeMap<String, String>,
}

impl Evaluator<'_, '_> {
    /// `kept_previous` is the value of `previous` with which `when` was true in the last evaluation.
    fn verdict(&mut self, kept_previous: Option<Json>) -> Result<Option<Verdict>> {
        if !self.find_related()? {
            // Without a verdict, the engine would forget what a rule of any kind has read so far.
            return Ok(self.definition.subject.is_any_kind().then_some(Verdict::HEALTHY));
        }
        self.recall_changes();
        if self.compiled.inputs.needs_health {
            self.interpreter.set_health(health::judge(self.cx, self.found.all_objects().chain([self.subject])));
        }
        if self.compiled.names_of_previous.is_empty() {
            return Ok(Some(self.find_fault(Value::Null.into())?.unwrap_or(Verdict::HEALTHY)));
        }

        // While a finding is open, `previous` stays the version from before the fault. Scale from 3 to 0 and then edit
        // a label: `previous.spec.replicas` is still 3. So that version is tried before those of this batch.
        if let Some(previous) = kept_previous {
            let outcome = self.find_fault(from_json(&previous).into());
            if !matches!(outcome, Ok(None)) {
                self.cx.set_note(PREVIOUS, previous);
                return outcome;
            }
        }
        for (index, [before, _]) in self.cx.changes().enumerate() {
            let previous = self.cx.parsed.get(self.subject.key(), Source::Previous(index), || json_of(before));
            let outcome = self.find_fault(previous);
            if !matches!(outcome, Ok(None)) {
                self.cx.set_note(PREVIOUS, json_of(before));
                return outcome;
            }
        }
        Ok(Some(Verdict::HEALTHY))
    }

    /// Returns false if a related kind is not recorded.
    fn find_related(&mut self) -> Result<bool> {
        if !self.compiled.related.is_empty() {
            self.set_inputs();
        }
        for entry in &self.compiled.related {
            let finder = Finder { cx: self.cx, subject: self.subject, entry, found: &self.found, scope: self };
            let Some(objects) = finder.find()? else { return Ok(false) };
            self.found.insert(entry, objects);

            let objects = self.found.objects_of(&entry.variable).iter().map(|object| object.key().clone()).collect();
            let source = Source::Related { objects, is_list: entry.is_list };
            let value = self.cx.parsed.get(self.subject.key(), source, || self.found.json_of(entry));
            if entry.is_read_by_lookups {
                self.interpreter.set_variable(&entry.variable, value.clone());
            }
            self.inputs.push((entry.variable.clone(), value));
        }
        Ok(true)
    }

    /// Adds the result of each call to `lastChange` to the inputs.
    fn recall_changes(&mut self) {
        let object_named = |name: &str| match name {
            OBJECT => Some(self.subject),
            entry => self.found.objects_of(entry).first().copied(),
        };
        let changes = last_change::update(self.cx, self.subject, &self.compiled.inputs.tracked_fields, object_named);
        self.inputs.extend(changes.into_iter().map(|(name, value)| (name, value.into())));
    }

    fn set_inputs(&mut self) {
        for (name, value) in &self.inputs {
            self.interpreter.set_variable(name, value.clone());
        }
    }

    /// Runs the variables and `when` with a full budget. `None` means that `when` is false.
    fn find_fault(&mut self, previous: Variable) -> Result<Option<Verdict>> {
        self.interpreter.reset();
        self.set_inputs();
        for name in &self.compiled.names_of_previous {
            self.interpreter.set_variable(name, previous.clone());
        }
        self.set_variables();

        if !self.boolean("when", &self.compiled.when)? {
            return Ok(None);
        }
        let reason = self.reason()?;
        let message = self.render("message", &self.compiled.message)?;
        let advice = self.definition.advice.as_deref().unwrap_or("The rule's author gave no advice.").trim_end();
        Ok(Some(Fault::new(&reason, message, advice).remedied_by(self.plan()?)))
    }

    fn set_variables(&mut self) {
        self.variable_errors.clear();
        for (name, expression) in &self.compiled.variables {
            let outcome = self.value(&format!("variables.{name}"), expression);
            let spellings = [name.clone(), qualified_variable(name)];
            for spelling in spellings.into_iter().filter(|it| self.compiled.inputs.names.contains(it)) {
                match &outcome {
                    Ok(value) => self.interpreter.set_variable(&spelling, value.clone()),
                    Err(error) => {
                        self.variable_errors.insert(spelling, error.clone());
                    }
                }
            }
        }
    }

    fn reason(&self) -> Result<String> {
        let Some((template, text)) = self.compiled.reason.as_ref().zip(self.definition.reason.as_ref()) else {
            return Ok(DEFAULT_REASON.into());
        };
        if is_one_word(text) {
            return Ok(text.clone());
        }
        let reason = self.render("reason", template)?;
        if !is_one_word(&reason) || reason.len() > MAX_COMPUTED_REASON_BYTES {
            return Err(format!(
                "reason: {reason:.80?} is not one word of at most {MAX_COMPUTED_REASON_BYTES} letters and digits"
            ));
        }
        Ok(reason)
    }

    /// `None` if the rule has no fix, the fix does not apply, or the patch would change nothing.
    fn plan(&mut self) -> Result<Option<Plan>> {
        let Some(fix) = &self.compiled.fix else { return Ok(None) };
        let Some(target) = fix.target(self, self.subject, &self.found)? else { return Ok(None) };
        if fix.names_target {
            self.interpreter.set_variable(TARGET, from_json(&json_of(target)));
        }
        fix.plan(self, target)
    }
}

impl Evaluate for Evaluator<'_, '_> {
    fn value(&self, key: &str, expression: &Expression) -> Result<Value> {
        self.interpreter.run(expression).map_err(|error| match error {
            RunError::Failed(message) => format!("{key}: {message}"),
            RunError::UnsetVariable => {
                let cause = expression.inputs.names.iter().find_map(|name| self.variable_errors.get(name.as_str()));
                cause.cloned().unwrap_or_default()
            }
        })
    }
}
