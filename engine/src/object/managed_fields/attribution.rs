//! Works out who wrote a change, as far as `metadata.managedFields` proves it.
//!
//! A manager owns single fields and list items, or an atomic map or list (a Service's selector, a Role's rules) as a
//! whole. Whoever changes a value becomes its owner. Removing a field or an item leaves no trace unless its parent is
//! atomic, so the writer of a removal stays unknown.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::ManagedFieldsEntry;
use crate::object::json::Json;

/// The field managers that wrote the differences between two versions of an object.
/// The set is empty if managedFields name no owner of what changed.
pub fn managers_of_change(before: &Value, after: &Value) -> BTreeSet<String> {
    let Owners { of_values, of_emptied } = owners_of_difference(before, after);

    // Several managers can own one value. The writer is the one whose entry changed too.
    let old_entries = entries_of(before);
    let mut writers = BTreeSet::new();
    for entry in entries_of(after) {
        let Some(manager) = entry.manager.as_deref() else { continue };
        let is_owner = of_values.contains(manager) || of_emptied.contains(manager);
        if is_owner && !old_entries.iter().any(|old| shows_no_new_write(old, &entry)) {
            writers.insert(manager.to_owned());
        }
    }
    if writers.is_empty() && of_values.len() == 1 { of_values } else { writers }
}

/// The field managers that set a field of `patch` to some other value in `object`.
pub(crate) fn overwriters(patch: &Value, object: &Value) -> BTreeSet<String> {
    let mut patched = object.clone();
    json_patch::merge(&mut patched, patch);
    owners_of_difference(&patched, object).of_values
}

fn entries_of(object: &Value) -> Vec<ManagedFieldsEntry<'_>> {
    ManagedFieldsEntry::list(Json::Parsed(&object["metadata"]["managedFields"]))
}

/// Whether `new` is the entry `old`, either unchanged or with fields lost. When a write takes fields from other
/// managers, their entries shrink and keep their time.
fn shows_no_new_write(old: &ManagedFieldsEntry, new: &ManagedFieldsEntry) -> bool {
    let size = |entry: &ManagedFieldsEntry| entry.field_set().to_string().len();
    old.source.is_identical(new.source)
        || old.manager == new.manager && old.operation == new.operation && old.time == new.time && size(new) < size(old)
}

/// A manager's name, and the part of its field set that describes one value.
type Claim<'a> = (&'a str, &'a Value);

#[derive(Default)]
struct Owners {
    /// The owners of the values that changed.
    of_values: BTreeSet<String>,
    /// The owners of the maps and lists that became empty. If one of those is not atomic, its owner need not be the
    /// manager who emptied it.
    of_emptied: BTreeSet<String>,
}

fn owners_of_difference(before: &Value, after: &Value) -> Owners {
    let entries = entries_of(after);
    let claims = entries.iter().filter_map(|entry| Some((entry.manager.as_deref()?, entry.field_set())));
    let mut owners = Owners::default();
    for (member, claims) in members(&Vec::from_iter(claims)) {
        if let Some(name) = member.strip_prefix("f:") {
            collect_owners(&claims, &before[name], &after[name], &mut owners);
        }
    }
    owners
}

/// Groups the claims on a value by the field or item that they name. The member `.` means the value itself, and is
/// left out.
fn members<'a>(claims: &[Claim<'a>]) -> BTreeMap<&'a str, Vec<Claim<'a>>> {
    let mut members: BTreeMap<&str, Vec<Claim>> = BTreeMap::new();
    for (manager, set) in claims {
        for (member, below) in set.as_object().into_iter().flatten().filter(|(member, _)| *member != ".") {
            members.entry(member).or_default().push((manager, below));
        }
    }
    members
}

fn collect_owners(claims: &[Claim], before: &Value, after: &Value, owners: &mut Owners) {
    if before == after || after.is_null() {
        return;
    }
    let mut members = members(claims);
    let mut old_parts = MemberLookup::of(before);
    let mut new_parts = MemberLookup::of(after);
    members.retain(|member, _| !after.is_array() || !new_parts.get(member).is_null());
    if members.is_empty() {
        // Nobody owns a part of this value, so it is a scalar, or it is atomic, or it is empty.
        let is_empty =
            after.as_object().is_some_and(|map| map.is_empty()) || after.as_array().is_some_and(Vec::is_empty);
        let owners = if is_empty && !before.is_null() { &mut owners.of_emptied } else { &mut owners.of_values };
        owners.extend(claims.iter().map(|(manager, _)| manager.to_string()));
        return;
    }
    for (member, claims) in members {
        collect_owners(&claims, old_parts.get(member), new_parts.get(member), owners);
    }
}

/// Finds the part of a map or a list that a member of a field set names.
struct MemberLookup<'a> {
    whole: &'a Value,
    /// The items of a list by their keys. The index is built for the first lookup.
    items: Option<HashMap<String, &'a Value>>,
}

