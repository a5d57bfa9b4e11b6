//! One question: the walk from its subject along the relations, the suspects that the walk finds, and their ranking.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use driftlog_engine::{Kind, ObjectKey, Span, Time, UnhealthyResource, pod_template_pointer};

use super::past::Past;
use super::{Cause, Confidence, Investigator, Link, MissingObject, SubjectState, UnrelatedEdit, Why, origin, undo};
use crate::Edit;

const MAX_CAUSES: usize = 3;
const MAX_UNRELATED: usize = 5;
const MAX_DEPTH: usize = 8;
/// One question examines at most this many objects in depth.
const MAX_EXAMINED: usize = 50;
/// Other changes are listed from this long before the trouble began.
const NEARBY: Span = Span::minutes(60);
/// Objects state their times in whole seconds.
pub(super) const ROUNDING: Span = Span::seconds(1);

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
    link: String,
    reason: String,
    path: Vec<Link>,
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
    related: BTreeSet<ObjectKey>,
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
        if self.investigator.state.get(&subject).is_none() {
            self.answer.state = SubjectState::Deleted;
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
            self.blame(deletion, Weight::Proven, format!("{key} was deleted"), "it has not been created again");
        }
        if self.investigator.state.get(key).is_none() {
            return;
        }

        self.blame_suspension(key);
        match (key.kind.group.as_str(), key.kind.name.as_str()) {
            _ if pod_template_pointer(&key.kind).is_some() => self.examine_workload(key),
            ("", "Service") => self.examine_service(key),
            ("", "Node") => self.examine_node(key),
            _ => self.examine_other(key),
        }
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
        for found @ (_, symptom) in resource.symptoms.iter().filter(|(object, _)| is_about(object)) {
            if !answer.symptoms.contains(found) {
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

    fn rank(&mut self) {
        let mut suspects = std::mem::take(&mut self.suspects);
        suspects.sort_by_key(|suspect| Reverse((suspect.weight, suspect.edit.time)));
        let Some(best) = suspects.first() else { return };
        // Beside a cause that the failure itself points at, a mere coincidence in time is not worth reading.
        let least = if best.weight >= Weight::Strong { Weight::Strong } else { Weight::Weak };
        let best_weight = best.weight;
        let is_tied = suspects.iter().any(|other| other.weight == best_weight && other.edit.object != best.edit.object);

        for suspect in suspects.into_iter().filter(|suspect| suspect.weight >= least) {
            let (mut cause, path) = self.cause_of(suspect);
            let is_same = |known: &Cause| known.edit.object == cause.edit.object && known.edit.time == cause.edit.time;
            if self.answer.causes.iter().any(is_same) {
                continue;
            }
            if self.answer.causes.is_empty() {
                self.lead_chain_with(path);
                if is_tied && best_weight < Weight::Strong {
                    cause.confidence = Confidence::Low;
                    cause.reason += "; a change of another object fits as well";
                }
            }
            self.answer.causes.push(cause);
            if self.answer.causes.len() == MAX_CAUSES {
                break;
            }
        }
        // Some symptoms state a time that is earlier than their cause, such as the creation of a Service.
        if let Some(first) = self.answer.causes.first().filter(|cause| cause.confidence == Confidence::High)
            && self.answer.subject.kind.name == "Service"
        {
            self.answer.since = self.answer.since.max(Some(first.edit.earliest.whole_seconds()));
        }
    }

    /// Follows a controller's write back to the change that prompted it. Returns the cause and the links to it.
    fn cause_of(&self, suspect: Suspect) -> (Cause, Vec<Link>) {
        let Suspect { mut edit, weight, mut link, mut reason, mut path } = suspect;
        let mut confidence = match weight {
            Weight::Weak => Confidence::Low,
            Weight::Plausible | Weight::Likely => Confidence::Medium,
            Weight::Strong | Weight::Proven => Confidence::High,
        };
        let mut through = Vec::new();
        while through.len() < MAX_DEPTH
            && let Some(prompt) = origin::prompt_of(self.investigator, &edit)
            && through.iter().all(|known: &Edit| known.object != prompt.edit.object)
        {
            let writer = edit.writer().unwrap_or("a controller".into());
            link = format!("{writer} passed it on to {}, and {link}", edit.object);
            if !prompt.is_certain {
                confidence = confidence.min(Confidence::Medium);
                reason += &format!("; only its time ties it to the change of {}", edit.object);
            }
            path.push(Link::new(&edit.object, prompt.relation, &prompt.edit.object));
            through.insert(0, std::mem::replace(&mut edit, prompt.edit.clone()));
        }
        let undo = undo::of(&edit, self.past);
        (Cause { edit, through, link, confidence, reason, undo }, path)
    }

    fn lead_chain_with(&mut self, mut path: Vec<Link>) {
        for link in std::mem::take(&mut self.answer.chain) {
            if !path.iter().any(|known| known.from == link.from && known.to == link.to) {
                path.push(link);
            }
        }
        self.answer.chain = path;
    }

    fn list_unrelated(&mut self) {
        let Why { causes, since, .. } = &self.answer;
        let known = Vec::from_iter(causes.iter().flat_map(|cause| cause.through.iter().chain([&cause.edit])));
        let from = since.unwrap_or(self.investigator.now) - NEARBY;
        let related = self.related.iter().filter(|key| self.past.was_seen_since(key, from));
        let mut edits = Vec::from_iter(related.flat_map(|key| self.past.edits(key)).filter(|edit| {
            let is_known = known.iter().any(|it| it.object == edit.object && it.time == edit.time);
            edit.time >= from && edit.before.is_some() && !is_known && !edit.is_by_built_in_controller()
        }));
        edits.sort_by_key(|edit| edit.time);

        let latest = edits.split_off(edits.len().saturating_sub(MAX_UNRELATED));
        let unrelated =
            latest.into_iter().map(|edit| UnrelatedEdit { edit: edit.clone(), reason: self.why_unrelated(edit) });
        self.answer.unrelated = unrelated.collect();
    }

    fn why_unrelated(&self, edit: &Edit) -> &'static str {
        let is_undone = match edit.change.removes() {
            true => self.past.exists(&edit.object),
            false => self.past.lasting_part(edit, edit.before.as_ref()).is_none(),
        };
        let reaches_pods =
            edit.fields.iter().any(|it| it.path.starts_with("data") || it.path.contains("template.spec"));
        if self.answer.state == SubjectState::NotFailing {
            ""
        } else if is_undone {
            "it was undone"
        } else if self.answer.since.is_some_and(|since| edit.earliest > since + ROUNDING) {
            "it came after the trouble began"
        } else if reaches_pods && self.last_good_start > Some(edit.time) {
            "a pod that started after it ran well"
        } else {
            "nothing ties it to these symptoms"
        }
    }
}
