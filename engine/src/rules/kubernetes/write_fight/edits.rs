//! The fields that changed hands between two versions. Only what differs is parsed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::{Id, Object, Time};

const LONGEST_VALUE: usize = 100;
const ABSENT: &str = "absent";
const DEEPEST: usize = 16;
const MOST_EDITS: usize = 32;
/// Written by the server, by kubectl beside each change, or by leader election.
const BOOKKEEPING: [&str; 7] = [
    "resourceVersion",
    "generation",
    "managedFields",
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
    "control-plane.alpha.kubernetes.io/leader",
    "deletionGracePeriodSeconds",
];

pub(super) struct Edit {
    pub path: String,
    pub sides: [Side; 2],
}

#[derive(Serialize, Deserialize)]
pub(super) struct Side {
    pub hash: Id,
    pub shown: String,
    pub writer: Option<String>,
    /// The time in the writer's entry of managedFields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_at: Option<Time>,
    /// It is absent or empty, or it is the other side's list less some items.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cleared: bool,
}

impl Side {
    fn new(value: &Option<Value>, other: &Option<Value>, owners: &[&Entry]) -> Side {
        let text = value.as_ref().map_or(ABSENT.into(), Value::to_string);
        let names = BTreeSet::from_iter(owners.iter().map(|owner| owner.manager.as_str()));
        let is_cleared = match (value, other) {
            (None | Some(Value::Null), _) => true,
            (Some(Value::String(text)), _) => text.is_empty(),
            (Some(Value::Array(kept)), Some(Value::Array(all))) => is_subsequence(kept, all),
            _ => false,
        };
        Side {
            hash: Id::of([text.as_str()]),
            shown: crate::shortened(&text, LONGEST_VALUE),
            writer: (!names.is_empty()).then(|| Vec::from_iter(names).join(" or ")),
            written_at: owners.iter().filter_map(|owner| owner.time).max(),
            is_cleared,
        }
    }

    pub fn is_switch(&self) -> bool {
        matches!(self.shown.trim_matches('"'), "true" | "false" | "True" | "False")
    }

    pub fn is_absent(&self) -> bool {
        self.shown == ABSENT
    }
}

fn is_subsequence(part: &[Value], whole: &[Value]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|item| rest.any(|candidate| candidate == item))
}

#[derive(Clone)]
enum Segment {
    Key(String),
    Index(usize),
}

type Members<'a> = BTreeMap<String, &'a RawValue>;
type Pair<'a> = [Option<&'a RawValue>; 2];
/// A field, with its value in each version.
type Difference = (Vec<Segment>, [Option<Value>; 2]);

fn members(raw: Option<&RawValue>) -> Option<Members<'_>> {
    raw.map_or(Some(Members::new()), |raw| raw.get().starts_with('{').then(|| serde_json::from_str(raw.get()).ok())?)
}

fn items(raw: Option<&RawValue>) -> Option<Vec<&RawValue>> {
    serde_json::from_str(raw.filter(|raw| raw.get().starts_with('['))?.get()).ok()
}

/// The kubelet and the node controller take turns on these whenever a node drops out.
pub(super) fn has_shared_status(object: &Object) -> bool {
    matches!(object.key().kind.name.as_str(), "Node" | "Pod")
}

/// Leaves out what one writer changed of its own, and status where the writers are not known to differ.
pub(super) fn contested(before: &Object, after: &Object) -> Vec<Edit> {
    let [Ok(mut old), Ok(mut new)] = [before, after].map(|object| serde_json::from_slice::<Members>(object.json()))
    else {
        return Vec::new();
    };
    if has_shared_status(after) {
        old.remove("status");
        new.remove("status");
    }
    let mut found = Vec::new();
    compare_members([&old, &new], &mut Vec::new(), &mut found);
    if found.is_empty() {
        return Vec::new();
    }
    let entries = [&old, &new].map(|top| {
        let managed = members(top.get("metadata").copied()).and_then(|it| items(it.get("managedFields").copied()));
        managed.unwrap_or_default().into_iter().filter_map(Entry::parse).collect::<Vec<_>>()
    });
    let edits = found.into_iter().filter_map(|(path, values)| {
        let owners = [0, 1].map(|side| match values[side] {
            Some(_) => owners(&entries[side], &entries[1 - side], &path),
            None => Vec::new(),
        });
        let sides = [0, 1].map(|side| Side::new(&values[side], &values[1 - side], &owners[side]));
        let is_status = matches!(&path[0], Segment::Key(key) if key == "status");
        let is_contested = match sides.each_ref().map(|side| &side.writer) {
            [Some(one), Some(other)] => one != other,
            [Some(_), None] => !is_status && !owners[0].iter().any(|owner| owner.has_written_again(&entries[1])),
            _ => !is_status,
        };
        let path = spell(&path);
        // Cordoning and uncordoning are never a disagreement, however quickly a script does them.
        let is_cordon = path == "spec.unschedulable" && after.key().kind.name == "Node";
        (is_contested && !is_cordon).then_some(Edit { path, sides })
    });
    edits.take(MOST_EDITS).collect()
}

