//! Files that hold a token or a cluster's history.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tempfile::{NamedTempFile, TempDir};

use crate::cli::exit::Environment;

/// A temporary folder that only its owner can enter.
pub fn folder() -> Result<TempDir> {
    let made = tempfile::Builder::new().prefix("driftlog-").permissions(PermissionsExt::from_mode(0o700)).tempdir();
    made.context(Environment("cannot make a temporary folder; TMPDIR names another place".into()))
}

/// Replaces `path` with a file that only its owner can read, whatever stood there allowed.
pub fn write(path: &Path, content: &str) -> Result<()> {
    let is_special = path.symlink_metadata().is_ok_and(|found| !found.is_file());
    ensure!(!is_special, "cannot write {}: it is not a regular file", path.display());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "cannot write {}: its folder does not exist", path.display());
    let written = NamedTempFile::new_in(folder).and_then(|mut file| {
        file.write_all(content.as_bytes())?;
        file.persist(path).map_err(|failure| failure.error)
    });
    written.map(drop).with_context(|| format!("cannot write {}", path.display()))
}
