//! The short forms in which answers name an object or a change. `assets/types.js` documents their fields.

use driftlog_engine::{Change, FieldChange, Noise, ObjectKey, PastEvent, Time, shortened};
use driftlog_replay::{Edit, Mark, Revision};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::analysis::Filter;
use crate::render::changes::{self, ChangeType};
use crate::render::edits;
use crate::render::lanes::lane_id;
use crate::render::text::printable;

const MAX_NAMES: usize = 12;
const MAX_FIELDS: usize = 3;
/// How much of a change's fields a search looks through.
const MAX_SEARCHED_CHARS: usize = 2000;

pub fn name(key: &ObjectKey) -> Value {
    json!({
        "id": lane_id(key),
        "kind": printable(&key.kind.name),
        "namespace": printable(&key.namespace),
        "name": printable(&key.name),
    })
}

/// The first few names of a list, and its length.
pub fn names(keys: &[&ObjectKey]) -> Value {
    json!({"names": Vec::from_iter(keys.iter().take(MAX_NAMES).map(|key| name(key))), "total": keys.len()})
}

fn as_name<S: Serializer>(key: &ObjectKey, serializer: S) -> Result<S::Ok, S::Error> {
    name(key).serialize(serializer)
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangeSummary {
    #[serde(serialize_with = "as_name")]
    pub object: ObjectKey,
    pub verb: &'static str,
    pub time: i64,
    is_time_exact: bool,
    pub record: Option<u64>,
    writer: Option<String>,
    pub is_answer: bool,
    fields: Vec<FieldSummary>,
    more_fields: usize,
    note: Option<String>,
    #[serde(skip)]
    searched: String,
}

#[derive(Clone, Serialize)]
struct FieldSummary {
    path: String,
    from: Option<String>,
    to: Option<String>,
}

impl ChangeSummary {
    fn new(object: &ObjectKey, verb: &'static str, time: Time, record: Option<u64>) -> ChangeSummary {
        ChangeSummary {
            object: object.clone(),
            verb,
            time: time.micros(),
            is_time_exact: record.is_some(),
            record,
            writer: None,
            is_answer: false,
            fields: Vec::new(),
            more_fields: 0,
            note: None,
            searched: String::new(),
        }
    }

    pub fn of_edit(edit: &Edit) -> ChangeSummary {
        let mut summary = ChangeSummary::new(&edit.object, edits::action(edit), edit.time, edit.seq);
        summary.is_time_exact &= edit.change != Change::Vanished;
        summary.is_answer = edit.is_answer;
        summary.with_writer(edit.user.as_deref(), &edit.managers).with_fields(&edit.fields)
    }

    pub fn of_revision(revision: &Revision) -> ChangeSummary {
        let verb = match ChangeType::of(revision) {
            ChangeType::Created | ChangeType::Recreated => "added",
            ChangeType::Deleted | ChangeType::Vanished => "deleted",
            other => other.as_str(),
        };
        let mut summary = ChangeSummary::new(revision.object.key(), verb, revision.time, Some(revision.seq));
        summary.is_time_exact = revision.change != Change::Vanished;
        summary.with_writer(revision.user.as_deref(), revision.managers()).with_fields(&revision.changes(Noise::Hidden))
    }

    /// For an event that a general rule has kept in its own words.
    pub fn of_past_event(event: &PastEvent) -> ChangeSummary {
        ChangeSummary::new(&event.object, "changed", event.time, Some(event.seq)).with_note(&event.what)
    }

    pub fn of_inferred_rollout(deployment: &ObjectKey, mark: &Mark) -> ChangeSummary {
        ChangeSummary::new(deployment, "rolled out", mark.time, None)
            .with_note(mark.note.as_deref().unwrap_or_default())
    }

    fn with_writer(self, user: Option<&str>, managers: &[String]) -> ChangeSummary {
        let is_known = user.is_some() || !managers.is_empty();
        ChangeSummary { writer: is_known.then(|| printable(&changes::name_writer(user, managers)).into()), ..self }
    }

    fn with_fields(self, fields: &[FieldChange]) -> ChangeSummary {
        let summarize = |field: &FieldChange| {
            let [from, to] = changes::brief_values(field).map(|value| value.map(|text| printable(&text).into()));
            FieldSummary { path: printable(&field.path).into(), from, to }
        };
        ChangeSummary {
            fields: fields.iter().take(MAX_FIELDS).map(summarize).collect(),
            more_fields: fields.len().saturating_sub(MAX_FIELDS),
            searched: shortened(&Vec::from_iter(fields.iter().map(changes::phrase)).join("\n"), MAX_SEARCHED_CHARS),
            ..self
        }
    }

    fn with_note(self, note: &str) -> ChangeSummary {
        ChangeSummary { note: Some(printable(note).into()), ..self }
    }

    pub fn order(&self) -> (i64, Option<u64>) {
        (self.time, self.record)
    }

    pub fn passes(&self, filter: &Filter) -> bool {
        let texts = [Some(self.verb), Some(&self.searched), self.writer.as_deref(), self.note.as_deref()];
        filter.accepts(&self.object, texts.into_iter().flatten())
    }
}
