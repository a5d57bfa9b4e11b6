//! Why an object of any other kind fails: through what it owns, what it refers to, what its messages name, or itself.

use driftlog_engine::{FieldChange, Kind, Object, ObjectKey, Span, references_of};
use serde_json::json;

use super::evidence::{Complaint, SOON, is_about_logging, is_count, last_key};
use super::inquiry::{Inquiry, Weight};
use super::node::NODE;
use super::{Link, SubjectState};
use crate::Edit;

/// A failing owner of a thousand failing parts is explained by its first few.
const MAX_PARTS: usize = 5;

/// An operator acts on a spec at once, so a failure that does not name a change must follow it this closely.
const RECONCILE_TIME: Span = Span::minutes(2);

fn is_harmless(field: &FieldChange) -> bool {
    let is_description =
        field.path.split(['.', '[']).any(|part| ["tags", "description", "annotations"].contains(&part));
    is_description || is_count(field) || is_about_logging(field)
}

impl Inquiry<'_, '_> {
    pub(super) fn examine_other(&mut self, key: &ObjectKey) {
        let parts = self.investigator.troubled_parts.get(key).into_iter().flatten();
        let is_own_trouble = self.trouble(key).is_some();
        let is_relevant = |part: &&&ObjectKey| match self.trouble(part) {
            Some((SubjectState::Suspended, _)) => is_own_trouble,
            other => other.is_some(),
        };
        let parts = Vec::from_iter(parts.filter(is_relevant).take(MAX_PARTS));
        for part in &parts {
            self.follow(Link::new(key, "owns", part), |inquiry| inquiry.examine(part));
        }

        let complaint = self.complaint_of(key);
        // A failing part has its own reasoning, which leads back to this object if a change of it was passed on.
        let own_complaint = complaint.as_ref().filter(|_| parts.is_empty());
        let references = self.past.last_version(key).map(|object| references_of(object)).unwrap_or_default();
        for reference in &references {
            self.examine_reference(key, reference, own_complaint);
        }
        if let Some(complaint) = &complaint {
            self.follow_mentions(key, complaint);
        }
        if let Some(complaint) = own_complaint {
            self.blame_own_edits(key, complaint);
            self.blame_lost_parts(key, complaint);
            self.blame_lost_default_class(key, complaint);
            self.advise("Read the log of the controller that writes its status, for what the message leaves out.");
        }
    }

    /// `None` unless the object itself fails, or waits and has a Warning Event.
    fn complaint_of(&self, key: &ObjectKey) -> Option<Complaint> {
        let (state, resource) = self.trouble(key)?;
        let symptoms = Vec::from_iter(resource.symptoms.iter().filter(|(object, _)| object == key).map(|it| &it.1));
        let of_events = resource.events.iter().map(|event| &event.message);
        let messages = symptoms.iter().map(|symptom| &symptom.message).chain(of_events).collect();

        let onset = symptoms.iter().filter_map(|symptom| symptom.since).min().unwrap_or(self.investigator.now);
        let is_waiting = state == SubjectState::Progressing && (!resource.events.is_empty() || key.kind.is_built_in());
        (state == SubjectState::Failing || is_waiting).then_some(Complaint { messages, onset })
    }

    /// Blames an edit that came before the failure, if the failure quotes it or began soon after it.
    pub(super) fn blame_by_time(&mut self, edit: &Edit, complaint: &Complaint, link: &str) {
        if edit.fields.is_empty() || !complaint.could_follow(edit) {
            return;
        }
        let messages = &complaint.messages;
        if let Some(word) = messages.quote_of(&edit.fields) {
            return self.blame(edit, Weight::Proven, link, format!("the failure quotes {word:?} from this change"));
        }
        if !complaint.is_recent(edit) {
            return;
        }
        let names_object = edit.object != self.answer.subject && messages.has_word(&edit.object.name);
        if names_object || edit.fields.iter().any(|field| messages.has_word(last_key(&field.path))) {
            self.blame(edit, Weight::Strong, link, "the failure began soon after it, and names what it changed");
        } else if edit.time + RECONCILE_TIME >= complaint.onset
            && !messages.tell_of_outage()
            && !edit.fields.iter().all(is_harmless)
        {
            self.blame(edit, Weight::Weak, link, "the failure began soon after it, but does not name it");
        }
    }

    fn blame_own_edits(&mut self, key: &ObjectKey, complaint: &Complaint) {
        for mut edit in self.past.lasting_edits(key, None) {
            edit.fields.retain(|field| !field.path.starts_with("metadata"));
            self.blame_by_time(&edit, complaint, "it changed the object's own spec");
        }
    }

    /// An owned object that was deleted shortly before the failure, and has not come back.
    fn blame_lost_parts(&mut self, key: &ObjectKey, complaint: &Complaint) {
        let since = complaint.onset - SOON;
        let is_near = |part: &&ObjectKey| key.namespace.is_empty() || part.namespace == key.namespace;
        let gone = self.past.keys().filter(is_near).filter(|part| self.investigator.state.get(part).is_none());
        for part in gone.filter(|part| part.kind.name != "Pod" && self.past.was_seen_since(part, since)) {
            let is_owned = self.investigator.ancestors(part).first() == Some(key);
            let deletion = self.past.deletion(part).filter(|it| is_owned && complaint.could_follow(it));
            let Some(deletion) = deletion else { continue };
            self.follow(Link::new(key, "owned", part).noting("which was deleted"), |inquiry| {
                let reason = "the failure began soon after it, and the object has not come back";
                inquiry.blame(deletion, Weight::Plausible, format!("{key} lost one of its parts"), reason);
            });
        }
    }

    /// A claim that names no class gets the default one, and waits for ever if there is none.
    fn blame_lost_default_class(&mut self, key: &ObjectKey, complaint: &Complaint) {
        if key.kind.name != "PersistentVolumeClaim" || !complaint.messages.has_any(&["no storage class is set"]) {
            return;
        }
        let is_default = |class: &Object| {
            class.intent()["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"] == "true"
        };
        for class in self.past.of_kind(&Kind::fixed("storage.k8s.io", "StorageClass"), None) {
            let Some(edit) = self.past.breaking_edit(class, is_default) else { continue };
            self.follow(Link::new(key, "would have got", class), |inquiry| {
                let reason = "the claim's Event says that no storage class is set";
                inquiry.blame(edit, Weight::Strong, format!("{key} names no class, and none is the default"), reason);
            });
        }
    }

    /// Someone switched the object off.
    pub(super) fn blame_suspension(&mut self, key: &ObjectKey) {
        // A cordon matters to a pod only through the scheduler, which has its own reasoning.
        if key.kind == NODE && *key != self.answer.subject {
            return;
        }
        let switches = [
            ("replicas", json!(0), "is scaled to zero"),
            ("paused", json!(true), "is paused"),
            ("suspend", json!(true), "is suspended"),
            ("unschedulable", json!(true), "is cordoned"),
        ];
        let is_failing = self.trouble(key).is_some_and(|(state, _)| state == SubjectState::Failing);
        for (field, value, state) in switches {
            // A pause stops no pod, so it explains neither a failure nor the trouble of another object.
            let explains = field == "replicas" || !is_failing && *key == self.answer.subject;
            let is_unset = |version: &Object| version.intent()["spec"][field] != value;
            if let Some(edit) = self.past.breaking_edit(key, is_unset).filter(|edit| explains && edit.after.is_some()) {
                self.blame(edit, Weight::Proven, format!("{key} {state}"), format!("this change set spec.{field}"));
            }
        }
    }
}
