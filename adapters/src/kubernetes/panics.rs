//! Turns a panic into an error, since tokio would otherwise end the task without reporting it.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

use crate::Error;

/// The caller must not trust anything that `work` was changing when it panicked.
pub(crate) async fn catch<T>(work: impl Future<Output = T>) -> Result<T, Error> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|_| Error::Panicked)
}
