//! One run: all the simulated parts, and the queue of what happens next.
//!
//! A run has two phases. Faults are injected for some minutes. Then they end, and the daemon must fix what it can.

use std::collections::BTreeMap;
use std::fmt::Arguments;

use driftlog_engine::{Redactor, Span, Time};
use driftlog_store::Tuning;
use fastrand::Rng;

use crate::chaos::Faults;
use crate::check::{self, Checked, History, WriteChecker};
use crate::clocks::Clocks;
use crate::config::Config;
use crate::disk::FakeDisk;
use crate::lease::{LeaseCall, Leases};
use crate::network::Request;
use crate::process::{Daemon, DaemonTask, Process};
use crate::random::RngExt;
use crate::scenarios::{self, Scenario};
use crate::{ApiServer, Passed, Tally};

/// How long the daemon gets to settle. It is longer than any backoff that the faults can build up.
const SETTLE_WITHIN: Span = Span::minutes(12 * 60);
/// How often the run checks whether the daemon has settled. It is longer than any request or watch can be late.
const CHECK_EVERY: Span = Span::minutes(3);
/// A session that asks for this many steps while the clock moves by a second is in a loop.
const MAX_STEPS_A_SECOND: u32 = 10_000;

/// Something that is scheduled to happen.
pub enum Task {
    InjectFault,
    OpenStore,
    /// The cluster's operators react.
    Reconcile,
    /// The scenario with this index goes on with its everyday work.
    Tick(usize),
    /// A rival writer undoes driftlog's change in the scenario with this index.
    UndoFix(usize),
    /// A person looks at the commands that wait for approval.
    Review,
    FreeDisk,
    RewriteHotPod,
    EndHotLoop,
    /// A read or a write reaches the API server.
    Serve(Request),
    /// A request for the Lease reaches the API server.
    ServeLease(LeaseCall),
    /// The rival daemon tries to take or renew the Lease.
    RivalAttempt,
    /// This happens inside the daemon, so it waits while the process is frozen, and is dropped if the session with
    /// this number has ended.
    InDaemon(u32, DaemonTask),
}

pub struct World {
    pub rng: Rng,
    pub clocks: Clocks,
    pub faults: Faults,
    pub server: ApiServer,
    /// The server has dropped the history before this version, so a watch cannot resume from there.
    pub compacted_version: usize,
    pub scenarios: Vec<Box<dyn Scenario>>,
    pub leases: Leases,
    pub disk: FakeDisk,
    pub tuning: Tuning,
    pub config: Config,
    pub process: Process,
    /// `None` while the process is down, or waits to open its store again.
    pub daemon: Option<Daemon>,
    pub sessions_started: u32,
    pub history: History,
    pub writes: WriteChecker,
    pub tally: Tally,
    /// The second part of a key counts the tasks, so that those with the same time keep their order.
    queue: BTreeMap<(Time, u64), Task>,
    tasks_scheduled: u64,
    is_traced: bool,
}

impl World {
    pub fn new(seed: u64, is_traced: bool) -> World {
        let mut rng = Rng::with_seed(seed);
        let scenarios = scenarios::pick(&mut rng);
        let faults = Faults::pick(&mut rng);
        let mut tuning = Tuning::default();
        tuning.segment_bytes = rng.pick(&[1, 1 << 20, 1 << 20]);
        tuning.block_bytes = rng.pick(&[16 << 10, 1 << 20, 1 << 20]);
        tuning.frame_bytes = rng.pick(&[400, 1 << 20, 1 << 20]);
        let clocks = Clocks::new(rng.bool());
        World {
            server: ApiServer::new(clocks.now, Redactor::new([0; 32])),
            clocks,
            compacted_version: 0,
            leases: Leases::new(&faults),
            config: Config::new(&scenarios, &mut rng),
            disk: FakeDisk::new(rng.fork()),
            history: History::new(rng.fork()),
            faults,
            scenarios,
            tuning,
            process: Process::default(),
            daemon: None,
            sessions_started: 0,
            writes: WriteChecker::default(),
            tally: Tally::default(),
            queue: BTreeMap::new(),
            tasks_scheduled: 0,
            is_traced,
            rng,
        }
    }

    pub fn run(mut self) -> Checked<Passed> {
        // sled syncs its files at every save, which is far quicker in memory.
        let temporary = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir());
        let temporary = temporary.expect("a temporary folder can be created");
        self.disk.device().rows_folder = Some(temporary.path().join("rows"));

