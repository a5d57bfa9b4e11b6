//! Runs one session: feeds it from the channels, steps it on the real clock, and carries out its effects.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, never, select_biased};
use driftlog_adapters::{ClockReading, Delivery, MAX_DELIVERIES, Plan, Watches};
use driftlog_engine::ReadRequest;
use driftlog_store::archive::Uploader;
use driftlog_store::{Head, Recovery, Store, Writer};
use tokio::task::JoinSet;

use super::archiver::Archiver;
use super::gathering::Gathering;
use super::lease_task::LeaseTask;
use super::order_channel::{OrderReply, SessionRequest};
use super::process::Process;
use super::{CHANNEL_CAPACITY, Instruction};
use crate::control::Health;
use crate::{
    DecisionLine, Effect, Error, Event, Orders, PendingWrite, Session, SessionError, SessionOptions, Tone,
    describe_modes,
};

/// How often the loop wakes while the gauges have not been brought up to date.
const RETRY_GAUGES_EVERY: Duration = Duration::from_secs(1);

/// What a session's own tasks send it. Each session has its own channel, so nothing stale reaches the next one.
enum Message {
    /// The watches deliver only so much until this is dropped.
    Observed(Delivery),
    Other(Event),
}

struct Driver<'a, 'b> {
    process: &'a mut Process<'b>,
    session: Session,
    sender: Sender<Message>,
    messages: Receiver<Message>,
    /// These three end when they are dropped.
    watches: Option<Watches>,
    lease: Option<LeaseTask>,
    archiver: Option<Archiver>,
    /// The reads and writes in flight.
    requests: JoinSet<()>,
    /// The callers who wait for a reply, by the id of their orders.
    callers: HashMap<u64, OrderReply>,
    last_order_id: u64,
    are_gauges_stale: bool,
    gathering: Gathering,
}

/// Runs a session on a store that was just opened, until it stops or fails.
pub(super) fn run_session(process: &mut Process, mut writer: Writer, recovery: Recovery) -> Result<(), Error> {
    if process.options.archive.is_some() {
        writer.seal_every(process.options.archive_every);
    }
    process.views.set_reader(writer.view_reader());
    let options = session_options(process);
    let last_recorded = (writer.next_seq() > 1).then(|| recovery.state.time());
    let (session, effects) = Session::new(writer, recovery, options, process.daemon.connection.read_clocks());
    process.audit.read_with(session.redactor().clone(), last_recorded);
    let (sender, messages) = crossbeam_channel::bounded(MAX_DELIVERIES + CHANNEL_CAPACITY);
    let mut driver = Driver {
        process,
        session,
        sender,
        messages,
        watches: None,
        lease: None,
        archiver: None,
        requests: JoinSet::new(),
        callers: HashMap::new(),
        last_order_id: 0,
        are_gauges_stale: false,
        gathering: Gathering::new(Instant::now()),
    };

    let outcome = driver.run(effects);
    driver.process.clock = Some(driver.session.clock().clone());
    outcome?;

    let head = driver.close()?;
    tracing::info!(%head, "stopped");
    Ok(())
}

fn session_options(process: &Process) -> SessionOptions {
    let store_failure = match process.health.get() {
        Health::StoreFailed { cause, .. } => Some(cause),
        _ => None,
    };
    SessionOptions {
        settings: process.options.settings.clone(),
        lease_name: Some(process.options.lease_name.clone()),
        lease_duration: process.options.lease_duration,
        replica: process.desk.replica.clone(),
        pauses: process.desk.pauses.pending(),
        clock: process.clock.clone(),
        store_failure,
    }
}

impl Driver<'_, '_> {
    fn run(&mut self, first_effects: Vec<Effect>) -> Result<(), Error> {
        self.carry_out(first_effects)?;
        while !self.session.is_stopped() {
            self.receive();

            self.process.metrics.set_busy(true);
            let outcome = self.step().and_then(|effects| self.carry_out(effects));
            self.process.metrics.set_busy(false);
            outcome?;
        }
        Ok(())
    }

