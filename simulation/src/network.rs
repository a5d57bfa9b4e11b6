//! Carries the engine's reads and writes to the API server and the answers back, and loses or delays some.

use driftlog_daemon::{Event, PendingWrite};
use driftlog_engine::{Answer, Outcome, ReadRequest, Span, Verb, WriteRequest};
use serde_json::json;

use crate::check::{self, Checked, WriteBasis};
use crate::process::DaemonTask;
use crate::random::RngExt;
use crate::world::{Task, World};

/// An API server gives a request up after a minute, so none takes effect later than that.
const LONGEST_FLIGHT_MILLIS: i64 = 60_000;

/// A request on its way to the API server.
pub enum Request {
    Read { read: Box<ReadRequest>, session: u32 },
    Write { write: Box<WriteRequest>, session: u32, is_reply_lost: bool },
}

/// A write that is on disk, and has not left the process yet.
pub struct QueuedWrite {
    pending: PendingWrite,
    basis: WriteBasis,
}

fn answer_to(write: &WriteRequest, answer: Answer) -> Event {
    Event::Answer { remedy: write.remedy.clone(), command: write.command, answer }
}

impl World {
    pub fn send_read(&mut self, read: ReadRequest) {
        self.writes.note_read(&read, self.clocks.now);
        let flight = self.flight_time();
        if self.faults.network && self.rng.one_in(8) {
            self.note("read: failed");
            let mut response = self.server.read(&read);
            response.listings = Err("connection reset".into());
            self.schedule_in_daemon(flight, DaemonTask::Receive(Event::Reading(response)));
        } else {
            let request = Request::Read { read: Box::new(read), session: self.sessions_started };
            self.schedule(flight, Task::Serve(request));
        }
    }

    /// A write leaves a moment after the session's step, and the process may freeze or be paused in between.
    pub fn queue_write(&mut self, pending: PendingWrite) -> Checked {
        let entry = self.history.entry_of_write(pending.request())?;
        check::entry_is_durable(entry, &self.disk, "a write was released")?;
        let basis = self.writes.basis_of(pending.request(), entry, self.clocks.now)?;

        if self.faults.lease && self.rng.one_in(4) {
            self.freeze();
            if self.rng.bool() {
                self.start_rival();
            }
        } else if self.faults.are_on && self.rng.one_in(24) {
            self.pause_for_a_while();
        }
        let delay = self.rng.millis(0..3);
        self.schedule_in_daemon(delay, DaemonTask::SendWrite(Box::new(QueuedWrite { pending, basis })));
        Ok(())
    }

    pub fn send_write(&mut self, queued: &QueuedWrite) -> Checked {
        let write = queued.pending.request();
        if let Some(refusal) = queued.pending.refusal(self.clocks.read()) {
            self.trace(format_args!("{}: {}", write.remedy, refusal.message));
            self.note(if self.has_unrecorded_pause(write) {
                "write: stopped by a pause"
            } else {
                "write: stopped by the Lease"
            });
            self.push(answer_to(write, refusal));
            return Ok(());
        }
        check::lease_is_held(self, write)?;
        if self.has_unrecorded_pause(write) {
            return check::fail("guardrails", format!("{} left after a person had paused its rule", write.remedy));
        }
        self.writes.check_evidence(write, &queued.basis, &self.server)?;

        let flight = self.flight_time();
        self.inject_faults_around(write, flight);
        if self.faults.network && self.rng.u32(..8) < 3 {
            self.fail_write(write, flight);
        } else {
            let request =
                Request::Write { write: Box::new(write.clone()), session: self.sessions_started, is_reply_lost: false };
            self.schedule(flight, Task::Serve(request));
        }
        Ok(())
    }

    fn flight_time(&mut self) -> Span {
        let is_slow = self.faults.network && self.rng.one_in(4);
        self.rng.millis(if is_slow { 200..LONGEST_FLIGHT_MILLIS } else { 1..200 })
    }

    /// Faults at random times would seldom meet a write in flight, so each write gets some of its own.
    fn inject_faults_around(&mut self, write: &WriteRequest, flight: Span) {
        if self.faults.crashes && self.rng.one_in(4) {
            self.disk.device().crashes_after = Some(self.rng.u32(..4));
        }
        if self.faults.rival_writers && self.rng.one_in(6) {
            self.server.patch(&write.target.key, &json!({"metadata": {"annotations": {"touched": self.clocks.now}}}));
        }
        if self.faults.are_on && self.rng.one_in(3) {
            let delay = self.rng.millis(0..2 * flight.micros() / 1000);
            self.schedule(delay, Task::InjectFault);
        }
    }

    fn fail_write(&mut self, write: &WriteRequest, flight: Span) {
        let (label, outcome) = match self.rng.u32(..5) {
            0 => ("write: refused", Outcome::Refused),
            1 => ("write: failed", Outcome::Failed),
            2 => ("write: request lost", Outcome::Unknown),
            _ => {
                let session = self.sessions_started;
                self.schedule(
                    flight,
                    Task::Serve(Request::Write { write: Box::new(write.clone()), session, is_reply_lost: true }),
                );
                ("write: reply lost", Outcome::Unknown)
            }
        };
        self.note(label);
        let timeout = self.rng.millis(1..20_000);
        self.schedule_in_daemon(timeout, DaemonTask::Receive(answer_to(write, Answer::new(outcome, None, label))));
    }

    pub fn serve(&mut self, request: Request) -> Checked {
        match request {
            Request::Read { read, session } => self.reply(session, Event::Reading(self.server.read(&read))),
            Request::Write { write, session, is_reply_lost } => {
                if !self.is_running(session) {
                    self.note("write: landed after its daemon ended");
                }
                let answer = self.serve_write(&write)?;
                if !is_reply_lost {
                    self.reply(session, answer_to(&write, answer));
                }
            }
        }
        Ok(())
    }

    fn reply(&mut self, session: u32, event: Event) {
        let mut delay = self.rng.millis(1..100);
        if self.faults.network && self.rng.one_in(6) {
            self.note("reply: late");
            delay = self.rng.millis(1..45_000);
        }
        self.schedule(delay, Task::InDaemon(session, DaemonTask::Receive(event)));
    }

    fn serve_write(&mut self, write: &WriteRequest) -> Checked<Answer> {
        let before = self.server.get(&write.target.key).clone();
        let answer = self.server.write(write);
        if answer.outcome == Outcome::Conflict {
            self.note("write: conflict");
            return Ok(answer);
        }
        self.writes.check_effect(write, &before, self.server.get(&write.target.key))?;

        match write.verb {
            Verb::Create => self.note("remedy: reinstall finished"),
            Verb::Patch if write.target.key.name == "operator" => self.note("remedy: operator restarted"),
            _ if write.case.rule == crate::scenarios::user_rules::SCALED_TO_ZERO => self.note("remedy: scaled back"),
            _ => {}
        }
        if let Some(scenario) = self.scenarios.iter().position(|scenario| scenario.rule() == write.case.rule) {
            self.note(self.scenarios[scenario].rule());
            if self.faults.rival_writers && self.rng.bool() {
                let delay = self.rng.millis(1..30_000);
                self.schedule(delay, Task::UndoFix(scenario));
            }
        }
        let delay = self.rng.millis(1..60_000);
        self.schedule(delay, Task::Reconcile);
        Ok(answer)
    }
}
