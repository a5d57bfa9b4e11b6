//! Collects what is needed to explain a finding or a command: its trigger, its evidence and the settings in force.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use driftlog_engine::{Decision, Entry, Evidence, Finding, Id, Input, Query, Remedy, Settings, Started, State};

use crate::query::history::attribution::WriteIndex;
use crate::query::history::revision::RevisionTracker;
use crate::{Error, Recording, ReplayResult, ReplayStep, Report, Result, Revision, Scan};

/// Why a finding was opened or a command was sent.
#[derive(Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The finding. It is `None` for a remedy that is routine upkeep, which has no finding.
    pub finding: Option<Finding>,
    /// The remedy that was asked for, or all remedies of the finding that was asked for.
    pub remedies: Vec<Remedy>,
    /// The changes that triggered it: the events that the rule read in the batch in which it first saw the fault.
    pub began: Vec<Revision>,
    /// The object versions that the finding and the remedies cite as evidence, by record number.
    pub cited: BTreeMap<u64, Revision>,
    /// The settings in force when the last command was sent or, if none was, at the first decision.
    pub settings: Settings,
    /// The versions of driftlog and of its rules at that time.
    pub started: Option<Started>,
    /// The lookups of the evidence for which the kind was not recorded in full. That they found nothing proves nothing.
    pub unrecorded: Vec<Query>,
}

#[derive(Default)]
struct Collector {
    tracker: RevisionTracker,
    /// The triggering changes of every finding and remedy. They are kept for all, because the finding that a remedy
    /// belongs to is known only once the remedy appears.
    began: HashMap<Id, Vec<Revision>>,
    cited: BTreeMap<u64, Revision>,
    /// The settings and versions for each finding and remedy that was asked for.
    context: HashMap<Id, (Settings, Option<Started>)>,
    unrecorded: Vec<Query>,
    writes: WriteIndex,
}

/// Explains the finding or command whose id starts with `id`. Fails with [`Error::NotFound`] unless exactly one does.
pub fn explain(recording: &Recording, id: &str) -> Result<(Explanation, ReplayResult)> {
    // A command's id is its remedy's id, a hyphen and the number of the step.
    let prefix = id.split('-').next().unwrap_or_default().to_lowercase();
    let mut report = Report::default();
    let mut collector = Collector::default();
    let result = recording.read(Scan::default().with_expired(), |step| {
        report.apply(step);
        collector.apply(step, &prefix);
        Ok(())
    })?;

    let findings = report.findings();
    let remedies = report.remedies();
    let ids = findings.iter().map(|finding| &finding.id).chain(remedies.iter().map(|remedy| &remedy.id));
    let id = unique(id, ids.filter(|id| id.as_str().starts_with(&prefix)).collect())?;
    let remedies: Vec<Remedy> = remedies
        .into_iter()
        .filter(|remedy| remedy.id == *id || remedy.finding.as_ref() == Some(id))
        .cloned()
        .collect();
    let finding_id = remedies.first().map_or(Some(id), |remedy| remedy.finding.as_ref());
    let finding = findings.iter().find(|finding| Some(&finding.id) == finding_id).map(|finding| (*finding).clone());

    let (settings, started) =
        collector.context.remove(remedies.last().map_or(id, |remedy| &remedy.id)).unwrap_or_default();
    let mut began = collector.began.remove(finding_id.unwrap_or(id)).unwrap_or_default();
    for revision in began.iter_mut().chain(collector.cited.values_mut()) {
        collector.writes.attribute(std::slice::from_mut(revision));
    }
    let Collector { cited, unrecorded, .. } = collector;
    Ok((Explanation { finding, remedies, began, cited, settings, started, unrecorded }, result))
}

fn unique<'a>(asked: &str, matching: BTreeSet<&'a Id>) -> Result<&'a Id> {
    match Vec::from_iter(matching)[..] {
        [id] => Ok(id),
        [] => Err(Error::NotFound(format!(
            "no finding or command has an id that starts with {asked:?}; `findings --all` and `audit` list them"
        ))),
        ref several => {
            let shown: Vec<&str> = several.iter().take(6).map(|id| id.as_str()).collect();
            Err(Error::NotFound(format!("{} ids start with {asked:?}, such as {}", several.len(), shown.join(", "))))
        }
    }
}

impl Collector {
    fn apply(&mut self, step: ReplayStep, prefix: &str) {
        self.writes.apply(step, |_| true);
        match step {
            ReplayStep::Start(state, _) => {
                self.tracker.start(state, |_| true);
            }
            ReplayStep::Entry(entry, state) => self.apply_entry(entry, state, prefix),
            _ => {}
        }
    }

    fn apply_entry(&mut self, entry: &Entry, state: &State, prefix: &str) {
        let events = entry.batch.numbered().filter_map(|(seq, input)| Some((seq, Input::as_event(input)?)));
        let revisions: Vec<Revision> =
            events.map(|(seq, event)| self.tracker.apply(entry.batch.time, seq, event)).collect();

        let is_asked = |id: &Id| id.as_str().starts_with(prefix);
        for decision in &entry.decisions {
            match decision {
                Decision::Finding(finding) => {
                    self.keep_trigger(&finding.id, &finding.evidence, &revisions);
                    if is_asked(&finding.id) {
                        self.keep_evidence(&finding.id, &finding.evidence, state);
                    }
                }
                Decision::Remedy(remedy) => {
                    self.keep_trigger(&remedy.id, &remedy.evidence, &revisions);
                    if is_asked(&remedy.id) || remedy.finding.as_ref().is_some_and(is_asked) {
                        self.keep_evidence(&remedy.id, &remedy.evidence, state);
                    }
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
        for revision in revisions.iter().filter(|revision| revision.change.removes()) {
            if state.get(revision.object.key()).is_none() {
                self.tracker.latest.remove(revision.object.key());
            }
        }
    }

    /// Only the first decision about an id has a trigger.
    fn keep_trigger(&mut self, id: &Id, evidence: &Evidence, revisions: &[Revision]) {
        let was_read = |revision: &&Revision| is_evidence(evidence, revision);
        self.began.entry(id.clone()).or_insert_with(|| revisions.iter().filter(was_read).cloned().collect());
    }

    fn keep_evidence(&mut self, id: &Id, evidence: &Evidence, state: &State) {
        self.context.entry(id.clone()).or_insert_with(|| context(state));
        for query in &evidence.queries {
            let is_recorded = state.ledger().knows(&query.kind, query.namespace.as_deref());
            if !is_recorded && !self.unrecorded.contains(query) {
                self.unrecorded.push(query.clone());
            }
        }
        for cited in &evidence.objects {
            if let Some(version) = self.tracker.latest.get(&cited.object.key).filter(|known| known.seq == cited.seq) {
                self.cited.insert(version.seq, version.clone());
            }
        }
    }
}

fn context(state: &State) -> (Settings, Option<Started>) {
    (state.ledger().settings().clone(), state.ledger().started().cloned())
}

/// Whether the rule read this version, or one of its queries would have returned the version that this one replaced.
pub(crate) fn is_evidence(evidence: &Evidence, revision: &Revision) -> bool {
    let was_selected = |previous| evidence.queries.iter().any(|query| query.matches(previous));
    evidence.objects.iter().any(|cited| cited.seq == revision.seq)
        || revision.previous.as_deref().is_some_and(was_selected)
}
