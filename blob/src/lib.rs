//! Keeps many similar JSON texts in a fraction of their size.
//!
//! A [`Blob`] is an immutable text. Those that were made or read lately are whole, in a cache that the process shares.
//! When a blob leaves the cache, it is compressed, mostly as a [`delta`] against a similar one. Reading it rebuilds it.
//! Only time and memory depend on what is in the cache, and never a result.
//!
//! ```
//! use driftlog_blob::{Blob, Similarity};
//!
//! let blob = Blob::new(br#"{"replicas":3}"#.to_vec(), Similarity([1, 2, 3]));
//! assert_eq!(*blob.read(), *br#"{"replicas":3}"#);
//! ```

#![deny(missing_docs)]

mod blob;
mod cache;
mod compressor;
pub mod delta;
mod encoding;
pub mod varint;

pub use blob::{Blob, Bytes};
pub use cache::set_cache_size;
pub use compressor::Similarity;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No update under one of this crate's locks can stop halfway, so a panic elsewhere leaves the data usable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
