//! Keeps, during a replay, the versions and the settings that the wanted findings and remedies rest on.

use std::collections::{BTreeMap, HashMap, HashSet};

use driftlog_engine::{Decision, Entry, Evidence, Id, Input, ObjectKey, Query, Settings, Started, State};

use crate::query::history::attribution::WriteIndex;
use crate::query::history::revision::RevisionTracker;
use crate::query::triggers::BatchChanges;
use crate::{ReplayStep, Revision};

#[derive(Default)]
pub(super) struct Collector {
    questions: Vec<Question>,
    tracker: RevisionTracker,
    /// The objects in the tracker that the last checkpoint lacks. That of a digest lacks some that are cited later.
    absent: HashSet<ObjectKey>,
    /// The triggering changes of every finding and remedy. They are kept for all, because the finding that a remedy
    /// belongs to is known only once the remedy appears.
    began: HashMap<Id, Vec<Revision>>,
    /// The settings and versions for each finding and remedy that was asked for.
    context: HashMap<Id, (Settings, Option<Started>)>,
    writes: WriteIndex,
}

/// The evidence for the ids that start with one prefix.
#[derive(Default)]
struct Question {
    prefix: String,
    cited: BTreeMap<u64, Revision>,
    unrecorded: Vec<Query>,
}

impl Collector {
    pub fn new(prefixes: &[String]) -> Collector {
        let questions = prefixes.iter().map(|prefix| Question { prefix: prefix.clone(), ..Question::default() });
        Collector { questions: questions.collect(), ..Collector::default() }
    }

    pub fn apply(&mut self, step: ReplayStep) {
        self.writes.apply(step, |_| true);
        match step {
            ReplayStep::Start(state, _) => {
                self.absent = self.tracker.latest.keys().filter(|key| state.get(key).is_none()).cloned().collect();
                self.tracker.start(state, |_| true);
            }
            ReplayStep::Entry(entry, state) => self.apply_entry(entry, state),
            _ => {}
        }
    }

    fn apply_entry(&mut self, entry: &Entry, state: &State) {
        let events = entry.batch.numbered().filter_map(|(seq, input)| Some((seq, Input::as_event(input)?)));
        let revisions = events.map(|(seq, event)| {
            let mut revision = self.tracker.apply(entry.batch.time, seq, event);
            revision.previous.take_if(|previous| !self.absent.is_empty() && self.absent.remove(previous.key()));
            revision
        });
        let changes = BatchChanges::new(revisions.collect());

        for decision in &entry.decisions {
            match decision {
                Decision::Finding(finding) => self.keep(&finding.id, None, &finding.evidence, &changes, state),
                Decision::Remedy(remedy) => {
                    self.keep(&remedy.id, remedy.finding.as_ref(), &remedy.evidence, &changes, state);
                }
                Decision::Dropped { finding, .. } => {
                    self.began.remove(finding);
                }
                Decision::Write(write) if self.context.contains_key(&write.remedy) => {
                    self.context.insert(write.remedy.clone(), context(state));
                }
                _ => {}
            }
        }

        // Forgetting deleted objects keeps memory in proportion to the cluster rather than to its history.
        for revision in changes.revisions.iter().filter(|revision| revision.change.removes()) {
            if state.get(revision.object.key()).is_none() {
                self.tracker.latest.remove(revision.object.key());
            }
        }
    }

    /// `finding` is that of a remedy.
    fn keep(&mut self, id: &Id, finding: Option<&Id>, evidence: &Evidence, changes: &BatchChanges, state: &State) {
        // Only the first decision about an id has a trigger.
        self.began.entry(id.clone()).or_insert_with(|| changes.read_for(evidence).cloned().collect());
        for question in &mut self.questions {
            if [id].into_iter().chain(finding).any(|id| id.as_str().starts_with(&question.prefix)) {
                self.context.entry(id.clone()).or_insert_with(|| context(state));
                question.keep(evidence, &self.tracker, state);
            }
        }
    }

    pub fn trigger_of(&self, id: &Id) -> Vec<Revision> {
        let mut began = self.began.get(id).cloned().unwrap_or_default();
        self.attribute(&mut began);
        began
    }

    pub fn context_of(&self, id: &Id) -> (Settings, Option<Started>) {
        self.context.get(id).cloned().unwrap_or_default()
    }

    /// For the prefix with this index: the cited versions, and the lookups whose kind was not recorded in full.
    pub fn take_evidence(&mut self, index: usize) -> (BTreeMap<u64, Revision>, Vec<Query>) {
        let Question { mut cited, unrecorded, .. } = std::mem::take(&mut self.questions[index]);
        self.attribute(cited.values_mut());
        (cited, unrecorded)
    }

    fn attribute<'a>(&self, revisions: impl IntoIterator<Item = &'a mut Revision>) {
        revisions.into_iter().for_each(|revision| self.writes.attribute(std::slice::from_mut(revision)));
    }
}

impl Question {
    fn keep(&mut self, evidence: &Evidence, tracker: &RevisionTracker, state: &State) {
        for query in &evidence.queries {
            let is_recorded = state.ledger().knows(&query.kind, query.namespace.as_deref());
            if !is_recorded && !self.unrecorded.contains(query) {
                self.unrecorded.push(query.clone());
            }
        }
        for cited in &evidence.objects {
            if let Some(version) = tracker.latest.get(&cited.object.key).filter(|known| known.seq == cited.seq) {
                self.cited.insert(version.seq, version.clone());
            }
        }
    }
}

fn context(state: &State) -> (Settings, Option<Started>) {
    (state.ledger().settings().clone(), state.ledger().started().cloned())
}
