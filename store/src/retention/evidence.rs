//! Chooses the versions of objects that a digest keeps, so that `explain` works after their segment has expired.
//!
//! A version is kept if a finding or a remedy cites it, if it is a change that triggered one, or if it is the version
//! before such a change.

use std::collections::{BTreeSet, HashMap, HashSet};

use driftlog_engine::{Decision, Id, Kind, Name, ObjectKey, Query};

use crate::codec::decoder::Decoded;
use crate::codec::filter::Filter;
use crate::disk::DiskPath;
use crate::log::segment_reader::SegmentReader;
use crate::{Damage, Error, Head, Result};

/// The versions to keep of one segment.
#[derive(Default)]
pub(super) struct KeptVersions {
    /// The numbers of the records that brought the versions.
    pub records: BTreeSet<u64>,
    kinds: BTreeSet<Kind>,
}

/// What one finding or remedy rests on.
struct DecisionEvidence {
    /// The batch in which it was first decided.
    first_batch: u64,
    /// The queries that its rule made in that batch.
    queries: Vec<Query>,
    /// The record number and the kind of each version that it ever cited.
    cited: Vec<(u64, Kind)>,
}

/// The kind, the namespace and the name that each query of a batch asks for. A batch may have thousands.
#[derive(Default)]
struct KeyPatterns(HashSet<(Kind, Option<Name>, Option<Name>)>);

impl KeyPatterns {
    fn extend(&mut self, queries: Vec<Query>) {
        self.0.extend(queries.into_iter().map(|query| (query.kind, query.namespace, query.name)));
    }

    fn matches(&self, key: &ObjectKey) -> bool {
        [None, Some(&key.namespace)].into_iter().any(|namespace| {
            let has = |name: Option<&Name>| self.0.contains(&(key.kind.clone(), namespace.cloned(), name.cloned()));
            has(None) || has(Some(&key.name))
        })
    }
}

impl KeptVersions {
    pub fn of_segment(segment: &DiskPath) -> Result<KeptVersions> {
        let mut kept = KeptVersions::default();
        let mut queries_by_batch = HashMap::<u64, KeyPatterns>::new();
        for evidence in collect_evidence(segment)?.into_values() {
            for (seq, kind) in evidence.cited {
                kept.records.insert(seq);
                kept.kinds.insert(kind);
            }
            kept.kinds.extend(evidence.queries.iter().map(|query| query.kind.clone()));
            queries_by_batch.entry(evidence.first_batch).or_default().extend(evidence.queries);
        }
        if !queries_by_batch.is_empty() {
            kept.add_triggers(segment, &queries_by_batch)?;
        }
        Ok(kept)
    }

    /// Selects the kinds that the kept versions can have, so that a reader rebuilds no others.
    pub fn filter(&self) -> Filter {
        let kinds = self.kinds.clone();
        Filter::kinds(move |kind| kinds.contains(kind))
    }

    /// Adds each change that may have triggered a decision, and the version before it. Such a change is in the batch
    /// of the decision, and one of the rule's queries matches its key. Labels are ignored, which only keeps more.
    fn add_triggers(&mut self, segment: &DiskPath, queries_by_batch: &HashMap<u64, KeyPatterns>) -> Result<()> {
        let filter = self.filter();
        let mut latest = HashMap::<ObjectKey, u64>::new();
        let visit = |decoded| match decoded {
            Decoded::Checkpoint(state) => {
                latest.extend(state.objects().map(|version| (version.object.key().clone(), version.seq)));
            }
            Decoded::Entry(entry) => {
                let queries = queries_by_batch.get(&entry.batch.seq);
                for (seq, input) in entry.batch.numbered() {
                    let Some(event) = input.as_event() else { continue };
                    let key = event.object.key();
                    if let Some(before) = latest.insert(key.clone(), seq)
                        && queries.is_some_and(|queries| queries.matches(key))
                    {
                        self.records.extend([before, seq]);
                    }
                }
            }
        };
        scan(segment, filter, visit).map(drop)
    }
}

/// The evidence of each finding and remedy in a segment, by its id.
fn collect_evidence(segment: &DiskPath) -> Result<HashMap<Id, DecisionEvidence>> {
    let mut by_id = HashMap::<Id, DecisionEvidence>::new();
    scan(segment, Filter::nothing(), |decoded| {
        let Decoded::Entry(entry) = decoded else { return };
        for decision in &entry.decisions {
            let (id, evidence) = match decision {
                Decision::Finding(finding) => (&finding.id, &*finding.evidence),
                Decision::Remedy(remedy) => (&remedy.id, &*remedy.evidence),
                // A fault that cleared within its grace period is never shown, and there can be very many of those.
                Decision::Dropped { finding, .. } => {
                    by_id.remove(finding);
                    continue;
                }
                _ => continue,
            };
            let collected = by_id.entry(id.clone()).or_insert_with(|| DecisionEvidence {
                first_batch: entry.batch.seq,
                queries: evidence.queries.clone(),
                cited: Vec::new(),
            });
            collected.cited.extend(evidence.objects.iter().map(|cited| (cited.seq, cited.object.key.kind.clone())));
        }
    })?;
    Ok(by_id)
}

/// How the reading of a segment ended.
pub(super) enum ScanEnd {
    Complete(Head),
    Damaged(Damage),
}

/// Visits as much of a segment as can be read. Damage is no error here, since a damaged segment must expire too.
pub(super) fn scan(segment: &DiskPath, filter: Filter, mut visit: impl FnMut(Decoded)) -> Result<ScanEnd> {
    let read = SegmentReader::open(segment, filter).and_then(|mut reader| {
        while let Some(decoded) = reader.next()? {
            visit(decoded);
        }
        Ok(reader.last_head())
    });
    match read {
        Ok(head) => Ok(ScanEnd::Complete(head)),
        Err(Error::Damaged(damage)) => Ok(ScanEnd::Damaged(damage)),
        Err(error) => Err(error),
    }
}
