//! Opens a store for reading.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftlog_engine::{Expiry, Time, Visibility};

use crate::archive::{PROGRESS_FILE, Progress};
use crate::disk::{DiskPath, NumberedFile};
use crate::folder::names;
use crate::log::header::{Header, list_segments};
use crate::retention::digest::list_digests;
use crate::{Cursor, Disk, Head, Manifest, Result, Selection};

/// A store that is open for reading.
///
/// A reader takes no lock and writes nothing, so it works beside a running daemon and on a read-only copy.
#[derive(Debug, Clone)]
pub struct Store {
    pub(crate) dir: DiskPath,
    pub(crate) manifest: Manifest,
    pub(crate) visibility: Option<Arc<Visibility>>,
}

/// A segment that will not change again.
#[derive(Debug)]
#[non_exhaustive]
pub struct SealedSegment {
    /// The number in its file name.
    pub number: u64,
    /// Its file.
    pub path: PathBuf,
    /// The head and the time at its end. `None` if the next segment's header, which has them, is damaged.
    pub end: Option<(Head, Time)>,
}

impl Store {
    /// Opens the store in a folder of the local file system.
    pub fn open(dir: &Path) -> Result<Store> {
        Store::open_on(DiskPath::local(dir).disk, dir)
    }

    /// Opens the store in a folder of another disk, such as a simulated one.
    pub fn open_on(disk: Arc<dyn Disk>, dir: &Path) -> Result<Store> {
        let dir = DiskPath { disk, path: dir.into() };
        Ok(Store { manifest: Manifest::read(&dir)?, dir, visibility: None })
    }

    /// The same store for one person. [`Store::read`] leaves out what they may not see. What cannot be filtered, such
    /// as the stored rows of the views, is then unavailable.
    pub fn restricted_to(self, visibility: Arc<Visibility>) -> Store {
        Store { visibility: Some(visibility), ..self }
    }

    /// What this reader may see, if that is not everything.
    pub fn visibility(&self) -> Option<&Visibility> {
        self.visibility.as_deref()
    }

    /// Starts reading the log. The cursor reads the segments that exist at this moment.
    pub fn read(&self, selection: Selection) -> Result<Cursor> {
        Cursor::open(self, selection)
    }

    /// The store's folder, or its URL if it is in an archive.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The contents of `store.json`.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The sizes in bytes of the log, the views with the restart checkpoint, and the digests, in that order.
    pub fn disk_use(&self) -> [u64; 3] {
        let size = |folder| self.dir.join(folder).size();
        [size(names::LOG), size(names::ROWS) + size(names::CHECKPOINT), size(names::AUDIT)]
    }

    /// The current size of one of the store's files, or `None` if it does not exist.
    pub fn size_of(&self, path: &Path) -> Option<u64> {
        self.dir.disk.size(path)
    }

    /// If this is an archived store, the number of its first segment. Such a store may start later than the original
    /// did, and it ends with a sealed segment.
    pub fn archived_from(&self) -> Result<Option<u64>> {
        let json = self.dir.join(PROGRESS_FILE).read_if_exists()?;
        let progress = json.and_then(|json| serde_json::from_slice::<Progress>(&json).ok());
        Ok(progress.map(|progress| progress.first_segment))
    }

    /// The sealed segments with numbers above `after`, oldest first.
    pub fn sealed_after(&self, after: u64) -> Result<Vec<SealedSegment>> {
        let segments = list_segments(&self.dir.join(names::LOG))?;
        let mut sealed = Vec::new();
        for [segment, next] in segments.array_windows() {
            if segment.number > after {
                let end = Header::read(&next.path)?.map(|next| (next.previous, next.time));
                sealed.push(SealedSegment { number: segment.number, path: segment.path.to_path_buf(), end });
            }
        }
        Ok(sealed)
    }

    /// The last expiry according to `expired.json`. No hash protects that file; the log has the same notice under its
    /// hash chain.
    pub fn expired(&self) -> Result<Option<Expiry>> {
        let json = self.dir.join(names::EXPIRED).read_if_exists()?;
        Ok(json.and_then(|json| serde_json::from_slice(&json).ok()))
    }

    /// The digests of the segments before `oldest`, without those that have expired themselves.
    pub(crate) fn digests_before(&self, oldest: Option<&NumberedFile>) -> Result<Vec<NumberedFile>> {
        let mut digests = list_digests(&self.dir)?;
        let first_kept = self.expired()?.map_or(0, |expired| expired.audit_from);
        let first_segment = oldest.map_or(u64::MAX, |oldest| oldest.number);
        digests.retain(|digest| (first_kept..first_segment).contains(&digest.number));
        Ok(digests)
    }

    /// The segments, without one that has expired and that retention is about to delete, and the last expiry.
    pub(crate) fn unexpired_segments(&self) -> Result<(Vec<NumberedFile>, Option<Expiry>)> {
        let mut segments = self.segments()?;
        // This is read after the listing, because retention writes `expired.json` before it deletes a segment.
        let expired = self.expired()?;
        segments.retain(|segment| expired.as_ref().is_none_or(|expired| segment.number > expired.segment));
        Ok((segments, expired))
    }

    /// The segments, oldest first. While an import is between its two renames, these are the old log's.
    pub(crate) fn segments(&self) -> Result<Vec<NumberedFile>> {
        let segments = list_segments(&self.dir.join(names::LOG))?;
        if segments.is_empty() { list_segments(&self.dir.join(names::REPLACED_LOG)) } else { Ok(segments) }
    }
}
