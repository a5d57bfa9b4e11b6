//! The tools, and how a call of one becomes a command line. No argument can become a flag that is not listed here.

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

/// The longest name in Kubernetes has 253 characters.
const MAX_ARGUMENT_BYTES: usize = 512;

pub struct Definition {
    pub name: &'static str,
    description: &'static str,
    subcommand: &'static [&'static str],
    parameters: &'static [Parameter],
    required: &'static [&'static str],
    pub takes_audit_logs: bool,
    /// The list in the answer that is in order of time. If the answer is too long, that list keeps its end.
    pub timeline: Option<&'static str>,
}

struct Parameter {
    name: &'static str,
    form: Form,
    description: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Positional,
    /// A flag with a value. It has the parameter's name.
    Flag,
    /// A flag without a value.
    Switch,
}

const fn parameter(name: &'static str, form: Form, description: &'static str) -> Parameter {
    Parameter { name, form, description }
}

const KIND: Parameter = parameter("kind", Form::Positional, "A kind as kubectl takes it, such as deployment");
const NAME: Parameter = parameter("name", Form::Positional, "The object's name. It needs `kind`");
const NAMESPACE: Parameter = parameter("namespace", Form::Flag, "The namespace. The default is all of them");
const AT: Parameter =
    parameter("at", Form::Flag, "An RFC 3339 time, or an age such as 10m. The default is the end of the recording");
const SINCE: Parameter = parameter("since", Form::Flag, "The start, as an RFC 3339 time or an age such as 2h");
const UNTIL: Parameter = parameter("until", Form::Flag, "The end, as an RFC 3339 time or an age such as 10m");

const DEFAULTS: Definition = Definition {
    name: "",
    description: "",
    subcommand: &[],
    parameters: &[],
    required: &[],
    takes_audit_logs: true,
    timeline: None,
};

pub const TOOLS: [Definition; 8] = [
    Definition {
        name: "health",
        description: "What is failing, progressing or suspended in the cluster, with likely causes, and what was not \
                      recorded. Start here.",
        subcommand: &["view", "health"],
        parameters: &[NAMESPACE, AT],
        takes_audit_logs: false,
        ..DEFAULTS
    },
    Definition {
        name: "why",
        description: "Why one object is failing, or everything that is: symptoms, the chain of related objects, and the \
                      changes that began it, best first. Empty `causes` means that nothing recorded explains it.",
        subcommand: &["why"],
        parameters: &[KIND, NAME, NAMESPACE, AT],
        ..DEFAULTS
    },
    Definition {
        name: "changes",
        description: "What people and automation changed, in order of time, with the writer and the changed fields.",
        subcommand: &["changes"],
        parameters: &[
            SINCE,
            UNTIL,
            NAMESPACE,
            parameter("kind", Form::Flag, "Only this kind, as kubectl takes it"),
            parameter("by", Form::Flag, "Only users and field managers whose name contains this"),
            parameter("all", Form::Switch, "Also what controllers did in answer, which `hidden` counts"),
        ],
        timeline: Some("changes"),
        ..DEFAULTS
    },
    Definition {
        name: "findings",
        description: "The faults that driftlog's rules found, each with an id for `explain`.",
        subcommand: &["findings"],
        parameters: &[NAMESPACE, AT, parameter("all", Form::Switch, "Also resolved and silenced findings")],
        takes_audit_logs: false,
        ..DEFAULTS
    },
    Definition {
        name: "explain",
        description: "The trigger, the evidence and the outcome of one finding or corrective command.",
        subcommand: &["explain"],
        parameters: &[parameter("id", Form::Positional, "The id that `findings` gives")],
        required: &["id"],
        ..DEFAULTS
    },
    Definition {
        name: "history",
        description: "Each version of one object, with what changed in it and who wrote it.",
        subcommand: &["history"],
        parameters: &[
            KIND,
            NAME,
            NAMESPACE,
            SINCE,
            UNTIL,
            parameter("field", Form::Flag, "Only this field, such as spec.replicas"),
        ],
        required: &["kind", "name"],
        timeline: Some("versions"),
        ..DEFAULTS
    },
    Definition {
        name: "get",
        description: "Objects as they were at one moment, with their secrets redacted.",
        subcommand: &["get"],
        parameters: &[
            KIND,
            NAME,
            NAMESPACE,
            AT,
            parameter("selector", Form::Flag, "A label selector, such as app=web"),
        ],
        required: &["kind"],
        takes_audit_logs: false,
        ..DEFAULTS
    },
    Definition {
        name: "diff",
        description: "The objects and fields that differ between two moments, status included.",
        subcommand: &["diff"],
        parameters: &[
            KIND,
            NAME,
            NAMESPACE,
            parameter("from", Form::Flag, "The earlier moment, as an RFC 3339 time or an age such as 1h"),
            parameter("to", Form::Flag, "The later moment. The default is the end of the recording"),
        ],
        required: &["from"],
        ..DEFAULTS
    },
];

impl Definition {
    pub fn to_tool(&self) -> Tool {
        let properties = self.parameters.iter().map(|Parameter { name, form, description }| {
            (
                *name,
                json!({"type": if *form == Form::Switch { "boolean" } else { "string" }, "description": description}),
            )
        });
        let schema = JsonObject::from_iter([
            ("type".into(), "object".into()),
            ("properties".into(), Value::from_iter(properties)),
            ("required".into(), self.required.into()),
            ("additionalProperties".into(), false.into()),
        ]);
        let annotations = ToolAnnotations::new().read_only(true).destructive(false).open_world(false);
        Tool::new(self.name, self.description, schema).with_annotations(annotations)
    }

    /// The subcommand with its flags, and the positional arguments, which must come after a `--`.
    pub fn command_line(&self, arguments: &JsonObject) -> Result<[Vec<String>; 2], String> {
        let given = |name: &str| arguments.get(name).filter(|value| !value.is_null() && *value != "");
        if let Some(unknown) = arguments.keys().find(|name| self.parameters.iter().all(|known| known.name != *name)) {
            let known = Vec::from_iter(self.parameters.iter().map(|parameter| parameter.name)).join(", ");
            return Err(format!("{} has no argument {unknown:.60?}; it takes {known}", self.name));
        }
        let mut needed = self.required.iter().copied().chain(given("name").map(|_| "kind"));
        if let Some(name) = needed.find(|name| given(name).is_none()) {
            return Err(format!("{} needs the argument {name}", self.name));
        }

        let mut flags = Vec::from_iter(self.subcommand.iter().chain(&["--output=json"]).map(ToString::to_string));
        let mut positional = Vec::new();
        for Parameter { name, form, .. } in self.parameters {
            match (form, given(name)) {
                (_, None) | (Form::Switch, Some(Value::Bool(false))) => {}
                (Form::Switch, Some(Value::Bool(true))) => flags.push(format!("--{name}")),
                (Form::Switch, _) => return Err(format!("{name} must be true or false")),
                (_, Some(Value::String(text))) if text.len() > MAX_ARGUMENT_BYTES || text.contains('\0') => {
                    return Err(format!("{name} must be text of at most {MAX_ARGUMENT_BYTES} bytes"));
                }
                (Form::Flag, Some(Value::String(text))) => flags.push(format!("--{name}={text}")),
                (Form::Positional, Some(Value::String(text))) => positional.push(text.clone()),
                _ => return Err(format!("{name} must be a string")),
            }
        }
        // Otherwise `get` would read the kubeconfig for its default namespace.
        if self.name == "get" && given("namespace").is_none() {
            flags.push("--all-namespaces".into());
        }
        Ok([flags, positional])
    }
}
