//! Tests the differ for each of its two purposes.

use serde_json::json;

use super::*;
use crate::Object;
use crate::object::spelling::Spelling;
use crate::{Kind, ObjectKey};

fn paths(before: Value, after: Value, noise: Noise) -> Vec<String> {
    differences(&before, &after, noise).into_iter().map(|change| change.path).collect()
}

fn stored(value: &Value, seed: u64) -> Object {
    let key = ObjectKey::new(Kind::of("v1", "Pod"), "shop", "web");
    Object::from_store(key, Spelling::new(seed).write(value).into_bytes().into())
}

#[test]
fn an_inserted_item_does_not_shift_the_others() {
    let before = json!({"env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]});
    let after = json!({"env": [{"name": "NEW"}, {"name": "A", "value": "1"}, {"name": "B", "value": "3"}]});
    assert_eq!(paths(before, after, Noise::Hidden), ["env[name=B].value", "env[name=NEW]"]);
}

#[test]
fn heartbeats_show_only_when_asked_for() {
    let node = |version: &str| {
        let conditions = json!([{"type": "Ready", "lastHeartbeatTime": version}]);
        json!({"metadata": {"resourceVersion": version}, "status": {"conditions": conditions}})
    };
    assert!(paths(node("1"), node("2"), Noise::Hidden).is_empty());
    assert_eq!(
        paths(node("1"), node("2"), Noise::Shown),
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

#[test]
fn overwrites_match_items_by_position_and_ignore_bookkeeping_times_and_spelling() {
    let before = json!({
        "metadata": {"resourceVersion": "1", "annotations": {"deployment.kubernetes.io/revision": "1"}},
        "spec": {"args": ["a", "b"], "env": [{"name": "A"}], "restartedAt": "2026-03-02T09:00:00Z", "same": "é"},
        "status": {"phase": "Pending"},
    });
    let after = json!({
        "metadata": {"resourceVersion": "2", "annotations": {"deployment.kubernetes.io/revision": "2"}},
        "spec": {"args": ["a", "c"], "env": [], "restartedAt": "2026-03-02T10:00:00Z", "same": "é", "new": null},
        "status": {"phase": "Running"},
    });
    for seed in 0..50 {
        let old = stored(&before, seed);
        let new = stored(&after, seed + 1);
        let paths = |includes_status| {
            Vec::from_iter(
                overwrites(&old.text(), &new.text(), includes_status).iter().map(|found| field_path(&found.path)),
            )
        };
        assert_eq!(paths(false), ["spec.args[1]", "spec.env", "spec.new"]);
        assert_eq!(paths(true), ["spec.args[1]", "spec.env", "spec.new", "status.phase"]);
    }
}
