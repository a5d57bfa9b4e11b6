//! Chooses the parts of a store that an explanation rests on, by the summaries of its segments.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::Id;
use driftlog_store::{Origin, SegmentSummary, Store};

use crate::Result;
use crate::query::history::attribution::CLOCK_SKEW;

/// `None` if the whole store must be read, or if that is quicker than working out the summaries.
pub(super) fn summaries(store: &Store) -> Result<Option<Vec<SegmentSummary>>> {
    let has_one_file = store.expired()?.is_none() && store.sealed_after(0)?.is_empty();
    Ok(if has_one_file { None } else { store.summaries()? })
}

/// For each segment but the newest, the record before which nothing more of it is needed for these ids.
pub(super) fn ends(summaries: &[SegmentSummary], prefixes: &[String], origin: Origin) -> BTreeMap<u64, u64> {
    let is_asked = |id: &Id| prefixes.iter().any(|prefix| id.as_str().starts_with(prefix));
    let asked = summaries.iter().flat_map(|summary| &summary.decided).filter(|(id, _)| is_asked(id));
    let findings_of_remedies = BTreeSet::from_iter(asked.filter_map(|(_, decided)| decided.finding.as_ref()));

    let mut ends = vec![0; summaries.len()];
    for (index, summary) in summaries.iter().enumerate() {
        for (id, decided) in &summary.decided {
            if is_asked(id) || findings_of_remedies.contains(id) || decided.finding.as_ref().is_some_and(is_asked) {
                ends[index] = decided.end.max(ends[index]);
                for seq in &decided.cited {
                    let holder = summaries.partition_point(|other| other.first_seq <= *seq).checked_sub(1);
                    holder.into_iter().for_each(|holder| ends[holder] = ends[holder].max(seq + 1));
                }
            }
        }
    }

    // An audit log names the user of a version near the time of that version. A snapshot can show it much later.
    let needed = Vec::from_iter(summaries.iter().zip(&ends).filter(|(_, end)| **end > 0).map(|(summary, _)| summary));
    let may_name_a_user = |summary: &SegmentSummary| {
        summary.audited.is_some_and(|[earliest, latest]| {
            needed.iter().any(|needed| {
                earliest <= needed.to + CLOCK_SKEW && (origin == Origin::Import || latest >= needed.from - CLOCK_SKEW)
            })
        })
    };
    let sealed = summaries.iter().zip(ends.clone()).rev().skip(1);
    sealed.filter(|(summary, _)| !may_name_a_user(summary)).map(|(summary, end)| (summary.segment, end)).collect()
}
