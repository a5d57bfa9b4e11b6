//! Compares a JSON merge patch with an object.
//!
//! A merge patch merges maps field by field, but replaces a list as a whole. So a list that has all of the patch's
//! items and one more does not match the patch.

use serde_json::Value;

use crate::Kind;

/// The fields of a patch that are preconditions and not changes.
const PRECONDITIONS: [[&str; 2]; 2] = [["metadata", "uid"], ["metadata", "resourceVersion"]];

/// Whether the patch would change anything in `object`.
pub(crate) fn would_change(patch: &Value, object: &Value) -> bool {
    first_difference(patch, object, &is_equal, &mut Vec::new()).is_some()
}

/// The dotted path of the first field of `patch` whose value `object` does not have, or `None` if it has them all.
///
/// This allows for what an API server does when it applies a patch. It may add defaults to the items of a list and
/// reorder them, and for a built-in kind it stores no empty value.
pub fn first_unmet(patch: &Value, object: &Value) -> Option<String> {
    let text = |field: &str| object[field].as_str().unwrap_or_default();
    let omits_empty = Kind::of(text("apiVersion"), text("kind")).is_built_in();
    let is_met = |stored: &Value, sent: &Value| could_be_stored_as(stored, sent, omits_empty);
    first_difference(patch, object, &is_met, &mut Vec::new())
}

/// The values that `object` has in the fields that the patch sets.
pub(crate) fn patched_fields(patch: &Value, object: &Value) -> Value {
    fn pick<'a>(patch: &'a Value, object: &Value, path: &mut Vec<&'a str>) -> Value {
        let Value::Object(fields) = patch else {
            return if is_precondition(path) { Value::Null } else { object.clone() };
        };
        let picked = fields.iter().map(|(name, wanted)| {
            path.push(name);
            let value = pick(wanted, &object[name], path);
            path.pop();
            (name.clone(), value)
        });
        picked.collect()
    }
    pick(patch, object, &mut Vec::new())
}

fn is_precondition(path: &[&str]) -> bool {
    PRECONDITIONS.iter().any(|condition| condition == path)
}

fn first_difference<'a>(
    patch: &'a Value,
    object: &Value,
    is_met: &dyn Fn(&Value, &Value) -> bool,
    path: &mut Vec<&'a str>,
) -> Option<String> {
    match patch {
        Value::Object(fields) if !fields.is_empty() => fields.iter().find_map(|(name, wanted)| {
            path.push(name);
            let found = first_difference(wanted, &object[name], is_met, path);
            path.pop();
            found
        }),
        // An empty map changes no map, but it does create one, as `emptyDir: {}` does.
        Value::Object(_) if object.is_object() => None,
        _ if is_precondition(path) || is_met(object, patch) => None,
        _ => Some(path.join(".")),
    }
}

/// Compares like `==`, except that 2 equals 2.0 and a null field equals an absent one.
fn is_equal(actual: &Value, wanted: &Value) -> bool {
    match (actual, wanted) {
        (Value::Object(has), Value::Object(wants)) => has
            .keys()
            .chain(wants.keys().filter(|name| !has.contains_key(*name)))
            .all(|name| is_equal(&actual[name], &wanted[name])),
        (Value::Array(has), Value::Array(wants)) => {
            has.len() == wants.len() && has.iter().zip(wants).all(|(has, wants)| is_equal(has, wants))
        }
        (Value::Number(has), Value::Number(wants)) if has.is_f64() || wants.is_f64() => has.as_f64() == wants.as_f64(),
        _ => actual == wanted,
    }
}

/// Whether a server could have turned `sent` into `stored` by adding defaults, reordering lists or omitting empty
/// values.
fn could_be_stored_as(stored: &Value, sent: &Value, omits_empty: bool) -> bool {
    let fits = |stored: &Value, sent: &Value| could_be_stored_as(stored, sent, omits_empty);
    match (stored, sent) {
        (Value::Null, _) if omits_empty && is_empty(sent) => true,
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, value)| fits(&stored[name], value)),
        (Value::Array(stored), Value::Array(sent)) if stored.len() == sent.len() => {
            let is_in_order = stored.iter().zip(sent).all(|(stored, sent)| fits(stored, sent));
            let mut unmatched = Vec::from_iter(stored);
            is_in_order
                || sent.iter().all(|sent| {
                    let found = unmatched.iter().position(|stored| fits(stored, sent));
                    found.map(|position| unmatched.swap_remove(position)).is_some()
                })
        }
        _ => is_equal(stored, sent),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(is_set) => !is_set,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_empty),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn spec(api_version: &str, spec: &Value) -> Value {
        json!({"apiVersion": api_version, "metadata": {"resourceVersion": "2"}, "spec": spec})
    }

    #[test]
    fn a_patch_is_compared_exactly_before_it_is_sent_and_with_allowances_after() {
        // Each row has the patch's spec, the object's spec, whether the patch would change the object, and whether the
        // object could be the result of the patch.
        let table = [
            (json!({"list": ["a"]}), json!({"list": ["a"], "other": 1}), false, true),
            (json!({"size": 2.0}), json!({"size": 2}), false, true),
            (json!({"gone": null}), json!({}), false, true),
            (json!({"map": {}}), json!({"map": {"a": 1}}), false, true),
            (json!({"list": [{"k": 1, "gone": null}]}), json!({"list": [{"k": 1}]}), false, true),
            (json!({"list": ["a"]}), json!({"list": ["a", "b"]}), true, false),
            (json!({"list": []}), json!({"list": ["a"]}), true, false),
            (json!({"list": ["a", "a"]}), json!({"list": ["a", "b"]}), true, false),
            (json!({"list": [{"args": ["a"]}]}), json!({"list": [{"args": ["a", "b"]}]}), true, false),
            (json!({"gone": null}), json!({"gone": 1}), true, false),
            (json!({"pruned": 1}), json!({}), true, false),
            (json!({"list": ["b", "a"]}), json!({"list": ["a", "b"]}), true, true),
            (json!({"list": [{"k": 1}]}), json!({"list": [{"k": 1, "default": 1}]}), true, true),
            (json!({"emptyDir": {}}), json!({}), true, true),
            (json!({"taints": [], "unschedulable": false}), json!({}), true, true),
        ];
        for (wanted, actual, changes, is_met) in table {
            let patch = json!({"metadata": {"resourceVersion": "1"}, "spec": wanted});
            let object = spec("v1", &actual);
            assert_eq!(would_change(&patch, &object), changes, "{wanted} on {actual}");
            assert_eq!(first_unmet(&patch, &object).is_none(), is_met, "{wanted} on {actual}");
        }
    }

    #[test]
    fn a_custom_resource_keeps_empty_values_so_a_missing_one_was_pruned() {
        let patch = json!({"spec": {"paused": false}});
        assert_eq!(first_unmet(&patch, &spec("example.com/v1", &json!({}))).as_deref(), Some("spec.paused"));
        assert_eq!(first_unmet(&patch, &spec("apps/v1", &json!({}))), None);
    }
}
