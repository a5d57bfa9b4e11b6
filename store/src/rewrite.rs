//! Replaces a store's whole log, as an import of older sources must.

use std::path::Path;

use driftlog_engine::State;

use crate::error::IoContext;
use crate::files::Location;
use crate::log::Log;
use crate::writer::claim;
use crate::{Head, Origin, Result, Store, Tuning, Writer};

/// Writes a store's log anew beside the old one, and puts it in place at once or not at all.
pub struct Rewrite {
    dir: Location,
    pub writer: Writer,
}

impl Rewrite {
    /// Also returns the store as it stands, if there is one.
    pub fn begin(dir: &Path, origin: Origin, tuning: Tuning) -> Result<(Rewrite, Option<Store>)> {
        let dir = Location::local(dir);
        let (lock, manifest, redactor) = claim(&dir, origin, None)?;
        let new = dir.join("log.new");
        new.remove()?;
        let log = Log::start(&new, &manifest, 1, Head::default(), &State::default(), tuning)?;
        let writer = Writer::new(manifest, redactor, tuning, log, lock);
        let existing = Store::open(&dir).ok();
        Ok((Rewrite { dir, writer }, existing))
    }

    pub fn finish(mut self) -> Result<Head> {
        let head = self.writer.mark_head()?;
        let (new, log) = (self.dir.join("log.new"), self.dir.join("log"));
        self.writer.manifest().write_if_new(&self.dir)?;
        self.dir.join("views").remove()?;
        if log.exists() {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            renameat_with(CWD, &new.path, CWD, &log.path, RenameFlags::EXCHANGE)
                .map_err(Into::into)
                .or_cannot("replace", &log)?;
            log.sync_name()?;
        } else {
            new.rename_to(&log)?;
        }
        Ok(head)
    }
}

impl Drop for Rewrite {
    /// Removes the unfinished log, or the old one that it replaced. The next rewrite would too.
    fn drop(&mut self) {
        let _ = self.dir.join("log.new").remove();
    }
}
