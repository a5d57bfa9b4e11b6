//! The simulated process around the real [`Session`]: it starts, freezes, stops and crashes.
//!
//! This takes the place of the daemon's tokio shell. It passes events and clock readings to the session, and hands the
//! session's effects to the simulated watches, network and Lease.

use std::collections::BTreeMap;
use std::path::Path;

use driftlog_daemon::{Effect, Event, PendingPauses, RecordedClock, Session, SessionError, SessionOptions};
use driftlog_engine::{Entry, Span, Time};
use driftlog_store::{Error, Origin, Recovery, Writer};

use crate::check::{self, Checked, SavedRows, ViewChecker};
use crate::disk::STORE;
use crate::lease::{Election, LeaseReply};
use crate::network::QueuedWrite;
use crate::people::UnansweredOrder;
use crate::random::RngExt;
use crate::watches::Watches;
use crate::world::{Task, World};

/// What a process keeps when its store fails and it starts another session. A crash or a stop loses it.
#[derive(Default)]
pub struct Process {
    pub pauses: PendingPauses,
    clock: Option<RecordedClock>,
    store_failure: Option<String>,
    /// Nothing runs in the process before this time.
    frozen_until: Time,
}

/// A session, and the tasks that run beside it and end with it.
pub struct Daemon {
    pub session: Session,
    pub watches: Watches,
    pub views: ViewChecker,
    /// `None` while no rule may write, since the session then does not want the Lease.
    pub election: Option<Election>,
    /// By the id of each request to the session.
    pub orders: BTreeMap<u64, UnansweredOrder>,
    /// The session's thread is slow to wake until then, so that events that come close together share a batch.
    asleep_until: Time,
}

/// Something that happens inside the process, outside the session's thread.
pub enum DaemonTask {
    /// The answer to a read or a write arrives.
    Receive(Event),
    /// A write that the session decided on is about to leave.
    SendWrite(Box<QueuedWrite>),
    /// It is time for the attempt at the Lease with this number.
    AttemptLease(u64),
    ReceiveLease(LeaseReply),
}

/// Starting, stopping and crashing.
impl World {
    fn open_store(&self) -> Result<(Writer, Recovery), Error> {
        Writer::open_on(self.disk.shared(), Path::new(STORE), Origin::Live, None, self.tuning)
    }

    /// Puts an empty store on the disk. Some runs first check that a crash in the very first start leaves a folder
    /// that the second start can use.
    pub fn create_store(&mut self) -> Checked {
        if self.rng.one_in(8) {
            self.disk.device().crashes_after = Some(self.rng.u32(..22));
            if self.open_store().is_err() {
                self.note("crash: in the first start");
            }
            self.disk.device().finish_crash();
            if let Err(error) = self.open_store() {
                return check::fail("store", format!("it does not open after a crash in the first start: {error}"));
            }
        }
        self.disk.format();
        Ok(())
    }

    /// Opens the store, checks what was recovered, and starts a session on it.
    pub fn start_session(&mut self) -> Checked {
        if let Some(wait) = self.time_until_thaw() {
            self.schedule(wait, Task::OpenStore);
            return Ok(());
        }
        let saved_rows = SavedRows::of_closed_store(&self.disk, &mut self.rng);
        if self.faults.crashes && self.rng.one_in(4) {
            self.disk.device().crashes_after = Some(self.rng.u32(..10));
        }
        let (writer, recovery) = match self.open_store() {
            Ok(opened) => opened,
            Err(error) => return self.handle_store_error(&error, "crash: in start-up"),
        };
        self.check_recovery(&writer, &recovery, saved_rows)?;

        let mut options = SessionOptions::new(self.config.settings());
        options.lease_duration = self.leases.duration;
        options.pauses = self.process.pauses.clone();
        options.clock = self.process.clock.take();
        options.store_failure = self.process.store_failure.take();
        let views = ViewChecker::new(writer.view_reader());
        let (session, effects) = Session::new(writer, recovery, options, self.clocks.read());

        self.sessions_started += 1;
        self.daemon = Some(Daemon {
            session,
            watches: Watches::default(),
            views,
            election: None,
            orders: BTreeMap::new(),
            asleep_until: self.clocks.now,
        });
        self.carry_out(effects)
    }

