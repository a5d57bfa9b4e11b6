//! Writes a file that only its owner can read, because it holds a token, a configuration or a cluster's history.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// Replaces `path` with a new file, so that the permissions of an existing one do not carry over.
pub fn write(path: &Path, content: &str) -> Result<()> {
    let is_special = path.symlink_metadata().is_ok_and(|found| !found.is_file());
    ensure!(!is_special, "cannot write {}: it is not a regular file", path.display());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "cannot write {}: its folder does not exist", path.display());

    let write_and_rename = || -> io::Result<()> {
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(content.as_bytes())?;
        // Otherwise a power cut could leave an empty file in place of the old one.
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write_and_rename().with_context(|| format!("cannot write {}", path.display()))
}
