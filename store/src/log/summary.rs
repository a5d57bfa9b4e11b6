//! What a segment says about findings and remedies. With it, a question about one of them reads only a few segments.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{Decision, Entry, Evidence, Finding, Id, Input, Ledger, Name, Notice, Time};
use serde::{Deserialize, Serialize};

use super::header::Header;
use super::index::Index;
use super::segment_reader::SegmentReader;
use crate::codec::decoder::Decoded;
use crate::codec::filter::Filter;
use crate::disk::NumberedFile;
use crate::retention::digest::Digest;
use crate::{Result, Store};

/// The summary of a segment, or of the digest of an expired one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SegmentSummary {
    /// The number of the segment.
    pub segment: u64,
    /// The number of its first record.
    pub first_seq: u64,
    /// The time of its checkpoint or, at the start of a log, of its first batch.
    pub from: Time,
    /// The time of its last batch.
    pub to: Time,
    /// How many events it has. Those of a digest are not counted.
    pub events: u64,
    /// The times of the earliest and the latest write whose user it names.
    pub audited: Option<[Time; 2]>,
    /// The findings and remedies that it has a decision about.
    pub decided: BTreeMap<Id, Decided>,
}

/// What one segment has about one finding or remedy.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Decided {
    /// The number of the record after the last entry that is about it.
    pub end: u64,
    /// For a remedy, its finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<Id>,
    /// The records of earlier segments that its evidence cites.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub cited: BTreeSet<u64>,
    /// For a finding that was resolved here, its rule and the namespace of its subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolved: Option<(Name, Name)>,
}

/// Makes the summary from a segment's checkpoint and entries.
pub(crate) struct Summarizer {
    summary: SegmentSummary,
    earlier_findings: BTreeSet<Id>,
    /// The finding of each remedy in the checkpoint.
    earlier_remedies: BTreeMap<Id, Id>,
}

impl Summarizer {
    pub fn new(segment: u64, first_seq: u64, checkpoint: &Ledger, time: Time) -> Summarizer {
        let remedies = checkpoint.remedies().filter_map(|remedy| Some((remedy.id.clone(), remedy.finding.clone()?)));
        Summarizer {
            summary: SegmentSummary { segment, first_seq, from: time, to: time, ..SegmentSummary::default() },
            earlier_findings: checkpoint.findings().map(|finding| finding.id.clone()).collect(),
            earlier_remedies: remedies.collect(),
        }
    }

    /// Reads the rest of a segment, from its checkpoint on. Returns `None` if it has no checkpoint.
    pub fn read(reader: &mut SegmentReader) -> Result<Option<SegmentSummary>> {
        let Some(Decoded::Checkpoint(state)) = reader.next()? else { return Ok(None) };
        let Header { number, previous, time, .. } = reader.header;
        let mut summarizer = Summarizer::new(number, previous.seq + 1, state.ledger(), time);
        drop(state);
        while let Some(Decoded::Entry(entry)) = reader.next()? {
            summarizer.add(&entry);
        }
        Ok(Some(SegmentSummary { events: reader.decoder.events, ..summarizer.finish() }))
    }

    pub fn add(&mut self, entry: &Entry) {
        let time = entry.batch.time;
        if entry.batch.seq == 1 {
            self.summary.from = time;
        }
        self.summary.to = time;
        let end = entry.end();
        for notice in entry.batch.inputs.iter().filter_map(Input::as_notice) {
            if let Some((written_at, _)) = notice.audited_write(time) {
                let [earliest, latest] = self.summary.audited.unwrap_or([written_at; 2]);
                self.summary.audited = Some([earliest.min(written_at), latest.max(written_at)]);
            }
            if let Notice::Carried(carried) = notice {
                carried.findings.iter().for_each(|finding| self.add_finding(finding, end));
            }
        }
        for decision in &entry.decisions {
            match decision {
                Decision::Finding(finding) => self.add_finding(finding, end),
                // A finding that came and went while it was pending is in no answer.
                Decision::Dropped { finding, .. } if !self.earlier_findings.contains(finding) => {
                    self.summary.decided.remove(finding);
                }
                Decision::Dropped { finding, .. } => _ = self.note(finding, end, None),
                Decision::Remedy(remedy) => {
                    self.note(&remedy.id, end, Some(&remedy.evidence)).finding.clone_from(&remedy.finding);
                }
                Decision::Retired { remedy, .. } => {
                    let finding = self.earlier_remedies.get(remedy).cloned();
                    let decided = self.note(remedy, end, None);
                    decided.finding = decided.finding.take().or(finding);
                }
                _ => {}
            }
        }
    }

    fn add_finding(&mut self, finding: &Finding, end: u64) {
        let resolved = finding.resolved_at.map(|_| (finding.rule.clone(), finding.subject.key.namespace.clone()));
        self.note(&finding.id, end, Some(&finding.evidence)).resolved = resolved;
    }

    fn note(&mut self, id: &Id, end: u64, evidence: Option<&Evidence>) -> &mut Decided {
        let decided = self.summary.decided.entry(id.clone()).or_default();
        decided.end = end;
        let cited = evidence.into_iter().flat_map(|evidence| &evidence.objects).map(|cited| cited.seq);
        decided.cited.extend(cited.filter(|seq| *seq < self.summary.first_seq));
        decided
    }

    pub fn finish(self) -> SegmentSummary {
        self.summary
    }
}

impl Store {
    /// The summaries that were saved with the digests and the sealed segments, oldest first.
    ///
    /// A file has none if an earlier release wrote it, or if it is damaged or does not fit before the next one. Only
    /// reading it says which. A restricted store has none either, since they are of the whole cluster.
    pub fn saved_summaries(&self) -> Result<Vec<SegmentSummary>> {
        Ok(self.summaries_or(|_, _| None)?.into_iter().flatten().collect())
    }

    /// The summary of every digest and segment, oldest first. It reads the files that have none saved, such as the
    /// newest segment. The result is `None` if one of them is damaged, and for a restricted store.
    pub fn summaries(&self) -> Result<Option<Vec<SegmentSummary>>> {
        let summaries = self.summaries_or(|file, is_digest| match is_digest {
            true => Some(Digest::read(&file.path).ok()?.0.summarize()),
            false => Summarizer::read(&mut SegmentReader::open(&file.path, Filter::nothing()).ok()?).ok()?,
        })?;
        Ok(summaries.into_iter().collect())
    }

    /// `compute` is for a file without a saved summary, and is told whether that is a digest.
    fn summaries_or(
        &self,
        compute: impl Fn(&NumberedFile, bool) -> Option<SegmentSummary>,
    ) -> Result<Vec<Option<SegmentSummary>>> {
        if self.visibility.is_some() {
            return Ok(vec![None]);
        }
        let (segments, _) = self.unexpired_segments()?;
        let digests = self.digests_before(segments.first())?;
        let of_digests = digests.iter().map(|file| {
            Digest::read_summary(&file.path).filter(|it| it.segment == file.number).or_else(|| compute(file, true))
        });
        let of_segments = segments.iter().enumerate().map(|(index, file)| match segments.get(index + 1) {
            Some(next) if next.number != file.number + 1 => None,
            Some(_) => {
                let saved = Index::read(&file.path).and_then(|index| index.summary);
                saved.filter(|it| it.segment == file.number).or_else(|| compute(file, false))
            }
            None => compute(file, false),
        });
        Ok(of_digests.chain(of_segments).collect())
    }
}