        for scenario in &mut self.scenarios {
            scenario.install(&mut self.server);
        }
        self.create_store()?;
        self.schedule(Span::ZERO, Task::OpenStore);

        self.run_with_faults()?;
        self.run_until_settled()?;

        self.request_stop();
        while self.daemon.is_some() {
            self.run_next(Time::MAX)?;
        }
        let head = self.history.head_at_stop;
        check::guardrails(&self.history.entries, &mut self.tally)?;
        check::store_verifies(&self.disk, head)?;
        self.history.count_general_decisions(&mut self.tally);

        self.tally.add(&self.disk.device().tally);
        Ok(Passed { tally: self.tally, head: head.map(|head| head.to_string()).unwrap_or_default() })
    }

    fn run_with_faults(&mut self) -> Checked {
        let millis = self.rng.i64(300_000..1_200_000);
        for _ in 0..self.rng.u32(10..40) {
            let delay = self.rng.millis(0..millis);
            self.schedule(delay, Task::InjectFault);
        }
        for scenario in 0..self.scenarios.len() {
            self.schedule(Span::seconds(1), Task::Tick(scenario));
        }
        self.run_for(Span::millis(millis))
    }

    fn run_until_settled(&mut self) -> Checked {
        self.note("phase: faults end");
        self.end_faults();
        let deadline = self.clocks.now + SETTLE_WITHIN;
        loop {
            self.clear_the_way();
            self.run_for(CHECK_EVERY)?;
            match check::settled(self) {
                Err(_) if self.clocks.now <= deadline => {}
                outcome => return outcome,
            }
        }
    }

    pub fn schedule(&mut self, delay: Span, task: Task) {
        self.tasks_scheduled += 1;
        self.queue.insert((self.clocks.now + delay, self.tasks_scheduled), task);
    }

    /// Counts an occurrence in the tally, and shows it in the trace.
    pub fn note(&mut self, label: &'static str) {
        self.trace(format_args!("{label}"));
        self.tally.count(label);
    }

    pub fn trace(&self, message: Arguments) {
        if self.is_traced {
            eprintln!("{} {message}", self.clocks.now);
        }
    }

    fn run_for(&mut self, span: Span) -> Checked {
        let end = self.clocks.now + span;
        while self.clocks.now < end {
            let second_ends = self.clocks.now + Span::seconds(1);
            let mut steps = 0;
            while self.clocks.now < end.min(second_ends) {
                self.run_next(end)?;
                steps += 1;
                if steps == MAX_STEPS_A_SECOND {
                    return check::fail("settles", "the session always has more work to do at once");
                }
            }
        }
        Ok(())
    }

    /// Moves the clock to the next thing that is due, but not past `limit`, and does it.
    fn run_next(&mut self, limit: Time) -> Checked {
        self.schedule_deliveries();
        let task_due = self.queue.first_key_value().map(|((time, _), _)| *time);
        let next = [task_due, self.daemon_due()].into_iter().flatten().fold(limit, Time::min);
        let now = next.max(self.clocks.now + Span::from_micros(1));
        self.clocks.now = now;
        self.server.set_time(now);

        match self.queue.first_entry().filter(|first| first.key().0 <= now) {
            Some(first) => {
                let task = first.remove();
                self.run_task(task)
            }
            None => self.run_daemon(),
        }
    }

    fn run_task(&mut self, task: Task) -> Checked {
        match task {
            Task::InjectFault => self.inject_fault()?,
            Task::OpenStore => self.start_session()?,
            Task::Reconcile => {
                for scenario in &mut self.scenarios {
                    scenario.reconcile(&mut self.server);
                }
            }
            Task::Tick(scenario) => self.tick(scenario),
            Task::UndoFix(scenario) => {
                self.note("cluster: rival writer");
                self.scenarios[scenario].undo_fix(&mut self.server);
            }
            Task::Review => self.review(),
            Task::FreeDisk => self.disk.device().is_full = false,
            Task::RewriteHotPod => self.rewrite_hot_pod(),
            Task::EndHotLoop => self.end_hot_loop(),
            Task::Serve(request) => self.serve(request)?,
            Task::ServeLease(call) => self.serve_lease(call),
            Task::RivalAttempt => self.run_rival(),
            Task::InDaemon(session, task) => self.run_daemon_task(session, task)?,
        }
        Ok(())
    }
}
