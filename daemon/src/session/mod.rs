//! The daemon's loop as a state machine. It has no network, clock or thread, and reaches the disk only through the
//! store's [`Recorder`].
//!
//! [`Session::step`] is the place to start reading. It chooses one of the steps, and the other files carry them out.

mod batch;
mod clock;
mod commit;
mod decision_log;
mod effect;
mod event;
mod handover;
mod inputs;
mod lease;
mod orders;
mod plan;
mod queue;
mod replica;
mod start;
#[cfg(test)]
mod tests;
mod thinning;
mod write_check;

pub use clock::RecordedClock;
use commit::{Commit, CommitSchedule};
use decision_log::DecisionLogger;
pub use decision_log::{DecisionLine, Tone};
use driftlog_adapters::{ClockReading, LeaseName, Replica};
use driftlog_engine::{Entry, Input, Notice, Redactor, Settings, Span, State};
use driftlog_store::{Head, Recorder, Recovery, Writer};
pub use effect::Effect;
pub use event::{Event, Orders};
use handover::Handovers;
pub use inputs::snapshot_inputs;
use lease::LeaseTracker;
use orders::OrderProgress;
pub use plan::watch_plan;
use queue::EventQueue;
use thinning::Thinning;
pub use write_check::{PauseGuard, PendingPauses, PendingWrite};

pub(crate) const DEFAULT_LEASE_DURATION: Span = Span::seconds(30);
/// How long a stop waits for the answers to writes that are in flight.
const STOP_TIMEOUT: Span = Span::seconds(5);

/// What a session starts with, besides its store.
#[non_exhaustive]
pub struct SessionOptions {
    /// The configuration, until an [`Event::Reload`] replaces it.
    pub settings: Settings,
    /// The Lease that the daemon must hold to write. The default is `kube-system/driftlog`. With `None` it writes
    /// without one, which is safe only on a cluster that no other daemon can reach, such as the demo's.
    pub lease_name: Option<LeaseName>,
    /// How long another daemon waits before it takes the Lease over. The default is 30 seconds.
    pub lease_duration: Span,
    /// Set if the daemon is one of several replicas. It then needs the Lease in every mode, and hands over through it.
    pub replica: Option<Replica>,
    /// The pauses that the log does not have yet. Keep a clone to add to them.
    pub pauses: PendingPauses,
    /// The clock of this process's previous session, if it had one. With it, recorded time does not jump even if the
    /// wall clock has been set since the process started.
    pub clock: Option<RecordedClock>,
    /// Why the store could not be written until now, if it had failed. The session records that as a gap.
    pub store_failure: Option<String>,
}

impl SessionOptions {
    /// The options for a process's first session, with the default Lease.
    pub fn new(settings: Settings) -> SessionOptions {
        SessionOptions {
            settings,
            lease_name: Some(LeaseName::default()),
            lease_duration: DEFAULT_LEASE_DURATION,
            replica: None,
            pauses: PendingPauses::default(),
            clock: None,
            store_failure: None,
        }
    }
}

/// Why a session cannot go on. Drop it; a new one can start once the store has been opened again.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SessionError {
    /// The log could not be written.
    #[error(transparent)]
    Store(#[from] driftlog_store::Error),
    /// The API server's address leads to another cluster than the one that the store records.
    #[error("the API server now belongs to cluster {uid}")]
    OtherCluster {
        /// The uid of the other cluster's `kube-system` namespace.
        uid: String,
    },
}

