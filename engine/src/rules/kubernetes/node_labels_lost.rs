//! Finds a Node that was recreated under its old name, without the labels and taints that a person had put on it.
//!
//! The rule keeps a note of what people put on each Node. The note outlives the Node by a week, so that it can be
//! compared with the next Node of that name.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::kinds::Node;
use crate::is_manual_tool;
use crate::object::managed_fields::ManagedFieldsEntry;
use crate::rules::framework::{Context, Fault, Need, Plan, Step, Verdict, join_limited};
use crate::rules::openshift::facts::is_reserved_node_label;
use crate::{Object, ObjectText, Right, RuleInfo, Span, Verb};

pub(super) static RULE: RuleInfo = RuleInfo {
    name: "node-labels-lost",
    summary: "a Node came back without the labels or taints that a person had put on it",
    grace: Span::minutes(5),
    needs: &[Need::subject::<Node>()],
    rights: &[Right::to::<Node>(Verb::Patch)],
    evaluate,
    keeps_notes_for: Some(Span::days(7)),
    ..RuleInfo::DEFAULT
};

/// The note that holds a [`NodeNote`] as JSON.
const NOTE: &str = "marks";
/// The endings of the domains of keys that the platform sets. They tell its keys from a person's where managedFields
/// cannot: for taints, and on a Node that has no managedFields.
const PLATFORM_DOMAINS: [&str; 9] = [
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

/// The log records this, so its field names must stay.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct NodeNote {
    uid: String,
    /// What people put on the Node with that uid.
    kept: LabelsAndTaints,
    /// What an earlier Node of this name had, and this one has never had.
    lost: LabelsAndTaints,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct LabelsAndTaints {
    labels: BTreeMap<String, String>,
    /// By [`taint_id`].
    taints: BTreeMap<String, Value>,
}

impl LabelsAndTaints {
    fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.taints.is_empty()
    }
}

/// What the rule reads of a Node.
struct NodeFields<'a> {
    labels: BTreeMap<String, String>,
    taints: Vec<Value>,
    managed_fields: Vec<ManagedFieldsEntry<'a>>,
}

impl NodeFields<'_> {
    /// Returns `None` if a field has the wrong type. It runs on every event of a Node, so it skips the large status.
    fn read(node: &ObjectText) -> Option<NodeFields<'_>> {
        #[derive(Deserialize)]
        struct Spec {
            taints: Option<Vec<Value>>,
        }

        let labels = match node.metadata_field("labels") {
            Some(labels) => labels.parse::<Option<_>>()?,
            None => None,
        };
        let taints = match node.root().get("spec") {
            Some(spec) => spec.parse::<Spec>()?.taints,
            None => None,
        };
        let managed_fields = node.managed_fields();
        if managed_fields.is_empty()
            && let Some(list) = node.metadata_field("managedFields")
        {
            list.parse::<Vec<IgnoredAny>>()?;
        }
        Some(NodeFields { labels: labels.unwrap_or_default(), taints: taints.unwrap_or_default(), managed_fields })
    }

    fn is_owned_by_a_person(&self, path: &[&str]) -> bool {
        self.managed_fields
            .iter()
            .any(|entry| entry.manager.as_deref().is_some_and(is_manual_tool) && entry.names_field(path))
    }

    fn labels_set_by_people(&self) -> BTreeMap<String, String> {
        let is_set_by_a_person = |key: &str| {
            if self.managed_fields.is_empty() {
                !is_platform_key(key)
            } else {
                self.is_owned_by_a_person(&["metadata", "labels", key])
            }
        };
        let labels = self.labels.iter().filter(|(key, _)| is_set_by_a_person(key) && !is_reserved_node_label(key));
        labels.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// All taints are one field, which belongs to whoever last wrote any of them. So a taint that is in `known` as a
    /// person's stays a person's, whoever owns the field now.
    fn taints_set_by_people(&self, known: &BTreeMap<String, Value>) -> BTreeMap<String, Value> {
        let has_managed_fields = !self.managed_fields.is_empty();
        let may_be_by_a_person = !has_managed_fields || self.is_owned_by_a_person(&["spec", "taints"]);

        let mut taints = BTreeMap::new();
        for taint in &self.taints {
            let id = taint_id(taint);
            let key = taint["key"].as_str().unwrap_or_default();
            let is_role = has_managed_fields && key.starts_with("node-role.kubernetes.io/");
            if known.contains_key(&id) || may_be_by_a_person && (is_role || !is_platform_key(key)) {
                let value = taint["value"].as_str().unwrap_or_default();
                taints.insert(id, json!({"key": taint["key"], "value": value, "effect": taint["effect"]}));
            }
        }
        taints
    }
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let text = subject.text();
    let node = NodeFields::read(&text)?;
    let mut note: NodeNote =
        cx.note(subject, NOTE).and_then(|note| serde_json::from_str(&note).ok()).unwrap_or_default();

    if note.uid != subject.uid() {
        note.lost.labels.append(&mut note.kept.labels);
        note.lost.taints.append(&mut note.kept.taints);
        note.uid = subject.uid().into();
    }
    note.lost.labels.retain(|key, _| !node.labels.contains_key(key));
    note.lost.taints.retain(|id, _| node.taints.iter().all(|taint| taint_id(taint) != *id));
    note.kept.labels = node.labels_set_by_people();
    note.kept.taints = node.taints_set_by_people(&note.kept.taints);

    if note.kept.is_empty() && note.lost.is_empty() {
        cx.remove_note(NOTE);
    } else {
        cx.set_note(NOTE, json!(note));
    }
    Some(if note.lost.is_empty() { Verdict::HEALTHY } else { restore(subject, &note.lost, node.taints) })
}

/// The fault, with the patch that adds what was lost to the Node's labels and to its current `taints`.
fn restore(node: &Object, lost: &LabelsAndTaints, mut taints: Vec<Value>) -> Verdict {
    let mut patch = json!({});
    if !lost.labels.is_empty() {
        patch["metadata"] = json!({"labels": lost.labels});
    }
    if !lost.taints.is_empty() {
        taints.extend(lost.taints.values().cloned());
        patch["spec"] = json!({"taints": taints});
    }

    let labels = lost.labels.iter().map(|(key, value)| format!("label {key}={value}"));
    let names = join_limited(labels.chain(lost.taints.keys().map(|id| format!("taint {id}"))), ", ");
    let plan = Plan::new(format!("put back {names}"), json!(lost), [Step::patch(node, patch)]).needs_approval(true);
    let advice =
        "If the new machine has the old one's job, approve the command. Then add these to whatever makes the node.";
    Fault::new("LabelsLost", format!("it came back as a new object, without {names}"), advice).remedied_by(Some(plan))
}

fn is_platform_key(key: &str) -> bool {
    let domain = key.split('/').next().unwrap_or_default();
    PLATFORM_DOMAINS.iter().any(|ending| domain.ends_with(ending))
}

/// A taint is identified by its key and its effect, such as `dedicated:NoSchedule`.
fn taint_id(taint: &Value) -> String {
    format!("{}:{}", taint["key"].as_str().unwrap_or_default(), taint["effect"].as_str().unwrap_or_default())
}
