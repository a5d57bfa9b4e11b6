//! One stretch of recording, from opening the store to closing it or to its failure.

use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender, select_biased};
use driftlog_adapters::{Observation, Watches};
use driftlog_engine::{
    Answer, Decision, Entry, Finding, Input, Notice, Order, Outcome, Redactor, Settings, Span, Time,
};
use driftlog_store::{Head, Recorder, Recovery, Store, Writer};
use tokio::task::JoinSet;

use super::archiver::Archiver;
use super::clock::Clock;
use super::control::Orders;
use super::handover::Handovers;
use super::health::Condition;
use super::inputs;
use super::lease::Holding;
use super::narrator::{Narrator, News};
use super::opening::{self, modes};
use super::orders::{describe, objection};
use super::{Daemon, Instruction, Message, message_channel};
use crate::cli::archive::Uploader;
use crate::cli::exit::Environment;

/// What a crash loses of this is watched again from the last durable position.
const COMMIT_WITHIN: Span = Span::millis(900);
const HEAD_EVERY: Span = Span::minutes(10);
/// How long a stop waits for answers to the writes in flight.
const STOP_WITHIN: Span = Span::seconds(5);
/// How often the loop wakes while the metrics are behind, or recorded time is being slewed.
const CATCH_UP_EVERY: Span = Span::seconds(1);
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
    store: Store,
    lease: Holding,
    _archiver: Option<Archiver>,
    /// The reads and writes in flight.
    tasks: JoinSet<()>,
    sender: Sender<Message>,
    messages: Receiver<Message>,
    batch: Vec<Input>,
    writes_in_flight: usize,
    are_metrics_behind: bool,
    commit_at: Option<Time>,
    head_at: Time,
    stop_at: Option<Time>,
}

impl<'a> Session<'a> {
    /// The watches start only once the first batch is on disk, so a store that keeps failing costs the server nothing.
    pub fn open(daemon: &'a mut Daemon, mut writer: Writer, recovery: Recovery) -> Result<Session<'a>> {
        opening::log_recovery(&recovery);
        let recorded = (writer.next_seq() > 1).then(|| recovery.state.time());
        let now = daemon.clock.get_or_insert_with(|| Clock::start(recorded, daemon.connection.clone())).now();
        let redactor = writer.redactor().with(daemon.settings.redact.clone());
        let plan = opening::resuming_plan(&daemon.settings, &recovery.state);
        let mut first = inputs::opening(&daemon.settings);
        first.extend(opening::gap(daemon.health.get(), &recovery));
        first.extend(recovery.lost.clone().map(|cause| Notice::RecordsLost { cause }.into()));
        daemon.pauses.follow(&daemon.settings);

        let (store, (sender, messages), mut lease) = (Store::open(&daemon.dir)?, message_channel(), Holding::default());
        let standing = lease.follow(daemon, &daemon.settings, &store.manifest().id, reporter(&sender, Notice::Lease));
        first.extend(standing.map(|standing| Notice::Lease(standing).into()));
        daemon.archive.iter().for_each(|_| writer.seal_every(daemon.args.archive_every));
        let (mut narrator, mut news) = (Narrator::knowing(recovery.state.ledger()), Vec::new());
        let (mut recorder, mut ended) = (Recorder::new(writer, recovery.state), Vec::new());
        let requests = recorder.record(now, first, |entry| {
            daemon.metrics.count(entry);
            news.extend(narrator.tell(entry));
            ended.extend(findings_of(entry).filter(|it| it.resolved_at.is_some()).cloned());
        })?;
        let head = recorder.writer().mark_head()?;
        daemon.health.set(Condition::Recording);
        news.iter().for_each(News::log);
        let state = recorder.state();
        daemon.metrics.look_at(state, true);
        ended.iter().chain(state.ledger().findings()).for_each(|finding| daemon.notifier.tell(finding, state));
        let archiver = daemon.archive.clone().map(|bucket| {
            let cite = state.ledger().predecessor().is_none().then(|| reporter(&sender, Notice::Continues));
            Archiver::start(
                Uploader::new(bucket, store.clone()),
                daemon.args.archive_every.into(),
                daemon.metrics.clone(),
                cite,
            )
        });
        let Daemon { cluster, dir, settings, connection, runtime, .. } = &*daemon;
        tracing::info!(%head, "recording {} into {}, in {}", cluster.server, dir.display(), modes(settings));
        opening::log_leftovers(recorder.state().ledger());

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
            store,
            lease,
            _archiver: archiver.transpose()?,
            tasks: JoinSet::new(),
            sender,
            messages,
            batch: Vec::new(),
            writes_in_flight: 0,
            are_metrics_behind: false,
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
            self.daemon.metrics.set_busy(true);
            let stepped = self.step().and_then(|()| self.keep_durable());
            self.daemon.metrics.set_busy(false);
            stepped?;
        }
        let head = self.close()?;
        tracing::info!(%head, "stopped");
        Ok(())
    }