impl<'a> MemberLookup<'a> {
    fn of(whole: &'a Value) -> MemberLookup<'a> {
        MemberLookup { whole, items: None }
    }

    /// `f:NAME` is a field, `k:{…}` the item with those keys, `v:VALUE` that item of a set, and `i:N` an index.
    fn get(&mut self, member: &str) -> &'a Value {
        let found = match member.split_once(':') {
            Some(("f", name)) => self.whole.get(name),
            Some(("i", index)) => index.parse::<usize>().ok().and_then(|index| self.whole.get(index)),
            Some((form, json)) => serde_json::from_str(json).ok().and_then(|wanted| self.item(form, &wanted)),
            None => None,
        };
        found.unwrap_or(&Value::Null)
    }

    fn item(&mut self, form: &str, wanted: &Value) -> Option<&'a Value> {
        let identity = |item: &Value| match wanted.as_object().filter(|_| form == "k") {
            Some(keys) => Value::from_iter(keys.keys().map(|key| item[key].clone())).to_string(),
            None => item.to_string(),
        };
        let list = self.whole.as_array()?;
        let items = self.items.get_or_insert_with(|| list.iter().map(|item| (identity(item), item)).collect());
        items.get(&identity(wanted)).copied()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Builds an object with this spec. Each manager comes with the part of its field set that is under `f:spec`.
    fn version(spec: Value, managers: &[(&str, Value)]) -> Value {
        let entry = |(manager, set): &(&str, Value)| json!({"manager": manager, "fieldsV1": {"f:spec": set}});
        json!({"spec": spec, "metadata": {"managedFields": Vec::from_iter(managers.iter().map(entry))}})
    }

    fn writers(before: Value, after: &Value) -> String {
        Vec::from_iter(managers_of_change(&version(before, &[]), after)).join(",")
    }

    #[test]
    fn the_owner_of_an_atomic_value_wrote_any_change_in_it() {
        let selector = version(json!({"selector": {"app": "b"}}), &[("editor", json!({"f:selector": {}}))]);
        assert_eq!(writers(json!({"selector": {"app": "a"}}), &selector), "editor");
        assert_eq!(writers(json!({"selector": {"app": "b", "tier": "web"}}), &selector), "editor");

        let emptied = version(json!({"selector": {}}), &[("editor", json!({"f:selector": {}}))]);
        assert_eq!(writers(json!({"selector": {"app": "a"}}), &emptied), "editor");

        let rules = version(json!({"rules": [{"verbs": ["get"]}]}), &[("editor", json!({"f:rules": {}}))]);
        assert_eq!(writers(json!({"rules": [{"verbs": ["get", "list"]}]}), &rules), "editor");
        assert_eq!(writers(json!({"rules": [{"verbs": ["get"]}, {"verbs": ["list"]}]}), &rules), "editor");
    }

    #[test]
    fn in_a_keyed_list_only_the_owner_of_the_changed_part_is_named() {
        let owning = |field: &str| json!({"f:containers": {r#"k:{"name":"web"}"#: {".": {}, field: {}}}});
        let container = |args: Value| json!({"containers": [{"name": "web", "image": "web:1", "args": args}]});
        let after = version(container(json!(["-a"])), &[("helm", owning("f:image")), ("editor", owning("f:args"))]);
        assert_eq!(writers(container(json!(["-a", "-b"])), &after), "editor");
    }

    #[test]
    fn a_removal_from_a_granular_map_or_list_has_no_writer() {
        let managers = [("creator", json!({"f:labels": {}})), ("other", json!({"f:labels": {"f:kept": {}}}))];
        let after = version(json!({"labels": {"kept": "1"}}), &managers);
        assert_eq!(writers(json!({"labels": {"kept": "1", "gone": "1"}}), &after), "");

        let after = version(json!({"set": ["kept"]}), &[("creator", json!({"f:set": {".": {}, r#"v:"kept""#: {}}}))]);
        assert_eq!(writers(json!({"set": ["kept", "gone"]}), &after), "");

        let before = version(json!({"labels": {"gone": "1"}}), &[("creator", json!({"f:labels": {"f:gone": {}}}))]);
        let after = version(json!({"labels": {}}), &[("creator", json!({"f:labels": {}}))]);
        assert_eq!(managers_of_change(&before, &after), BTreeSet::new());
    }

    #[test]
    fn only_the_owner_of_an_overwritten_value_is_named() {
        let managers = [("rival", json!({"f:url": {}, "f:taints": {}})), ("newest", json!({"f:other": {}}))];
        let object = version(json!({"url": "old", "taints": ["theirs"], "other": 1}), &managers);
        let named = |spec: Value| Vec::from_iter(overwriters(&json!({"spec": spec}), &object)).join(",");
        assert_eq!(named(json!({"url": "new"})), "rival");
        assert_eq!(named(json!({"taints": ["theirs", "ours"]})), "rival");
        assert_eq!(named(json!({"removed": "x"})), "");
    }
}
