//! What a store keeps in sled. All of it is derived from the log, so it is deleted on any doubt.
//!
//! - [`rows`] holds the materialized views, in the folder `rows/`.
//! - [`checkpoint`] holds the live objects, so that a restart is quick, in the folder `views/`.
//!
//! They are separate databases because a reader of one view should not have to open a copy of every object.

pub(crate) mod checkpoint;
mod database;
pub(crate) mod rows;

/// Why something in sled cannot be used. This is only logged, since the log has everything that sled has.
pub(crate) type ViewsError = Box<dyn std::error::Error>;
