//! What a case can observe, and how it is compared with what the case wants.
//!
//! | The case writes | It matches |
//! |---|---|
//! | a map | a map whose fields of those names match, whatever other fields it has |
//! | null | an absent field |
//! | `"*"` | any value but null or empty text |
//! | a list | a list of as many items that match in order |
//! | a list of words | text that contains each word, and none of those that start with `!` |
//! | a number | that number, or a list of that length |
//! | text | that text, or a finding or command whose headline, the field `is`, is that text |

use driftlog_engine::{Command, Decision, Finding, Remedy, Time};
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::notation::start_time;

/// The latest version of each finding and remedy, in the order in which they first appeared, and every write.
#[derive(Default)]
pub struct DecisionLog {
    pub findings: Vec<Finding>,
    pub remedies: Vec<Remedy>,
    pub writes: Vec<String>,
}

impl DecisionLog {
    pub fn add(&mut self, decision: &Decision, now: Time, cluster: &Cluster) {
        match decision {
            Decision::Finding(finding) => upsert(&mut self.findings, finding, |known| known.id == finding.id),
            Decision::Dropped { finding, .. } => self.findings.retain(|known| known.id != *finding),
            Decision::Remedy(remedy) => {
                for command in &remedy.commands {
                    assert!(is_allowed(remedy, command), "no rule may send {command:?}");
                }
                upsert(&mut self.remedies, remedy, |known| known.id == remedy.id);
            }
            Decision::Write(write) => {
                self.writes.push(format!(
                    "{} {} {}",
                    now - start_time(),
                    write.verb,
                    cluster.alias_of(&write.target.key)
                ));
            }
            _ => {}
        }
    }

    /// Each finding as recorded, plus `is`, which reads `ALIAS STATE REASON`, and of its evidence `history`, and
    /// `cites`, the aliases of the objects.
    pub fn findings(&self, cluster: &Cluster) -> Value {
        // The rule stale-generation has tests of its own, and would add a finding to each case that raises a generation.
        let shown = self.findings.iter().filter(|finding| finding.rule != "stale-generation").map(|finding| {
            let mut shown = json!(finding);
            shown["is"] =
                json!(format!("{} {} {}", cluster.alias_of(&finding.subject.key), finding.state, finding.reason));
            let cited: Vec<_> =
                finding.evidence.objects.iter().map(|cited| cluster.alias_of(&cited.object.key)).collect();
            shown["cites"] = json!(cited.join(" "));
            shown["history"] = json!(finding.evidence.history);
            shown["evidence"] = Value::Null;
            shown
        });
        shown.collect()
    }

    /// Each command as recorded, merged over the fields of its remedy, plus `is`, which reads `VERB ALIAS STATE`.
    pub fn commands(&self, cluster: &Cluster) -> Value {
        let commands = self.remedies.iter().flat_map(|remedy| remedy.commands.iter().map(move |own| (remedy, own)));
        let shown = commands.map(|(remedy, command)| {
            let mut shown = json!(remedy);
            let is = format!("{} {} {}", command.verb, cluster.alias_of(&command.target.key), command.state);
            json_patch::merge(&mut shown, &json!(command));
            json_patch::merge(&mut shown, &json!({"is": is, "commands": null, "evidence": null}));
            shown
        });
        shown.collect()
    }
}

/// Lists all that a built-in rule may ever do. None may patch a CSV, a CRD, RBAC, an owner or a container's variables.
fn is_allowed(remedy: &Remedy, Command { verb, target, body, .. }: &Command) -> bool {
    let is_harmless = body["metadata"]["ownerReferences"].is_null() && body["spec"]["template"]["spec"].is_null();
    is_harmless
        && match (verb.as_str(), target.key.kind.name.as_str()) {
            ("patch", "HostedCluster" | "Deployment" | "Node" | "Config") => true,
            ("patch", "OperatorCondition" | "StatefulSet" | "DaemonSet")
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
    let is_match = match (actual, wanted) {
        (Value::Object(_), Value::Object(fields)) => {
            return fields
                .iter()
                .try_for_each(|(name, wanted)| compare(&format!("{path}.{name}"), &actual[name], wanted));
        }
        (Value::Array(items), Value::Array(wanted)) if items.len() == wanted.len() => {
            let mut pairs = items.iter().zip(wanted).enumerate();
            return pairs.try_for_each(|(index, (item, wanted))| compare(&format!("{path}[{index}]"), item, wanted));
        }
        (Value::Array(items), Value::Number(count)) => count.as_u64() == Some(items.len() as u64),
        (Value::String(text), Value::Array(words)) => words.iter().all(|word| has_word(text, word.as_str().unwrap())),
        (_, Value::String(any)) if any == "*" => !actual.is_null() && actual != "",
        (Value::Object(_), Value::String(_)) => actual["is"] == *wanted,
        _ => actual == wanted,
    };
    if is_match { Ok(()) } else { Err(format!("{path} is {}, not {wanted}", brief(actual))) }
}

/// A word that starts with `!` must be absent.
fn has_word(text: &str, word: &str) -> bool {
    match word.strip_prefix('!') {
        Some(unwanted) => !text.contains(unwanted),
        None => text.contains(word),
    }
}

/// Shortens findings and commands to their headlines, for the message of a failure.
fn brief(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(brief).collect(),
        _ if value["hold"].is_object() => json!([value["is"], value["hold"]]),
        _ => value.get("is").unwrap_or(value).clone(),
    }
}
