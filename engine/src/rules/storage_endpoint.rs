//! The image registry's `status.storage` must follow its spec (Red Hat bug 1907202). Removing the registry deletes
//! the storage that status names, so only Swift's endpoint is ever copied, and never what identifies the data.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::model::openshift::Registry;
use crate::reader::Seen;
use crate::rule::{Context, Fault, Plan, Step, Verdict, listing};
use crate::{Need, Object, Right, RuleInfo, Severity, Span};

pub(super) static RULE: RuleInfo = RuleInfo {
    name: "storage-endpoint",
    version: 1,
    summary: "the image registry's storage status does not follow its spec",
    grace: Span::minutes(2),
    severity: Severity::Warning,
    needs: &[Need::subject::<Registry>()],
    evaluate,
    rights: &[Right::to_status::<Registry>()],
    ..RuleInfo::PLAIN
};

/// For each backend, the fields that say which data is meant.
const IDENTITY: [(&str, &[&str]); 7] = [
    ("swift", &["container", "domain", "domainID", "tenant", "tenantID", "regionName"]),
    ("s3", &["bucket", "region", "regionEndpoint"]),
    ("gcs", &["bucket", "projectID", "region"]),
    ("azure", &["accountName", "container", "cloudName", "networkAccess"]),
    ("ibmcos", &["bucket", "location", "resourceGroupName", "serviceInstanceCRN", "resourceKeyCRN"]),
    ("oss", &["bucket", "region"]),
    ("pvc", &["claim"]),
];

pub(crate) struct Drift {
    /// The field, with both values.
    pub text: String,
    is_identity: bool,
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let registry = cx.see::<Registry>(subject).filter(|registry| registry.spec.management_state == "Managed")?;
    let drift = drift(&registry);
    if drift.is_empty() {
        return Some(Verdict::HEALTHY);
    }
    let fields = listing(drift.iter().map(|drift| &drift.text), "; ");
    let (generation, observed) = (registry.meta.generation.unwrap_or(0), registry.status.observed_generation);
    Some(if observed < generation {
        let message = format!("the operator has seen generation {observed}, not {generation}: {fields}");
        Fault::new("NotObserved", message, "Check that the image registry operator is running.").report_only()
    } else if let Some(rejection) = rejection(&registry) {
        let advice = "Correct spec.storage or its credentials. Status is right to keep the old storage.";
        Fault::new("SpecRejected", format!("{fields}; {rejection}"), advice).critical().report_only()
    } else if drift.iter().any(|drift| drift.is_identity) {
        let advice =
            "Find out which storage holds the images: removing the registry deletes the one that status names.";
        Fault::new("IdentityDiffers", fields, advice).report_only()
    } else {
        let advice = "The spec works, so copy these fields to status.storage through the status subresource.";
        Fault::new("StatusStale", fields, advice).remedied_by(copy_swift_endpoint(registry))
    })
}

/// A backend counts by its presence, so `emptyDir: {}` is one.
pub(crate) fn backends(storage: &Map<String, Value>) -> BTreeSet<&str> {
    storage.iter().filter(|(_, settings)| settings.is_object()).map(|(name, _)| name.as_str()).collect()
}

pub(crate) fn drift(registry: &Registry) -> Vec<Drift> {
    let (spec, status) = (&registry.spec.storage, &registry.status.storage);
    let (wanted, reported) = (backends(spec), backends(status));
    let mut found = Vec::new();
    if wanted != reported {
        let [wanted, reported] =
            [&wanted, &reported].map(|names| if names.is_empty() { "unset".into() } else { listing(names, " and ") });
        let text = format!("the backend is {wanted} in spec but {reported} in status");
        found.push(Drift { text, is_identity: true });
    }
    for backend in wanted.intersection(&reported).copied() {
        compare(&mut vec![backend], &spec[backend], &status[backend], &mut found);
    }
    found
}

fn compare<'a>(path: &mut Vec<&'a str>, spec: &'a Value, status: &Value, found: &mut Vec<Drift>) {
    if let Value::Object(fields) = spec {
        for (name, value) in fields {
            path.push(name);
            compare(path, value, &status[name], found);
            path.pop();
        }
    } else if is_set(spec) && spec != status {
        let status = if is_set(status) { status.to_string() } else { "unset".into() };
        let is_identity = IDENTITY.iter().any(|(backend, fields)| *backend == path[0] && fields.contains(&path[1]));
        found.push(Drift { text: format!("{} is {spec} in spec but {status} in status", path.join(".")), is_identity });
    }
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => fields.values().any(is_set),
        Value::Bool(true) | Value::Number(_) => true,
    }
}

/// The operator's own words for why the spec does not work.
fn rejection(registry: &Registry) -> Option<String> {
    let conditions = &registry.status.conditions;
    let missing = match conditions.get("StorageExists") {
        Some(exists) if exists.is_true() => None,
        Some(exists) => Some(format!("StorageExists is {} ({}): {}", *exists.status, exists.reason, exists.words())),
        None => Some("StorageExists is not reported".into()),
    };
    let error = conditions.get("Progressing").filter(|progressing| progressing.reason == "Error");
    let quotes: Vec<String> = missing.into_iter().chain(error.map(|e| format!("Progressing: {}", e.words()))).collect();
    (!quotes.is_empty()).then(|| quotes.join("; "))
}

fn copy_swift_endpoint(registry: Seen<Registry>) -> Option<Plan> {
    let (spec, status) = (registry.spec.storage.get("swift")?, registry.status.storage.get("swift")?);
    let fields = ["authURL", "authVersion"].into_iter().filter(|field| is_set(&spec[field]));
    let endpoint: Map<String, Value> = fields.map(|field| (field.into(), spec[field].clone())).collect();
    if endpoint.iter().all(|(field, value)| status[field] == *value) {
        return None;
    }
    let summary = format!("copy Swift's {} to status", listing(endpoint.keys(), " and "));
    let patch = Step::patch_status(registry.object, json!({"storage": {"swift": endpoint}}));
    Some(Plan::new(summary, json!(endpoint), [patch]))
}
