//! Field-level differences between two versions. List items are matched by their key, not by their position.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Map, Value};

/// The fields that name an item of a list, best first. Several together, where one is not unique.
const ITEM_KEYS: [&[&str]; 13] = [
    &["mountPath"],
    &["name"],
    &["type"],
    &["key"],
    &["key", "effect"],
    &["containerPort"],
    &["port"],
    &["ip"],
    &["source"],
    &["uid"],
    &["kind", "name"],
    &["manager", "operation"],
    &["version", "startedTime"],
];

/// Fields that change with no news in them.
const HEARTBEATS: [&str; 6] =
    ["lastHeartbeatTime", "lastProbeTime", "lastUpdateTime", "lastUpdated", "lastTransitionTime", "renewTime"];
const BOOKKEEPING: [&str; 7] = [
    "metadata.resourceVersion",
    "metadata.managedFields",
    "metadata.generation",
    "status.observedGeneration",
    r#"metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]"#,
    r#"metadata.annotations["control-plane.alpha.kubernetes.io/leader"]"#,
    r#"metadata.annotations["endpoints.kubernetes.io/last-change-trigger-time"]"#,
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Noise {
    Hidden,
    Shown,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FieldChange {
    /// As `history --field` takes it.
    pub path: String,
    /// `None` where the field is absent.
    pub from: Option<Value>,
    pub to: Option<Value>,
}

pub fn differences(before: &Value, after: &Value, noise: Noise) -> Vec<FieldChange> {
    let mut walk = Walk { noise, found: Vec::new() };
    walk.value(String::new(), Some(before), Some(after));
    walk.found
}

struct Walk {
    noise: Noise,
    found: Vec<FieldChange>,
}

impl Walk {
    fn value(&mut self, path: String, before: Option<&Value>, after: Option<&Value>) {
        let (before, after) = (before.filter(|value| !value.is_null()), after.filter(|value| !value.is_null()));
        if before == after || self.noise == Noise::Hidden && BOOKKEEPING.contains(&path.as_str()) {
            return;
        }
        let (none, is_item) = (Map::new(), path.ends_with(']') && !path.ends_with("\"]"));
        let found = self.found.len();
        match (before, after) {
            (Some(Value::Object(before)), Some(Value::Object(after))) => return self.fields(&path, before, after),
            (Some(Value::Array(before)), Some(Value::Array(after))) => return self.items(path, before, after),
            (None, Some(Value::Object(after))) if !is_item => self.fields(&path, &none, after),
            (Some(Value::Object(before)), None) if !is_item => self.fields(&path, before, &none),
            _ => {}
        }
        let has_fields = before.or(after).and_then(Value::as_object).is_some_and(|fields| !fields.is_empty());
        if self.found.len() == found && (is_item || !has_fields || before.is_some() && after.is_some()) {
            self.found.push(FieldChange { path, from: before.cloned(), to: after.cloned() });
        }
    }

    fn fields(&mut self, path: &str, before: &Map<String, Value>, after: &Map<String, Value>) {
        for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let is_condition_note = name == "observedGeneration" && path.starts_with("status.conditions");
            if self.noise == Noise::Hidden && (HEARTBEATS.contains(&name.as_str()) || is_condition_note) {
                continue;
            }
            let is_plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
            let path = match (is_plain, path) {
                (true, "") => name.clone(),
                (true, _) => format!("{path}.{name}"),
                (false, _) => format!("{path}[{}]", Value::from(name.as_str())),
            };
            self.value(path, before.get(name), after.get(name));
        }
    }

    fn items(&mut self, path: String, before: &[Value], after: &[Value]) {
        let keyed = ITEM_KEYS.iter().find_map(|key| Some((labels(key, before)?, labels(key, after)?)));
        let found = self.found.len();
        match keyed {
            Some((old, new)) => {
                let item = |labels: &[String], items, label| {
                    labels.iter().position(|own| own == label).and_then(|at| <[Value]>::get(items, at))
                };
                for label in old.iter().chain(new.iter().filter(|label| !old.contains(label))) {
                    self.value(format!("{path}[{label}]"), item(&old, before, label), item(&new, after, label));
                }
                // The order of containers or variables matters; that of conditions does not.
                if self.found.len() == found
                    && old != new
                    && (self.noise == Noise::Shown || !path.starts_with("status"))
                {
                    self.found.push(FieldChange { path, from: Some(old.into()), to: Some(new.into()) });
                }
            }
            None if before.len() == after.len() && before.iter().chain(after).all(Value::is_object) => {
                for (at, (before, after)) in before.iter().zip(after).enumerate() {
                    self.value(format!("{path}[{at}]"), Some(before), Some(after));
                }
            }
            None => self.found.push(FieldChange { path, from: Some(before.into()), to: Some(after.into()) }),
        }
    }
}

/// Each item's `name=value`, if the key tells all items apart.
fn labels(key: &[&str], items: &[Value]) -> Option<Vec<String>> {
    let part = |item: &Value, field: &str| match item.get(field)? {
        Value::String(text) => Some(format!("{field}={text}")),
        Value::Number(number) => Some(format!("{field}={number}")),
        _ => None,
    };
    let label = |item| Some(key.iter().map(|field| part(item, field)).collect::<Option<Vec<_>>>()?.join(","));
    let labels: Vec<String> = items.iter().map(label).collect::<Option<_>>()?;
    (labels.iter().collect::<BTreeSet<_>>().len() == labels.len()).then_some(labels)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn paths(before: Value, after: Value, noise: Noise) -> Vec<String> {
        differences(&before, &after, noise).into_iter().map(|change| change.path).collect()
    }

    #[test]
    fn an_inserted_item_does_not_shift_the_others() {
        let before = json!({"env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]});
        let after = json!({"env": [{"name": "NEW"}, {"name": "A", "value": "1"}, {"name": "B", "value": "3"}]});
        assert_eq!(paths(before, after, Noise::Hidden), ["env[name=B].value", "env[name=NEW]"]);
    }

    #[test]
    fn heartbeats_show_only_when_asked_for() {
        let node = |beat, version| json!({"metadata": {"resourceVersion": version}, "status": {"conditions": [{"type": "Ready", "lastHeartbeatTime": beat}]}});
        assert!(paths(node("1", "1"), node("2", "2"), Noise::Hidden).is_empty());
        assert_eq!(
            paths(node("1", "1"), node("2", "2"), Noise::Shown),
            ["metadata.resourceVersion", "status.conditions[type=Ready].lastHeartbeatTime"]
        );
    }

    #[test]
    fn a_new_map_a_new_empty_value_and_a_new_order_all_show() {
        assert_eq!(
            paths(json!({}), json!({"labels": {"a.b/c": "d"}, "emptyDir": {}}), Noise::Hidden),
            ["emptyDir", r#"labels["a.b/c"]"#]
        );
        let [a, b] = ["a", "b"].map(|name| json!({"name": name}));
        assert_eq!(paths(json!({"init": [a, b]}), json!({"init": [b, a]}), Noise::Hidden), ["init"]);
    }
}
