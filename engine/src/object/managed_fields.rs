//! Who wrote a change, as far as `metadata.managedFields` proves it.
//!
//! A manager owns single fields and list items, or an atomic map or list (a Service's selector, a Role's rules) as a
//! whole. Whoever changes a value becomes its owner. Removing a field or an item leaves no trace, unless what it was
//! in is atomic, so that writer stays unknown.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

/// The field managers of the values that differ between two versions. Empty if no one owns what changed.
pub fn managers_of_change(before: &Value, after: &Value) -> BTreeSet<String> {
    let Owners { of_values: owners, of_emptied } = owners_of_difference(before, after);
    // Several managers can own one value; the writer is the one whose entry moved too.
    let has_moved = |entry: &&Value| !entries(before).any(|old| old == *entry || has_only_lost_fields(old, entry));
    let moved = entries(after).filter(has_moved).filter_map(|entry| entry["manager"].as_str());
    let is_owner = |manager: &&str| owners.contains(*manager) || of_emptied.contains(*manager);
    let writers: BTreeSet<String> = moved.filter(is_owner).map(String::from).collect();
    if writers.is_empty() && owners.len() == 1 { owners } else { writers }
}

/// The field managers that set a field of `patch` to some other value in `object`.
pub(crate) fn overwriters(patch: &Value, object: &Value) -> BTreeSet<String> {
    let mut patched = object.clone();
    json_patch::merge(&mut patched, patch);
    owners_of_difference(&patched, object).of_values
}

/// A write takes fields from other managers, whose entries then shrink and keep their time.
fn has_only_lost_fields(old: &Value, new: &Value) -> bool {
    ["manager", "operation", "time"].iter().all(|field| old[field] == new[field])
        && new["fieldsV1"].to_string().len() < old["fieldsV1"].to_string().len()
}

pub(crate) fn entries(object: &Value) -> impl Iterator<Item = &Value> {
    object["metadata"]["managedFields"].as_array().into_iter().flatten()
}

/// A manager, and the part of its `fieldsV1` that is about one value.
type Claim<'a> = (&'a str, &'a Value);

#[derive(Default)]
struct Owners {
    of_values: BTreeSet<String>,
    /// An emptied map or list may not be atomic, and then its owner need not be the one who emptied it.
    of_emptied: BTreeSet<String>,
}

fn owners_of_difference(before: &Value, after: &Value) -> Owners {
    let claims = entries(after).filter_map(|entry| Some((entry["manager"].as_str()?, &entry["fieldsV1"])));
    let mut owners = Owners::default();
    for (member, claims) in members(&Vec::from_iter(claims)) {
        if let Some(name) = member.strip_prefix("f:") {
            collect_owners(&claims, &before[name], &after[name], &mut owners);
        }
    }
    owners
}

/// The claims on each field or item of a value. The member `.` stands for the value itself, and is left out.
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
    let mut sides = [before, after].map(Parts::of);
    members.retain(|member, _| !after.is_array() || !sides[1].get(member).is_null());
    if members.is_empty() {
        // A map or list that has content and no owner of any part of it is atomic.
        let is_empty =
            after.as_object().is_some_and(|map| map.is_empty()) || after.as_array().is_some_and(Vec::is_empty);
        let owners = if is_empty && !before.is_null() { &mut owners.of_emptied } else { &mut owners.of_values };
        owners.extend(claims.iter().map(|(manager, _)| manager.to_string()));
        return;
    }
    for (member, claims) in members {
        let [before, after] = sides.each_mut().map(|side| side.get(member));
        collect_owners(&claims, before, after, owners);
    }
}

/// Finds what a member of `fieldsV1` names in a map or a list.
struct Parts<'a> {
    whole: &'a Value,
    /// A list's items by their member, made when the first is asked for.
    items: Option<HashMap<String, &'a Value>>,
}

impl<'a> Parts<'a> {
    fn of(whole: &'a Value) -> Parts<'a> {
        Parts { whole, items: None }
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

    /// An object with this spec, and these managers of parts of it.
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
