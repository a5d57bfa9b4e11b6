//! `view --watch`: follows the log, and prints each row that changes.
//!
//! It keeps the view current with the same code as the daemon, and asks nothing of the daemon. So it sees the effect
//! of every batch, and goes on across the daemon's restarts.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use driftlog_engine::{Health, ObjectKey, State, StateSummary, Time, View, ViewRows, ViewTracker};
use driftlog_replay::{Recording, ReplayResult, ReplayStep, Scan, Tail};
use driftlog_store::Store;
use serde::Serialize;
use serde_json::Value;

use crate::cli::args::{NamespaceFilter, Output};
use crate::cli::warnings::unrecorded;
use crate::render::terminal::{Screen, Table, inform, warn};
use crate::render::view_rows;

pub const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// One line of output. The types are those of a Kubernetes watch, and a deleted row has its last fields.
#[derive(Serialize)]
struct RowEvent {
    r#type: &'static str,
    at: Time,
    row: Value,
}

/// Runs until the output is closed or the process is ended.
pub fn run(store: &Store, view: View, namespace: &NamespaceFilter, output: &Output, screen: &mut Screen) -> Result<()> {
    let recording = Recording::from(store.clone());
    let scan = Scan::state_at(None).kinds(move |kind| view.reads(kind));
    let mut tail = Tail::default();
    let mut printer = Printer { view, is_json: output.is_json(), widths: Vec::new(), warnings: BTreeSet::new() };

    let mut log_size = size_of_log(store);
    let mut result = tail.read(&recording, scan.clone(), |_| Ok(()))?;
    let mut followed = FollowedView::new(view);
    followed.start_from(&result.state);
    if view == View::Health {
        // An empty table would otherwise pass for a healthy cluster, whatever was recorded.
        let checked = Health::from_rows(&followed.rows, &StateSummary::of(&result.state)).checked;
        let kinds = Vec::from_iter(checked.into_keys()).join(", ");
        inform(format_args!(
            "Checking the recorded objects, which so far are of these kinds: {}",
            if kinds.is_empty() { "none" } else { &kinds }
        ));
    }
    let mut pause = Duration::ZERO;

    while !screen.is_closed() {
        printer.warn(&result, &followed.rows, namespace.name());
        let mut events = std::mem::take(&mut followed.events);
        events.retain(|event| view_rows::is_in(&event.row, namespace.name()));
        printer.print(&events, screen)?;

        std::thread::sleep(pause);
        while size_of_log(store) == log_size {
            std::thread::sleep(POLL_INTERVAL);
        }
        log_size = size_of_log(store);
        let began = Instant::now();
        result = tail.read(&recording, scan.clone(), |step| {
            followed.apply(step);
            Ok(())
        })?;
        // Each read starts at the newest segment's checkpoint. In a large cluster this keeps that to a quarter of a core.
        pause = 3 * began.elapsed();
    }
    Ok(())
}

struct FollowedView {
    view: View,
    tracker: ViewTracker,
    rows: ViewRows,
    /// The changes that are not printed yet.
    events: Vec<RowEvent>,
}

impl FollowedView {
    fn new(view: View) -> FollowedView {
        let tracker = ViewTracker::new(&[view], &State::default());
        FollowedView { view, tracker, rows: ViewRows::new(view, []), events: Vec::new() }
    }

    fn apply(&mut self, step: ReplayStep) {
        match step {
            ReplayStep::Start(state, _) => self.start_from(state),
            ReplayStep::Entry(entry, state) => {
                self.tracker.apply(entry);
                for change in self.tracker.changes(state, state.time()) {
                    let key = change.key.clone();
                    let before = self.rows.fields(&key);
                    self.rows.apply(change);
                    self.events.extend(event(before, self.rows.fields(&key), state.time()));
                }
            }
            _ => {}
        }
    }

    /// Takes a state that the entries so far do not lead to: the first one, or the one after expired or damaged history.
    fn start_from(&mut self, state: &State) {
        self.tracker = ViewTracker::new(&[self.view], state);
        let mut rows = ViewRows::new(self.view, []);
        for change in self.tracker.changes(state, state.time()) {
            rows.apply(change);
        }

        let keys: BTreeSet<&ObjectKey> = self.rows.iter().chain(rows.iter()).map(|(key, _)| key).collect();
        let events = keys.into_iter().filter_map(|key| event(self.rows.fields(key), rows.fields(key), state.time()));
        self.events.extend(events);
        self.rows = rows;
    }
}

fn event(before: Option<Value>, after: Option<Value>, at: Time) -> Option<RowEvent> {
    let (r#type, row) = match (before, after) {
        (None, Some(row)) => ("ADDED", row),
        (Some(before), Some(row)) if before != row => ("MODIFIED", row),
        (Some(row), None) => ("DELETED", row),
        _ => return None,
    };
    Some(RowEvent { r#type, at, row })
}

struct Printer {
    view: View,
    is_json: bool,
    /// The widths of the columns so far. It is empty until the titles are printed.
    widths: Vec<usize>,
    /// The warnings that hold at present. Each is printed once, when it begins to hold.
    warnings: BTreeSet<String>,
}

impl Printer {
    fn print(&mut self, events: &[RowEvent], screen: &mut Screen) -> Result<()> {
        if self.is_json {
            events.iter().try_for_each(|event| screen.json_line(event))?;
        } else {
            let titles = ["TIME", "EVENT"].map(String::from).into_iter().chain(view_rows::titles(self.view));
            let mut table = if self.widths.is_empty() { Table::new(titles) } else { Table::default() };
            for RowEvent { r#type, at, row } in events {
                let cells = [at.whole_seconds().to_string(), r#type.to_string()];
                table.row(cells.into_iter().chain(view_rows::cells(self.view, row).map(String::from)));
            }
            table.print_with_widths(screen, &mut self.widths);
        }
        screen.flush();
        Ok(())
    }

    /// Says when rows may stop following the cluster, as when the daemon stops or loses a watch.
    fn warn(&mut self, result: &ReplayResult, rows: &ViewRows, namespace: Option<&str>) {
        let mut warnings: BTreeSet<String> = result.damage_warnings().collect();
        warnings.extend(result.caveats(|kind| self.view.reads(kind)));
        warnings.extend(rows.visit(|_, _| {}));
        let unrecorded = unrecorded::objects(&self.view.kind(), namespace, &result.state);
        warnings.extend(unrecorded.map(|what| format!("{what}, so some may be missing")));

        warnings.difference(&self.warnings).for_each(warn);
        self.warnings = warnings;
    }
}

/// It changes whenever a daemon appends.
pub fn size_of_log(store: &Store) -> u64 {
    store.disk_use()[0]
}
