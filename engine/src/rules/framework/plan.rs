//! The change that a rule wants, before the engine makes commands of it.

use serde_json::{Value, json};

use crate::redact::without_hashes;
use crate::{Command, CommandState, Id, Impact, Name, Object, ObjectRef, Time, Verb};

#[derive(Debug)]
pub(crate) struct Plan {
    pub summary: String,
    /// The values that make this change what it is: no timestamps, messages or carried-over list items.
    intent: String,
    pub steps: Vec<Step>,
    pub impact: Impact,
    pub needs_approval: bool,
    /// Wanted with or without a finding.
    pub upkeep: bool,
    /// What a person should know before they approve it.
    pub warnings: Vec<String>,
    /// Why it must not begin yet.
    pub wait: Option<Wait>,
}

#[derive(Debug)]
pub(crate) struct Wait {
    pub why: String,
    pub until: Option<Time>,
}

impl Wait {
    /// A wait that ends when something that the rule read has changed.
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
            upkeep: false,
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
        Plan { upkeep: true, ..self }
    }

    /// The same for the same values on the same targets. It does not depend on the redaction key.
    pub fn change(&self, rule: &str) -> Id {
        let intent = without_hashes(&self.intent);
        let targets = self.steps.iter().flat_map(|Step { verb, target, .. }| {
            [verb.as_str(), &target.key.kind.name, &target.key.namespace, &target.key.name, &target.uid]
        });
        Id::of([rule, &intent].into_iter().chain(targets))
    }

    /// Only the first command can require the version that the decision saw: its own effect moves the others.
    pub fn commands(&self) -> Vec<Command> {
        self.steps.iter().enumerate().map(|(index, step)| step.command(index == 0)).collect()
    }
}

#[derive(Debug)]
pub(crate) struct Step {
    verb: Verb,
    pub target: ObjectRef,
    subresource: Option<Name>,
    body: Value,
}

impl Step {
    /// A JSON merge patch.
    pub fn patch(target: &Object, body: Value) -> Step {
        Step { verb: Verb::Patch, target: target.reference(), subresource: None, body }
    }

    pub fn patch_status(target: &Object, status: Value) -> Step {
        Step { subresource: Some("status".into()), ..Step::patch(target, json!({"status": status})) }
    }

    pub fn delete(target: &Object) -> Step {
        let body = json!({"apiVersion": "v1", "kind": "DeleteOptions"});
        Step { verb: Verb::Delete, ..Step::patch(target, body) }
    }

    /// Creates a new object under the name of `old`, once that is gone.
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

    fn command(&self, is_first: bool) -> Command {
        let mut body = self.body.clone();
        if self.verb != Verb::Create {
            let conditions = &mut body[if self.verb == Verb::Patch { "metadata" } else { "preconditions" }];
            conditions["uid"] = json!(self.target.uid);
            if is_first || self.verb == Verb::Patch {
                conditions["resourceVersion"] = json!(self.target.resource_version);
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

/// The list with `item` in place of those that agree with it on `keys`. A merge patch replaces a list whole.
pub(crate) fn with_item(list: &[Value], keys: &[&str], item: Value) -> Vec<Value> {
    let others = list.iter().filter(|other| keys.iter().any(|key| other[key] != item[key]));
    others.cloned().chain([item.clone()]).collect()
}