    /// All that must be true of a store that was just opened, after a crash, a stop or a failure of the disk.
    /// `saved_rows` is what `driftlog view` could read from sled just before.
    fn check_recovery(&mut self, writer: &Writer, recovery: &Recovery, saved_rows: Option<SavedRows>) -> Checked {
        self.trace(format_args!("start at record {}, {:?}", writer.next_seq(), recovery.damage));
        if !recovery.damage.is_empty() {
            self.note("store: torn tail set aside");
        }
        self.history.check_recovery(recovery, writer.next_seq(), &self.disk, &mut self.tally)?;

        match saved_rows {
            Some(rows) => {
                self.note("views: current at a restart");
                rows.check(self.history.state())?;
            }
            None if self.sessions_started > 0 => self.note("views: behind the log at a restart"),
            None => {}
        }
        Ok(())
    }

    /// As SIGTERM. The session decides when it has stopped.
    pub fn request_stop(&mut self) {
        self.push(Event::Stop);
    }

    fn finish_stop(&mut self, daemon: Daemon) -> Checked {
        match daemon.session.close() {
            Ok(head) => {
                self.note("daemon: stopped on request");
                self.history.check_clean_stop(head, &self.disk)?;
                let Some(rows) = SavedRows::of_closed_store(&self.disk, &mut self.rng) else {
                    return check::fail("views", "they cannot be read from sled after a clean stop");
                };
                rows.check(self.history.state())?;
                self.restart_process();
            }
            // The process exits whatever the error is, since it was asked to stop.
            Err(_) if self.disk.device().has_crashed => self.crash("crash: in a stop")?,
            Err(error) => {
                self.require_injected(&error)?;
                self.restart_process();
            }
        }
        Ok(())
    }

    /// Ends the process at once. The disk decides whether the power went too.
    pub fn crash(&mut self, label: &'static str) -> Checked {
        self.note(label);
        if let Some(daemon) = self.daemon.take() {
            daemon.views.check_last_save(&self.history)?;
        }
        self.disk.device().finish_crash();
        self.restart_process();
        Ok(())
    }

    fn restart_process(&mut self) {
        self.process = Process { frozen_until: self.process.frozen_until, ..Process::default() };
        if self.faults.clock_steps && self.rng.one_in(3) {
            self.step_wall_clock();
        }
        let longest = self.rng.pick(&[2000, 2000, 120_000]);
        let downtime = self.rng.millis(100..longest);
        self.schedule(downtime, Task::OpenStore);
    }

    /// The fake disk shows a crash as an error. After any other error the process lives on, and opens the store again.
    fn handle_store_error(&mut self, error: &Error, crash_label: &'static str) -> Checked {
        if self.disk.device().has_crashed {
            return self.crash(crash_label);
        }
        self.require_injected(error)?;

        self.note("store: reopened after an error");
        if let Some(daemon) = self.daemon.take() {
            self.process.clock = Some(daemon.session.clock().clone());
        }
        self.process.store_failure = Some(error.to_string());
        let pause = self.rng.millis(1000..30_000);
        self.schedule(pause, Task::OpenStore);
        Ok(())
    }

    fn require_injected(&mut self, error: &Error) -> Checked {
        let injected_errors = std::mem::take(&mut self.disk.device().injected_errors);
        if injected_errors > 0 && matches!(error, Error::Io { .. }) {
            return Ok(());
        }
        check::fail("store", format!("it failed on a sound disk: {error:?}"))
    }

    /// Stops the whole process for a while, as SIGSTOP does, or suspends the machine, which stops its steady clock too.
    pub fn freeze(&mut self) {
        if self.time_until_thaw().is_some() {
            return;
        }
        let length = self.rng.millis(1000..150_000);
        self.process.frozen_until = self.clocks.now + length;

        // If the wall clock also stepped back during a suspend, no clock could tell that the Lease had expired.
        if !self.faults.clock_steps && self.rng.one_in(3) {
            self.note("process: suspended");
            self.clocks.suspended = Span::from_micros(self.clocks.suspended.micros() + length.micros());
            // The daemon measures the age of evidence on the steady clock, so it cannot count this time.
            self.writes.note_freeze(self.process.frozen_until, length);
        } else {
            self.note("process: frozen");
            // A write that was decided just before the freeze may still leave after it, for as long as the Lease lasts.
            self.writes.note_freeze(self.process.frozen_until, length.min(self.leases.time_for_writes()));
        }
    }

    fn time_until_thaw(&self) -> Option<Span> {
        let now = self.clocks.now;
        (now < self.process.frozen_until).then(|| self.process.frozen_until - now)
    }
}

