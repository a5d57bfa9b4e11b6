//! The bytes of the log. Nothing here touches a file.
//!
//! From the outside in: a segment is a sequence of [`frame`]s, which carry checksums and form a hash chain whose
//! latest value is the [`head`]. Data frames hold compressed [`record`]s. The [`encoder`] turns checkpoints and entries
//! into records, and the [`decoder`] turns them back. A record stores an object as a [delta](driftlog_blob::delta)
//! against an earlier one.

pub(crate) mod compression;
pub(crate) mod decoder;
mod deferred_deltas;
pub(crate) mod encoder;
pub(crate) mod filter;
pub(crate) mod fingerprint;
pub(crate) mod frame;
pub(crate) mod head;
pub(crate) mod record;
