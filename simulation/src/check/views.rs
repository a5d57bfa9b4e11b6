//! The checker `views`: the rows in sled equal those that are worked out from the log.

use std::fs::File;
use std::path::Path;

use driftlog_engine::{State, View, ViewRows};
use driftlog_store::{Store, StoredView, ViewReader};
use fastrand::Rng;

use super::{Checked, History, fail, require};
use crate::disk::{FakeDisk, STORE};
use crate::random::RngExt;

/// Reading and computing every view is slow, so this happens at only one commit in so many.
const CHECK_EVERY: u32 = 8;

/// Checks the rows that a running session has saved.
pub struct ViewChecker {
    reader: ViewReader,
    /// How many commits there have been since the session's first save, or `None` before it.
    commits_since_first_save: Option<u32>,
}

impl ViewChecker {
    pub fn new(reader: ViewReader) -> ViewChecker {
        ViewChecker { reader, commits_since_first_save: None }
    }

    /// Checks the first save after a start, which builds every row, and a sample of the later ones.
    pub fn after_commit(&mut self, history: &History) -> Checked {
        match &mut self.commits_since_first_save {
            None if self.reader.read(View::Nodes).is_err() => return Ok(()),
            None => self.commits_since_first_save = Some(0),
            Some(commits) => *commits += 1,
        }
        if self.commits_since_first_save.is_some_and(|commits| commits % CHECK_EVERY == 0) {
            self.check_last_save(history)?;
        }
        Ok(())
    }

    /// The rows must be right for the point in the log at which they were saved.
    pub fn check_last_save(&self, history: &History) -> Checked {
        if self.commits_since_first_save.is_none() {
            return Ok(());
        }
        let saved_at = self.read(View::Nodes)?.stored.head.seq();
        self.check_all(&history.state_after(saved_at))
    }

    /// The rows of every view must be those of this state.
    pub(super) fn check_all(&self, state: &State) -> Checked {
        View::ALL.iter().try_for_each(|view| self.read(*view)?.check(state))
    }

    fn read(&self, view: View) -> Checked<SavedRows> {
        match self.reader.read(view) {
            Ok(stored) => Ok(SavedRows { view, stored }),
            Err(error) => fail("views", format!("the session should have saved {view}, but {error}")),
        }
    }
}

/// The rows of one view, as they were read from sled.
pub struct SavedRows {
    view: View,
    stored: StoredView,
}

impl SavedRows {
    /// Reads a store that no process has open, as `driftlog view` does. Returns `None` if the store refuses, which it
    /// must when the rows are behind the log. Each read opens sled, which is slow, so this reads one view at random.
    pub fn of_closed_store(disk: &FakeDisk, rng: &mut Rng) -> Option<SavedRows> {
        let view = rng.pick(View::ALL);
        wait_for_sled(disk);
        let stored = Store::open_on(disk.shared(), Path::new(STORE)).ok()?.read_view(view).ok()?;
        Some(SavedRows { view, stored })
    }

    pub fn check(&self, state: &State) -> Checked {
        let SavedRows { view, stored } = self;
        let computed = ViewRows::compute(*view, state, state.time());
        require!(
            "views",
            stored.rows == computed,
            "at record {}, the rows of {view} are not the log's\n  sled has {:?}\n  the log gives {:?}",
            stored.head.seq(),
            stored.rows.table(),
            computed.table()
        );
        Ok(())
    }
}

/// sled's threads hold its lock for a moment after it was closed. The store waits only briefly for that, so on a busy
/// machine the outcome of a read would not depend on the seed alone.
fn wait_for_sled(disk: &FakeDisk) {
    let path = disk.device().rows_folder.as_ref().map(|folder| folder.join("sled/db"));
    if let Some(file) = path.and_then(|path| File::open(path).ok()) {
        file.lock().expect("a temporary file can be locked");
    }
}
