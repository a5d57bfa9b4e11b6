//! Why an object of any other kind fails: through what it owns, what it refers to, what its messages name, or itself.

use std::sync::LazyLock;

use driftlog_engine::{
    Change, FieldChange, Kind, Noise, ObjectKey, Reference, Relation, Span, Time, differences, references_of,
};
use regex::Regex;
use serde_json::json;

use super::evidence::{Messages, last_key, text};
use super::inquiry::{Inquiry, ROUNDING, Weight};
use super::{Investigator, Link, MissingObject, SubjectState};
use crate::Edit;
use crate::query::edits::template_owner;

pub(super) const NODE: Kind = Kind::fixed("", "Node");
/// Where nothing else ties a change to a failure, the failure must have begun this soon after it.
pub(super) const SOON: Span = Span::minutes(10);
/// A failing owner of a thousand failing parts is explained by its first few.
const MAX_PARTS: usize = 5;

/// A node's name is in quotes, or has a digit and a separator, so that `node is not ready` names no node `is`.
static NAMED_NODE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"\b[Nn]ode:? +(?:"([a-z0-9][a-z0-9.-]*)"|([a-z][a-z0-9.-]*[.-][a-z]*[0-9](?:[a-z0-9.-]*[a-z0-9])?))"#;
    Regex::new(pattern).expect("the pattern is a constant")
});

/// What a failing object says, and since when.
pub(super) struct Complaint {
    pub messages: Messages,
    pub onset: Time,
}

impl Investigator<'_> {
    /// The object that a reference means. A guessed kind must fit a recorded object of that name.
    pub(super) fn resolve(&self, reference: &Reference) -> Option<ObjectKey> {
        let target = &reference.target;
        let guessed = target.kind.name.to_lowercase();
        let fits = |key: &&&ObjectKey| {
            let kind = key.kind.name.to_lowercase();
            let is_alike =
                guessed.trim_end_matches('s').ends_with(kind.trim_end_matches('s')) || kind.ends_with(&guessed);
            let is_near = key.namespace.is_empty() || key.namespace == target.namespace;
            is_near && if reference.is_guess { is_alike } else { key.kind == target.kind }
        };
        let recorded = self.named(&target.name).iter().find(fits).map(|key| (*key).clone());
        recorded.or_else(|| (!reference.is_guess).then(|| target.clone()))
    }
}

pub(super) fn verb(relation: Relation) -> &'static str {
    match relation {
        Relation::Environment => "takes variables from",
        Relation::Volume => "mounts",
        Relation::PullSecret => "pulls images with",
        Relation::Admission => "needs",
        Relation::Backend => "sends requests to",
        Relation::Grant => "binds",
        _ => "refers to",
    }
}

/// Whether a change is of a key that the reference uses. Labels and annotations are not used.
pub(super) fn is_used(field: &FieldChange, reference: &Reference) -> bool {
    let is_wanted_key = reference.keys.is_empty() || reference.keys.iter().any(|key| key == last_key(&field.path));
    is_wanted_key && !field.path.starts_with("metadata") && field.path != "immutable"
}

