//! The image registry's `status.storage` must follow its spec (Red Hat bug 1907202). Removing the registry deletes
//! storage, and reaches it through status. So only Swift's endpoint is ever copied, and never what identifies the data.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::reads::Seen;
use crate::rules::framework::{Context, Fault, Plan, Step, Verdict, join_limited};
use crate::rules::openshift::kinds::config::Registry;
use crate::{Need, Object, Right, RuleInfo, Severity, Span};

pub(crate) static RULE: RuleInfo = RuleInfo {
    name: "storage-endpoint",
    version: 2,
    summary: "the image registry's storage status does not follow its spec",
    grace: Span::minutes(2),
    severity: Severity::Warning,
    needs: &[Need::subject::<Registry>()],
    evaluate,
    rights: &[Right::to_status::<Registry>()],
    ..RuleInfo::DEFAULT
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
    let fields = join_limited(drift.iter().map(|drift| &drift.text), "; ");
    let generation = registry.meta.generation.unwrap_or(0);
    let observed = registry.status.observed_generation;
    let names_other_data = drift.iter().any(|drift| drift.is_identity);
    let warning = if names_other_data { format!(" {}", removal_warning(&registry)) } else { String::new() };
    Some(if observed < generation {
        let message = format!("the operator has seen generation {observed}, not {generation}: {fields}");
        let advice = format!("Check that the image registry operator is running.{warning}");
        Fault::new("NotObserved", message, advice).report_only()
    } else if let Some(rejection) = rejection(&registry) {
        let advice =
            format!("Correct spec.storage or its credentials. Status is right to keep the old storage.{warning}");
        Fault::new("SpecRejected", format!("{fields}; {rejection}"), advice).critical().report_only()
    } else if names_other_data {
        Fault::new("IdentityDiffers", fields, format!("Find out which storage holds the images.{warning}"))
            .report_only()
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
        let [wanted, reported] = [&wanted, &reported]
            .map(|names| if names.is_empty() { "unset".into() } else { join_limited(names, " and ") });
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

/// What the operator deletes when the registry is set to `Removed`, which depends on the backend in status.
fn removal_warning(registry: &Registry) -> String {
    let container = registry.spec.storage.get("swift").map(|swift| &swift["container"]).filter(|name| is_set(name));
    match (Vec::from_iter(backends(&registry.status.storage)).as_slice(), container) {
        (["swift"], Some(container)) => {
            format!(
                "Removing the registry deletes the container that spec names, {container}, at the endpoint in status."
            )
        }
        (["s3" | "gcs" | "azure"], _) => "Removing the registry deletes the one that status names.".into(),
        _ => "Do not remove the registry while they differ: that can delete either.".into(),
    }
}

/// The operator's own words for why the spec does not work.
fn rejection(registry: &Registry) -> Option<String> {
    let conditions = &registry.status.conditions;
    let mut states = Vec::new();
    let mut quotes: Vec<&str> = Vec::new();
    match conditions.get("StorageExists") {
        Some(exists) if exists.is_true() => {}
        Some(exists) => {
            states.push(format!("StorageExists is {}", *exists.status));
            quotes.extend([exists.reason.as_str(), &exists.message]);
        }
        None => states.push("StorageExists is not reported".into()),
    }
    if let Some(progressing) = conditions.get("Progressing").filter(|progressing| progressing.reason == "Error") {
        states.push("Progressing has an error".into());
        quotes.push(&progressing.message);
    }
    let mut parts = Vec::from_iter((!states.is_empty()).then(|| states.join(" and ")));
    parts.extend(without_repeats(&quotes).map(String::from));
    (!parts.is_empty()).then(|| parts.join(": "))
}

/// The operator puts one error into a reason, a message, and a longer message. Only the longest is kept.
fn without_repeats<'a>(quotes: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let is_repeat = |at: usize, quote: &str| {
        quotes[..at].contains(&quote) || quotes.iter().any(|other| other.len() > quote.len() && other.contains(quote))
    };
    let kept = quotes.iter().enumerate().filter(move |(at, quote)| !quote.is_empty() && !is_repeat(*at, quote));
    kept.map(|(_, quote)| *quote)
}

fn copy_swift_endpoint(registry: Seen<Registry>) -> Option<Plan> {
    let (spec, status) = (registry.spec.storage.get("swift")?, registry.status.storage.get("swift")?);
    let fields = ["authURL", "authVersion"].into_iter().filter(|field| is_set(&spec[field]));
    let endpoint: Map<String, Value> = fields.map(|field| (field.into(), spec[field].clone())).collect();
    if endpoint.iter().all(|(field, value)| status[field] == *value) {
        return None;
    }
    let summary = format!("copy Swift's {} to status", join_limited(endpoint.keys(), " and "));
    let patch = Step::patch_status(registry.object, json!({"storage": {"swift": endpoint}}));
    Some(Plan::new(summary, json!(endpoint), [patch]))
}
