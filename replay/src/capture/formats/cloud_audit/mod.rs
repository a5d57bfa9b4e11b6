//! Finds the audit events in what the log services of EKS, GKE and AKS export.
//!
//! CloudWatch and Azure's resource logs wrap the API server's own line in a string. Cloud Logging and the AKSAudit
//! table have fields of their own, from which the event is rebuilt.

mod aks;
mod csv_rows;
mod gke;

use std::collections::BTreeMap;

pub(crate) use csv_rows::CsvHeader;
use serde_json::value::RawValue;

use super::top_level::{describe_error, string_in};
use crate::capture::limits;

/// The fields that hold an export's entries, or one entry's log line.
const WRAPPER_FIELDS: [&str; 12] = [
    // CloudWatch Logs: filter-log-events and get-log-events, a subscription, Logs Insights.
    "events",
    "logEvents",
    "results",
    "message",
    "@message",
    // Azure Monitor: Event Hubs, the query API, a resource log, the AzureDiagnostics table.
    "records",
    "tables",
    "value",
    "properties",
    "log",
    "log_s",
    // Cloud Logging: entries.list.
    "entries",
];
/// The fields that only a log service's entry has. An export often holds the control plane's other logs too.
const ENTRY_FIELDS: [&str; 7] =
    ["logStreamName", "ingestionTime", "logGroup", "@message", "operationName", "log_s", "logName"];
/// The fields that name the cluster: its log group at AWS, and its resource at Azure.
const CLUSTER_FIELDS: [&str; 4] = ["logGroup", "resourceId", "ResourceId", "_ResourceId"];

/// A longer name of a column or a cluster is ignored, because the name is copied for each entry.
const MAX_NAME_BYTES: usize = 1024;

type Fields<'a> = BTreeMap<String, &'a RawValue>;

pub(crate) enum ExportEntry {
    /// An event as the API server writes it, and its cluster if the export names that.
    Event {
        json: String,
        cluster: Option<String>,
    },
    /// An entry of another log, such as the scheduler's.
    OtherLog,
    Broken(String),
}

/// The entries in a JSON value. The list is empty if the value is not an export from a log service.
pub(crate) fn entries(json: &str) -> Vec<ExportEntry> {
    let mut entries = Vec::new();
    collect(json, &Context::default(), &mut entries);
    entries
}

/// What is known about an entry from the values that enclose it.
#[derive(Clone, Default)]
struct Context {
    depth: usize,
    cluster: Option<String>,
}

fn collect(json: &str, outer: &Context, entries: &mut Vec<ExportEntry>) {
    if outer.depth > limits::EXPORT_NESTING {
        return;
    }
    let context = Context { depth: outer.depth + 1, ..outer.clone() };
    let parsed = match json.trim_ascii_start().as_bytes().first() {
        Some(b'"') => serde_json::from_str(json).map(|line: String| collect(&line, &context, entries)),
        Some(b'[') => serde_json::from_str(json).map(|items: Vec<&RawValue>| {
            for item in items {
                collect(item.get(), &context, entries);
            }
        }),
        Some(b'{') => serde_json::from_str(json).map(|fields| collect_object(json, &fields, context, entries)),
        _ => Ok(()),
    };

    // Log services truncate long lines.
    if let Err(error) = parsed
        && json.contains("\"auditID\"")
    {
        let cause =
            if error.is_eof() { "is cut off".into() } else { format!("is invalid JSON: {}", describe_error(&error)) };
        entries.push(ExportEntry::Broken(format!("the audit event {cause}")));
    }
}

fn collect_object(json: &str, fields: &Fields, mut context: Context, entries: &mut Vec<ExportEntry>) {
    let has = |name: &str| fields.contains_key(name);
    // Azure writes a resource's id in upper case in one field and in lower case in another.
    let mut names = CLUSTER_FIELDS.iter().map(|name| string_in(fields.get(*name).copied()).to_lowercase());
    context.cluster = names.find(|name| (1..=MAX_NAME_BYTES).contains(&name.len())).or(context.cluster);

    if has("auditID") {
        entries.push(ExportEntry::Event { json: json.into(), cluster: context.cluster });
    } else if has("protoPayload") {
        entries.push(gke::entry(json));
    } else if has(gke::CSV_COLUMN) {
        entries.push(ExportEntry::Broken("Cloud Logging's CSV is not supported; download the entries as JSON".into()));
    } else if has(aks::ID_COLUMN) {
        entries.push(
            aks::event(fields)
                .map_or_else(ExportEntry::Broken, |json| ExportEntry::Event { json, cluster: context.cluster }),
        );
    } else if has("columns") && has("rows") {
        for row in aks::rows(json) {
            collect(&row, &context, entries);
        }
    } else {
        let before = entries.len();
        for wrapped in WRAPPER_FIELDS.iter().filter_map(|name| fields.get(*name)) {
            collect(wrapped.get(), &context, entries);
        }
        let is_entry = ENTRY_FIELDS.into_iter().any(has)
            || has("category") && has("properties")
            || string_in(fields.get("field").copied()) == "@message";
        if is_entry && entries.len() == before {
            entries.push(ExportEntry::OtherLog);
        }
    }
}