fn compare_members(both: [&Members; 2], path: &mut Vec<Segment>, found: &mut Vec<Difference>) {
    let is_metadata = matches!(path.first(), Some(Segment::Key(key)) if key == "metadata");
    let keys: BTreeSet<&String> = both[0].keys().chain(both[1].keys()).collect();
    for key in keys.into_iter().filter(|key| !(is_metadata && BOOKKEEPING.contains(&key.as_str()))) {
        compare(Segment::Key(key.clone()), both.map(|members| members.get(key).copied()), path, found);
    }
}

fn compare(at: Segment, pair: Pair, path: &mut Vec<Segment>, found: &mut Vec<Difference>) {
    if pair[0].map(RawValue::get) == pair[1].map(RawValue::get) {
        return;
    }
    path.push(at);
    match (pair.map(members), pair.map(items)) {
        ([Some(old), Some(new)], _) if path.len() < DEEPEST => compare_members([&old, &new], path, found),
        (_, [Some(old), Some(new)]) if path.len() < DEEPEST && old.len() == new.len() => {
            for (index, (old, new)) in old.into_iter().zip(new).enumerate() {
                compare(Segment::Index(index), [Some(old), Some(new)], path, found);
            }
        }
        _ => {
            // Bytes that differ can still spell the same value.
            let values = pair.map(|raw| serde_json::from_str::<Value>(raw?.get()).ok());
            // A heartbeat's time never comes back.
            let is_time = |value: &Value| value.as_str().is_some_and(|text| text.parse::<Time>().is_ok());
            if values[0] != values[1] && !values.iter().flatten().any(is_time) {
                found.push((path.clone(), values));
            }
        }
    }
    path.pop();
}

/// An entry of managedFields.
#[derive(Deserialize)]
struct Entry {
    manager: String,
    operation: Option<String>,
    subresource: Option<String>,
    time: Option<Time>,
    #[serde(rename = "fieldsV1")]
    fields: Value,
}

impl Entry {
    fn parse(raw: &RawValue) -> Option<Entry> {
        serde_json::from_str(raw.get()).ok()
    }

    /// An entry that loses a field to another writer keeps its time. With a new time, its manager dropped the field.
    fn has_written_again(&self, later: &[Entry]) -> bool {
        let is_successor = |entry: &&Entry| {
            entry.manager == self.manager && entry.operation == self.operation && entry.subresource == self.subresource
        };
        later.iter().filter(is_successor).any(|entry| entry.time > self.time)
    }
}

/// A list's items are named by keys that only its schema knows, so any item will do.
fn owns(fields: &Value, path: &[Segment]) -> bool {
    let owns_below = |fields: &Value, rest| fields.as_object().is_some_and(Map::is_empty) || owns(fields, rest);
    match path {
        [] => true,
        [Segment::Key(key), rest @ ..] => fields.get(format!("f:{key}")).is_some_and(|fields| owns_below(fields, rest)),
        [Segment::Index(_), rest @ ..] => {
            fields.as_object().into_iter().flatten().any(|(name, fields)| name != "." && owns_below(fields, rest))
        }
    }
}

/// The one entry that owns the field or, of several, those whose fields are not the same in the other version.
fn owners<'a>(entries: &'a [Entry], others: &[Entry], path: &[Segment]) -> Vec<&'a Entry> {
    let mut owners: Vec<&Entry> = entries.iter().filter(|entry| owns(&entry.fields, path)).collect();
    let has_changed =
        |owner: &&Entry| others.iter().all(|other| owner.manager != other.manager || owner.fields != other.fields);
    if owners.len() > 1 && owners.iter().any(has_changed) {
        owners.retain(has_changed);
    }
    owners
}

fn spell(path: &[Segment]) -> String {
    let is_plain = |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let parts = path.iter().map(|segment| match segment {
        Segment::Key(key) if is_plain(key) => format!(".{key}"),
        Segment::Key(key) => format!("[{}]", Value::from(key.as_str())),
        Segment::Index(index) => format!("[{index}]"),
    });
    parts.collect::<String>().trim_start_matches('.').into()
}