/// Driving the session.
impl World {
    /// Queues an event for the session. It is lost if there is none.
    pub fn push(&mut self, event: Event) {
        let Some(daemon) = &mut self.daemon else { return };
        daemon.session.push(event);
        let awake_from = self.clocks.now.max(self.process.frozen_until);
        if daemon.asleep_until < awake_from {
            daemon.asleep_until = awake_from + self.rng.millis(0..30);
        }
    }

    pub fn schedule_in_daemon(&mut self, delay: Span, task: DaemonTask) {
        self.schedule(delay, Task::InDaemon(self.sessions_started, task));
    }

    pub fn is_running(&self, session: u32) -> bool {
        self.daemon.is_some() && session == self.sessions_started
    }

    /// When the session or one of its watches next has work to do.
    pub fn daemon_due(&self) -> Option<Time> {
        let daemon = self.daemon.as_ref()?;
        let due = self.session_due(daemon).min(daemon.watches.next_due().unwrap_or(Time::MAX));
        Some(due.max(self.process.frozen_until))
    }

    fn session_due(&self, daemon: &Daemon) -> Time {
        self.clocks.true_time_of(daemon.session.deadline()).max(daemon.asleep_until)
    }

    /// Does one piece of the work that [`World::daemon_due`] announced.
    pub fn run_daemon(&mut self) -> Checked {
        let Some(daemon) = self.daemon.as_ref().filter(|_| self.time_until_thaw().is_none()) else { return Ok(()) };
        if self.session_due(daemon) <= self.clocks.now {
            return self.step_session();
        }
        self.run_due_watch();
        Ok(())
    }

    pub fn run_daemon_task(&mut self, session: u32, task: DaemonTask) -> Checked {
        if !self.is_running(session) {
            return Ok(());
        }
        if let Some(wait) = self.time_until_thaw() {
            // The tasks that became due during a freeze run in any order after it.
            let delay = Span::from_micros(wait.micros() + self.rng.i64(0..30_000));
            self.schedule_in_daemon(delay, task);
            return Ok(());
        }
        match task {
            DaemonTask::Receive(event) => self.push(event),
            DaemonTask::SendWrite(write) => self.send_write(&write)?,
            DaemonTask::AttemptLease(attempt) => self.attempt_lease(attempt),
            DaemonTask::ReceiveLease(reply) => self.receive_lease(reply),
        }
        Ok(())
    }

    fn step_session(&mut self) -> Checked {
        let Some(daemon) = &mut self.daemon else { return Ok(()) };
        let mut entries = Vec::new();
        let outcome = daemon.session.step(self.clocks.read(), |entry: &Entry| entries.push(entry.clone()));
        check::store_is_within_max_size(&self.disk, daemon.session.settings())?;

        let crash_label =
            if entries.is_empty() { "crash: in a commit" } else { "crash: in a write, a roll or an expiry" };
        for entry in entries {
            self.trace(format_args!("{}", check::EntryTrace(&entry)));
            self.schedule_review_of(&entry);
            self.history.append(entry)?;
        }

        match outcome {
            Ok(effects) => self.carry_out(effects)?,
            Err(SessionError::Store(error)) => return self.handle_store_error(&error, crash_label),
            Err(error) => return check::fail("store", format!("the session failed: {error}")),
        }
        match self.daemon.take_if(|daemon| daemon.session.is_stopped()) {
            Some(daemon) => self.finish_stop(daemon),
            None => Ok(()),
        }
    }

    fn carry_out(&mut self, effects: Vec<Effect>) -> Checked {
        for effect in effects {
            match effect {
                Effect::StartWatches { plan, head, .. } => {
                    self.history.committed = head.seq();
                    self.follow_plan(&plan);
                }
                Effect::UpdateWatches { plan, .. } => self.follow_plan(&plan),
                Effect::Read(read) => self.send_read(read),
                Effect::Write(write) => self.queue_write(write)?,
                Effect::KeepLease(elector) => self.start_election(elector),
                Effect::DropLease => self.end_election(),
                Effect::Committed(head) => {
                    self.history.committed = head.seq();
                    if let Some(daemon) = &mut self.daemon {
                        daemon.views.after_commit(&self.history)?;
                    }
                }
                Effect::Reply { id, result } => self.receive_order_reply(id, result)?,
                Effect::Ready => self.note("daemon: ready"),
                // Notifications and log lines have no effect on the cluster or the store.
                _ => {}
            }
        }
        Ok(())
    }
}