    /// Waits for an event or for the session's deadline. The channels are listed from the most urgent to the least.
    fn receive(&mut self) {
        let mut timeout = Duration::from(self.session.deadline()).saturating_sub(ClockReading::local().steady.into());
        if self.are_gauges_stale {
            timeout = timeout.min(RETRY_GAUGES_EVERY);
        }
        let has_room = self.session.has_room();
        // Until the first batch is on disk, orders stay in their channel. If the store fails, they are refused there.
        let takes_orders = has_room && self.watches.is_some();
        let lease = self.lease.as_ref().map_or_else(never, LeaseTask::statuses);
        let orders = if takes_orders { self.process.orders.clone() } else { never() };
        let messages = if has_room { self.messages.clone() } else { never() };
        let audited = if takes_orders { self.process.audit.writes.clone() } else { never() };

        let began = Instant::now();
        select_biased! {
            recv(self.process.daemon.instructions) -> instruction => {
                self.push_instruction(instruction.unwrap_or(Instruction::Stop));
            },
            recv(lease) -> status => match status {
                Ok(status) => self.session.push(Event::Lease(status)),
                // The task has panicked, and its supervision stops the daemon.
                Err(_) => self.lease = None,
            },
            recv(orders) -> request => {
                // Orders are checked against what has been observed so far, so that goes first.
                self.push_waiting_messages();
                match request {
                    Ok(SessionRequest::Orders(orders, reply)) => self.push_orders(orders, reply),
                    Ok(SessionRequest::Inspect(look)) => look(self.session.state()),
                    Err(_) => {}
                }
            },
            recv(messages) -> message => {
                if let Ok(message) = message {
                    let pause = self.gathering.pause_after_wait(began, Instant::now());
                    if let (Some(pause), Message::Observed(_)) = (pause, &message) {
                        std::thread::sleep(pause);
                    }
                    self.push_message(message);
                }
                self.push_waiting_messages();
            },
            recv(audited) -> writes => writes.into_iter().for_each(|writes| self.session.push(Event::Audited(writes))),
            default(timeout) => {},
        }
    }

    fn push_instruction(&mut self, instruction: Instruction) {
        match instruction {
            Instruction::Reload(settings) => {
                self.process.set_settings((*settings).clone());
                self.session.push(Event::Reload(settings));
            }
            Instruction::Stop => {
                self.process.is_stopping = true;
                self.session.push(Event::Stop);
            }
        }
    }

    fn push_orders(&mut self, orders: Orders, reply: OrderReply) {
        self.last_order_id += 1;
        self.callers.insert(self.last_order_id, reply);
        self.session.push(Event::Orders(Orders { id: self.last_order_id, ..orders }));
    }

    fn push_waiting_messages(&mut self) {
        while self.session.has_room()
            && let Ok(message) = self.messages.try_recv()
        {
            self.push_message(message);
        }
        // One chunk goes along with each batch, so that a stream of events that never pauses does not starve them.
        if let Ok(writes) = self.process.audit.writes.try_recv() {
            self.session.push(Event::Audited(writes));
        }
    }

    fn push_message(&mut self, message: Message) {
        self.session.push(match message {
            Message::Observed(delivery) => {
                self.gathering.count_event(Instant::now());
                Event::Observed(delivery.observation)
            }
            Message::Other(event) => event,
        });
    }

    fn step(&mut self) -> Result<Vec<Effect>, Error> {
        let Process { daemon, metrics, cluster, options, notifier, .. } = &mut *self.process;
        let mut has_changed = self.are_gauges_stale;
        let outcome = self.session.step(daemon.connection.read_clocks(), |entry| {
            has_changed |= metrics.count(entry);
            notifier.follow(entry);
        });
        let effects = outcome.map_err(|error| match error {
            SessionError::Store(error) => Error::Store(error),
            SessionError::OtherCluster { uid } => {
                Error::OtherCluster { server: cluster.server.clone(), uid, store_dir: options.store_dir.clone() }
            }
        })?;
        self.are_gauges_stale = !metrics.update_gauges(self.session.state(), has_changed);
        Ok(effects)
    }

