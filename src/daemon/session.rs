//! One stretch of recording, from opening the store to closing it or to its failure.

use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender, select_biased};
use driftlog_adapters::{Observation, Plan, Watches};
use driftlog_engine::{Decision, FindingState, Input, Mode, Notice, Order, Redactor, Settings, Span, Time, needs};
use driftlog_store::{Head, Origin, Recorder, Recovery, Tuning, Writer};
use tokio::task::JoinSet;

use super::clock::Clock;
use super::control::{Listener, Orders};
use super::handover::Handovers;
use super::inputs;
use super::narrator::Narrator;
use super::orders::{describe, objection};
use super::{Daemon, Instruction, Message, message_channel};
use crate::exit::Environment;
use crate::output::count;

/// What a crash loses of this is watched again from the last durable position.
const COMMIT_WITHIN: Span = Span::millis(900);
const HEAD_EVERY: Span = Span::minutes(10);
/// How long a stop waits for answers to the writes in flight.
const STOP_WITHIN: Span = Span::seconds(5);
const LARGEST_BATCH: usize = 1024;

pub(super) struct Session<'a> {
    daemon: &'a mut Daemon,
    recorder: Recorder,
    redactor: Redactor,
    clock: Clock,
    narrator: Narrator,
    watches: Watches,
    handovers: Handovers,
    /// The control socket, and the reads and writes in flight.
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
    pub fn open(daemon: &'a mut Daemon) -> Result<Session<'a>> {
        let (writer, recovery) =
            Writer::open(&daemon.dir, Origin::Live, Some(daemon.cluster.clone()), Tuning::default())?;
        log_recovery(&recovery);
        let (redactor, clock) =
            (writer.redactor().with(daemon.settings.redact.clone()), Clock::start(recovery.state.time()));
        let (runtime, connection) = (daemon.runtime.clone(), daemon.connection.clone());
        let _inside = runtime.enter();
        let (sender, messages) = message_channel();
        let (mut tasks, to_engine) = (JoinSet::new(), sender.clone());
        let order = move |orders| _ = to_engine.send(Message::Ordered(orders));
        tasks.spawn(Listener::bind(&daemon.dir)?.serve(connection.clone(), order));

        let (mut plan, to_engine) = (plan(&daemon.settings), sender.clone());
        plan.cursors = recovery.state.ledger().coverage().map(|(scope, seen)| (scope.clone(), seen.clone())).collect();
        let deliver = move |delivery| _ = to_engine.send(Message::Seen(delivery));
        let watches = Watches::start(connection, redactor.clone(), daemon.cluster.uid.clone(), plan, deliver);
        Ok(Session {
            batch: inputs::opening(&daemon.settings),
            daemon,
            narrator: Narrator::knowing(recovery.state.ledger()),
            recorder: Recorder::new(writer, recovery.state),
            redactor,
            clock,
            watches,
            handovers: Handovers::default(),
            tasks,
            sender,
            messages,
            writes_in_flight: 0,
            commit_at: None,
            head_at: clock.now() + HEAD_EVERY,
            stop_at: None,
        })
    }

    pub fn run(mut self) -> Result<()> {
        self.step()?;
        let head = self.recorder.writer().mark_head()?;
        let Daemon { cluster, dir, settings, .. } = &self.daemon;
        tracing::info!(%head, "recording {} into {}, in {}", cluster.server, dir.display(), modes(settings));
        let ledger = self.recorder.state().ledger();
        let open = ledger.findings().filter(|finding| finding.state == FindingState::Open).count();
        if open > 0 {
            let waiting = count(ledger.remedies().filter(|remedy| remedy.awaits_person()).count(), "command");
            tracing::warn!("from the last run: {}, and {waiting} waiting for a person", count(open, "open finding"));
        }
        while self.stop_at.is_none_or(|deadline| self.writes_in_flight > 0 && self.clock.now() < deadline) {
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
        let patience = Duration::from((deadlines.fold(self.head_at, Time::min) - self.clock.now()).max(Span::ZERO));
        select_biased! {
            recv(self.daemon.instructions) -> instruction => match instruction {
                Ok(Instruction::Reload(settings)) => self.reload(*settings),
                Ok(Instruction::Stop) | Err(_) => _ = self.stop_at.get_or_insert(self.clock.now() + STOP_WITHIN),
            },
            recv(self.messages) -> first => {
                let messages = self.messages.clone();
                first.into_iter().chain(messages.try_iter().take(LARGEST_BATCH)).try_for_each(|message| self.take(message))?;
            },
            default(patience) => {},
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
            Message::Ordered(orders) => self.obey(orders)?,
        }
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        let narrator = &mut self.narrator;
        let requests = self.recorder.record(self.clock.now(), std::mem::take(&mut self.batch), |entry| {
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
        let (now, writer) = (self.clock.now(), self.recorder.writer());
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
        self.watches.follow(plan(&settings));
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
        self.recorder.record(self.clock.now(), vec![Notice::Stopped.into()], |_| {})?;
        // A task that waits for room in the channel would keep the network thread from ending the others.
        drop(self.messages);
        self.daemon.runtime.block_on(self.tasks.shutdown());
        Ok(self.recorder.close()?)
    }
}

fn plan(settings: &Settings) -> Plan {
    Plan { needs: needs(settings).cloned().collect(), names: settings.watch.clone(), ..Plan::default() }
}

/// `observe mode, with storage-endpoint in enforce mode`.
pub fn modes(settings: &Settings) -> String {
    let exception = |name| match (settings.mode_of(name), &settings.rule(name).selector) {
        (mode, Some(selector)) if mode > Mode::Observe => Some(format!("{name} in {mode} mode for {selector} only")),
        (mode, _) => (mode != settings.mode).then(|| format!("{name} in {mode} mode")),
    };
    let own: Vec<String> = driftlog_engine::rules().filter_map(|rule| exception(rule.name)).collect();
    format!("{} mode{}{}", settings.mode, if own.is_empty() { "" } else { ", with " }, own.join(" and "))
}

fn log_recovery(recovery: &Recovery) {
    for damage in &recovery.damage {
        if damage.is_torn_tail {
            tracing::info!("the last run ended in mid-write; the unfinished bytes are set aside: {damage}");
        } else {
            tracing::error!("part of the log cannot be read; its bytes are kept, and the rest is served: {damage}");
        }
    }
    if let Some(why) = &recovery.views_rebuilt {
        tracing::info!("the views are rebuilt from the log: {why}");
    }
}
