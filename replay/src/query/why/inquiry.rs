//! One question: the walk from its subject along the relations, and the suspects that the walk finds.

use std::collections::BTreeSet;

use driftlog_engine::{Kind, ObjectKey, Time, UnhealthyResource, pod_template_pointer};

use super::evidence::ROUNDING;
use super::past::Past;
use super::{Investigator, Link, MissingObject, SubjectState, Why};
use crate::Edit;
use crate::query::edits::namespace_of;

pub(super) const MAX_DEPTH: usize = 8;
/// One question examines at most this many objects in depth.
const MAX_EXAMINED: usize = 50;

/// How strongly the recording ties a change to a symptom. Among equals, the latest change ranks first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    /// Such changes are mostly harmless.
    Weak,
    /// Such changes can cause the symptom.
    Plausible,
    /// Such changes are a usual cause of the symptom.
    Likely,
    /// The symptom points at this object.
    Strong,
    /// The symptom quotes the change, or could not exist without it.
    Proven,
}

pub(super) struct Suspect {
    pub edit: Edit,
    pub weight: Weight,
    pub link: String,
    pub reason: String,
    pub path: Vec<Link>,
}

pub(super) struct Inquiry<'i, 'a> {
    pub investigator: &'i Investigator<'a>,
    pub past: &'a Past,
    pub answer: Why,
    pub suspects: Vec<Suspect>,
    /// The links from the subject to the object that is being examined.
    path: Vec<Link>,
    examined: BTreeSet<ObjectKey>,
    /// The objects whose other changes are worth listing.
    pub related: BTreeSet<ObjectKey>,
    /// When the last pod that ran well was started.
    pub last_good_start: Option<Time>,
}

impl Link {
    pub(super) fn new(from: &ObjectKey, relation: &'static str, to: &ObjectKey) -> Link {
        Link { from: from.clone(), relation, to: to.clone(), note: String::new() }
    }

    pub(super) fn noting(self, note: impl Into<String>) -> Link {
        Link { note: note.into(), ..self }
    }
}

impl<'i, 'a> Inquiry<'i, 'a> {
    pub fn new(investigator: &'i Investigator<'a>, subject: &ObjectKey) -> Inquiry<'i, 'a> {
        let answer = Why {
            subject: subject.clone(),
            state: SubjectState::NotFailing,
            since: None,
            symptoms: Vec::new(),
            events: Vec::new(),
            crashes: Vec::new(),
            chain: Vec::new(),
            causes: Vec::new(),
            missing: Vec::new(),
            unrelated: Vec::new(),
            unrecorded: Vec::new(),
            advice: Vec::new(),
        };
        Inquiry {
            investigator,
            past: investigator.past,
            answer,
            suspects: Vec::new(),
            path: Vec::new(),
            examined: BTreeSet::new(),
            related: BTreeSet::new(),
            last_good_start: None,
        }
    }

    pub fn conclude(mut self) -> Why {
        let subject = self.answer.subject.clone();
        self.examine(&subject);
        if self.is_gone(&subject) {
            self.answer.state = SubjectState::Deleted;
        } else {
            self.blame_terminating_namespace(&subject);
        }
        self.rank();
        self.list_unrelated();
        self.answer.unrecorded.sort();
        self.answer
    }

    /// Looks at one object with the reasoning for its kind.
    pub fn examine(&mut self, key: &ObjectKey) {
        if self.path.len() > MAX_DEPTH || self.examined.len() >= MAX_EXAMINED || !self.examined.insert(key.clone()) {
            return;
        }
        self.relate(key);
        self.note_trouble(key);
        if let Some(deletion) = self.past.deletion(key) {
            self.blame(deletion, Weight::Proven, format!("{key} is gone"), "it has not been created again");
        }
        if self.is_gone(key) {
            return;
        }
        // A capture may have failing pods and not their workload.
        if self.investigator.state.get(key).is_none() {
            self.require(&key.kind, &key.namespace);
            if self.trouble(key).is_none() {
                return;
            }
        }

        self.blame_suspension(key);
        match (key.kind.group.as_str(), key.kind.name.as_str()) {
            _ if pod_template_pointer(&key.kind).is_some() => self.examine_workload(key),
            ("", "Service") => self.examine_service(key),
            ("policy", "PodDisruptionBudget") => self.examine_budget(key),
            ("", "Node") => self.examine_node(key),
            _ => self.examine_other(key),
        }
    }

    fn is_gone(&self, key: &ObjectKey) -> bool {
        self.investigator.state.get(key).is_none() && self.past.last_version(key).is_some()
    }

