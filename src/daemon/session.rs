//! One stretch of recording, from opening the store to closing it or to its failure.

use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender, select_biased};
use driftlog_adapters::{Observation, Watches};
use driftlog_engine::{Decision, Input, Notice, Order, Redactor, Settings, Span, Time};
use driftlog_store::{Head, Recorder, Recovery, Writer};
use tokio::task::JoinSet;

use super::clock::Clock;
use super::control::Orders;
use super::handover::Handovers;
use super::health::Condition;
use super::inputs;
use super::narrator::{Narrator, News};
use super::opening::{self, modes};
use super::orders::{describe, objection};
use super::{Daemon, Instruction, Message, message_channel};
use crate::exit::Environment;

/// What a crash loses of this is watched again from the last durable position.
const COMMIT_WITHIN: Span = Span::millis(900);
const HEAD_EVERY: Span = Span::minutes(10);
/// How long a stop waits for answers to the writes in flight.
const STOP_WITHIN: Span = Span::seconds(5);
const LARGEST_BATCH: usize = 1024;
const HEAVIEST_BATCH: u64 = 4 << 20;
/// Retention acts between batches, so one must fit in the room that it keeps free.
const BATCHES_IN_A_STORE: u64 = 32;

pub(super) struct Session<'a> {
    daemon: &'a mut Daemon,
    recorder: Recorder,
    redactor: Redactor,
    narrator: Narrator,
    watches: Watches,
    handovers: Handovers,
    /// The reads and writes in flight.
    tasks: JoinSet<()>,
    sender: Sender<Message>,
    messages: Receiver<Message>,
    batch: Vec<Input>,
    writes_in_flight: usize,
    commit_at: Option<Time>,
    head_at: Time,
    stop_at: Option<Time>,
}