/// One stretch of recording, from opening the store until it is closed or fails.
///
/// Its driver calls [`push`](Session::push) with whatever happens, calls [`step`](Session::step) when the
/// [`deadline`](Session::deadline) has come, and carries out the effects that `step` returns.
pub struct Session {
    phase: Phase,
    settings: Settings,
    clock: RecordedClock,
    recorder: Recorder,
    redactor: Redactor,
    /// The events that no step has taken yet.
    queue: EventQueue,
    /// The inputs that the next batch begins with.
    batch: Vec<Input>,
    handovers: Handovers,
    thinning: Thinning,
    orders: OrderProgress,
    lease: LeaseTracker,
    pauses: PendingPauses,
    commits: CommitSchedule,
    logger: DecisionLogger,
    writes_in_flight: usize,
    /// Whether the handover that was last offered to the other replicas may be out of date.
    is_handover_stale: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Phase {
    /// The first batch is not on disk yet, and nothing is watched.
    Starting,
    Running,
    /// A stop was requested. Recording goes on until every write is answered, or until this steady time.
    Stopping {
        deadline: Span,
    },
    /// The last batch is recorded, and only [`Session::close`] is left.
    Stopped,
}

/// The things that one call of [`Session::step`] can do.
enum Step {
    Wait,
    Start,
    Commit(Commit),
    RecordOrders,
    ConfirmOrders,
    Stop,
    Reload,
    RecordBatch,
}

impl Session {
    /// Prepares a session on a store that was just opened. Nothing is written before the first step.
    ///
    /// To read the views that the session saves, take [`Writer::view_reader`] first.
    pub fn new(
        writer: Writer,
        recovery: Recovery,
        options: SessionOptions,
        now: ClockReading,
    ) -> (Session, Vec<Effect>) {
        start::log_recovery(&recovery);
        let batch = start::first_inputs(&options, &recovery);
        let SessionOptions { settings, lease_name, lease_duration, replica, pauses, clock, .. } = options;

        let last_recorded = (writer.next_seq() > 1).then(|| recovery.state.time());
        let mut clock = clock.unwrap_or_else(|| RecordedClock::start(last_recorded, now));
        clock.advance(now);

        let mut lease = LeaseTracker::new(lease_name, lease_duration, writer.manifest().id.clone(), replica);
        let effects = Vec::from_iter(lease.apply_settings(&settings, now.steady));

        let session = Session {
            phase: Phase::Starting,
            clock,
            redactor: writer.redactor().with(settings.redact.clone()),
            logger: DecisionLogger::resume(recovery.state.ledger()),
            thinning: Thinning::new(&settings, &recovery.state, now.steady),
            recorder: Recorder::new(writer, recovery.state),
            queue: EventQueue::new(&settings),
            settings,
            batch,
            handovers: Handovers::default(),
            orders: OrderProgress::Idle,
            lease,
            pauses,
            commits: CommitSchedule::new(now.steady),
            writes_in_flight: 0,
            is_handover_stale: true,
        };
        (session, effects)
    }

    /// Queues an event for the next steps.
    pub fn push(&mut self, event: Event) {
        match event {
            // The Lease's status skips the queue, because the session may be waiting for it.
            Event::Lease(status) => self.batch.extend(self.lease.take_status(status, self.recorder.state().ledger())),
            Event::Observed(observation) => {
                self.handovers.translate(observation, &self.settings, |it| self.queue.push(Event::Observed(it)));
            }
            event => self.queue.push(event),
        }
    }

    /// Whether less than one full batch is queued. To keep memory bounded, push observations and orders only then.
    pub fn has_room(&self) -> bool {
        self.queue.has_room()
    }

    /// The steady time at which the next step is due. It has passed already while there is work to do.
    pub fn deadline(&self) -> Span {
        if self.phase == Phase::Starting {
            return self.lease.awaited_until().unwrap_or(Span::ZERO);
        }
        let commit = self.commits.deadline();
        if let Some(until) = self.lease.awaited_until() {
            return until.min(commit);
        }

        let has_work = !self.queue.is_empty() || !self.batch.is_empty() || !matches!(self.orders, OrderProgress::Idle);
        if has_work {
            return Span::ZERO;
        }
        let timer = self.recorder.next_timer().map(|time| self.clock.steady_time_of(time));
        let deadlines = [timer, self.clock.next_correction(), self.thinning.deadline(), self.stop_at()];
        deadlines.into_iter().flatten().fold(commit, Span::min)
    }

    /// Does the one thing that is most urgent, and returns the effects to carry out before the next step.
    ///
    /// `on_entry` sees each entry as it is appended to the log. A step records the engine's work for at most one batch
    /// of events, so a write never waits behind a later batch. Calling this before the deadline does no harm.
    pub fn step(&mut self, now: ClockReading, mut on_entry: impl FnMut(&Entry)) -> Result<Vec<Effect>, SessionError> {
        self.clock.advance(now);
        self.batch.extend(self.lease.stop_waiting_if_due(now.steady));

        match self.next_step(now.steady) {
            Step::Wait => Ok(Vec::new()),
            Step::Start => self.start(&mut on_entry),
            Step::Commit(commit) => Ok(vec![Effect::Committed(self.commit(commit)?)]),
            Step::RecordOrders => self.record_orders(&mut on_entry),
            Step::ConfirmOrders => self.confirm_orders(),
            Step::Stop => self.stop(&mut on_entry),
            Step::Reload => Ok(self.reload()),
            Step::RecordBatch => self.record_next_batch(&mut on_entry),
        }
    }

