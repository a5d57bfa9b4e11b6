//! Finds an image registry whose `status.storage` does not follow its `spec.storage` (Red Hat bug 1907202).
//!
//! Removing the registry deletes its storage, which the operator finds through the status. A wrong status could
//! therefore delete the wrong data. So the rule only ever copies Swift's endpoint, and never a field that says which
//! data is meant.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::reads::Typed;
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

/// One difference between the spec and the status.
pub(crate) struct Drift {
    /// The field, with both values.
    pub text: String,
    /// The field says which data is meant.
    is_identity: bool,
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let registry = cx.parse_as::<Registry>(subject).filter(|registry| registry.spec.management_state == "Managed")?;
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

/// The names of the backends in a `storage` map. A backend counts even with no settings, as in `emptyDir: {}`.
pub(crate) fn backends(storage: &Map<String, Value>) -> BTreeSet<&str> {
    storage.iter().filter(|(_, settings)| settings.is_object()).map(|(name, _)| name.as_str()).collect()
}

/// The fields that the spec sets and the status has otherwise.
pub(crate) fn drift(registry: &Registry) -> Vec<Drift> {
    let spec = &registry.spec.storage;
    let status = &registry.status.storage;
    let wanted = backends(spec);
    let reported = backends(status);

    let mut found = Vec::new();
    if wanted != reported {
        let describe =
            |names: &BTreeSet<&str>| if names.is_empty() { "unset".into() } else { join_limited(names, " and ") };
        let text = format!("the backend is {} in spec but {} in status", describe(&wanted), describe(&reported));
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

/// Whether a value is not one that the operator treats as unset, such as `""` or `false`.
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

/// Why the spec does not work, in the operator's own words. `None` if it works.
fn rejection(registry: &Registry) -> Option<String> {
    let conditions = &registry.status.conditions;
    let mut problems = Vec::new();
    let mut quotes: Vec<&str> = Vec::new();
    match conditions.get("StorageExists") {
        Some(exists) if exists.is_true() => {}
        Some(exists) => {
            problems.push(format!("StorageExists is {}", *exists.status));
            quotes.extend([exists.reason.as_str(), &exists.message]);
        }
        None => problems.push("StorageExists is not reported".into()),
    }
    if let Some(progressing) = conditions.get("Progressing").filter(|progressing| progressing.reason == "Error") {
        problems.push("Progressing has an error".into());
        quotes.push(&progressing.message);
    }
    if problems.is_empty() {
        return None;
    }

    let mut text = problems.join(" and ");
    for quote in without_repeats(&quotes) {
        text += &format!(": {quote}");
    }
    Some(text)
}

/// The operator repeats one error in a reason, a message and a longer message. This keeps only the longest.
fn without_repeats<'a>(quotes: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let is_repeat = |at: usize, quote: &str| {
        quotes[..at].contains(&quote) || quotes.iter().any(|other| other.len() > quote.len() && other.contains(quote))
    };
    let kept = quotes.iter().enumerate().filter(move |(at, quote)| !quote.is_empty() && !is_repeat(*at, quote));
    kept.map(|(_, quote)| *quote)
}

/// The patch that copies Swift's `authURL` and `authVersion` to the status, if they differ.
fn copy_swift_endpoint(registry: Typed<Registry>) -> Option<Plan> {
    let spec = registry.spec.storage.get("swift")?;
    let status = registry.status.storage.get("swift")?;
    let fields = ["authURL", "authVersion"].into_iter().filter(|field| is_set(&spec[field]));
    let endpoint: Map<String, Value> = fields.map(|field| (field.into(), spec[field].clone())).collect();
    if endpoint.iter().all(|(field, value)| status[field] == *value) {
        return None;
    }

    let summary = format!("copy Swift's {} to status", join_limited(endpoint.keys(), " and "));
    let patch = Step::patch_status(registry.object, json!({"storage": {"swift": endpoint}}));
    Some(Plan::new(summary, json!(endpoint), [patch]))
}