impl<'a> Inquiry<'_, 'a> {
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

        // A failing part has its own reasoning, which leads back to this object if a change of it was passed on.
        let complaint = self.complaint_of(key).filter(|_| parts.is_empty());
        let references = self.past.last_version(key).map(|object| references_of(object)).unwrap_or_default();
        for reference in &references {
            self.examine_reference(key, reference, complaint.as_ref());
        }
        if let Some(complaint) = self.complaint_of(key) {
            self.follow_mentions(key, &complaint);
        }
        if let Some(complaint) = complaint {
            self.blame_own_edits(key, &complaint);
            self.blame_lost_parts(key, &complaint);
            self.blame_lost_default_class(key, &complaint);
            self.advise("Read the log of the controller that writes its status, for what the message leaves out.");
        }
    }

    /// `None` unless the object itself fails, or waits and has a Warning Event.
    fn complaint_of(&self, key: &ObjectKey) -> Option<Complaint> {
        let (state, resource) = self.trouble(key)?;
        let mut messages = Messages::default();
        let symptoms = Vec::from_iter(resource.symptoms.iter().filter(|(object, _)| object == key).map(|it| &it.1));
        symptoms.iter().for_each(|symptom| messages.add(&symptom.message));
        resource.events.iter().for_each(|event| messages.add(&event.message));

        let onset = symptoms.iter().filter_map(|symptom| symptom.since).min().unwrap_or(self.investigator.now);
        let is_waiting = state == SubjectState::Progressing && (!resource.events.is_empty() || key.kind.is_built_in());
        (state == SubjectState::Failing || is_waiting).then_some(Complaint { messages, onset })
    }

    fn examine_reference(&mut self, key: &ObjectKey, reference: &Reference, complaint: Option<&Complaint>) {
        let Some(target) = self.investigator.resolve(reference) else { return };
        let link = Link::new(key, verb(reference.relation), &target);
        let is_backend = reference.relation == Relation::Backend;
        if self.is_missing(&target) {
            let is_named = complaint.is_some_and(|it| it.messages.has_word(&target.name));
            let is_needed = is_named || !reference.is_optional || self.has_lost_class(key, &target);
            if is_needed || self.past.deletion(&target).is_some() {
                self.blame_dangling(link, is_needed, complaint);
            }
            return;
        }

        if is_backend && key.kind.name != "APIService" {
            self.check_backend_ports(key, &target);
        }
        let is_troubled = self.trouble(&target).is_some() || self.investigator.troubled_parts.contains_key(&target);
        if is_backend && !reference.is_guess {
            return self.follow(link, |inquiry| inquiry.examine(&target));
        }
        let Some(complaint) = complaint else { return self.relate(&target) };
        if is_troubled {
            let most = if complaint.messages.has_word(&target.name) { Weight::Strong } else { Weight::Likely };
            return self.follow_loosely(link, most, complaint.onset + SOON);
        }
        self.follow(link, |inquiry| {
            for mut edit in inquiry.past.lasting_edits(&target, None) {
                edit.fields.retain(|field| is_used(field, reference));
                inquiry.blame_by_time(&edit, complaint, &format!("{key} refers to it"));
            }
        });
    }

    /// Some controllers take an Ingress by the name of its class alone. One whose class used to exist is not among them.
    fn has_lost_class(&self, ingress: &ObjectKey, class: &ObjectKey) -> bool {
        let was_recorded = |reference: Reference| {
            reference.target.kind == class.kind && self.past.last_version(&reference.target).is_some()
        };
        let versions = self.past.edits(ingress).iter().filter_map(|edit| edit.before.as_ref());
        let mut references = versions.chain(self.past.last_version(ingress)).flat_map(|it| references_of(it));
        class.kind.name == "IngressClass" && references.any(was_recorded)
    }

    /// Blames whichever came last of the target's deletion and the change that began to refer to it.
    fn blame_dangling(&mut self, link: Link, is_needed: bool, complaint: Option<&Complaint>) {
        let (key, target) = (link.from.clone(), link.to.clone());
        let deletion = self.note_missing(&target, &key);
        let is_before_onset = |edit: &Edit| complaint.is_some_and(|it| edit.earliest <= it.onset + ROUNDING);
        // Nothing reports it when requests have nowhere to go.
        let stops_requests = is_needed && matches!(&*target.kind.name, "Service" | "IngressClass");
        if stops_requests {
            self.mark_failing();
        }
        let has_effect = stops_requests || is_needed && complaint.is_some();
        let weight = if has_effect { Weight::Proven } else { Weight::Likely };

        let names_target = |version: &driftlog_engine::Object| {
            references_of(version).iter().any(|reference| reference.target.name == target.name)
        };
        let began_to_refer = self.breaking_edit(&key, |version| !names_target(version));
        let created = self.past.edits(&key).iter().rfind(|edit| edit.change == Change::Added && edit.before.is_none());
        let began_to_refer = began_to_refer.or(created.filter(|_| self.past.last_version(&target).is_none()));
        let link_text = format!("{key} {} {target}, which does not exist", link.relation);
        self.follow(link.noting("which does not exist"), |inquiry| {
            for edit in deletion.into_iter().chain(began_to_refer).filter(|edit| has_effect || is_before_onset(edit)) {
                inquiry.blame(edit, weight, &link_text, "the reference has led nowhere since this change");
            }
        });
    }

    /// Blames an edit that came before the failure, if the failure quotes it or began soon after it.
    fn blame_by_time(&mut self, edit: &Edit, complaint: &Complaint, link: &str) {
        if edit.fields.is_empty() {
            return;
        }
        let is_before = edit.earliest <= complaint.onset + ROUNDING;
        if let Some(word) = complaint.messages.quote_of(&edit.fields) {
            let weight = if is_before { Weight::Proven } else { Weight::Plausible };
            self.blame(edit, weight, link, format!("the failure's message quotes {word:?} from this change"));
        } else if is_before && edit.time + SOON >= complaint.onset {
            let is_named = complaint.messages.has_word(&edit.object.name) && edit.object != self.answer.subject
                || edit.fields.iter().any(|field| complaint.messages.has_word(last_key(&field.path)));
            if is_named {
                self.blame(edit, Weight::Strong, link, "the failure began soon after it, and names what it changed");
            } else if !edit.fields.iter().all(|field| field.path.to_lowercase().ends_with("replicas")) {
                self.blame(edit, Weight::Weak, link, "the failure began soon after it, but does not name it");
            }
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
            let deletion = self.past.deletion(part).filter(|it| is_owned && it.earliest <= complaint.onset + ROUNDING);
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
        let is_default = |class: &driftlog_engine::Object| {
            class.intent()["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"] == "true"
        };
        for class in self.past.of_kind(&Kind::fixed("storage.k8s.io", "StorageClass"), None) {
            let Some(edit) = self.breaking_edit(class, is_default) else { continue };
            self.follow(Link::new(key, "would have got", class), |inquiry| {
                let reason = "the claim's Event says that no storage class is set";
                inquiry.blame(edit, Weight::Strong, format!("{key} names no class, and none is the default"), reason);
            });
        }
    }

    /// Looks at the objects that the messages name together with their kind.
    pub(super) fn follow_mentions(&mut self, key: &ObjectKey, complaint: &Complaint) {
        let messages = &complaint.messages;
        let letters: String = messages.text.to_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
        let mut targets = Vec::from_iter(messages.words().flat_map(|word| self.investigator.named(word)).copied());
        targets.retain(|target| {
            let is_near = target.namespace.is_empty()
                || target.namespace == key.namespace
                || messages.has_word(&target.namespace);
            let is_part = || self.past.last_version(target).is_some_and(|it| template_owner(it).is_some());
            *target != key && is_near && letters.contains(&target.kind.name.to_lowercase()) && !is_part()
        });
        for target in targets {
            let link = Link::new(key, "names", target);
            if self.answer.missing.iter().any(|missing| missing.object == *target) {
                continue;
            }
            if !self.past.exists(target) {
                self.blame_dangling(link, true, Some(complaint));
            } else if self.trouble(target).is_some() {
                self.follow_loosely(link, Weight::Strong, complaint.onset + SOON);
            }
        }
        self.note_unrecorded_nodes(key, messages);
    }

    fn note_unrecorded_nodes(&mut self, key: &ObjectKey, messages: &Messages) {
        for found in NAMED_NODE.captures_iter(&messages.text) {
            let node = ObjectKey::new(NODE, "", found.get(1).or(found.get(2)).map_or("", |name| name.as_str()));
            if self.past.last_version(&node).is_some() {
                continue;
            }
            self.require(&NODE, "");
            let link = Link::new(key, "names", &node).noting("which the recording lacks");
            if !self.answer.chain.contains(&link) {
                self.follow(link, |_| {});
            }
            if self.answer.missing.iter().all(|missing| missing.object != node) {
                let needed_by = key.clone();
                self.answer.missing.push(MissingObject {
                    object: node,
                    needed_by,
                    is_only_mentioned: true,
                    deletion: None,
                });
                self.advise("Look at that node itself. The recording has nothing of it.");
            }
        }
    }

    /// Nobody writes a node's failure, but it is recorded, and it explains the failure of what ran there.
    pub(super) fn examine_node(&mut self, node: &ObjectKey) {
        let Some(life) = self.past.history(node).and_then(|history| history.lives.last()) else { return };
        if life.ready_since.is_some() {
            return;
        }
        self.advise("Look at the node's machine, its kubelet and its network.");
        let Some(revision) = &life.lost_readiness else { return };
        let [before, after] = [revision.previous.as_ref(), Some(&revision.object)].map(|version| {
            let ready = version.and_then(|version| version.condition("Ready")).unwrap_or_default();
            let fields = json!({"type": "Ready", "status": ready["status"], "reason": ready["reason"]});
            json!({"status": {"conditions": [fields]}})
        });
        let time = life.ready_periods.last().map_or(revision.time, |[_, end]| *end);
        let edit = Edit {
            object: node.clone(),
            change: Change::Modified,
            time,
            seq: Some(revision.seq),
            managers: Vec::new(),
            user: None,
            fields: differences(&before, &after, Noise::Hidden),
            is_answer: false,
            // The node controller reports a silent node only after its grace period.
            earliest: time - Span::minutes(1),
            before: Some(revision.object.clone()),
            after: Some(revision.object.clone()),
        };
        let ready = life.last.condition("Ready").unwrap_or_default();
        let reason = format!("its Ready condition says {:?}", text(&ready["message"]));
        self.blame(&edit, Weight::Strong, format!("{node} stopped being ready"), reason);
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
            let is_on = |version: &driftlog_engine::Object| version.intent()["spec"][field] != value;
            if let Some(edit) = self.breaking_edit(key, is_on).filter(|edit| explains && edit.after.is_some()) {
                self.blame(edit, Weight::Proven, format!("{key} {state}"), format!("this change set spec.{field}"));
            }
        }
    }
}