    fn carry_out(&mut self, effects: Vec<Effect>) -> Result<(), Error> {
        while self.requests.try_join_next().is_some() {}
        for effect in effects {
            match effect {
                Effect::StartWatches { plan, head } => self.start_recording(plan, head)?,
                Effect::UpdateWatches { plan } => self.update_watches(plan),
                Effect::Ready => self.process.metrics.set_ready(),
                Effect::Read(read) => self.send_read(read),
                Effect::Write(write) => self.send_write(write),
                Effect::KeepLease(elector) => {
                    self.lease = Some(LeaseTask::start(self.process.daemon, elector, self.process.desk.replica.clone()))
                }
                Effect::DropLease => self.lease = None,
                Effect::Committed(_) => {}
                Effect::Reply { id, result } => {
                    if let Some(caller) = self.callers.remove(&id) {
                        _ = caller.send(result);
                    }
                }
                Effect::Notify(finding) => self.process.notifier.notify(&finding, self.session.state()),
                Effect::Log(line) => log(line),
            }
        }
        self.process.notifier.catch_up(self.session.state());
        Ok(())
    }

    fn start_recording(&mut self, plan: Plan, head: Head) -> Result<(), Error> {
        self.archiver = self.start_archiver()?;

        let Process { daemon, cluster, options, health, .. } = &*self.process;
        health.set(Health::Recording);
        let modes = describe_modes(self.session.settings());
        tracing::info!(%head, "recording {} into {}, in {modes}", cluster.server, options.store_dir.display());

        let _runtime = daemon.network.handle().enter();
        let sender = self.sender.clone();
        let deliver = move |delivery| _ = sender.send(Message::Observed(delivery));
        let redactor = self.session.redactor().clone();
        let namespaces = &self.session.settings().namespaces;
        let connection = daemon.connection.clone();
        self.watches = Some(Watches::start_in(namespaces, connection, redactor, cluster.uid.clone(), plan, deliver));
        Ok(())
    }

    fn start_archiver(&self) -> Result<Option<Archiver>, Error> {
        let Process { options, metrics, .. } = &*self.process;
        let Some(archive) = &options.archive else { return Ok(None) };
        let uploader = Uploader::new(archive.clone(), Store::open(&options.store_dir)?);

        let sender = self.sender.clone();
        let report = move |predecessor| _ = sender.send(Message::Other(Event::Predecessor(predecessor)));
        let report = self.session.state().ledger().predecessor().is_none().then_some(report);
        Archiver::start(uploader, options.archive_every.into(), metrics.clone(), report).map(Some)
    }

    fn update_watches(&self, plan: Plan) {
        self.process.audit.read_with(self.session.redactor().clone(), None);
        if let Some(watches) = &self.watches {
            watches.redact_with(self.session.redactor().clone());
            watches.follow_in(&self.session.settings().namespaces, plan);
        }
        tracing::info!("the configuration is reloaded, in {}", describe_modes(self.session.settings()));
    }

    fn send_read(&mut self, read: ReadRequest) {
        let connection = self.process.daemon.connection.clone();
        let redactor = self.session.redactor().clone();
        self.spawn_request(async move { Event::Reading(connection.read(&read, &redactor).await) });
    }

    fn send_write(&mut self, write: PendingWrite) {
        let connection = self.process.daemon.connection.clone();
        let redactor = self.session.redactor().clone();
        self.spawn_request(async move {
            write.wait_for_handover().await;
            let request = write.request();
            let answer = match write.refusal(ClockReading::local()) {
                Some(refusal) => refusal,
                None => connection.write(request, &redactor).await,
            };
            Event::Answer { remedy: request.remedy.clone(), command: request.command, answer }
        });
    }

    fn spawn_request(&mut self, request: impl Future<Output = Event> + Send + 'static) {
        let sender = self.sender.clone();
        let task = async move { _ = sender.send(Message::Other(request.await)) };
        self.requests.spawn_on(task, self.process.daemon.network.handle());
    }

    fn close(mut self) -> Result<Head, Error> {
        // A task that waits for room in this channel would keep the network thread from ending the others.
        drop(self.messages);
        self.process.daemon.network.handle().block_on(self.requests.shutdown());
        Ok(self.session.close()?)
    }
}

fn log(DecisionLine { tone, event, id, rule, text }: DecisionLine) {
    match tone {
        Tone::Bad | Tone::Doubtful => tracing::warn!(%rule, %id, "{event}: {text}"),
        Tone::Plain | Tone::Good => tracing::info!(%rule, %id, "{event}: {text}"),
    }
}
