//! Reads and writes on their way to the server and back.

use driftlog_engine::{Answer, Decision, Notice, Outcome, Reading, Span, Verb, WriteRequest};
use serde_json::json;

use crate::check::{self, Checked};
use crate::random::RngExt;
use crate::world::{Happening, World};

/// An API server gives a request up after a minute.
const LATEST_LANDING_MILLIS: i64 = 60_000;

fn answered(write: &WriteRequest, answer: Answer) -> Notice {
    Notice::Answer { remedy: write.remedy.clone(), command: write.command, answer }
}

impl World {
    /// `first` is the first entry of the step that made the request.
    pub fn send(&mut self, request: Decision, first: usize) -> Checked {
        let (session, mut delay) = (self.sessions, self.rng.millis(1..200));
        let is_faulty = self.climate.bad_network && self.rng.bool();
        if is_faulty && self.rng.bool() {
            delay = self.rng.millis(200..LATEST_LANDING_MILLIS);
        }
        let write = match &request {
            Decision::Write(write) => write.clone(),
            Decision::Read(read) if is_faulty && self.rng.one_in(4) => {
                self.note("read: failed");
                let reading = Reading { remedy: read.remedy.clone(), asked_at: read.at, listings: Err("reset".into()) };
                self.after(delay, Happening::Answer(session, Notice::Reading(reading)));
                return Ok(());
            }
            _ => {
                self.wire.read_sent(&request, self.now);
                self.after(delay, Happening::Land(request, Some(session)));
                return Ok(());
            }
        };
        let entries = &self.history.entries[first..];
        check::intent_is_durable(&request, entries, &self.disk)?;
        self.wire.write_sent(&write, entries, &self.server)?;
        self.disturb_write(&write, delay);
        if !is_faulty || self.rng.one_in(4) {
            self.after(delay, Happening::Land(request, Some(session)));
            return Ok(());
        }
        let (fault, outcome, lands) = self.rng.pick(&[
            ("write: refused", Outcome::Refused, false),
            ("write: failed", Outcome::Failed, false),
            ("write: request lost", Outcome::Unknown, false),
            ("write: reply lost", Outcome::Unknown, true),
            ("write: reply lost", Outcome::Unknown, true),
        ]);
        self.note(fault);
        if lands {
            self.after(delay, Happening::Land(request, None));
        }
        let gives_up = self.rng.millis(1..20_000);
        self.after(gives_up, Happening::Answer(session, answered(&write, Answer::new(outcome, None, fault))));
        Ok(())
    }

    /// Faults at random times would seldom meet a write in flight.
    fn disturb_write(&mut self, write: &WriteRequest, flight: Span) {
        if self.climate.crashes && self.rng.one_in(4) {
            self.disk.device().crashes_after = Some(self.rng.u32(..4));
        }
        if self.climate.rivals && self.rng.one_in(6) {
            self.server.patch(&write.target.key, &json!({"metadata": {"annotations": {"touched": self.now}}}));
        }
        if self.climate.is_stormy && self.rng.one_in(3) {
            let delay = self.rng.millis(0..2 * flight.micros() / 1000);
            self.after(delay, Happening::Chaos);
        }
    }

    pub fn land(&mut self, request: Decision, session: Option<u32>) -> Checked {
        let notice = match request {
            Decision::Read(read) => Notice::Reading(self.server.read(&read)),
            Decision::Write(write) => {
                if session.is_some_and(|session| session != self.sessions || self.session.is_none()) {
                    self.note("write: landed after its daemon ended");
                }
                answered(&write, self.apply(&write)?)
            }
            _ => return Ok(()),
        };
        let is_late = self.climate.bad_network && self.rng.one_in(6);
        if let Some(session) = session {
            if is_late {
                self.note("reply: late");
            }
            let delay = self.rng.millis(1..if is_late { 45_000 } else { 100 });
            self.after(delay, Happening::Answer(session, notice));
        }
        Ok(())
    }

    fn apply(&mut self, write: &WriteRequest) -> Checked<Answer> {
        let before = self.server.get(&write.target.key).clone();
        let answer = self.server.write(write);
        if answer.outcome == Outcome::Conflict {
            self.note("write: conflict");
            return Ok(answer);
        }
        let after = self.server.get(&write.target.key);
        self.wire.write_applied(write, &before, after)?;
        if let Some(scenario) = self.scenarios.iter().position(|scenario| scenario.rule() == write.case.rule) {
            self.note(self.scenarios[scenario].rule());
            if self.climate.rivals && self.rng.bool() {
                let delay = self.rng.millis(1..30_000);
                self.after(delay, Happening::Undo(scenario));
            }
        }
        match write.verb {
            Verb::Create => self.note("remedy: reinstall finished"),
            Verb::Patch if write.target.key.name == "operator" => self.note("remedy: operator restarted"),
            _ => {}
        }
        let delay = self.rng.millis(1..60_000);
        self.after(delay, Happening::Reconcile);
        Ok(answer)
    }
}
