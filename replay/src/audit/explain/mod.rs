//! Collects what is needed to explain a finding or a command: its trigger, its evidence and the settings in force.

mod collector;
mod segments;

use std::collections::{BTreeMap, BTreeSet};

use collector::Collector;
use driftlog_engine::{Finding, Id, Query, Remedy, Settings, Started};

use crate::{Error, Recording, ReplayResult, Report, Result, Revision, Scan};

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

/// Explains the finding or command whose id starts with `id`. Fails with [`Error::NotFound`] unless exactly one does.
pub fn explain(recording: &Recording, id: &str) -> Result<(Explanation, ReplayResult)> {
    let (mut explanations, result) = explain_each(recording, &[id])?;
    Ok((explanations.remove(0), result))
}

/// Like [`explain`] for each of several ids, but it reads the recording only once.
pub fn explain_each(recording: &Recording, ids: &[&str]) -> Result<(Vec<Explanation>, ReplayResult)> {
    // A command's id is its remedy's id, a hyphen and the number of the step.
    let prefixes = Vec::from_iter(ids.iter().map(|id| id.split('-').next().unwrap_or_default().to_lowercase()));
    let summaries = recording.store().map(segments::summaries).transpose()?.flatten();
    let mut scan = Scan::default().with_expired();
    if let Some((store, summaries)) = recording.store().zip(summaries.as_ref()) {
        scan.segment_ends = segments::ends(summaries, &prefixes, store.manifest().origin);
    }

    let mut report = Report::default();
    let mut collector = Collector::new(&prefixes);
    let mut result = recording.read(scan, |step| {
        report.apply(step);
        collector.apply(step);
        Ok(())
    })?;
    if let Some(summaries) = summaries {
        result.events = summaries.iter().map(|summary| summary.events).sum();
        result.first = result.first.into_iter().chain(summaries.first().map(|summary| summary.from)).min();
    }

    let findings = report.findings();
    let remedies = report.remedies();
    let explanations = ids.iter().zip(&prefixes).enumerate().map(|(index, (asked, prefix))| {
        let ids = findings.iter().map(|finding| &finding.id).chain(remedies.iter().map(|remedy| &remedy.id));
        let id = unique(asked, ids.filter(|id| id.as_str().starts_with(prefix)).collect())?;
        let own = remedies.iter().filter(|remedy| remedy.id == *id || remedy.finding.as_ref() == Some(id));
        let remedies: Vec<Remedy> = own.copied().cloned().collect();
        let finding_id = remedies.first().map_or(Some(id), |remedy| remedy.finding.as_ref());
        let finding = findings.iter().find(|finding| Some(&finding.id) == finding_id).copied().cloned();
        let began = collector.trigger_of(finding_id.unwrap_or(id));
        let (settings, started) = collector.context_of(remedies.last().map_or(id, |remedy| &remedy.id));
        let (cited, unrecorded) = collector.take_evidence(index);
        Ok(Explanation { finding, remedies, began, cited, settings, started, unrecorded })
    });
    Ok((explanations.collect::<Result<_>>()?, result))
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