    /// Waits for the next message or deadline, and takes all that is waiting into one batch.
    fn receive(&mut self) -> Result<()> {
        let now = self.daemon.now();
        let is_slewing = self.daemon.clock.as_ref().is_some_and(|clock| clock.offset() != 0);
        let catch_up_at = (is_slewing || self.are_metrics_behind).then(|| now + CATCH_UP_EVERY);
        let deadlines = [self.recorder.next_timer(), self.commit_at, self.stop_at, catch_up_at];
        let patience = Duration::from(deadlines.into_iter().flatten().fold(self.head_at, Time::min) - now);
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
                    self.daemon.metrics.is_surveyed.store(true, Ordering::Relaxed);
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
        let now = self.daemon.now();
        let recorded_offset = self.recorder.state().ledger().time_of_day(now).micros() - now.micros();
        let offset = self.daemon.clock.as_ref().and_then(|clock| clock.offset_unless(recorded_offset));
        self.batch.extend(offset.map(|micros| Notice::ClockOffset { micros }.into()));

        let mut findings = Vec::new();
        let mut has_changed = self.are_metrics_behind;
        let requests = self.recorder.record(now, std::mem::take(&mut self.batch), |entry| {
            self.narrator.tell(entry).iter().for_each(|news| news.log());
            has_changed |= self.daemon.metrics.count(entry);
            findings.extend(findings_of(entry).cloned());
        })?;
        self.are_metrics_behind = !self.daemon.metrics.look_at(self.recorder.state(), has_changed);
        findings.iter().for_each(|finding| self.daemon.notifier.tell(finding, self.recorder.state()));
        while self.tasks.try_join_next().is_some() {}
        requests.into_iter().for_each(|request| self.send(request));
        Ok(())
    }

    fn send(&mut self, request: Decision) {
        let (connection, redactor, sender) =
            (self.daemon.connection.clone(), self.redactor.clone(), self.sender.clone());
        self.writes_in_flight += usize::from(matches!(request, Decision::Write(_)));
        let tenure = self.lease.tenure();
        let pauses = self.daemon.pauses.clone();
        let exchange = async move {
            let notice = match request {
                Decision::Read(read) => Notice::Reading(connection.read(&read, &redactor).await),
                Decision::Write(write) => {
                    // The engine may not have heard of these yet, as when the process was frozen or a batch was long.
                    let answer = if !tenure.allows_a_write() {
                        Answer::new(Outcome::Conflict, None, "not sent: the Lease was about to lapse")
                    } else if pauses.stop_writes_of(&write.case.rule) {
                        Answer::new(Outcome::Conflict, None, "not sent: a person had just paused the rule")
                    } else {
                        connection.write(&write, &redactor).await
                    };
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
        let standing =
            self.lease.follow(self.daemon, &settings, &self.store.manifest().id, reporter(&self.sender, Notice::Lease));
        self.batch.extend(standing.map(|standing| Notice::Lease(standing).into()));
        tracing::info!("the configuration is reloaded, in {}", modes(&settings));
        self.daemon.pauses.follow(&settings);
        self.daemon.settings = settings;
    }

    /// All the orders are taken or none, and the caller hears of it only once they are on disk.
    fn obey(&mut self, Orders { actions, by, reason, done }: Orders) -> Result<()> {
        self.step()?;
        let refusal = objection(&actions, self.recorder.state().ledger());
        if refusal.is_none() && !actions.is_empty() {
            let reason = self.redactor.text(&reason).into_owned();
            for action in actions {
                let order = Order { action, by: by.clone(), reason: reason.clone() };
                tracing::info!("{}", describe(&order));
                self.batch.push(Notice::Order(order).into());
            }
            self.step()?;
            // With a frame after them, damage to the orders cannot pass for a write that a crash cut short.
            self.recorder.writer().mark_head()?;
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

/// For a task beside the session to have something recorded.
fn reporter<T>(sender: &Sender<Message>, notice: fn(T) -> Notice) -> impl Fn(T) + use<T> {
    let sender = sender.clone();
    move |news| _ = sender.send(Message::Answered(notice(news)))
}

fn findings_of(entry: &Entry) -> impl Iterator<Item = &Finding> {
    entry
        .decisions
        .iter()
        .filter_map(|decision| if let Decision::Finding(finding) = decision { Some(&**finding) } else { None })
}
