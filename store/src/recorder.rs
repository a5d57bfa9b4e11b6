//! Joins the engine to the log. It has no clock and no network, so the daemon, the demo and the simulation share it.

use driftlog_engine::{Decision, Driver, Entry, Expiry, Input, Notice, Span, State, Time};

use crate::{Head, Result, Writer};

/// Runs the engine on each batch of inputs, and appends the batch and its decisions to the log.
///
/// After any error, drop the recorder and open the store again.
pub struct Recorder {
    driver: Driver,
    writer: Writer,
}

impl Recorder {
    /// Continues from `recovered`, the state that opening the writer returned.
    pub fn new(writer: Writer, recovered: State) -> Recorder {
        Recorder { driver: Driver::new(recovered, writer.next_seq()), writer }
    }

    /// The state after the last entry.
    pub fn state(&self) -> &State {
        self.driver.state()
    }

    /// The writer, for example to commit on a timer.
    pub fn writer(&mut self) -> &mut Writer {
        &mut self.writer
    }

    /// The most bytes that the store may take, by its settings and its volume. `None` if its history never expires.
    pub fn size_limit(&self) -> Option<u64> {
        self.writer.size_limit(self.state())
    }

    /// When [`Recorder::record`] next has work to do, even if no input arrives.
    pub fn next_timer(&self) -> Option<Time> {
        self.driver.engine().next_timer().into_iter().chain(self.writer.next_expiry(self.state())).min()
    }

    /// Runs the timers that are due and then the inputs, and expires old history. Calls `each` with every new entry.
    ///
    /// Returns the reads and writes to send to the API server. If there is a write among them, the log has been
    /// synced, so the intent to write survives a crash.
    pub fn record(&mut self, now: Time, inputs: Vec<Input>, mut each: impl FnMut(&Entry)) -> Result<Vec<Decision>> {
        let mut requests = self.feed(now, inputs, &mut each)?;

        while let Some(expiry) = self.writer.prepare_expiry(now, self.driver.state())? {
            log_expiry(&expiry, self.state().ledger().expired());
            requests.extend(self.feed(now, vec![Notice::Expired(expiry).into()], &mut each)?);
            self.writer.expire(self.driver.state())?;
        }

        if requests.iter().any(|request| matches!(request, Decision::Write(_))) {
            self.writer.commit()?;
        }
        Ok(requests)
    }

    fn feed(&mut self, now: Time, inputs: Vec<Input>, each: &mut impl FnMut(&Entry)) -> Result<Vec<Decision>> {
        // Each batch gets a later time than the last. Replaying an export would merge two batches of the same time.
        let time = now.max(self.state().time() + Span::from_micros(1));
        let mut requests = Vec::new();
        self.driver.feed(time, inputs, |entry, state| {
            self.writer.append(entry, state)?;
            each(entry);
            let is_request = |decision: &&Decision| matches!(decision, Decision::Read(_) | Decision::Write(_));
            requests.extend(entry.decisions.iter().filter(is_request).cloned());
            Ok::<_, crate::Error>(())
        })?;
        self.driver.forget_idle_time();
        Ok(requests)
    }

    /// Commits, and stores the rows of the views that changed, as [`Writer::save_views`] does.
    pub fn save_views(&mut self) -> Result<usize> {
        self.writer.save_views(self.driver.state())
    }

    /// Closes the writer, and returns the head of the log.
    pub fn close(self) -> Result<Head> {
        self.writer.close(self.driver.state())
    }
}

fn log_expiry(expiry: &Expiry, last: Option<&Expiry>) {
    let reason = &expiry.reason;
    if last.is_some_and(|last| last.segment == expiry.segment) {
        tracing::info!("the oldest decisions expire because of {reason}");
    } else {
        let until = expiry.until.whole_seconds();
        tracing::info!(
            audit_head = %expiry.audit_head,
            "events up to {until} expire because of {reason}; their decisions are kept"
        );
    }
}
