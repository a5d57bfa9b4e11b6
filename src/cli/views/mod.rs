//! Gets the rows of a view: the stored ones for the present, and otherwise by folding the log or the captures.

pub mod watch;

use anyhow::Result;
use driftlog_daemon::control;
use driftlog_engine::{Kind, StateSummary, Time, View, ViewRows};
use driftlog_replay::{ReplayResult, ReplayStep, Scan};
use driftlog_store::{Store, StoredView};

use super::recording::{OpenRecording, as_of};

pub struct LoadedView {
    pub rows: ViewRows,
    pub summary: StateSummary,
    /// For warnings. If the rows were stored ones, its state has no objects.
    pub result: ReplayResult,
}

pub fn load(opened: &OpenRecording, view: View, at: Option<Time>, namespace: Option<&str>) -> Result<LoadedView> {
    load_visiting(opened, view, at, namespace, &mut |_| {})
}

/// Like [`load`]. If the recording has to be replayed, `visit` is shown each step.
pub fn load_visiting(
    opened: &OpenRecording,
    view: View,
    at: Option<Time>,
    namespace: Option<&str>,
    visit: &mut dyn FnMut(ReplayStep),
) -> Result<LoadedView> {
    if let Some(store) = opened.store().filter(|_| at.is_none()) {
        match load_stored(store, view, namespace) {
            Ok(loaded) => return Ok(loaded),
            Err(reason) => tracing::debug!("folding the log, because {reason}"),
        }
    }

    let result = opened.recording.read(Scan::state_at(at).kinds(move |kind| view.reads(kind)), |step| {
        visit(step);
        Ok(())
    })?;
    let rows = ViewRows::compute(view, &result.state, as_of(&result).time);
    Ok(LoadedView { rows, summary: StateSummary::of(&result.state), result })
}

/// Fails if the store has no current rows of the view.
pub fn load_stored(store: &Store, view: View, namespace: Option<&str>) -> Result<LoadedView> {
    anyhow::ensure!(store.visibility().is_none(), "the stored rows are of the whole cluster");
    // A running daemon holds sled's lock, so it reads the rows for us.
    let (StoredView { rows, summary, .. }, source) = match control::read_view(store.dir(), view)? {
        Some(stored) => (stored, "the daemon"),
        None => (store.read_view(view)?, "sled"),
    };

    let state = summary.to_empty_state();
    if let Some(kind) = kind_to_warn_of(view, namespace) {
        // The warning about a kind that was recorded only in part depends on which objects there are.
        anyhow::ensure!(state.ledger().knows(&kind, namespace), "{kind} was not recorded in full");
    }
    tracing::debug!("the rows were read from {source}");
    Ok(LoadedView { rows, summary, result: ReplayResult::at_end(state) })
}

/// The kind without which the view would be empty for no good reason.
///
/// `health` lists the kinds that it checked, but counts them over all namespaces, so it warns only for one namespace.
/// `expectations` rests on no kind in particular.
pub fn kind_to_warn_of(view: View, namespace: Option<&str>) -> Option<Kind> {
    (view != View::Expectations && (view != View::Health || namespace.is_some())).then(|| view.kind())
}
