//! Recognizes the fields of a spec that are meant for pods. A new value in one is expected in a child with no precedent.

use serde_json::Value;

use super::super::family;
use super::super::leaves::leaves_of;
use super::edit::Edit;
use crate::object::untyped::items;
use crate::{Object, ObjectKey};

/// An operator that has these at the top of its spec, and runs pods, means them for those pods.
const POD_SETTINGS: [&str; 12] = [
    "affinity",
    "hostAliases",
    "image",
    "imagePullSecrets",
    "nodeSelector",
    "priorityClassName",
    "resources",
    "runtimeClassName",
    "securityContext",
    "terminationGracePeriodSeconds",
    "tolerations",
    "topologySpreadConstraints",
];

/// The child that should get the new value, if the edit sets something for pods.
pub(super) fn child_meant<'a>(subject: &Object, children: &[&'a Object], edit: &Edit) -> Option<&'a ObjectKey> {
    // An explicit `false` is the default of every switch in a pod's spec.
    edit.new.as_ref().filter(|new| new.text != "false")?;
    let intent = subject.intent();
    let keys = Vec::from_iter(edit.field.split(['.', '[']));
    let child = match template_around(&intent, &keys) {
        Some(template) => children.iter().find(|child| has_containers_of(child, template)),
        None if is_pod_setting(&intent, &keys) => children.iter().find(|child| family::is_workload(&child.key().kind)),
        None => None,
    };
    child.map(|child| child.key())
}

/// `resources` can also be a list of objects to manage.
fn is_pod_setting(intent: &Value, keys: &[&str]) -> bool {
    let ["spec", name, ..] = keys else { return false };
    POD_SETTINGS.contains(name) && (*name != "resources" || intent["spec"][name].is_object())
}

/// The pod template that the field with these keys is in.
fn template_around<'a>(intent: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    let ancestors = keys.iter().scan(intent, |value, key| {
        *value = &value[key];
        Some(*value)
    });
    ancestors.into_iter().find(|value| value["spec"]["containers"].is_array())
}

/// A template can also be for pods that run later, such as those of a backup. One that is in use has a copy in a child.
fn has_containers_of(child: &Object, template: &Value) -> bool {
    let intent = child.intent();
    let leaves = leaves_of(&intent);
    let has = |key: &str, value: &Value| {
        leaves.iter().any(|leaf| leaf.keys.ends_with(&["containers", key]) && leaf.value == value)
    };
    let mut containers = items(&template["spec"]["containers"]).peekable();
    containers.peek().is_some() && containers.all(|it| has("name", &it["name"]) && has("image", &it["image"]))
}