    /// Lists the steps from the most urgent to the least.
    fn next_step(&self, now: Span) -> Step {
        let awaits_lease = self.lease.awaited_until().is_some();
        match self.phase {
            Phase::Stopped => return Step::Wait,
            Phase::Starting if awaits_lease => return Step::Wait,
            Phase::Starting => return Step::Start,
            Phase::Running | Phase::Stopping { .. } => {}
        }
        if let Some(commit) = self.commits.due(now) {
            return Step::Commit(commit);
        }
        match self.orders {
            OrderProgress::Taken(_) => return Step::RecordOrders,
            OrderProgress::Recorded { .. } => return Step::ConfirmOrders,
            OrderProgress::Idle => {}
        }
        if awaits_lease {
            Step::Wait
        } else if self.stop_at().is_some_and(|time| time <= now) {
            Step::Stop
        } else if matches!(self.queue.front(), Some(Event::Reload(_))) {
            Step::Reload
        } else {
            Step::RecordBatch
        }
    }

    /// Switches to the settings at the front of the queue. The next batch records them, so that the watches have the
    /// new redaction before the engine spends time on the new rules.
    fn reload(&mut self) -> Vec<Effect> {
        let Some(Event::Reload(settings)) = self.queue.pop() else { return Vec::new() };
        if *settings == self.settings {
            tracing::info!("the configuration is unchanged");
            return Vec::new();
        }
        self.settings = *settings;
        self.redactor = self.redactor.with(self.settings.redact.clone());
        self.queue.apply_settings(&self.settings);
        self.thinning.apply_settings(&self.settings, self.recorder.state(), self.clock.steady(), &mut self.batch);
        plan::log_overridden_exclusions(&self.settings);
        self.batch.push(inputs::settings_input(&self.settings));

        let mut effects = vec![Effect::UpdateWatches { plan: watch_plan(&self.settings) }];
        effects.extend(self.lease.apply_settings(&self.settings, self.clock.steady()));
        effects
    }

    fn begin_stopping(&mut self) {
        if self.phase == Phase::Running {
            self.phase = Phase::Stopping { deadline: clock::after(self.clock.steady(), STOP_TIMEOUT) };
        }
    }

    /// The steady time at which to record the last batch, once a stop has been requested.
    fn stop_at(&self) -> Option<Span> {
        match self.phase {
            Phase::Stopping { .. } if self.writes_in_flight == 0 => Some(Span::ZERO),
            Phase::Stopping { deadline } => Some(deadline),
            _ => None,
        }
    }

    /// Records the last batch. It marks every watch as down, so the engine asks for nothing more. The commands that
    /// it holds for that reason are not worth a log line.
    fn stop(&mut self, on_entry: &mut dyn FnMut(&Entry)) -> Result<Vec<Effect>, SessionError> {
        self.thinning.release_all(self.recorder.state(), &mut self.batch);
        self.batch.push(Notice::Stopped.into());
        self.recorder.record(self.clock.now(), std::mem::take(&mut self.batch), on_entry)?;
        self.phase = Phase::Stopped;
        Ok(Vec::new())
    }

    /// Whether the session has finished after an [`Event::Stop`], and is ready for [`Session::close`].
    pub fn is_stopped(&self) -> bool {
        self.phase == Phase::Stopped
    }

    /// Makes everything durable, saves the views, closes the store, and returns the head of its log.
    pub fn close(self) -> Result<Head, driftlog_store::Error> {
        self.recorder.close()
    }

    /// The objects, findings and commands after the last batch.
    pub fn state(&self) -> &State {
        self.recorder.state()
    }

    /// The settings that are in force.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Redacts with the store's key and the settings in force. Every object and error message must pass through it
    /// before the session gets it.
    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// The clock that gives each batch its time.
    pub fn clock(&self) -> &RecordedClock {
        &self.clock
    }
}
