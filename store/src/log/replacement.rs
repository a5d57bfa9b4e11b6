//! Puts `log.new/` in the place of `log/`, so that a reader finds one complete log at every moment.

use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::Result;
use crate::disk::DiskPath;
use crate::folder::names::{LOG, NEW_LOG, REPLACED_LOG};

/// Afterwards the old log is in `log.new/` or in `log.replaced/`, for the caller to remove.
pub(super) fn replace_log(dir: &DiskPath) -> Result<()> {
    let log = dir.join(LOG);
    // NFS and many sandboxes refuse an atomic exchange, each with another error. So any error leads to the fallback,
    // which fails in turn if the cause is something else.
    match renameat_with(CWD, &dir.join(NEW_LOG).path, CWD, &log.path, RenameFlags::EXCHANGE) {
        Ok(()) => log.sync_name(),
        Err(_) => replace_by_renaming(dir),
    }
}

/// The second rename is the commit point. Until then, readers find the old log under one name or the other.
fn replace_by_renaming(dir: &DiskPath) -> Result<()> {
    let log = dir.join(LOG);
    if log.exists() {
        log.rename_to(&dir.join(REPLACED_LOG))?;
    }
    dir.join(NEW_LOG).rename_to(&log)
}

/// Undoes a replacement that stopped between its two renames, or removes the old log after one that finished.
pub(crate) fn recover_replacement(dir: &DiskPath) -> Result<()> {
    let old = dir.join(REPLACED_LOG);
    let log = dir.join(LOG);
    if !old.exists() {
        return Ok(());
    }
    if log.exists() { old.remove() } else { old.rename_to(&log) }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn renaming_replaces_a_log_without_an_exchange() {
        let folder = tempfile::tempdir().unwrap();
        let dir = DiskPath::local(folder.path());
        for content in ["first", "second", "third"] {
            dir.join(NEW_LOG).create_dir().unwrap();
            fs::write(dir.join(NEW_LOG).join(content).path, content).unwrap();
            replace_by_renaming(&dir).unwrap();
            recover_replacement(&dir).unwrap();
            assert_eq!(dir.names().unwrap(), ["log"]);
            assert_eq!(dir.join("log").names().unwrap(), [content]);
        }
    }
}
