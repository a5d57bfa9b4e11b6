//! The change that a rule wants. The engine turns a plan into a remedy, and each of its steps into a command.

use serde_json::{Value, json};

use crate::redact::without_hashes;
use crate::{Command, CommandState, Id, Impact, Name, Object, ObjectRef, Span, State, Time, Verb};

/// How long a create waits after the delete before it has taken effect.
///
/// Controllers act by name, from caches and queues that lag. For a while after a delete, they may still write what they
/// computed for the old object onto a new object with the same name.
pub(crate) const SETTLING_TIME: Span = Span::seconds(10);

#[derive(Debug)]
pub(crate) struct Plan {
    /// What the plan does, for people.
    pub summary: String,
    /// The values that identify this change. It leaves out timestamps, messages and list items that are only copied,
    /// so that the same change is not proposed again when one of those differs.
    intent: String,
    steps: Vec<Step>,
    pub impact: Impact,
    /// The plan needs approval even in enforce mode.
    pub needs_approval: bool,
    /// The plan is routine upkeep, which is wanted with or without a finding.
    pub is_upkeep: bool,
    /// What a person should know before they approve it.
    pub warnings: Vec<String>,
    /// Why it must not begin yet.
    pub wait: Option<Wait>,
}

/// A rule's reason to keep its own plan from beginning.
#[derive(Debug)]
pub(crate) struct Wait {
    pub why: String,
    pub until: Option<Time>,
}

impl Wait {
    /// A wait with no deadline. The rule is asked again when something that it read changes.
    pub fn for_change(why: impl Into<String>) -> Wait {
        Wait { why: why.into(), until: None }
    }
}

impl Plan {
    pub fn new(summary: impl Into<String>, intent: impl ToString, steps: impl Into<Vec<Step>>) -> Plan {
        Plan {
            summary: summary.into(),
            intent: intent.to_string(),
            steps: steps.into(),
            impact: Impact::Normal,
            needs_approval: false,
            is_upkeep: false,
            warnings: Vec::new(),
            wait: None,
        }
    }

    pub fn after(self, wait: Option<Wait>) -> Plan {
        Plan { wait, ..self }
    }

    pub fn impact(self, impact: Impact) -> Plan {
        Plan { impact, ..self }
    }

    pub fn needs_approval(self, needs_approval: bool) -> Plan {
        Plan { needs_approval, ..self }
    }

    pub fn upkeep(self) -> Plan {
        Plan { is_upkeep: true, ..self }
    }

    /// An id that is the same for the same intent on the same targets, whatever the redaction key.
    pub fn change_id(&self, rule: &str) -> Id {
        let intent = without_hashes(&self.intent);
        let targets = self.steps.iter().flat_map(|Step { verb, target, .. }| {
            [verb.as_str(), &target.key.kind.name, &target.key.namespace, &target.key.name, &target.uid]
        });
        Id::of([rule, &intent].into_iter().chain(targets))
    }

    /// The objects that exist under the names that the plan writes to.
    pub fn targets<'a>(&self, state: &'a State) -> impl Iterator<Item = &'a Object> {
        self.steps.iter().filter_map(|step| state.get(&step.target.key)).map(|version| &*version.object)
    }

    pub fn commands(&self) -> Vec<Command> {
        self.steps.iter().enumerate().map(|(index, step)| step.command(index == 0)).collect()
    }
}

/// One write of a plan.
#[derive(Debug)]
pub(crate) struct Step {
    verb: Verb,
    target: ObjectRef,
    subresource: Option<Name>,
    body: Value,
}

impl Step {
    /// A JSON merge patch.
    pub fn patch(target: &Object, body: Value) -> Step {
        Step { verb: Verb::Patch, target: target.reference(), subresource: None, body }
    }

    /// A JSON merge patch of `status`, through the status subresource.
    pub fn patch_status(target: &Object, status: Value) -> Step {
        Step { subresource: Some("status".into()), ..Step::patch(target, json!({"status": status})) }
    }

    pub fn delete(target: &Object) -> Step {
        let body = json!({"apiVersion": "v1", "kind": "DeleteOptions"});
        Step { verb: Verb::Delete, target: target.reference(), subresource: None, body }
    }

    /// Creates a new object with the name of `old`, which an earlier step must delete.
    pub fn recreate(old: &Object, mut metadata: Value, spec: Value) -> Step {
        let target = ObjectRef { uid: Name::default(), resource_version: Name::default(), ..old.reference() };
        let key = &target.key;
        metadata["namespace"] = json!(key.namespace);
        metadata["name"] = json!(key.name);
        let body = json!({
            "apiVersion": target.api_version,
            "kind": key.kind.name,
            "metadata": metadata,
            "spec": spec,
        });
        Step { verb: Verb::Create, target, subresource: None, body }
    }

    /// Adds the preconditions. A delete after the first step requires only the uid, because the earlier steps make
    /// controllers change its target's resourceVersion.
    fn command(&self, is_first: bool) -> Command {
        let mut body = self.body.clone();
        if self.verb != Verb::Create {
            let preconditions = &mut body[if self.verb == Verb::Patch { "metadata" } else { "preconditions" }];
            preconditions["uid"] = json!(self.target.uid);
            if is_first || self.verb == Verb::Patch {
                preconditions["resourceVersion"] = json!(self.target.resource_version);
            }
        }
        Command {
            verb: self.verb,
            target: self.target.clone(),
            subresource: self.subresource.clone(),
            body,
            state: CommandState::Proposed,
            attempts: Vec::new(),
            effect_seen_at: None,
        }
    }
}

/// The list with `item` at its end, and without the items that have the same values in all of `keys`. A merge patch
/// replaces a whole list, so a patch that sets one item must repeat the others.
pub(crate) fn with_item(list: &[Value], keys: &[&str], item: Value) -> Vec<Value> {
    let mut list = list.to_vec();
    list.retain(|other| keys.iter().any(|key| other[key] != item[key]));
    list.push(item);
    list
}
