//! The thread that copies sealed segments to the archive.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{RecvTimeoutError, Sender};
use driftlog_engine::Predecessor;
use driftlog_store::archive::Uploader;

use super::metrics::Metrics;
use crate::Error;
use crate::error::with_causes;

const SLOWEST_POLL: Duration = Duration::from_secs(15);

/// When this is dropped, the thread finishes its current uploads and ends.
pub(super) struct Archiver {
    _running: Sender<()>,
}

impl Archiver {
    /// If `report_predecessor` is given, it is called once with the archive's earlier store of this cluster, if any.
    pub fn start(
        mut uploader: Uploader,
        seal_every: Duration,
        metrics: Arc<Metrics>,
        mut report_predecessor: Option<impl Fn(Predecessor) + Send + 'static>,
    ) -> Result<Archiver, Error> {
        let (running, stopped) = crossbeam_channel::bounded(0);
        let work = move || {
            let mut was_failing = false;
            loop {
                // If a panic ended this thread, the backlog's metric and its alert would stay at their last value.
                let outcome = match catch_unwind(AssertUnwindSafe(|| upload(&mut uploader, &mut report_predecessor))) {
                    Ok(outcome) => outcome.map_err(|error| with_causes(&error)),
                    Err(_) => Err("the upload panicked".into()),
                };
                match &outcome {
                    Err(error) if !was_failing => {
                        tracing::warn!("the archive fails; recording goes on, and it is tried again: {error}");
                    }
                    Ok(()) if was_failing => tracing::info!("the archive works again"),
                    _ => {}
                }
                was_failing = outcome.is_err();
                metrics.set_archive_backlog(uploader.backlog());
                metrics.count_delivery("archive", outcome.is_ok());

                if stopped.recv_timeout(SLOWEST_POLL.min(seal_every / 2)) == Err(RecvTimeoutError::Disconnected) {
                    return;
                }
            }
        };
        std::thread::Builder::new().name("archive".into()).spawn(work).map_err(Error::cannot("start a thread"))?;
        Ok(Archiver { _running: running })
    }
}

/// The predecessor is looked up first, because after an upload this store would be the newest in the archive.
fn upload(
    uploader: &mut Uploader,
    report_predecessor: &mut Option<impl Fn(Predecessor)>,
) -> driftlog_store::Result<()> {
    if let Some(report) = report_predecessor
        && let Some(predecessor) = uploader.predecessor()?
    {
        report(predecessor);
    }
    *report_predecessor = None;
    uploader.catch_up()
}