    /// Nothing can be created in a namespace that is being deleted, and all that is in it will go.
    fn blame_terminating_namespace(&mut self, key: &ObjectKey) {
        let namespace = namespace_of(key);
        if self.investigator.state.get(&namespace).is_none_or(|version| version.object.deleted_at().is_none()) {
            return;
        }
        self.mark_failing();
        self.follow(Link::new(key, "is in", &namespace).noting("which is being deleted"), |inquiry| {
            if let Some(deletion) = inquiry.past.deletion(&namespace) {
                let link = "all that is in the namespace goes with it";
                inquiry.blame(deletion, Weight::Proven, link, "the namespace is terminating");
            }
        });
    }

    /// Does some work at the far end of a link. The link joins the chain if that work finds any trouble.
    pub fn follow(&mut self, link: Link, work: impl FnOnce(&mut Self)) {
        let troubles = |answer: &Why| answer.symptoms.len() + answer.chain.len();
        let before = troubles(&self.answer);
        let position = self.answer.chain.len();
        self.relate(&link.to);
        self.path.push(link.clone());
        work(self);
        self.path.pop();
        if troubles(&self.answer) > before || !link.note.is_empty() {
            self.answer.chain.insert(position, link);
        }
    }

    /// Examines another object whose trouble may be the reason for that which began at `onset`. Its causes count for at
    /// most `most`, and not at all if they came later.
    pub fn follow_loosely(&mut self, link: Link, most: Weight, onset: Time) {
        let first = self.suspects.len();
        let (state, since) = (self.answer.state, self.answer.since);
        let target = link.to.clone();
        self.follow(link, |inquiry| inquiry.examine(&target));
        self.answer.state = state;
        self.answer.since = since;

        let mut found = self.suspects.split_off(first);
        found.retain(|suspect| suspect.edit.earliest <= onset + ROUNDING);
        for suspect in found.iter_mut().filter(|suspect| suspect.weight > most) {
            suspect.weight = most;
            suspect.reason += ", but nothing proves that this is what the subject suffers from";
        }
        self.suspects.extend(found);
    }

    /// `link` says how the change bears on the failure, and `reason` what the weight rests on.
    pub fn blame(&mut self, edit: &Edit, weight: Weight, link: impl Into<String>, reason: impl Into<String>) {
        let path = self.path.clone();
        self.suspects.push(Suspect { edit: edit.clone(), weight, link: link.into(), reason: reason.into(), path });
    }

    /// Notes that an object which is referred to is not there. Returns its deletion, if that was recorded.
    pub fn note_missing(&mut self, object: &ObjectKey, needed_by: &ObjectKey) -> Option<&'a Edit> {
        let deletion = self.past.deletion(object);
        if self.answer.missing.iter().all(|known| known.object != *object) {
            self.answer.missing.push(MissingObject {
                object: object.clone(),
                needed_by: needed_by.clone(),
                is_only_mentioned: false,
                deletion: deletion.cloned(),
            });
        }
        deletion
    }

    /// Whether the object is known not to exist. If its kind was not recorded, that is noted instead.
    pub fn is_missing(&mut self, key: &ObjectKey) -> bool {
        match self.past.last_version(key) {
            Some(_) => !self.past.exists(key),
            None => self.require(&key.kind, &key.namespace),
        }
    }

    /// Whether a kind was recorded in full. If not, the answer says so.
    pub fn require(&mut self, kind: &Kind, namespace: &str) -> bool {
        let is_known = self.investigator.state.ledger().knows(kind, Some(namespace).filter(|it| !it.is_empty()));
        if !is_known && !self.answer.unrecorded.contains(kind) {
            self.answer.unrecorded.push(kind.clone());
        }
        is_known
    }

    pub fn relate(&mut self, key: &ObjectKey) {
        self.related.insert(key.clone());
    }

    pub fn advise(&mut self, advice: &'static str) {
        if !self.answer.advice.contains(&advice) {
            self.answer.advice.push(advice);
        }
    }

    /// For a fault that health cannot see, such as a Service whose port no pod has.
    pub fn mark_failing(&mut self) {
        self.answer.state = self.answer.state.min(SubjectState::Failing);
    }

    pub fn trouble(&self, key: &ObjectKey) -> Option<(SubjectState, &'a UnhealthyResource)> {
        self.investigator.troubles.get(key).copied()
    }

    /// Adds what health says of an object. That of a workload includes its pods.
    pub fn note_trouble(&mut self, key: &ObjectKey) {
        let Some((state, resource)) = self.trouble(key) else { return };
        let is_about = |object: &ObjectKey| resource.owner == *key || object == key;
        let answer = &mut self.answer;
        answer.state = answer.state.min(state);
        let known = BTreeSet::from_iter(answer.symptoms.iter().map(|(object, _)| object.clone()));
        for found @ (object, symptom) in resource.symptoms.iter().filter(|(object, _)| is_about(object)) {
            if !known.contains(object) {
                answer.symptoms.push(found.clone());
            }
            answer.since = answer.since.into_iter().chain(symptom.since).min();
        }
        for event in &resource.events {
            if (resource.owner == *key || event.object.name == key.name) && !answer.events.contains(event) {
                answer.events.push(event.clone());
            }
        }
    }
}