impl<'a> Session<'a> {
    /// The watches start only once the first batch is on disk, so a store that keeps failing costs the server nothing.
    pub fn open(daemon: &'a mut Daemon, writer: Writer, recovery: Recovery) -> Result<Session<'a>> {
        opening::log_recovery(&recovery);
        let recorded = (writer.next_seq() > 1).then(|| recovery.state.time());
        let now = daemon.clock.get_or_insert_with(|| Clock::start(recorded, daemon.connection.clone())).now();
        let redactor = writer.redactor().with(daemon.settings.redact.clone());
        let plan = opening::resuming_plan(&daemon.settings, &recovery.state);
        let mut first = inputs::opening(&daemon.settings);
        first.extend(opening::gap(daemon.health.get(), &recovery));

        let (mut narrator, mut news) = (Narrator::knowing(recovery.state.ledger()), Vec::new());
        let mut recorder = Recorder::new(writer, recovery.state);
        let requests = recorder.record(now, first, |entry| news.extend(narrator.tell(entry)))?;
        let head = recorder.writer().mark_head()?;
        daemon.health.set(Condition::Recording);
        news.iter().for_each(News::log);
        let Daemon { cluster, dir, settings, connection, runtime, .. } = &*daemon;
        tracing::info!(%head, "recording {} into {}, in {}", cluster.server, dir.display(), modes(settings));
        opening::log_leftovers(recorder.state().ledger());

        let (sender, messages) = message_channel();
        let watches = {
            let (_inside, to_engine) = (runtime.enter(), sender.clone());
            let deliver = move |delivery| _ = to_engine.send(Message::Seen(delivery));
            Watches::start(connection.clone(), redactor.clone(), cluster.uid.clone(), plan, deliver)
        };
        let mut session = Session {
            daemon,
            recorder,
            redactor,
            narrator,
            watches,
            handovers: Handovers::default(),
            tasks: JoinSet::new(),
            sender,
            messages,
            batch: Vec::new(),
            writes_in_flight: 0,
            commit_at: None,
            head_at: now + HEAD_EVERY,
            stop_at: None,
        };
        requests.into_iter().for_each(|request| session.send(request));
        Ok(session)
    }

    pub fn run(mut self) -> Result<()> {
        while self.stop_at.is_none_or(|deadline| self.writes_in_flight > 0 && self.daemon.now() < deadline) {
            self.receive()?;
            self.step()?;
            self.keep_durable()?;
        }
        let head = self.close()?;
        tracing::info!(%head, "stopped");
        Ok(())
    }

    /// Waits for the next message or deadline, and takes all that is waiting into one batch.
    fn receive(&mut self) -> Result<()> {
        let deadlines = [self.recorder.next_timer(), self.commit_at, self.stop_at].into_iter().flatten();
        let patience = Duration::from((deadlines.fold(self.head_at, Time::min) - self.daemon.now()).max(Span::ZERO));
        select_biased! {
            recv(self.daemon.instructions) -> instruction => match instruction {
                Ok(Instruction::Reload(settings)) => self.reload(*settings),
                Ok(Instruction::Stop) | Err(_) => _ = self.stop_at.get_or_insert(self.daemon.now() + STOP_WITHIN),
            },
            recv(self.daemon.orders) -> orders => {
                self.take_waiting(None)?;
                orders.into_iter().try_for_each(|orders| self.obey(orders))?;
            },
            recv(self.messages) -> first => self.take_waiting(first.ok())?,
            default(patience) => {},
        }
        Ok(())
    }

    /// Each message that is taken makes room for another, so only the batch's own limits end a burst.
    fn take_waiting(&mut self, first: Option<Message>) -> Result<()> {
        let max_size = self.daemon.settings.retention.clone().unwrap_or_default().size().0;
        let (messages, mut room) = (self.messages.clone(), HEAVIEST_BATCH.min(max_size / BATCHES_IN_A_STORE));
        for message in first.into_iter().chain(messages.try_iter().take(LARGEST_BATCH)) {
            if let Message::Seen(delivery) = &message {
                room = room.saturating_sub(delivery.observation.bytes() as u64);
            }
            self.take(message)?;
            if room == 0 {
                break;
            }
        }
        Ok(())
    }

    fn take(&mut self, message: Message) -> Result<()> {
        match message {
            Message::Seen(delivery) => {
                if let Observation::OtherCluster { uid } = &delivery.observation {
                    self.recorder.writer().commit()?;
                    let Daemon { cluster, dir, .. } = &self.daemon;
                    let (server, dir) = (&cluster.server, dir.display());
                    let words = format!("{server} is now cluster {uid}, not the one in {dir}; choose another --store");
                    return Err(Environment(words).into());
                }
                if let Observation::Surveyed = &delivery.observation {
                    self.step()?;
                    opening::log_ready(self.recorder.state());
                }
                for observation in self.handovers.arrange(delivery.observation, &self.daemon.settings) {
                    if inputs::is_compared(&observation) {
                        self.step()?;
                    }
                    self.batch.extend(inputs::inputs_of(observation, self.recorder.state()));
                }
            }
            Message::Answered(notice) => {
                self.writes_in_flight -= usize::from(matches!(notice, Notice::Answer { .. }));
                self.batch.push(notice.into());
            }
        }
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        let narrator = &mut self.narrator;
        let requests = self.recorder.record(self.daemon.now(), std::mem::take(&mut self.batch), |entry| {
            narrator.tell(entry).iter().for_each(|news| news.log());
        })?;
        while self.tasks.try_join_next().is_some() {}
        requests.into_iter().for_each(|request| self.send(request));
        Ok(())
    }

    fn send(&mut self, request: Decision) {
        let (connection, redactor, sender) =
            (self.daemon.connection.clone(), self.redactor.clone(), self.sender.clone());
        self.writes_in_flight += usize::from(matches!(request, Decision::Write(_)));
        let exchange = async move {
            let notice = match request {
                Decision::Read(read) => Notice::Reading(connection.read(&read, &redactor).await),
                Decision::Write(write) => {
                    let answer = connection.write(&write, &redactor).await;
                    Notice::Answer { remedy: write.remedy, command: write.command, answer }
                }
                _ => return,
            };
            _ = sender.send(Message::Answered(notice));
        };
        self.tasks.spawn_on(exchange, &self.daemon.runtime);
    }

    fn keep_durable(&mut self) -> Result<()> {
        let (now, writer) = (self.daemon.now(), self.recorder.writer());
        if self.head_at <= now {
            let head = writer.mark_head()?;
            tracing::info!(%head, "keep this head elsewhere to prove the log later with `verify --expect`");
            self.head_at = now + HEAD_EVERY;
        } else if self.commit_at.is_some_and(|deadline| deadline <= now) {
            writer.commit()?;
        }
        self.commit_at = writer.has_uncommitted().then(|| self.commit_at.unwrap_or(now + COMMIT_WITHIN));
        Ok(())
    }

    fn reload(&mut self, settings: Settings) {
        if settings == self.daemon.settings {
            return tracing::info!("the configuration is unchanged");
        }
        self.redactor = self.redactor.with(settings.redact.clone());
        self.watches.redact_with(self.redactor.clone());
        self.watches.follow(opening::plan(&settings));
        self.batch.push(inputs::settings_input(&settings));
        tracing::info!("the configuration is reloaded, in {}", modes(&settings));
        self.daemon.settings = settings;
    }

    /// All the orders are taken or none, and the caller hears of it only once they are on disk.
    fn obey(&mut self, Orders { actions, by, reason, done }: Orders) -> Result<()> {
        self.step()?;
        let refusal = actions.iter().find_map(|action| objection(action, self.recorder.state().ledger()));
        if refusal.is_none() && !actions.is_empty() {
            let reason = self.redactor.text(&reason).into_owned();
            for action in actions {
                let order = Order { action, by: by.clone(), reason: reason.clone() };
                tracing::info!("{}", describe(&order));
                self.batch.push(Notice::Order(order).into());
            }
            self.step()?;
        }
        self.recorder.writer().commit()?;
        _ = done.send(refusal.map_or(Ok(()), Err));
        Ok(())
    }

    fn close(mut self) -> Result<Head> {
        // With no watch left, the engine asks for nothing in this step.
        self.recorder.record(self.daemon.now(), vec![Notice::Stopped.into()], |_| {})?;
        // A task that waits for room in the channel would keep the network thread from ending the others.
        drop(self.messages);
        self.daemon.runtime.block_on(self.tasks.shutdown());
        Ok(self.recorder.close()?)
    }
}
