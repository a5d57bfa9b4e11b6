//! The table of watches that ends `status`.

use std::collections::BTreeSet;

use driftlog_engine::{Coverage, Scope, WatchStatus};

use super::Status;
use crate::render::terminal::{Cell, Screen, Table, Tone};
use crate::render::text::{age, count};

/// With more watches than this, the table sums up those that have the same status.
const MAX_WATCH_ROWS: usize = 25;
/// A status that no more watches than this have is never summed up. A summary of failed watches names this many.
const FEW_WATCHES: usize = 5;
const WORST_FIRST: [WatchStatus; 5] = [
    WatchStatus::Down,
    WatchStatus::Forbidden,
    WatchStatus::Watching,
    WatchStatus::Captured,
    WatchStatus::NotInstalled,
];

impl Status {
    pub(super) fn print_watches(&self, screen: &mut Screen, lists_all: bool) {
        let watches = Vec::from_iter(self.ledger().coverage());
        let mut table = Table::new(["WATCH", "STATUS", "FOR", "LAST HEARD"]);
        if lists_all || watches.len() <= MAX_WATCH_ROWS {
            watches.chunks(1).for_each(|watch| self.add_watch_row(&mut table, watch));
            return table.print(screen);
        }

        for status in WORST_FIRST {
            let alike = Vec::from_iter(watches.iter().copied().filter(|(_, it)| self.watch_status(it) == status));
            let per_row = if alike.len() <= FEW_WATCHES { 1 } else { alike.len() };
            alike.chunks(per_row).for_each(|watches| self.add_watch_row(&mut table, watches));
        }
        table.print(screen);
        screen.prose("`driftlog status --all` lists every watch.");
    }

    /// Adds one row for watches that have the same status. Its times are the most recent of theirs.
    fn add_watch_row(&self, table: &mut Table, watches: &[(&Scope, &Coverage)]) {
        let Some((scope, latest)) = watches.iter().max_by_key(|(_, coverage)| coverage.since) else { return };
        let kinds = BTreeSet::from_iter(watches.iter().map(|(scope, _)| &scope.kind));
        let status = self.watch_status(latest);
        let has_failed = matches!(status, WatchStatus::Down | WatchStatus::Forbidden);
        let since = if status == latest.status { latest.since } else { self.state.time() };
        let lag = watches.iter().filter_map(|(_, coverage)| self.lag(coverage)).min();
        table.row([
            if watches.len() == 1 { Cell::from(scope) } else { count(kinds.len(), "kind").into() },
            Cell::toned(if has_failed { Tone::Bad } else { Tone::Plain }, status),
            age(self.now - since).into(),
            lag.map_or("-".into(), |lag| format!("{} ago", age(lag))).into(),
        ]);

        if has_failed && !self.has_stopped_recording() {
            if watches.len() > 1 {
                let examples = Vec::from_iter(kinds.iter().take(FEW_WATCHES).map(ToString::to_string));
                table.note(format_args!("such as {}", examples.join(", ")));
            }
            table.note(&latest.message);
        }
    }
}
