//! The archive: copies of sealed segments in object storage, such as an S3 bucket.
//!
//! ```text
//! PREFIX/STORE-ID/store.json          the store's manifest
//! PREFIX/STORE-ID/log/00000001.seg    each sealed segment, byte for byte
//! PREFIX/STORE-ID/archived.json       which segments are there, and the head of the last one
//! ```
//!
//! Each archived store is laid out like a store on disk, so the ordinary reader can read it. An [`Uploader`] writes
//! the archive and [`Archive::open_store`] reads it. Both reach the bucket through the trait [`ObjectStorage`].

mod disk;
mod layout;
mod reader;
mod storage;
mod uploader;

pub(crate) use layout::{PROGRESS_FILE, Progress};
pub use reader::{Archive, ArchivedCluster, is_url};
pub use storage::ObjectStorage;
pub use uploader::Uploader;
