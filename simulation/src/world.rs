//! The clock and the queue of what happens next. A run is a storm of faults, and then a calm in which all must settle.

use std::collections::BTreeMap;
use std::fmt::Arguments;

use driftlog_engine::{Decision, Notice, Redactor, Settings, Span, Time};
use driftlog_store::Tuning;
use fastrand::Rng;

use crate::chaos::Climate;
use crate::check::{self, Checked, History};
use crate::daemon::Session;
use crate::disk::FakeDisk;
use crate::random::RngExt;
use crate::scenarios::{self, Scenario};
use crate::{ApiServer, Passed, Tally, people};

/// 2026-03-02T09:00:00Z.
const START: i64 = 1_772_442_000_000_000;
/// Longer than any backoff that a storm can build up.
const LONGEST_CALM: Span = Span::minutes(12 * 60);
/// Longer than any request or watch can be late.
const LULL: Span = Span::minutes(3);

pub enum Happening {
    Chaos,
    Start,
    Reconcile,
    /// A rival writer undoes driftlog's change in this scenario.
    Undo(usize),
    Review,
    DiskFreed,
    /// A request reaches the server. Its answer goes to the daemon that sent it, if that still runs.
    Land(Decision, Option<u32>),
    Answer(u32, Notice),
}

pub struct World {
    pub rng: Rng,
    /// True time. The daemon's wall clock is `skew` microseconds ahead of it.
    pub now: Time,
    pub skew: i64,
    pub climate: Climate,
    pub server: ApiServer,
    /// A watch cannot start before this version.
    pub compacted: usize,
    pub scenarios: Vec<Box<dyn Scenario>>,
    pub disk: FakeDisk,
    pub tuning: Tuning,
    pub settings: Settings,
    pub session: Option<Session>,
    pub sessions: u32,
    pub history: History,
    pub wire: check::Wire,
    pub tally: Tally,
    queue: BTreeMap<(Time, u64), Happening>,
    scheduled: u64,
    is_traced: bool,
}

impl World {
    pub fn new(seed: u64, is_traced: bool) -> World {
        let mut rng = Rng::with_seed(seed);
        let scenarios = scenarios::pick(&mut rng);
        let server = ApiServer::new(Time::from_micros(START), Redactor::new([0; 32]));
        let mut tuning = Tuning::default();
        tuning.segment_bytes = rng.pick(&[1, 1 << 20, 1 << 20]);
        tuning.block_bytes = rng.pick(&[16 << 10, 1 << 20, 1 << 20]);
        tuning.frame_bytes = rng.pick(&[400, 1 << 20, 1 << 20]);
        World {
            now: server.now(),
            compacted: 0,
            skew: 0,
            climate: Climate::stormy(&mut rng),
            settings: people::first_settings(&scenarios, &mut rng),
            disk: FakeDisk::new(rng.fork()),
            history: History::new(rng.fork()),
            server,
            scenarios,
            tuning,
            session: None,
            sessions: 0,
            wire: check::Wire::default(),
            tally: Tally::default(),
            queue: BTreeMap::new(),
            scheduled: 0,
            is_traced,
            rng,
        }
    }

    pub fn run(mut self) -> Checked<Passed> {
        self.scenarios.iter_mut().for_each(|scenario| scenario.install(&mut self.server));
        self.install()?;
        self.after(Span::ZERO, Happening::Start);
        let storm = self.rng.millis(300_000..1_200_000);
        for _ in 0..self.rng.u32(8..32) {
            let delay = self.rng.millis(0..storm.micros() / 1000);
            self.after(delay, Happening::Chaos);
        }
        self.run_for(storm)?;

        self.note("calm");
        self.climate = Climate::default();
        let deadline = self.now + LONGEST_CALM;
        loop {
            self.put_things_right()?;
            self.run_for(LULL)?;
            match check::settled(&mut self) {
                Err(violation) if self.now > deadline => return Err(violation),
                Err(_) => {}
                Ok(()) => break,
            }
        }
        let head = self.stop()?;
        check::guardrails(&self.history.entries, &mut self.tally)?;
        check::store_verifies(&self.disk, head)?;
        self.tally.add(&self.disk.device().tally);
        Ok(Passed { tally: self.tally, head: head.map(|head| head.to_string()).unwrap_or_default() })
    }

    pub fn after(&mut self, delay: Span, happening: Happening) {
        self.scheduled += 1;
        self.queue.insert((self.now + delay, self.scheduled), happening);
    }

    pub fn note(&mut self, what: &'static str) {
        self.trace(format_args!("{what}"));
        self.tally.count(what);
    }

    pub fn trace(&self, what: Arguments) {
        if self.is_traced {
            eprintln!("{} {what}", self.now);
        }
    }

    fn run_for(&mut self, span: Span) -> Checked {
        let end = self.now + span;
        while self.now < end {
            self.schedule_deliveries();
            let queued = self.queue.first_key_value().map(|((time, _), _)| *time);
            let next =
                [queued, self.session.as_ref().map(Session::next_due)].into_iter().flatten().fold(end, Time::min);
            self.now = next.max(self.now + Span::from_micros(1));
            self.server.set_time(self.now);
            match self.queue.first_entry().filter(|first| first.key().0 <= self.now) {
                Some(first) => {
                    let happening = first.remove();
                    self.happen(happening)?;
                }
                None => self.wake()?,
            }
        }
        Ok(())
    }

    fn happen(&mut self, happening: Happening) -> Checked {
        match happening {
            Happening::Chaos => self.chaos()?,
            Happening::Start => self.start()?,
            Happening::Reconcile => self.scenarios.iter_mut().for_each(|scenario| scenario.reconcile(&mut self.server)),
            Happening::Undo(scenario) => {
                self.note("cluster: rival writer");
                self.scenarios[scenario].undo_fix(&mut self.server);
            }
            Happening::Review => self.review()?,
            Happening::DiskFreed => self.disk.device().is_full = false,
            Happening::Land(request, session) => self.land(request, session)?,
            Happening::Answer(session, notice) if session == self.sessions => self.receive([notice.into()]),
            Happening::Answer(..) => {}
        }
        Ok(())
    }
}
