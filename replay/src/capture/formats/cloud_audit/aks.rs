//! Rebuilds audit events from the AKSAudit and AKSAuditAdmin tables of Log Analytics, which have a column for each
//! field.

use std::collections::BTreeMap;

use driftlog_engine::Time;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Fields, MAX_NAME_BYTES};
use crate::capture::formats::top_level::string_in;

pub(super) const ID_COLUMN: &str = "AuditId";

/// Pairs of a column and the field of the audit event that it holds.
const STRING_COLUMNS: [(&str, &str); 3] = [("Stage", "stage"), ("Verb", "verb"), ("RequestUri", "requestURI")];
const OBJECT_COLUMNS: [(&str, &str); 5] = [
    ("User", "user"),
    ("ObjectRef", "objectRef"),
    ("ResponseStatus", "responseStatus"),
    ("RequestObject", "requestObject"),
    ("ResponseObject", "responseObject"),
];
/// The columns that can give an event's time, in order of preference.
const TIME_COLUMNS: [&str; 3] = ["StageReceivedTime", "RequestReceivedTime", "TimeGenerated"];

/// Rebuilds the audit event of one row.
pub(super) fn event(row: &Fields) -> Result<String, String> {
    let mut event: BTreeMap<&str, Box<RawValue>> = BTreeMap::new();
    for (column, field) in STRING_COLUMNS {
        event.extend(row.get(column).map(|value| (field, (*value).to_owned())));
    }
    for (column, field) in OBJECT_COLUMNS {
        let Some(cell) = row.get(column) else { continue };
        let object = object_in(cell).map_err(|_| format!("its {column} is cut off or is invalid JSON"))?;
        event.extend(object.map(|object| (field, object)));
    }

    // Without these columns, a failed request would count as a write, and a write as a read or as having no user.
    if let Some(column) =
        ["Verb", "ObjectRef", "ResponseStatus", "User"].iter().find(|column| !row.contains_key(**column))
    {
        return Err(format!("the row lacks the column {column}; export all columns of the table"));
    }

    let time = TIME_COLUMNS.iter().find_map(|column| Some((column, *row.get(*column)?)));
    let (column, time) = time.ok_or("the row lacks the column StageReceivedTime; export all columns of the table")?;
    // The portal orders day and month by the browser's language, so its dates are ambiguous.
    if string_in(Some(time)).parse::<Time>().is_err() {
        return Err(format!(
            "its {column} is not in the form 2026-03-02T09:00:00Z; \
             add `| extend {column} = tostring({column})` to the query"
        ));
    }
    event.insert("stageTimestamp", time.to_owned());
    serde_json::to_string(&event).map_err(|error| error.to_string())
}

/// The object in a cell. A query returns it as a string that contains JSON.
fn object_in(cell: &RawValue) -> serde_json::Result<Option<Box<RawValue>>> {
    let json = serde_json::from_str::<String>(cell.get()).unwrap_or_else(|_| cell.get().into());
    let is_absent = matches!(&*json, "" | "null" | "None" | "skipped-too-big-size-object");
    (!is_absent).then(|| RawValue::from_string(json)).transpose()
}

/// The rows of a table in the query API's answer, each as a JSON object.
pub(super) fn rows(json: &str) -> Vec<String> {
    #[derive(Deserialize)]
    struct QueryResult<'a> {
        columns: Vec<Column>,
        #[serde(borrow)]
        rows: Vec<Vec<&'a RawValue>>,
    }
    #[derive(Deserialize)]
    struct Column {
        name: String,
    }

    let Ok(answer) = serde_json::from_str::<QueryResult>(json) else { return Vec::new() };
    let rows = answer.rows.iter().map(|cells| {
        let names = answer.columns.iter().map(|column| &column.name);
        let fields = names.zip(cells).filter(|(name, _)| name.len() <= MAX_NAME_BYTES);
        serde_json::to_string(&fields.collect::<BTreeMap<_, _>>())
    });
    rows.flatten().collect()
}
