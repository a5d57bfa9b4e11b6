//! The keys of one archived store, for the uploader and the reader alike.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use driftlog_engine::Time;
use serde::{Deserialize, Serialize};

use super::ObjectStorage;
use crate::Result;
use crate::codec::record::to_json;
use crate::error::IoContext;
use crate::folder::names;

/// Only an archived store has this file. It holds a [`Progress`].
pub(crate) const PROGRESS_FILE: &str = "archived.json";

/// How much of a store is archived. The uploader writes it after each segment.
#[derive(Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The uid of the cluster, or its address if the uid is unknown.
    pub cluster: String,
    #[serde(rename = "first")]
    pub first_segment: u64,
    #[serde(rename = "segment")]
    pub last_segment: u64,
    /// The head of the log at the end of the last segment.
    pub head: String,
    /// The time at the end of the last segment.
    pub until: Time,
}

/// The folder of a bucket that holds one store.
pub(super) struct ArchivedStore {
    storage: Arc<dyn ObjectStorage>,
    /// The store's id, or empty if the bucket's prefix already names the store.
    folder: String,
}

impl ArchivedStore {
    pub fn new(storage: &Arc<dyn ObjectStorage>, folder: &str) -> ArchivedStore {
        ArchivedStore { storage: storage.clone(), folder: folder.into() }
    }

    /// The stores under a prefix that have an archived segment. The one that ends earliest comes first.
    pub fn list(storage: &Arc<dyn ObjectStorage>) -> Result<Vec<(ArchivedStore, Progress)>> {
        let mut stores = Vec::new();
        for id in storage.folders().or_cannot("read", storage.url().as_ref())? {
            let store = ArchivedStore::new(storage, &id);
            if let Some(progress) = store.progress()? {
                stores.push((store, progress));
            }
        }
        stores.sort_by_key(|(_, progress)| progress.until);
        Ok(stores)
    }

    pub fn id(&self) -> &str {
        &self.folder
    }

    /// The store's URL, which readers use as the path of its folder.
    pub fn url(&self) -> PathBuf {
        let prefix = PathBuf::from(self.storage.url());
        if self.folder.is_empty() { prefix } else { prefix.join(&self.folder) }
    }

    fn key(&self, file: &str) -> String {
        if self.folder.is_empty() { file.into() } else { format!("{}/{file}", self.folder) }
    }

    /// The store's files with their sizes.
    pub fn files(&self) -> Result<Vec<(String, u64)>> {
        self.storage.objects_in(&self.folder).or_cannot("read", &self.url())
    }

    pub fn get(&self, file: &str, range: Option<Range<u64>>) -> io::Result<Vec<u8>> {
        self.storage.get(&self.key(file), range)
    }

    /// Returns `None` if no segment of this store is archived.
    pub fn progress(&self) -> Result<Option<Progress>> {
        let progress = match self.get(PROGRESS_FILE, None) {
            Ok(json) => serde_json::from_slice(&json).map(Some).map_err(io::Error::from),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        };
        progress.or_cannot("read", &self.url())
    }

    pub fn put_manifest(&self, bytes: Vec<u8>) -> Result<()> {
        self.put(names::MANIFEST, bytes)
    }

    pub fn put_segment(&self, number: u64, bytes: Vec<u8>) -> Result<()> {
        self.put(&format!("{}/{}", names::LOG, names::segment(number)), bytes)
    }

    pub fn put_progress(&self, progress: &Progress) -> Result<()> {
        self.put(PROGRESS_FILE, to_json(progress))
    }

    fn put(&self, file: &str, bytes: Vec<u8>) -> Result<()> {
        self.storage.put(&self.key(file), bytes).or_cannot("upload", &self.url().join(file))
    }
}
