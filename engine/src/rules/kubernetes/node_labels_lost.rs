//! A Node that came back under its old name, without what a person had put on it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::managers::is_person;
use crate::rules::framework::{Context, Fault, Need, Plan, Step, Verdict, join_limited};
use crate::rules::kubernetes::kinds::Node;
use crate::rules::openshift::hooks::is_reserved_node_label;
use crate::{Object, Right, RuleInfo, Span, Verb};

pub(crate) static RULE: RuleInfo = RuleInfo {
    name: "node-labels-lost",
    summary: "a Node came back without the labels or taints that a person had put on it",
    grace: Span::minutes(5),
    needs: &[Need::subject::<Node>()],
    evaluate,
    keeps_notes_for: Some(Span::days(7)),
    rights: &[Right::to::<Node>(Verb::Patch)],
    ..RuleInfo::DEFAULT
};

const NOTE: &str = "marks";
/// Keys that the platform sets. They decide where managedFields do not: there are none, or the key is a taint's.
const PLATFORM: [&str; 9] = [
    "kubernetes.io",
    "k8s.io",
    "openshift.io",
    "karpenter.sh",
    "amazonaws.com",
    "google.com",
    "azure.com",
    "gke.io",
    "ClusterAutoscaler",
];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Marks {
    labels: BTreeMap<String, String>,
    /// By key and effect.
    taints: BTreeMap<String, Value>,
}

impl Marks {
    fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.taints.is_empty()
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Noted {
    uid: String,
    /// What a person put on the node with that uid.
    kept: Marks,
    /// What an earlier node had and this one has never had.
    lost: Marks,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Outline<'a> {
    metadata: Metadata<'a>,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Metadata<'a> {
    labels: Option<BTreeMap<String, String>>,
    managed_fields: Vec<Entry<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Entry<'a> {
    #[serde(default)]
    manager: String,
    fields_v1: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    taints: Option<Vec<Value>>,
}

fn is_of_platform(key: &str) -> bool {
    let domain = key.split('/').next().unwrap_or_default();
    PLATFORM.iter().any(|ending| domain.ends_with(ending))
}

fn taint_key(taint: &Value) -> String {
    format!("{}:{}", taint["key"].as_str().unwrap_or_default(), taint["effect"].as_str().unwrap_or_default())
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let Outline { metadata, spec } = serde_json::from_slice(subject.json()).ok()?;
    let (labels, taints) = (metadata.labels.unwrap_or_default(), spec.taints.unwrap_or_default());
    let mut noted: Noted = cx.note(subject, NOTE).and_then(|note| serde_json::from_str(&note).ok()).unwrap_or_default();
    if noted.uid != subject.uid() {
        noted.lost.labels.append(&mut noted.kept.labels);
        noted.lost.taints.append(&mut noted.kept.taints);
        noted.uid = subject.uid().into();
    }
    noted.lost.labels.retain(|key, _| !labels.contains_key(key));
    noted.lost.taints.retain(|key, _| taints.iter().all(|taint| taint_key(taint) != *key));
    noted.kept = put_by_people(&labels, &taints, &metadata.managed_fields, &noted.kept);
    if noted.kept.is_empty() && noted.lost.is_empty() {
        cx.remove_note(NOTE);
    } else {
        cx.set_note(NOTE, json!(noted));
    }
    Some(if noted.lost.is_empty() { Verdict::HEALTHY } else { restore(subject, noted.lost, taints) })
}

fn put_by_people(labels: &BTreeMap<String, String>, taints: &[Value], entries: &[Entry], known: &Marks) -> Marks {
    let of_people = entries.iter().filter(|entry| is_person(&entry.manager));
    let owned: Vec<Value> = of_people.filter_map(|entry| serde_json::from_str(entry.fields_v1?.get()).ok()).collect();
    let is_theirs = |key: &str| match entries {
        [] => !is_of_platform(key),
        _ => owned.iter().any(|fields| !fields["f:metadata"]["f:labels"][format!("f:{key}")].is_null()),
    };
    // The taints are one field, which belongs to whoever wrote any of them last. So a taint stays a person's once seen so.
    let owns_taints = entries.is_empty() || owned.iter().any(|fields| !fields["f:spec"]["f:taints"].is_null());
    let is_their_taint = |taint: &&Value| {
        let key = taint["key"].as_str().unwrap_or_default();
        let is_role = key.starts_with("node-role.kubernetes.io/") && !entries.is_empty();
        known.taints.contains_key(&taint_key(taint)) || owns_taints && (is_role || !is_of_platform(key))
    };
    let is_kept = |key: &String| is_theirs(key) && !is_reserved_node_label(key);
    let bare = |taint: &Value| json!({"key": taint["key"], "value": taint["value"].as_str().unwrap_or_default(), "effect": taint["effect"]});
    Marks {
        labels: labels
            .iter()
            .filter(|(key, _)| is_kept(key))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect(),
        taints: taints.iter().filter(is_their_taint).map(|taint| (taint_key(taint), bare(taint))).collect(),
    }
}

fn restore(node: &Object, lost: Marks, mut taints: Vec<Value>) -> Verdict {
    let labels = lost.labels.iter().map(|(key, value)| format!("label {key}={value}"));
    let names = join_limited(labels.chain(lost.taints.keys().map(|key| format!("taint {key}"))), ", ");
    let mut patch = json!({});
    if !lost.labels.is_empty() {
        patch["metadata"] = json!({"labels": lost.labels});
    }
    if !lost.taints.is_empty() {
        taints.extend(lost.taints.values().cloned());
        patch["spec"] = json!({"taints": taints});
    }
    let plan = Plan::new(format!("put back {names}"), json!(lost), [Step::patch(node, patch)]).needs_approval(true);
    let advice =
        "If the new machine has the old one's job, approve the command. Then add these to whatever makes the node.";
    Fault::new("LabelsLost", format!("it came back as a new object, without {names}"), advice).remedied_by(Some(plan))
}
