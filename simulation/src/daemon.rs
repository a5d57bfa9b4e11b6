//! Drives the recorder as `src/daemon` does: the opening batch, group commit, and reopening after a store error.

use std::path::Path;

use driftlog_engine::{Input, Notice, Span, Started, Time};
use driftlog_store::{Error, Head, Origin, Recorder, Recovery, Writer};

use crate::check::{self, Checked};
use crate::disk::STORE;
use crate::random::RngExt;
use crate::watch::{self, Watch};
use crate::world::{Happening, World};

const COMMIT_WITHIN: Span = Span::millis(900);

/// One stretch of recording. Its deadlines are in true time.
pub struct Session {
    pub recorder: Recorder,
    pub watches: Vec<Watch>,
    /// Recorded time less true time, in microseconds.
    offset: i64,
    batch: Vec<Input>,
    step_at: Option<Time>,
    commit_at: Option<Time>,
}

impl Session {
    pub fn clock(&self, now: Time) -> Time {
        Time::from_micros(now.micros() + self.offset)
    }

    fn timer(&self) -> Option<Time> {
        self.recorder.next_timer().map(|time| Time::from_micros(time.micros() - self.offset))
    }

    pub fn next_due(&self) -> Time {
        let own = [self.timer(), self.step_at, self.commit_at];
        own.into_iter().chain(self.watches.iter().map(|watch| watch.due)).flatten().fold(Time::MAX, Time::min)
    }
}

impl World {
    fn open(&self) -> Result<(Writer, Recovery), Error> {
        Writer::open_on(self.disk.shared(), Path::new(STORE), Origin::Live, None, self.tuning)
    }

    /// A crash in the very first start must leave a folder that the second can use.
    pub fn install(&mut self) -> Checked {
        if self.rng.one_in(8) {
            self.disk.device().crashes_after = Some(self.rng.u32(..22));
            if self.open().is_err() {
                self.note("crash: in the first start");
            }
            self.disk.device().finish_crash();
            self.open().map(drop).or_else(|error| check::fail("store", format!("it does not open: {error}")))?;
        }
        self.disk.format();
        Ok(())
    }

    pub fn start(&mut self) -> Checked {
        if self.climate.crashes && self.rng.one_in(4) {
            self.disk.device().crashes_after = Some(self.rng.u32(..10));
        }
        let (writer, recovery) = match self.open() {
            Ok(opened) => opened,
            Err(error) => return self.store_failed(error, "crash: in start-up"),
        };
        self.trace(format_args!("start at record {}, {:?}", writer.next_seq(), recovery.damage));
        if !recovery.damage.is_empty() {
            self.note("store: torn tail set aside");
        }
        self.history.recovered(&recovery, writer.next_seq(), &self.disk, &mut self.tally)?;
        self.sessions += 1;
        self.session = Some(Session {
            offset: self.skew.max(recovery.state.time().micros() - self.now.micros()),
            watches: watch::all(&self.settings, recovery.state.ledger(), self.now, &mut self.rng),
            recorder: Recorder::new(writer, recovery.state),
            batch: vec![Notice::Started(Started::current()).into(), Notice::Settings(self.settings.clone()).into()],
            step_at: None,
            commit_at: None,
        });
        self.step()?;
        self.commit(Writer::mark_head)
    }

    /// Inputs that come close together share a batch.
    pub fn receive(&mut self, inputs: impl IntoIterator<Item = Input>) {
        if let Some(session) = &mut self.session {
            session.batch.extend(inputs);
            session.step_at.get_or_insert(self.now + self.rng.millis(0..30));
        }
    }

    pub fn wake(&mut self) -> Checked {
        let now = self.now;
        let is_due = |time: Option<Time>| time.is_some_and(|time| time <= now);
        let Some(session) = &self.session else { return Ok(()) };
        if is_due(session.step_at) || is_due(session.timer()) {
            self.step()
        } else if is_due(session.commit_at) {
            self.commit(Writer::commit)
        } else {
            session.watches.iter().position(|watch| is_due(watch.due)).map_or(Ok(()), |watch| self.deliver(watch))
        }
    }

    /// Records the inputs that wait, if there are any.
    pub fn flush(&mut self) -> Checked {
        if self.session.as_ref().is_some_and(|session| !session.batch.is_empty()) { self.step() } else { Ok(()) }
    }

    fn step(&mut self) -> Checked {
        let Some(session) = &mut self.session else { return Ok(()) };
        let (time, inputs, mut entries) = (session.clock(self.now), std::mem::take(&mut session.batch), Vec::new());
        let requests = session.recorder.record(time, inputs, |entry| entries.push(entry.clone()));
        session.step_at = None;
        let has_uncommitted = session.recorder.writer().has_uncommitted();
        session.commit_at = has_uncommitted.then(|| session.commit_at.unwrap_or(self.now + COMMIT_WITHIN));
        let first = self.history.entries.len();
        for entry in entries {
            self.trace(format_args!("{}", check::Described(&entry)));
            self.react_to(&entry);
            self.history.take(entry)?;
        }
        check::store_is_within(&self.disk, &self.settings)?;
        match requests {
            Ok(requests) => requests.into_iter().try_for_each(|request| self.send(request, first)),
            Err(error) => self.store_failed(error, "crash: in a write, a roll or an expiry"),
        }
    }

    pub fn commit(&mut self, how: fn(&mut Writer) -> Result<Head, Error>) -> Checked {
        let Some(session) = &mut self.session else { return Ok(()) };
        session.commit_at = None;
        match how(session.recorder.writer()) {
            Ok(head) => self.history.committed = head.seq(),
            Err(error) => self.store_failed(error, "crash: in a commit")?,
        }
        Ok(())
    }

    /// Stops on request. Returns the log's head, unless the store failed.
    pub fn stop(&mut self) -> Checked<Option<Head>> {
        self.flush()?;
        self.receive([Notice::Stopped.into()]);
        self.flush()?;
        match self.session.take().map(|session| session.recorder.close()) {
            Some(Err(error)) => self.store_failed(error, "crash: in a commit").map(|()| None),
            closed => Ok(closed.and_then(Result::ok).inspect(|head| self.history.committed = head.seq())),
        }
    }

    fn store_failed(&mut self, error: Error, as_crash: &'static str) -> Checked {
        let refusals = std::mem::take(&mut self.disk.device().injected_errors);
        if self.disk.device().has_crashed {
            self.crash(as_crash);
        } else if refusals > 0 && matches!(error, Error::Io { .. }) {
            self.note("store: reopened after an error");
            self.session = None;
            let pause = self.rng.millis(1000..30_000);
            self.after(pause, Happening::Start);
        } else {
            return check::fail("store", format!("it failed on a sound disk: {error:?}"));
        }
        Ok(())
    }

    pub fn crash(&mut self, what: &'static str) {
        self.note(what);
        self.session = None;
        self.disk.device().finish_crash();
        self.restart();
    }

    pub fn restart(&mut self) {
        if self.climate.clock_jumps && self.rng.one_in(3) {
            let (what, sign) = self.rng.pick(&[("clock: jumped ahead", 1), ("clock: jumped back", -1)]);
            self.skew += sign * self.rng.pick(&[Span::seconds(40), Span::minutes(10), Span::days(2)]).micros();
            self.note(what);
        }
        let longest = self.rng.pick(&[2000, 2000, 120_000]);
        let pause = self.rng.millis(100..longest);
        self.after(pause, Happening::Start);
    }
}
