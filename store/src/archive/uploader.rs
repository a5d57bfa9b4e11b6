//! Copies a store's sealed segments to the archive, oldest first.

use driftlog_engine::Predecessor;

use super::Archive;
use super::layout::{ArchivedStore, Progress};
use crate::folder::names;
use crate::{Result, Store};

/// Uploads sealed segments. It only reads the store, so a bucket that is down does not delay the recording.
pub struct Uploader {
    archive: Archive,
    store: Store,
    /// `None` until the bucket has been asked.
    archived: Option<ArchivedSegments>,
}

/// The numbers of the first and the last segment in the archive. Both are 0 if it has none.
#[derive(Clone, Copy, Default)]
struct ArchivedSegments {
    first: u64,
    last: u64,
}

impl Uploader {
    /// Makes no request to the bucket yet.
    pub fn new(archive: Archive, store: Store) -> Uploader {
        Uploader { archive, store, archived: None }
    }

    /// The store that this one replaces, for example after a volume was lost: of the archived stores of the same
    /// cluster, the one that ends latest. Returns `None` if this store is already in the archive.
    pub fn predecessor(&self) -> Result<Option<Predecessor>> {
        let stores = ArchivedStore::list(&self.archive.storage)?;
        if stores.iter().any(|(store, _)| store.id() == self.store.manifest().id) {
            return Ok(None);
        }
        let cluster = self.cluster();
        let latest = stores.into_iter().rfind(|(_, progress)| progress.cluster == cluster);
        Ok(latest.map(|(store, progress)| Predecessor::new(store.id().to_owned(), progress.head, progress.until)))
    }

    /// The number of sealed segments that are not known to be in the archive.
    pub fn backlog(&self) -> usize {
        self.store.sealed_after(self.archived.unwrap_or_default().last).map_or(0, |sealed| sealed.len())
    }

    /// Uploads every sealed segment that the archive lacks. After an error, the next call continues where it stopped.
    pub fn catch_up(&mut self) -> Result<()> {
        let target = ArchivedStore::new(&self.archive.storage, &self.store.manifest().id);
        let mut archived = match self.archived {
            Some(known) => known,
            None => target.progress()?.map_or_else(ArchivedSegments::default, |progress| ArchivedSegments {
                first: progress.first_segment,
                last: progress.last_segment,
            }),
        };
        self.archived = Some(archived);

        for segment in self.store.sealed_after(archived.last)? {
            let number = segment.number;
            let bytes = self.store.dir.at(segment.path).read_all()?;
            if archived.first == 0 {
                target.put_manifest(self.store.dir.join(names::MANIFEST).read_all()?)?;
                archived.first = number;
            }
            if number != archived.last + 1 {
                tracing::warn!("segments {} to {} expired before they were archived", archived.last + 1, number - 1);
            }
            target.put_segment(number, bytes)?;
            archived.last = number;

            if let Some((head, until)) = segment.end {
                target.put_progress(&Progress {
                    cluster: self.cluster(),
                    first_segment: archived.first,
                    last_segment: number,
                    head: head.to_string(),
                    until,
                })?;
                tracing::info!(%head, "segment {number} is archived in {}", target.url().display());
            }
            self.archived = Some(archived);
        }
        Ok(())
    }

    fn cluster(&self) -> String {
        match &self.store.manifest().cluster {
            Some(cluster) => cluster.uid.as_ref().unwrap_or(&cluster.server).clone(),
            None => String::new(),
        }
    }
}
