//! Replays captures: merges them into one history and runs the rules over it.

use driftlog_engine::{Entry, State, Time};

use super::{ReplayResult, ReplayStep, Scan, StepVisitor, finish_rerun};
use crate::merge::Merger;
use crate::merge::rerun::Rerun;
use crate::{Captures, Result};

pub(super) fn read(captures: &Captures, mut scan: Scan, visit: StepVisitor) -> Result<ReplayResult> {
    let (streams, pending_summary) = captures.open()?;
    let mut merger = Merger::new(streams, captures.options.same_cluster)?;
    let mut rerun = Rerun::new(scan.settings.or(captures.options.settings.clone()));
    let mut result = ReplayResult::new(scan.until);

    // The batches after `until` are read too, because the summary covers the captures as a whole.
    while let Some((time, inputs)) = merger.next_batch()? {
        let is_first = result.first.is_none();
        if !result.advance(time, &inputs) {
            continue;
        }
        if let Some(mark) = scan.mark.take_if(|mark| *mark < time) {
            run_to_mark(&mut rerun, mark, visit)?;
        }

        let visit_entry = &mut |entry: &Entry, state: &State| visit(ReplayStep::Entry(entry, state));
        if is_first {
            rerun.start(time, visit_entry)?;
        }
        result.events += inputs.iter().filter(|input| input.as_event().is_some()).count() as u64;
        rerun.feed(time, inputs, visit_entry)?;
    }

    result.summary = Some(captures.finish(pending_summary, merger.has_objects)?);
    if let Some(mark) = scan.mark {
        run_to_mark(&mut rerun, mark, visit)?;
    }
    finish_rerun(rerun, &mut result, visit)?;
    result.objects = result.state.objects().count() as u64;
    Ok(result)
}

/// Fires the timers that are due by `mark`, and shows the visitor the state then.
fn run_to_mark(rerun: &mut Rerun, mark: Time, visit: StepVisitor) -> Result<()> {
    if rerun.driver.state().ledger().started().is_some() {
        rerun.feed(mark, Vec::new(), &mut |entry, state| visit(ReplayStep::Entry(entry, state)))?;
    }
    visit(ReplayStep::Mark(rerun.driver.state()))
}
