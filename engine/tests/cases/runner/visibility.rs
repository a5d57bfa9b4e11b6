//! Checks, on the log of every case, what someone sees who may read all of one namespace and nothing else.

use std::collections::BTreeSet;
use std::sync::Arc;

use driftlog_engine::{
    Decision, Entry, Finding, Input, NamespaceVisibility, Object, ObjectKey, State, Visibility, VisibilityFilter,
};
use serde_json::json;

pub fn check(log: &[Entry], end: &State) -> Result<(), String> {
    let objects = Vec::from_iter(log.iter().flat_map(objects_of));
    let namespaces = BTreeSet::from_iter(objects.iter().map(|object| &object.key().namespace));
    // The cases that test limits have many namespaces, which are all alike.
    for namespace in namespaces.into_iter().filter(|name| !name.is_empty()).take(4) {
        let (own, others): (Vec<&Object>, Vec<_>) = objects.iter().partition(|it| it.key().namespace == *namespace);
        let mut rights = NamespaceVisibility::default();
        rights.kinds = own.iter().map(|object| object.key().kind.clone()).collect();
        let mut visibility = Visibility::default();
        visibility.namespaces.insert(namespace.clone(), rights);

        let mut filter = VisibilityFilter::new(Arc::new(visibility));
        let seen = Vec::from_iter(log.iter().map(|entry| filter.entry(entry.clone())));
        if seen.iter().flat_map(objects_of).map(Object::json).ne(own.iter().map(|object| object.json())) {
            return Err(format!("a user of {namespace} does not see exactly its objects"));
        }

        let notices = seen.iter().flat_map(|entry| &entry.batch.inputs).filter_map(Input::as_notice);
        let decisions = seen.iter().flat_map(|entry| &entry.decisions);
        let shown = json!([Vec::from_iter(notices), Vec::from_iter(decisions), filter.state(end).ledger()]).to_string();
        let own_text = String::from_iter(own.iter().map(|object| String::from_utf8_lossy(object.json())));
        let traces = BTreeSet::from_iter(others.into_iter().flat_map(traces_of));
        if let Some(trace) = traces.iter().find(|trace| shown.contains(*trace) && !own_text.contains(*trace)) {
            return Err(format!("a user of {namespace} sees {trace} in {shown}"));
        }

        let elsewhere =
            objects.iter().map(|it| it.key()).filter(|key| ![namespace.as_str(), ""].contains(&&*key.namespace));
        let paths = BTreeSet::from_iter(elsewhere.map(ObjectKey::path));
        for decision in log.iter().flat_map(|entry| &entry.decisions) {
            let Decision::Finding(finding) = decision else { continue };
            let Finding { subject, message, resolution, .. } = finding.for_its_namespace();
            let event = resolution.unwrap_or(message);
            if subject.key.namespace == *namespace && paths.iter().any(|path| event.contains(path)) {
                return Err(format!("an Event in {namespace} names another namespace: {event}"));
            }
        }
    }
    Ok(())
}

fn objects_of(entry: &Entry) -> impl Iterator<Item = &Object> {
    entry.batch.inputs.iter().filter_map(Input::as_event).map(|event| &*event.object)
}

/// The ways in which records and messages name an object.
fn traces_of(object: &Object) -> [String; 3] {
    [json!(object.key()).to_string(), object.key().to_string(), json!(object.uid()).to_string()]
}
