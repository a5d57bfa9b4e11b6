//! The columns that a CustomResourceDefinition asks for in `additionalPrinterColumns`.

use driftlog_engine::Time;
use jsonpath_rust::parser::model::JpQuery;
use jsonpath_rust::parser::parse_json_path;
use jsonpath_rust::query::js_path_process;
use serde_json::Value;

use super::{items, timestamp};
use crate::render::text::{age, plain};

/// A CRD comes from the cluster and is not trusted, so these limits bound what evaluating its paths may cost.
const MAX_PATH_BYTES: usize = 300;
const MAX_BRACKETS: usize = 8;

pub(super) struct CrdColumn {
    pub title: String,
    pub is_wide: bool,
    /// The `type` of the column, such as `string` or `date`.
    value_type: String,
    path: Option<JpQuery>,
}

/// Returns the columns of one entry of a CRD's `spec.versions`.
pub(super) fn columns(version: &Value) -> Vec<CrdColumn> {
    let columns = items(&version["additionalPrinterColumns"]).map(|column| CrdColumn {
        title: plain(&column["name"]).to_uppercase(),
        is_wide: column["priority"].as_u64().is_some_and(|priority| priority > 0),
        value_type: plain(&column["type"]),
        path: to_rfc_9535(&plain(&column["jsonPath"])).and_then(|path| parse_json_path(&path).ok()),
    });
    columns.collect()
}

/// Translates a Kubernetes JSONPath into RFC 9535, or returns `None` if it is malformed or too costly.
///
/// Kubernetes allows any name after a dot, with `\.` for a dot within it. RFC 9535 needs such a name in quotes.
fn to_rfc_9535(path: &str) -> Option<String> {
    if path.len() > MAX_PATH_BYTES || path.contains("..") || path.matches(['(', '[']).count() > MAX_BRACKETS {
        return None;
    }

    let mut standard = String::from("$");
    let mut rest = path;
    while !rest.is_empty() {
        if rest.starts_with('[') {
            let (bracket, after) = rest.split_at(rest.find(']')? + 1);
            standard += &bracket.replace("\\.", ".");
            rest = after;
            continue;
        }
        rest = rest.strip_prefix('.')?;
        let mut ends = rest.match_indices(['.', '[']).map(|(at, _)| at);
        let (name, after) = rest.split_at(ends.find(|at| !rest[..*at].ends_with('\\')).unwrap_or(rest.len()));
        standard += &if name == "*" { "[*]".into() } else { format!("['{}']", name.replace("\\.", ".")) };
        rest = after;
    }
    Some(standard)
}

impl CrdColumn {
    /// Returns the path's first match. The cell is empty if that does not have the column's type.
    pub fn cell(&self, object: &Value, now: Time) -> String {
        let matches = self.path.as_ref().and_then(|path| js_path_process(path, object).ok());
        let Some(value) = matches.into_iter().flatten().next().map(|found| found.val()) else { return String::new() };
        match (self.value_type.as_str(), value) {
            ("date", Value::String(_)) => timestamp(value).map_or("<invalid>".into(), |then| age(now - then)),
            ("string", Value::Array(_) | Value::Object(_)) => value.to_string(),
            ("string", _) | ("integer" | "number", Value::Number(_)) | ("boolean", Value::Bool(_)) => plain(value),
            _ => String::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn paths_are_read_as_kubernetes_reads_them() {
        let object = json!({
            "metadata": {"labels": {"a.b/c-d": "x"}},
            "status": {"conditions": [{"type": "A", "status": "False"}, {"type": "B", "status": "True"}], "list": [1]},
        });
        for (path, expected) in [
            (r".metadata.labels.a\.b/c-d", "x"),
            (r".metadata.labels['a\.b/c-d']", "x"),
            (r#".status.conditions[?(@.type=="B")].status"#, "True"),
            (".status.conditions[?(@.type == 'B')].status", "True"),
            (".status.conditions[-1].type", "B"),
            (".status.conditions[*].type", "A"),
            (".status.list", "[1]"),
            (".status.absent", ""),
            (".status[", ""),
            ("..type", ""),
        ] {
            let version = json!({"additionalPrinterColumns": [{"name": "c", "type": "string", "jsonPath": path}]});
            assert_eq!(columns(&version)[0].cell(&object, Time::MIN), expected, "{path}");
        }
    }
}
