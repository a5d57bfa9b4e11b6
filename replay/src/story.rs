//! All that is needed to tell why a finding or a command came about.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use driftlog_engine::{Decision, Evidence, Finding, Id, Input, Notice, Remedy, Settings, Started, State, Time, Wrote};

use crate::history::{Follower, attribute};
use crate::{Error, Recording, ReplayResult, ReplayStep, Report, Result, Revision, Scan};

#[derive(Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// `None` for upkeep that needs no fault.
    pub finding: Option<Finding>,
    /// The one that was asked for, or all of the finding's.
    pub remedies: Vec<Remedy>,
    /// The events of the batch in which the fault was first seen that the rule read.
    pub began: Vec<Revision>,
    /// The versions that the finding and the remedies cite, by record number.
    pub cited: BTreeMap<u64, Revision>,
    /// As of the last send, or else the first decision.
    pub settings: Settings,
    pub started: Option<Started>,
}

#[derive(Default)]
struct Gatherer {
    follower: Follower,
    began: HashMap<Id, Vec<Revision>>,
    cited: BTreeMap<u64, Revision>,
    context: HashMap<Id, (Settings, Option<Started>)>,
    writes: Vec<(Time, Wrote)>,
}

/// `id` is the start of a finding's or a command's id.
pub fn explain(recording: &Recording, id: &str) -> Result<(Explanation, ReplayResult)> {
    // A step's id is its remedy's with a number after it.
    let prefix = id.split('-').next().unwrap_or_default().to_lowercase();
    let (mut report, mut gatherer) = (Report::default(), Gatherer::default());
    let reached = recording.read(Scan::default().with_expired(), |moment| {
        report.apply(moment);
        gatherer.take(moment, &prefix);
        Ok(())
    })?;
    let (findings, remedies) = (report.findings(), report.remedies());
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
        gatherer.context.remove(remedies.last().map_or(id, |remedy| &remedy.id)).unwrap_or_default();
    let mut began = gatherer.began.remove(finding_id.unwrap_or(id)).unwrap_or_default();
    for revision in began.iter_mut().chain(gatherer.cited.values_mut()) {
        attribute(&revision.object.key().clone(), std::slice::from_mut(revision), &gatherer.writes);
    }
    Ok((Explanation { finding, remedies, began, cited: gatherer.cited, settings, started }, reached))
}

fn unique<'a>(asked: &str, matching: BTreeSet<&'a Id>) -> Result<&'a Id> {
    match Vec::from_iter(matching)[..] {
        [id] => Ok(id),
        [] => Err(Error::NotFound(format!(
            "no finding or command has an id that starts with {asked:?}; `findings --all` and `audit` list them"
        ))),
        ref several => {
            let shown: Vec<&str> = several.iter().take(6).map(|id| id.as_str()).collect();
            Err(Error::NotFound(format!("{asked:?} starts {} ids, such as {}", several.len(), shown.join(", "))))
        }
    }
}

impl Gatherer {
    fn take(&mut self, moment: ReplayStep, prefix: &str) {
        let (entry, state) = match moment {
            ReplayStep::Entry(entry, state) => (entry, state),
            ReplayStep::Start(state, _) => return drop(self.follower.start(state, |_| true)),
            ReplayStep::Mark(_) => return,
        };
        for notice in entry.batch.inputs.iter().filter_map(Input::as_notice) {
            if let Notice::Wrote(wrote) = notice {
                self.writes.push((entry.batch.time, wrote.clone()));
            }
        }
        let events = entry.batch.numbered().filter_map(|(seq, input)| Some((seq, Input::as_event(input)?)));
        let revisions: Vec<Revision> =
            events.map(|(seq, event)| self.follower.take(entry.batch.time, seq, event)).collect();
        let is_asked = |id: &Id| id.as_str().starts_with(prefix);
        for decision in &entry.decisions {
            let (id, evidence, is_wanted) = match decision {
                Decision::Finding(finding) => (&finding.id, &finding.evidence, is_asked(&finding.id)),
                Decision::Remedy(remedy) => (
                    &remedy.id,
                    &remedy.evidence,
                    is_asked(&remedy.id) || remedy.finding.as_ref().is_some_and(is_asked),
                ),
                Decision::Dropped { finding, .. } => {
                    self.began.remove(finding);
                    continue;
                }
                Decision::Write(write) if self.context.contains_key(&write.remedy) => {
                    self.context.insert(write.remedy.clone(), context(state));
                    continue;
                }
                _ => continue,
            };
            let was_read = |revision: &&Revision| rests_on(evidence, revision);
            self.began.entry(id.clone()).or_insert_with(|| revisions.iter().filter(was_read).cloned().collect());
            if is_wanted {
                self.context.entry(id.clone()).or_insert_with(|| context(state));
                let versions = evidence.objects.iter().filter_map(|cited| {
                    self.follower.latest.get(&cited.object.key).filter(|known| known.seq == cited.seq)
                });
                self.cited.extend(versions.map(|version| (version.seq, version.clone())));
            }
        }
        for gone in
            revisions.iter().filter(|revision| revision.change.removes() && state.get(revision.object.key()).is_none())
        {
            self.follower.latest.remove(gone.object.key());
        }
    }
}

fn context(state: &State) -> (Settings, Option<Started>) {
    (state.ledger().settings().clone(), state.ledger().started().cloned())
}

/// The rule read this version, or it would have read the one that the event took away.
fn rests_on(evidence: &Evidence, revision: &Revision) -> bool {
    let was_answer = |previous| evidence.queries.iter().any(|query| query.matches(previous));
    evidence.objects.iter().any(|cited| cited.seq == revision.seq)
        || revision.previous.as_deref().is_some_and(was_answer)
}
