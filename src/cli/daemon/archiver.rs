//! The thread that copies sealed segments to the archive.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use crossbeam_channel::{RecvTimeoutError, Sender};
use driftlog_engine::Predecessor;

use super::metrics::Metrics;
use crate::cli::archive::Uploader;

const SLOWEST_LOOK: Duration = Duration::from_secs(15);

/// The thread ends when this is dropped, after the upload that it is in.
pub(super) struct Archiver {
    _alive: Sender<()>,
}

impl Archiver {
    /// `cite` is given if the store cites no predecessor yet.
    pub fn start(
        mut uploader: Uploader,
        sealing: Duration,
        metrics: Arc<Metrics>,
        mut cite: Option<impl Fn(Predecessor) + Send + 'static>,
    ) -> std::io::Result<Archiver> {
        let (alive, ended) = crossbeam_channel::bounded(0);
        let work = move || {
            let mut is_failing = false;
            loop {
                let attempt = || {
                    if let Some(cite) = &cite {
                        uploader.predecessor()?.into_iter().for_each(cite);
                    }
                    cite = None;
                    uploader.catch_up()
                };
                // A thread that ended here would leave the backlog's metric, and its alert, at their last value.
                let outcome =
                    catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| Err(anyhow!("the upload panicked")));
                match (&outcome, is_failing) {
                    (Err(error), false) => {
                        tracing::warn!("the archive fails; recording goes on, and it is tried again: {error:#}")
                    }
                    (Ok(()), true) => tracing::info!("the archive works again"),
                    _ => {}
                }
                is_failing = outcome.is_err();
                metrics.archive_backlog.set(uploader.backlog() as i64);
                metrics.count_delivery("archive", !is_failing);
                if ended.recv_timeout(SLOWEST_LOOK.min(sealing / 2)) == Err(RecvTimeoutError::Disconnected) {
                    return;
                }
            }
        };
        std::thread::Builder::new().name("archive".into()).spawn(work).map(|_| Archiver { _alive: alive })
    }
}
