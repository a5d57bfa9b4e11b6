//! Exports a period for an auditor. The files that cover it are copied byte for byte, so their hashes stay valid.

use std::path::Path;

use driftlog_engine::Time;

use super::header::Header;
use super::segment_reader::SegmentReader;
use crate::codec::filter::Filter;
use crate::disk::DiskPath;
use crate::folder::names;
use crate::retention::digest::{Digest, digest_path};
use crate::{Error, Result, Store};

impl Store {
    /// Copies the segments and digests that overlap a period into the new or empty folder `target`, without the
    /// redaction key, and returns the copy. `describe` reads the copy and returns the contents of its `period.json`.
    pub fn extract<E: From<Error>>(
        &self,
        since: Option<Time>,
        until: Option<Time>,
        target: &Path,
        describe: impl FnOnce(&Store) -> std::result::Result<Vec<u8>, E>,
    ) -> std::result::Result<Store, E> {
        if self.visibility.is_some() {
            return Err(Error::Restricted.into());
        }
        let target = DiskPath::local(target);
        if target.is_file() || !target.names()?.is_empty() {
            return Err(Error::Occupied(target.path).into());
        }

        let copy = Store { dir: target.clone(), manifest: self.manifest.clone(), visibility: None };
        let fill = || -> std::result::Result<(), E> {
            target.create_dir()?;
            self.copy_period(since.unwrap_or(Time::MIN), until.unwrap_or(Time::MAX), &target)?;
            // The placeholder tells `describe`'s reader that the copy need not start with the first segment.
            target.join(names::PERIOD).write_atomically(b"{}")?;
            target.join(names::PERIOD).write_atomically(&describe(&copy)?)?;
            // The manifest comes last, so that an unfinished copy does not open as a store.
            Ok(self.manifest.write_if_new(&target)?)
        };
        if let Err(error) = fill() {
            _ = target.remove();
            return Err(error);
        }
        Ok(copy)
    }

    /// A file covers the time from the last batch before it to its own last batch.
    fn copy_period(&self, since: Time, until: Time, target: &DiskPath) -> Result<()> {
        let write = |file: DiskPath, bytes: &[u8]| {
            file.folder().create_dir()?;
            file.write_atomically(bytes)
        };
        let segments = self.segments()?;

        let mut start = Time::MIN;
        for digest in self.digests_before(segments.first())? {
            let end = Digest::read(&digest.path)?.0.extent.to;
            if start <= until && since <= end {
                write(digest_path(target, digest.number), &digest.path.read_all()?)?;
            }
            start = end;
        }

        for (index, segment) in segments.iter().enumerate() {
            let next = segments.get(index + 1).map(|next| Header::read(&next.path)).transpose()?.flatten();
            let end = next.map_or(Time::MAX, |next| next.time);
            if Header::read(&segment.path)?.is_none_or(|header| header.time <= until) && since <= end {
                // The daemon may be in the middle of a write.
                let mut reader = SegmentReader::open(&segment.path, Filter::nothing())?;
                write(target.join(names::LOG).join(names::segment(segment.number)), reader.without_torn_tail()?)?;
            }
        }
        Ok(())
    }

    pub(crate) fn is_exported_period(&self) -> bool {
        self.dir.join(names::PERIOD).exists()
    }

    /// The contents of `period.json`, if this store is a period that [`Store::extract`] exported.
    pub fn period(&self) -> Result<Option<Vec<u8>>> {
        self.dir.join(names::PERIOD).read_if_exists()
    }
}
