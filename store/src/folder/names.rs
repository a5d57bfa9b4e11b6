//! The names of the files and folders in a store. `docs/store-format.md` describes their contents.

/// The store's format, id, origin and cluster.
pub(crate) const MANIFEST: &str = "store.json";
/// The file that the writer locks. It holds the writer's process id.
pub(crate) const LOCK: &str = "lock";
/// The key of the hashes in redaction marks.
pub(crate) const KEY: &str = "key";
/// When a lost key was replaced, if one was.
pub(crate) const REKEYED: &str = "rekeyed.json";
/// A copy of the log's last `expired` notice. It tells readers where the log starts; `verify` trusts only the log.
pub(crate) const EXPIRED: &str = "expired.json";
/// Only an exported period has this file, which describes it. Such a store is never written to again.
pub(crate) const PERIOD: &str = "period.json";

/// The folder of the segments.
pub(crate) const LOG: &str = "log";
/// The log that an import is writing, before it replaces [`LOG`].
pub(crate) const NEW_LOG: &str = "log.new";
/// The old log while an import replaces it. Readers use it only while [`LOG`] has no segment.
pub(crate) const REPLACED_LOG: &str = "log.replaced";
/// The folder of the digests of expired segments.
pub(crate) const AUDIT: &str = "audit";
/// The folder of the materialized views.
pub(crate) const ROWS: &str = "rows";
/// The folder of the restart checkpoint. Its name is part of the store format.
pub(crate) const CHECKPOINT: &str = "views";

pub(crate) const SEGMENT_SUFFIX: &str = ".seg";
pub(crate) const DIGEST_SUFFIX: &str = ".json.zst";

/// A segment's name in [`LOG`], such as `00000001.seg`.
pub(crate) fn segment(number: u64) -> String {
    format!("{number:08}{SEGMENT_SUFFIX}")
}

/// A digest's name in [`AUDIT`], such as `00000001.json.zst`.
pub(crate) fn digest(number: u64) -> String {
    format!("{number:08}{DIGEST_SUFFIX}")
}
