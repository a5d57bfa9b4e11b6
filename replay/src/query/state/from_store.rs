//! Replays a store: applies its recorded entries to the state, or runs the rules again over its inputs.

use driftlog_engine::{Mode, Settings, Visibility};
use driftlog_store::{Item, Selection, Store};

use super::read_ahead::{DecodedItem, Parsing, read_ahead};
use super::{ReplayResult, ReplayStep, Scan, StepVisitor, finish_rerun};
use crate::Result;
use crate::merge::rerun::Rerun;

pub(super) fn read(store: &Store, scan: Scan, visit: StepVisitor) -> Result<ReplayResult> {
    let reads_every_object = |settings: &Settings| {
        settings.all_rules().any(|rule| rule.is_for_any_kind() && settings.mode_of(rule.name) != Mode::Off)
    };
    let parsing =
        if scan.is_rerun && scan.settings.iter().all(reads_every_object) { Parsing::Eager } else { Parsing::Lazy };

    let mut cursor = store.read(selection_for(&scan))?;
    let mut result = read_ahead(&mut cursor, parsing, |items| fold(items, scan, visit))?;
    result.restriction = store.visibility().and_then(Visibility::caveat);
    if result.is_at_end() {
        result.damage.extend(cursor.cut_short());
    }
    Ok(result)
}

fn selection_for(scan: &Scan) -> Selection {
    let mut selection = Selection::default().end_segments_at(scan.segment_ends.clone());
    if let Some(from) = scan.from.filter(|_| !scan.is_rerun) {
        selection = selection.from(from);
    }
    if let Some(kinds) = scan.kinds.clone() {
        selection = selection.kinds(move |kind| kinds(kind));
    }
    if scan.with_expired && !scan.is_rerun {
        selection = selection.with_expired();
    }
    if let Some((namespace, name)) = &scan.object {
        selection = selection.named(namespace.as_deref(), name);
    }
    if scan.skips_unrelated_segments {
        selection = selection.skip_unrelated_segments(scan.until);
    }
    selection
}

fn fold(items: &mut dyn Iterator<Item = DecodedItem>, mut scan: Scan, visit: StepVisitor) -> Result<ReplayResult> {
    let mut rerun = scan.is_rerun.then(|| Rerun::new(scan.settings));
    let mut result = ReplayResult::new(scan.until);
    for DecodedItem { item, counts, .. } in items {
        // A checkpoint that the replay starts from counts as a batch without inputs.
        let (time, inputs) = match &item {
            Ok(Item::Entry(entry)) => (Some(entry.batch.time), entry.batch.inputs.as_slice()),
            Ok(Item::Checkpoint(start)) if !start.continues && start.seq > 1 => (Some(start.state.time()), &[][..]),
            _ => (None, &[][..]),
        };

        if time.is_some_and(|time| !result.advance(time, inputs)) {
            break;
        }
        if scan.mark.take_if(|mark| time.is_some_and(|time| *mark < time)).is_some() {
            visit(ReplayStep::Mark(rerun.as_ref().map_or(&result.state, |rerun| rerun.driver.state())))?;
        }

        match (item?, &mut rerun) {
            (Item::Checkpoint(start), rerun) if !start.continues => {
                visit(ReplayStep::Start(&start.state, start.seq))?;
                match rerun {
                    Some(rerun) => rerun
                        .restart(*start.state, start.seq, &mut |entry, state| visit(ReplayStep::Entry(entry, state)))?,
                    None => result.state = *start.state,
                }
            }
            (Item::Entry(entry), Some(rerun)) => {
                rerun.feed_stored(entry.batch, &mut |entry, state| visit(ReplayStep::Entry(entry, state)))?;
            }
            (Item::Entry(entry), None) => {
                result.state.apply(&entry);
                visit(ReplayStep::Entry(&entry, &result.state))?;
            }
            // A torn tail is not reported here: a running daemon's unfinished write looks the same, and nothing
            // committed is missing. If an imported store was truncated, the cursor says so at its end.
            (Item::Damage(damage), _) if !damage.is_torn_tail => result.damage.push(damage),
            _ => {}
        }
        [result.events, result.objects] = counts;
    }

    match rerun {
        Some(rerun) => finish_rerun(rerun, &mut result, visit)?,
        None => result.skipped = result.state.skipped(),
    }
    if scan.mark.is_some() {
        visit(ReplayStep::Mark(&result.state))?;
    }
    Ok(result)
}
