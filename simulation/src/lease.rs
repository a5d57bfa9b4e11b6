//! Runs the real [`LeaseElector`] for the daemon over a faulty network, and a second one for a rival daemon.

use driftlog_adapters::{LeaseDeadline, LeaseElector, LeaseFailure, LeaseName, LeaseRequest, LeaseStep};
use driftlog_daemon::Event;
use driftlog_engine::{Span, Time};
use serde_json::Value;

use crate::chaos::Faults;
use crate::process::DaemonTask;
use crate::random::RngExt;
use crate::world::{Task, World};

/// All that a run knows about the Lease, except the object itself, which the API server has.
pub struct Leases {
    pub duration: Span,
    rival: Option<Rival>,
    /// Until then, every request of the daemon for the Lease is lost or late.
    outage_until: Time,
    attempts_scheduled: u64,
}

impl Leases {
    pub fn new(faults: &Faults) -> Leases {
        // Renewals would be most of the work of a run, so they are rare in runs where nothing threatens the Lease.
        let duration = if faults.lease { Span::seconds(30) } else { Span::minutes(10) };
        Leases { duration, rival: None, outage_until: Time::MIN, attempts_scheduled: 0 }
    }

    /// How long after a renewal a write may leave. The last third of the duration is for writes on their way.
    pub fn time_for_writes(&self) -> Span {
        Span::from_micros(self.duration.micros() * 2 / 3)
    }

    /// The deadline by which the rival daemon decides whether it may write, while there is a rival.
    pub fn rival_deadline(&self) -> Option<&LeaseDeadline> {
        self.rival.as_ref().map(|rival| &rival.deadline)
    }
}

/// A daemon with another store. Its network and clocks are sound, and it only competes for the Lease.
struct Rival {
    elector: LeaseElector,
    deadline: LeaseDeadline,
    exits_at: Time,
}

/// The daemon's task that takes and renews the Lease.
pub struct Election {
    elector: LeaseElector,
    /// The attempt that is under way or comes next. Replies to any other are ignored.
    attempt: u64,
}

/// A request for the Lease on its way to the API server.
pub struct LeaseCall {
    request: LeaseRequest,
    session: u32,
    attempt: u64,
}

pub struct LeaseReply {
    attempt: u64,
    result: Result<Value, LeaseFailure>,
}

impl World {
    pub fn start_election(&mut self, elector: LeaseElector) {
        if let Some(daemon) = &mut self.daemon {
            daemon.election = Some(Election { elector, attempt: 0 });
            self.schedule_attempt(Span::ZERO);
        }
    }

    pub fn end_election(&mut self) {
        self.note("lease: given up by a reload");
        if let Some(daemon) = &mut self.daemon {
            daemon.election = None;
        }
    }

    fn schedule_attempt(&mut self, delay: Span) {
        self.leases.attempts_scheduled += 1;
        let attempt = self.leases.attempts_scheduled;
        if let Some(election) = self.daemon.as_mut().and_then(|daemon| daemon.election.as_mut()) {
            election.attempt = attempt;
            self.schedule_in_daemon(delay, DaemonTask::AttemptLease(attempt));
        }
    }

    /// The elector, if this is its current attempt.
    fn elector_for(&mut self, attempt: u64) -> Option<&mut LeaseElector> {
        let election = self.daemon.as_mut()?.election.as_mut()?;
        (election.attempt == attempt).then_some(&mut election.elector)
    }

    pub fn attempt_lease(&mut self, attempt: u64) {
        let Some(elector) = self.elector_for(attempt) else { return };
        let request = elector.begin();
        let timeout = elector.timeout();
        let timed_out = LeaseReply { attempt, result: Err(LeaseFailure::Other) };
        self.schedule_in_daemon(timeout, DaemonTask::ReceiveLease(timed_out));
        self.send_lease_request(request, attempt);
    }

    fn send_lease_request(&mut self, request: LeaseRequest, attempt: u64) {
        if let Some(delay) = self.lease_latency("lease: request lost", "lease: request late") {
            let call = LeaseCall { request, session: self.sessions_started, attempt };
            self.schedule(delay, Task::ServeLease(call));
        }
    }

    pub fn serve_lease(&mut self, call: LeaseCall) {
        let result = self.server.serve_lease(call.request);
        if let Some(delay) = self.lease_latency("lease: reply lost", "lease: reply late") {
            let reply = LeaseReply { attempt: call.attempt, result };
            self.schedule(delay, Task::InDaemon(call.session, DaemonTask::ReceiveLease(reply)));
        }
    }

    /// How long one message takes, or `None` if it is lost.
    fn lease_latency(&mut self, lost_label: &'static str, late_label: &'static str) -> Option<Span> {
        let odds = if self.clocks.now < self.leases.outage_until { 2 } else { 50 };
        if !(self.faults.lease && self.rng.one_in(odds)) {
            return Some(self.rng.millis(1..20));
        }
        if self.rng.bool() {
            self.note(lost_label);
            return None;
        }
        self.note(late_label);
        let longest = self.rng.pick(&[10_000, 60_000]);
        Some(self.rng.millis(1000..longest))
    }

    pub fn receive_lease(&mut self, reply: LeaseReply) {
        let now = self.clocks.read();
        let Some(elector) = self.elector_for(reply.attempt) else { return };
        let period = elector.period();
        match elector.on_reply(now, reply.result) {
            LeaseStep::Send(request) => self.send_lease_request(request, reply.attempt),
            LeaseStep::Done(lease) => {
                self.push(Event::Lease(lease));
                self.schedule_attempt(period);
            }
            other => unreachable!("the simulation does not know {other:?}"),
        }
    }

    pub fn start_lease_outage(&mut self) {
        self.leases.outage_until = self.clocks.now + self.rng.millis(10_000..120_000);
    }

    pub fn start_rival(&mut self) {
        if self.leases.rival.is_some() {
            return;
        }
        self.note("lease: rival started");
        let deadline = LeaseDeadline::default();
        let elector = LeaseElector::new(LeaseName::default(), "rival".into(), self.leases.duration, deadline.clone());
        let exits_at = self.clocks.now + self.rng.millis(40_000..300_000);
        self.leases.rival = Some(Rival { elector, deadline, exits_at });
        self.schedule(Span::ZERO, Task::RivalAttempt);
    }

    pub fn run_rival(&mut self) {
        self.leases.rival.take_if(|rival| rival.exits_at <= self.clocks.now);
        let Some(rival) = &mut self.leases.rival else { return };
        let now = self.clocks.read_correct();
        let was_holder = rival.deadline.allows_a_write_at(now);
        let lease = self.server.run_lease_attempt(&mut rival.elector, now);
        let period = rival.elector.period();

        if lease.obstacle.is_none() && !was_holder {
            self.note("lease: taken by the rival");
        }
        self.schedule(period, Task::RivalAttempt);
    }
}
