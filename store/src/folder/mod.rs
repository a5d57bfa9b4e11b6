//! The store's folder as a whole: the names in it, its manifest, its redaction key and its lock.

pub(crate) mod lock;
pub(crate) mod manifest;
pub(crate) mod names;
pub(crate) mod redaction_key;
