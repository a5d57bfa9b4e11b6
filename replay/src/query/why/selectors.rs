//! Evaluates label selectors and a pod's constraints on its node, for any version of either side.

use serde_json::{Value, json};

use crate::query::fields::{items, text};

/// Whether labels meet a selector that has `matchLabels` and `matchExpressions`.
pub(super) fn selects(selector: &Value, labels: &Value) -> bool {
    has_all(labels, &selector["matchLabels"]) && items(&selector["matchExpressions"]).all(|it| meets(it, labels))
}

fn has_all(labels: &Value, wanted: &Value) -> bool {
    wanted.as_object().into_iter().flatten().all(|(name, value)| labels[name] == *value)
}

fn meets(requirement: &Value, labels: &Value) -> bool {
    let value = &labels[text(&requirement["key"])];
    let is_listed = items(&requirement["values"]).any(|listed| listed == value);
    let numbers = || text(value).parse::<i64>().ok().zip(text(&requirement["values"][0]).parse::<i64>().ok());
    match text(&requirement["operator"]) {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => !value.is_null(),
        "DoesNotExist" => value.is_null(),
        "Gt" => numbers().is_some_and(|(own, bound)| own > bound),
        "Lt" => numbers().is_some_and(|(own, bound)| own < bound),
        _ => false,
    }
}

/// Which of a pod's selectors a node does not meet, or `None` if it meets them all.
pub(super) fn unmet_selector(spec: &Value, node_name: &str, node: &Value) -> Option<String> {
    let labels = &node["metadata"]["labels"];
    let mut wanted = spec["nodeSelector"].as_object().into_iter().flatten();
    if let Some((name, value)) = wanted.find(|(name, value)| labels[name] != **value) {
        return Some(format!("lacks the label {name}={}", text(value)));
    }
    let required = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    let fields = json!({"metadata.name": node_name});
    let is_met = |term: &Value| selects(term, labels) && items(&term["matchFields"]).all(|it| meets(it, &fields));
    let is_unmet = required.is_object() && !items(&required["nodeSelectorTerms"]).any(is_met);
    is_unmet.then(|| "does not match the pod's node affinity".into())
}

/// Why a pod with this spec may not be placed on a node, or `None` if it may. Free room is not considered, and nor
/// are the taints with which Kubernetes mirrors a node's readiness and its cordon.
pub(super) fn obstacle(spec: &Value, node_name: &str, node: &Value) -> Option<String> {
    if let Some(unmet) = unmet_selector(spec, node_name, node) {
        return Some(unmet);
    }
    let cordon = json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"});
    if node["spec"]["unschedulable"] == true && !is_tolerated(&cordon, spec) {
        return Some("is cordoned".into());
    }
    let mirrors_condition = |taint: &Value| {
        let condition = text(&taint["key"]).strip_prefix("node.kubernetes.io/");
        condition.is_some_and(|name| ["not-ready", "unreachable", "unschedulable"].contains(&name))
    };
    let mut taints = items(&node["spec"]["taints"]).filter(|it| it["effect"] != "PreferNoSchedule");
    let taint = taints.find(|taint| !mirrors_condition(taint) && !is_tolerated(taint, spec))?;
    Some(format!("has the untolerated taint {}", text(&taint["key"])))
}

fn is_tolerated(taint: &Value, spec: &Value) -> bool {
    items(&spec["tolerations"]).any(|toleration| {
        let is_same = |field: &str| text(&toleration[field]) == text(&taint[field]);
        let covers = |field: &str| text(&toleration[field]).is_empty() || is_same(field);
        covers("effect") && covers("key") && (toleration["operator"] == "Exists" || is_same("value"))
    })
}
