//! The fields that changed hands between two versions. Only what differs is parsed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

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
}

impl Side {
    pub fn is_absent(&self) -> bool {
        self.shown == ABSENT
    }
}

#[derive(Clone)]
enum Segment {
    Key(String),
    Index(usize),
}

type Members<'a> = BTreeMap<String, &'a RawValue>;
type Pair<'a> = [Option<&'a RawValue>; 2];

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
    let [Ok(old), Ok(new)] = [before, after].map(|object| serde_json::from_slice::<Members>(object.json())) else {
        return Vec::new();
    };
    let (mut found, mut old, mut new) = (Vec::new(), old, new);
    if has_shared_status(after) {
        _ = (old.remove("status"), new.remove("status"));
    }
    compare_members([&old, &new], &mut Vec::new(), &mut found);
    if found.is_empty() {
        return Vec::new();
    }
    let entries = [&old, &new].map(|top| {
        let managed = members(top.get("metadata").copied()).and_then(|it| items(it.get("managedFields").copied()));
        managed.unwrap_or_default().into_iter().filter_map(Entry::parse).collect::<Vec<_>>()
    });
    let edits = found.into_iter().filter_map(|(path, values): (Vec<Segment>, Pair)| {
        let writers = [0, 1].map(|side| values[side].and_then(|_| writer(&entries[side], &entries[1 - side], &path)));
        let is_status = matches!(&path[0], Segment::Key(key) if key == "status");
        let is_contested = match &writers {
            [Some(one), Some(other)] => one != other,
            _ => !is_status,
        };
        let [from, to] = writers;
        is_contested.then(|| Edit { path: spell(&path), sides: [side(values[0], from), side(values[1], to)] })
    });
    edits.take(MOST_EDITS).collect()
}

fn compare_members<'a>(both: [&Members<'a>; 2], path: &mut Vec<Segment>, found: &mut Vec<(Vec<Segment>, Pair<'a>)>) {
    let is_metadata = matches!(path.first(), Some(Segment::Key(key)) if key == "metadata");
    let keys: BTreeSet<&String> = both[0].keys().chain(both[1].keys()).collect();
    for key in keys.into_iter().filter(|key| !(is_metadata && BOOKKEEPING.contains(&key.as_str()))) {
        compare(Segment::Key(key.clone()), both.map(|members| members.get(key).copied()), path, found);
    }
}

fn compare<'a>(at: Segment, pair: Pair<'a>, path: &mut Vec<Segment>, found: &mut Vec<(Vec<Segment>, Pair<'a>)>) {
    let texts = pair.map(|raw| raw.map(RawValue::get));
    // A heartbeat's time never comes back.
    let is_time =
        |text: &str| text.len() < 40 && text.starts_with("\"2") && text.trim_matches('"').parse::<Time>().is_ok();
    if texts[0] == texts[1] || texts.iter().flatten().any(|text| is_time(text)) {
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
        _ => found.push((path.clone(), pair)),
    }
    path.pop();
}

#[derive(Deserialize)]
struct Entry<'a> {
    manager: String,
    #[serde(borrow, rename = "fieldsV1")]
    fields: &'a RawValue,
    #[serde(skip)]
    parsed: std::cell::OnceCell<Value>,
}

impl<'a> Entry<'a> {
    fn parse(raw: &'a RawValue) -> Option<Entry<'a>> {
        serde_json::from_str(raw.get()).ok()
    }

    fn owns(&self, path: &[Segment]) -> bool {
        let Some(Segment::Key(top)) = path.first() else { return false };
        self.fields.get().contains(&format!("\"f:{top}\""))
            && owns(self.parsed.get_or_init(|| serde_json::from_str(self.fields.get()).unwrap_or_default()), path)
    }
}

/// A list's items are named by keys that only its schema knows, so any item will do.
fn owns(fields: &Value, path: &[Segment]) -> bool {
    let Some(below) = fields.as_object() else { return false };
    match path {
        [] => true,
        _ if below.is_empty() => true,
        [Segment::Key(key), rest @ ..] => below.get(&format!("f:{key}")).is_some_and(|fields| owns(fields, rest)),
        [Segment::Index(_), rest @ ..] => below.iter().any(|(name, fields)| name != "." && owns(fields, rest)),
    }
}

/// The one manager that owns the field or, of several, the one whose fields are not the same in the other version.
fn writer(entries: &[Entry], others: &[Entry], path: &[Segment]) -> Option<String> {
    let mut owners: Vec<&Entry> = entries.iter().filter(|entry| entry.owns(path)).collect();
    let is_same = |one: &Entry, other: &Entry| one.manager == other.manager && one.fields.get() == other.fields.get();
    if owners.len() > 1 && owners.iter().any(|owner| others.iter().all(|other| !is_same(owner, other))) {
        owners.retain(|owner| others.iter().all(|other| !is_same(owner, other)));
    }
    let names: BTreeSet<&str> = owners.iter().map(|owner| owner.manager.as_str()).collect();
    (!names.is_empty()).then(|| Vec::from_iter(names).join(" or "))
}

fn side(value: Option<&RawValue>, writer: Option<String>) -> Side {
    let text = value.map_or(ABSENT, RawValue::get);
    Side { hash: Id::of([text]), shown: crate::shortened(text, LONGEST_VALUE), writer }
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
