//! Copies a store's sealed segments, in order. It only reads the store, so a bucket that is down holds nothing up.

use std::fs;

use anyhow::Result;
use driftlog_adapters::Bucket;
use driftlog_engine::Predecessor;
use driftlog_store::Store;

use super::{MANIFEST, TIP, Tip, stores_in, tip_of};

pub struct Uploader {
    archive: Bucket,
    store: Store,
    /// The numbers of the first and the last archived segment, once the bucket has told them.
    archived: Option<[u64; 2]>,
}

impl Uploader {
    pub fn new(archive: Bucket, store: Store) -> Uploader {
        Uploader { archive, store, archived: None }
    }

    fn cluster(&self) -> String {
        let cluster = self.store.manifest().cluster.as_ref();
        cluster.map(|cluster| cluster.uid.clone().unwrap_or(cluster.server.clone())).unwrap_or_default()
    }

    /// The other store of this cluster that was archived last, unless this one has been archived already.
    pub fn predecessor(&self) -> Result<Option<Predecessor>> {
        let stores = stores_in(&self.archive)?;
        if stores.iter().any(|(id, _)| *id == self.store.manifest().id) {
            return Ok(None);
        }
        let last = stores.into_iter().rfind(|(_, tip)| tip.cluster == self.cluster());
        Ok(last.map(|(id, tip)| Predecessor::new(id, tip.head, tip.until)))
    }

    /// How many sealed segments the archive is not known to have.
    pub fn backlog(&self) -> usize {
        self.store.sealed_after(self.archived.unwrap_or_default()[1]).map_or(0, |sealed| sealed.len())
    }

    pub fn catch_up(&mut self) -> Result<()> {
        let bucket = self.archive.below(&self.store.manifest().id);
        if self.archived.is_none() {
            self.archived = Some(tip_of(&bucket)?.map_or([0, 0], |tip| [tip.first, tip.segment]));
        }
        let [mut first, mut last] = self.archived.unwrap_or_default();
        for sealed in self.store.sealed_after(last)? {
            let bytes = fs::read(&sealed.path)?;
            if first == 0 {
                bucket.put(MANIFEST, fs::read(self.store.dir().join(MANIFEST))?)?;
                first = sealed.number;
            }
            if sealed.number != last + 1 {
                tracing::warn!("segments {} to {} expired before they were archived", last + 1, sealed.number - 1);
            }
            bucket.put(&format!("log/{}", sealed.path.file_name().unwrap_or_default().to_string_lossy()), bytes)?;
            last = sealed.number;
            if let Some((head, until)) = sealed.end {
                let tip = Tip { cluster: self.cluster(), first, segment: last, head: head.to_string(), until };
                bucket.put(TIP, serde_json::to_vec(&tip)?)?;
                tracing::info!(%head, "segment {last} is archived in {}", bucket.url());
            }
            self.archived = Some([first, last]);
        }
        Ok(())
    }
}
