//! Reads the stored views for callers on the control socket. It never waits for the session's thread.

use std::sync::{Arc, Mutex, PoisonError};

use driftlog_engine::View;
use driftlog_store::ViewReader;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Each read takes a thread, and holds a whole view in memory until its caller has received it.
const MAX_READS: usize = 2;
/// Further callers are refused, so that they cannot fill the control socket and keep a pause out.
const MAX_CALLERS: usize = 16;

#[derive(Clone)]
pub(super) struct ViewServer {
    /// The reader of the current session's store.
    reader: Arc<Mutex<ViewReader>>,
    callers: Arc<Semaphore>,
    reads: Arc<Semaphore>,
}

/// A view as it is sent. It counts as a read until it is dropped.
pub(super) struct EncodedView {
    pub bytes: Vec<u8>,
    _read: OwnedSemaphorePermit,
}

impl ViewServer {
    pub fn new() -> ViewServer {
        let callers = Arc::new(Semaphore::new(MAX_CALLERS));
        ViewServer { reader: Arc::default(), callers, reads: Arc::new(Semaphore::new(MAX_READS)) }
    }

    pub fn set_reader(&self, reader: ViewReader) {
        *self.reader.lock().unwrap_or_else(PoisonError::into_inner) = reader;
    }

    pub fn reader(&self) -> ViewReader {
        self.reader.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub async fn read(&self, view: View) -> Result<EncodedView, String> {
        let _caller = self.callers.try_acquire().map_err(|_| "too many callers are waiting for views")?;
        let read = self.reads.clone().acquire_owned().await.map_err(|error| error.to_string())?;

        let reader = self.reader();
        let encode = move || match reader.read(view) {
            Ok(stored) => Ok(EncodedView { bytes: stored.to_bytes(), _read: read }),
            Err(unavailable) => Err(unavailable.to_string()),
        };
        tokio::task::spawn_blocking(encode).await.map_err(|_| "reading the view panicked")?
    }
}
