//! Finds a store in an archive and opens it for reading.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use driftlog_engine::Time;

use super::ObjectStorage;
use super::disk::ArchiveDisk;
use super::layout::{ArchivedStore, Progress};
use crate::{Error, Result, Store};

/// Whether a `--store` argument names an archive (`s3://…`) rather than a folder.
pub fn is_url(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.starts_with("s3://"))
}

/// A prefix in a bucket that holds archived stores, each in a folder that is named by the store's id.
#[derive(Clone)]
pub struct Archive {
    pub(super) storage: Arc<dyn ObjectStorage>,
}

impl Archive {
    /// Makes no request to the bucket yet.
    pub fn new(storage: impl ObjectStorage + 'static) -> Archive {
        Archive { storage: Arc::new(storage) }
    }

    /// The address of the prefix: `s3://BUCKET/PREFIX`.
    pub fn url(&self) -> String {
        self.storage.url()
    }

    /// Opens the store that the prefix names (`PREFIX/STORE-ID`), or else the only store under the prefix.
    /// [`Store::dir`] is the URL of the store that was opened.
    pub fn open_store(&self) -> Result<Store> {
        let named = ArchivedStore::new(&self.storage, "");
        let store = if named.progress()?.is_some() { named } else { self.only_store()? };
        open(store)
    }

    /// For each cluster under the prefix, the store whose last upload ends latest. A cluster has several if it has
    /// replicas, or if a volume was lost. They are ordered by [`ArchivedCluster::cluster`].
    pub fn clusters(&self) -> Result<Vec<ArchivedCluster>> {
        let oldest_first = ArchivedStore::list(&self.storage)?.into_iter();
        let latest = BTreeMap::from_iter(oldest_first.map(|(store, it)| (it.cluster, (store, it.until))));
        let opened =
            latest.into_iter().map(|(cluster, (store, until))| ArchivedCluster { cluster, until, store: open(store) });
        Ok(opened.collect())
    }

    fn only_store(&self) -> Result<ArchivedStore> {
        let mut stores = ArchivedStore::list(&self.storage)?;
        if stores.len() > 1 {
            let describe = |(store, progress): &(ArchivedStore, Progress)| {
                format!("{} (until {})", store.url().display(), progress.until.whole_seconds())
            };
            return Err(Error::SeveralArchivedStores {
                url: self.url(),
                stores: stores.iter().map(describe).collect(),
            });
        }
        let (only, _) = stores.pop().ok_or_else(|| Error::EmptyArchive { url: self.url() })?;
        Ok(only)
    }
}

/// The latest that an archive has of one cluster.
#[derive(Debug)]
#[non_exhaustive]
pub struct ArchivedCluster {
    /// The uid of the cluster, or its address if the uid is unknown.
    pub cluster: String,
    /// When the last uploaded segment ends.
    pub until: Time,
    /// The store, or why it cannot be opened. One broken store must not hide the other clusters.
    pub store: Result<Store>,
}

fn open(store: ArchivedStore) -> Result<Store> {
    let url = store.url();
    Store::open_on(Arc::new(ArchiveDisk::new(store)?), &url)
}
