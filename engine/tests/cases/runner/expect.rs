//! What a case can observe, and how it is compared with what the case wants.
//!
//! A map wants those fields and no matter which others; null wants none and `"*"` any. A list wants as many items, in
//! order. Against text, a list wants each of its words in it, and none that starts with `!`. Against a finding or a
//! command, text wants its headline, the field `is`.

use driftlog_engine::{Command, Decision, Finding, Remedy, Time};
use serde_json::{Value, json};

use super::objects::start;
use super::server::Server;

/// All that was decided, in the order in which it first was.
#[derive(Default)]
pub struct Journal {
    pub findings: Vec<Finding>,
    pub remedies: Vec<Remedy>,
    pub writes: Vec<String>,
}

impl Journal {
    pub fn take(&mut self, decision: &Decision, now: Time, server: &Server) {
        match decision {
            Decision::Finding(finding) => upsert(&mut self.findings, finding, |known| known.id == finding.id),
            Decision::Dropped { finding, .. } => self.findings.retain(|known| known.id != *finding),
            Decision::Remedy(remedy) => {
                remedy.commands.iter().for_each(|command| assert!(is_allowed(remedy, command), "{command:?}"));
                upsert(&mut self.remedies, remedy, |known| known.id == remedy.id);
            }
            Decision::Write(write) => {
                self.writes.push(format!("{} {} {}", now - start(), write.verb, server.alias_of(&write.target.key)));
            }
            _ => {}
        }
    }

    /// As recorded, with the headline `ALIAS STATE REASON` and the aliases that the evidence `cites`.
    pub fn findings(&self, server: &Server) -> Value {
        // It has tests of its own, and would join in whenever a case raises a generation.
        let shown = self.findings.iter().filter(|finding| finding.rule != "stale-generation").map(|finding| {
            let mut shown = json!(finding);
            shown["is"] =
                json!(format!("{} {} {}", server.alias_of(&finding.subject.key), finding.state, finding.reason));
            let cited: Vec<_> =
                finding.evidence.objects.iter().map(|cited| server.alias_of(&cited.object.key)).collect();
            shown["cites"] = json!(cited.join(" "));
            shown["evidence"] = Value::Null;
            shown
        });
        shown.collect()
    }

    /// As recorded, over the fields of their remedy, with the headline `VERB ALIAS STATE`.
    pub fn commands(&self, server: &Server) -> Value {
        let commands = self.remedies.iter().flat_map(|remedy| remedy.commands.iter().map(move |own| (remedy, own)));
        let shown = commands.map(|(remedy, command)| {
            let mut shown = json!(remedy);
            let is = format!("{} {} {}", command.verb, server.alias_of(&command.target.key), command.state);
            json_patch::merge(&mut shown, &json!(command));
            json_patch::merge(&mut shown, &json!({"is": is, "commands": null, "evidence": null}));
            shown
        });
        shown.collect()
    }
}

/// All that a rule may ever do. So none writes a CSV, a CRD, RBAC, an owner or a container's variables.
fn is_allowed(remedy: &Remedy, Command { verb, target, body, .. }: &Command) -> bool {
    let is_harmless = body["metadata"]["ownerReferences"].is_null() && body["spec"]["template"]["spec"].is_null();
    is_harmless
        && match (verb.as_str(), target.key.kind.name.as_str()) {
            ("patch", "HostedCluster" | "Deployment" | "Node" | "Config") => true,
            ("patch", "OperatorCondition")
            | ("delete", "Subscription" | "ClusterServiceVersion" | "Deployment")
            | ("create", "Subscription") => remedy.needs_approval,
            _ => false,
        }
}

fn upsert<T: Clone>(list: &mut Vec<T>, item: &T, is_same: impl Fn(&T) -> bool) {
    match list.iter_mut().find(|known| is_same(known)) {
        Some(known) => known.clone_from(item),
        None => list.push(item.clone()),
    }
}

/// Names the first place where `actual` is not as wanted.
pub fn compare(path: &str, actual: &Value, wanted: &Value) -> Result<(), String> {
    let fits = match (actual, wanted) {
        (Value::Object(_), Value::Object(fields)) => {
            return fields
                .iter()
                .try_for_each(|(name, wanted)| compare(&format!("{path}.{name}"), &actual[name], wanted));
        }
        (Value::Array(items), Value::Array(wanted)) if items.len() == wanted.len() => {
            let mut pairs = items.iter().zip(wanted).enumerate();
            return pairs.try_for_each(|(at, (item, wanted))| compare(&format!("{path}[{at}]"), item, wanted));
        }
        (Value::Array(items), Value::Number(count)) => count.as_u64() == Some(items.len() as u64),
        (Value::String(text), Value::Array(words)) => words
            .iter()
            .map(|word| word.as_str().unwrap())
            .all(|word| word.strip_prefix('!').map_or_else(|| text.contains(word), |word| !text.contains(word))),
        (_, Value::String(any)) if any == "*" => !actual.is_null() && actual != "",
        (Value::Object(_), Value::String(_)) => actual["is"] == *wanted,
        _ => actual == wanted,
    };
    if fits { Ok(()) } else { Err(format!("{path} is {}, not {wanted}", brief(actual))) }
}

fn brief(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(brief).collect(),
        _ if value["hold"].is_object() => json!([value["is"], value["hold"]]),
        _ => value.get("is").unwrap_or(value).clone(),
    }
}
