//! Writes the events of an incident as a watch stream.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::incident::{Incident, ObjectEvent};
use super::relations::Relation;

pub fn text_of(incident: &Incident, relations: &[Relation]) -> String {
    let mut text = String::new();
    let mut existing = BTreeSet::new();
    let start = incident.events.first().map_or(incident.began_at, |event| event.time);
    let (initial, later) = incident.events.split_at(incident.events.partition_point(|event| event.time == start));
    let mut line_of = |ObjectEvent { time, is_removal, object }: &ObjectEvent| {
        let change = if *is_removal {
            existing.remove(object.key());
            "DELETED"
        } else if existing.insert(object.key().clone()) {
            "ADDED"
        } else {
            "MODIFIED"
        };
        format!(
            "{{\"time\":\"{time}\",\"type\":\"{change}\",\"object\":{}}}\n",
            String::from_utf8_lossy(&object.text())
        )
    };

    text.extend(initial.iter().map(&mut line_of));
    // A bookmark says that a kind was listed, so that the rule may take an object of it to be missing.
    let subject = &incident.finding.subject;
    let kinds = relations.iter().map(|relation| (&relation.kind, &relation.api_version));
    for (kind, api_version) in BTreeMap::from_iter(kinds.chain([(&subject.key.kind, &subject.api_version)])) {
        let metadata = json!({"annotations": {"k8s.io/initial-events-end": "true"}});
        let object = json!({"apiVersion": api_version, "kind": kind.name, "metadata": metadata});
        text += &format!("{{\"time\":\"{start}\",\"type\":\"BOOKMARK\",\"object\":{object}}}\n");
    }
    text.extend(later.iter().map(&mut line_of));
    text
}
