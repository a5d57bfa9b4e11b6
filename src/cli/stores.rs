//! Finds, recognises and opens stores by their paths.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use driftlog_adapters::Bucket;
use driftlog_store::archive::{self, Archive};
use driftlog_store::{Error, Store};
use tempfile::TempDir;

use super::exit::EnvironmentError;
use crate::render::terminal::inform;
use crate::render::text::shell_quoted;

/// Opens the store in a folder, or in the archive at an `s3://` URL.
pub fn open(path: &Path) -> Result<Store> {
    if !archive::is_url(path) {
        return Ok(Store::open(path)?);
    }
    let url = path.to_string_lossy();
    let archive = Archive::new(Bucket::open(&url).with_context(|| url.to_string())?);
    let store = archive.open_store().inspect_err(|error| {
        if matches!(error, Error::SeveralArchivedStores { .. } | Error::EmptyArchive { .. }) {
            inform("`findings` and `view health` take --all-clusters, for every cluster under a prefix.");
        }
    })?;
    // The URL may name a whole archive that holds just one store.
    if store.dir() != Path::new(&archive.url()) {
        inform(format_args!("Reading the store {}", store.dir().display()));
    }
    Ok(store)
}

/// Whether the path names a store rather than a capture.
pub fn is_store(path: &Path) -> bool {
    // An import that is killed while it replaces the log leaves the old log under the name `log.replaced`.
    let has_log = || ["log", "log.replaced"].iter().any(|name| path.join(name).is_dir());
    archive::is_url(path) || path.join("store.json").is_file() && has_log()
}

/// Returns the flag that selects a store, ready to paste into a shell.
pub fn flag(dir: &Path) -> String {
    format!("--store {}", shell_quoted(&dir.to_string_lossy()))
}

/// The folder that holds the stores for which the user chose no place, such as `~/.local/share/driftlog`.
pub fn data_dir() -> Result<PathBuf> {
    Ok(dirs::data_dir().context("there is no home folder to keep a store in; pass --store DIR")?.join("driftlog"))
}

/// Lists the stores in [`data_dir`].
pub fn in_data_dir() -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(data_dir()?).into_iter().flatten().flatten();
    let mut stores: Vec<PathBuf> = entries.map(|entry| entry.path()).filter(|path| is_store(path)).collect();
    stores.sort();
    Ok(stores)
}

/// Makes a temporary folder to import captures into. Only its owner can enter it, since it holds a cluster's history.
pub fn temporary_folder() -> Result<TempDir> {
    let made = tempfile::Builder::new().prefix("driftlog-").permissions(PermissionsExt::from_mode(0o700)).tempdir();
    made.context(EnvironmentError("cannot make a temporary folder; set TMPDIR to another place".into()))
}
