//! The engine joined to the log. It has no clock and no network, so the daemon, the demo and the simulation share it.

use driftlog_engine::{Decision, Driver, Entry, Expiry, Input, Notice, Span, State, Time};

use crate::{Head, Result, Writer};

/// After an error it must be dropped and the store opened again.
pub struct Recorder {
    driver: Driver,
    writer: Writer,
}

impl Recorder {
    pub fn new(writer: Writer, recovered: State) -> Recorder {
        Recorder { driver: Driver::new(recovered, writer.next_seq()), writer }
    }

    pub fn state(&self) -> &State {
        self.driver.state()
    }

    pub fn writer(&mut self) -> &mut Writer {
        &mut self.writer
    }

    /// When [`Recorder::record`] has work to do even with no input.
    pub fn next_timer(&self) -> Option<Time> {
        self.driver.engine().next_timer().into_iter().chain(self.writer.next_expiry(self.state())).min()
    }

    /// Steps the due timers and then the inputs, and lets old history expire.
    /// Returns the reads and writes to send, each write on disk by then.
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
        // Equal times would merge two batches into one when an export is replayed.
        let time = now.max(self.state().time() + Span::from_micros(1));
        let (writer, mut requests) = (&mut self.writer, Vec::new());
        self.driver.feed(time, inputs, |entry, state| {
            writer.append(entry, state)?;
            each(entry);
            let is_request = |decision: &&Decision| matches!(decision, Decision::Read(_) | Decision::Write(_));
            requests.extend(entry.decisions.iter().filter(is_request).cloned());
            Ok::<_, crate::Error>(())
        })?;
        self.driver.forget_idle_time();
        Ok(requests)
    }

    pub fn close(self) -> Result<Head> {
        self.writer.close(self.driver.state())
    }
}

fn log_expiry(expiry: &Expiry, last: Option<&Expiry>) {
    let (until, reason) = (expiry.until.whole_seconds(), &expiry.reason);
    if last.is_some_and(|last| last.segment == expiry.segment) {
        tracing::info!("the oldest decisions expire, by {reason}");
    } else {
        tracing::info!(audit_head = %expiry.audit_head, "events up to {until} expire, by {reason}; their decisions are kept");
    }
}
