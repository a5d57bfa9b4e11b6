//! The findings that have not ended, read without most of the history of those that have.

use std::collections::{BTreeMap, HashSet};

use driftlog_engine::{Id, Name, Time};
use driftlog_store::SegmentSummary;

use crate::{Recording, ReplayResult, Report, Result, Scan};

/// The findings at one moment.
#[derive(Debug)]
#[non_exhaustive]
pub struct CurrentFindings {
    /// The findings that are pending or open, with all their remedies.
    pub report: Report,
    /// For each finding that was resolved earlier, its rule and the namespace of its subject.
    pub resolved: Vec<(Name, Name)>,
}

/// The findings at `until`, or at the end. The state of the result has objects only if the recording is not a store.
pub fn current_findings(recording: &Recording, until: Option<Time>) -> Result<(CurrentFindings, ReplayResult)> {
    let store = recording.store();
    let mut summaries = store.map(|store| store.saved_summaries()).transpose()?.unwrap_or_default();
    summaries.retain(|summary| until.is_none_or(|until| summary.to < until));
    let mut resolved: BTreeMap<Id, (Name, Name)> = BTreeMap::new();
    for (id, decided) in summaries.iter().flat_map(|summary| &summary.decided) {
        resolved.extend(decided.resolved.clone().map(|about| (id.clone(), about)));
    }

    // A checkpoint has every finding that has not ended, but lacks the earlier attempts of its remedies.
    let has_current_remedy = |summary: &&SegmentSummary| {
        summary.decided.values().filter_map(|decided| decided.finding.as_ref()).any(|id| !resolved.contains_key(id))
    };
    let skipped = Vec::from_iter(summaries.iter().filter(|summary| !has_current_remedy(summary)));
    let needs_objects = store.is_none();
    let mut scan = Scan::default().until(until).with_expired().kinds(move |_| needs_objects);
    scan.segment_ends = skipped.iter().map(|summary| (summary.segment, 0)).collect();
    let (mut report, mut result) = Report::of(recording, scan.clone())?;
    if result.damage.is_empty() || skipped.is_empty() {
        result.events += skipped.iter().map(|summary| summary.events).sum::<u64>();
        result.first = result.first.into_iter().chain(skipped.first().map(|summary| summary.from)).min();
    } else {
        // The damage may be in the checkpoint that was to stand for the skipped segments.
        scan.segment_ends.clear();
        (report, result) = Report::of(recording, scan)?;
    }

    for finding in report.findings().into_iter().filter(|finding| finding.resolved_at.is_some()) {
        resolved.insert(finding.id.clone(), (finding.rule.clone(), finding.subject.key.namespace.clone()));
    }
    let current: HashSet<&Id> = result.state.ledger().findings().map(|finding| &finding.id).collect();
    report.keep_findings(|id| current.contains(id));
    Ok((CurrentFindings { report, resolved: resolved.into_values().collect() }, result))
}
