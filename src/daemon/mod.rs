//! The daemon. One thread owns the engine and the log; another runs all that waits on the network.
//!
//! ```text
//! watches, answers, orders, reloads, signals ─▶ one bounded channel ─▶ Session ─▶ Recorder ─▶ reads and writes
//! ```

mod clock;
pub mod control;
mod handover;
pub mod inputs;
pub mod narrator;
mod orders;
mod reload;
mod session;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, Sender};
use driftlog_adapters::{Connection, Delivery, MAX_DELIVERIES};
use driftlog_engine::{Mode, Notice, Settings};
use driftlog_store::Cluster;
use reload::ConfigFile;
use session::Session;
pub use session::modes;
use tokio::runtime::Handle;
use tokio::signal::unix::{SignalKind, signal};

use crate::exit::Environment;
use crate::place::{self, Place};

/// Room for all that is not a delivery. When it is full the network thread waits, and the engine's never does.
const OTHER_MESSAGES: usize = 1024;
const FIRST_RETRY: Duration = Duration::from_secs(1);
const SLOWEST_RETRY: Duration = Duration::from_secs(60);

/// What one session's own tasks report. Its channel ends with it, so nothing stale reaches the next session.
enum Message {
    Seen(Delivery),
    Answered(Notice),
    Ordered(control::Orders),
}

/// What holds for the whole process.
enum Instruction {
    Reload(Box<Settings>),
    Stop,
}

struct Daemon {
    runtime: Handle,
    connection: Connection,
    cluster: Cluster,
    dir: PathBuf,
    settings: Settings,
    instructions: Receiver<Instruction>,
}

pub fn run(place: &Place, config: Option<PathBuf>, mode: Option<Mode>) -> Result<()> {
    let (file, settings) = ConfigFile::load(config, mode)?;
    let runtime = start_network_thread()?;
    let connection = runtime.block_on(Connection::open(&place.target()))?;
    let cluster = Cluster::new(runtime.block_on(connection.identify())?, connection.server().into());
    let dir = place.store_of_server(connection.server())?;
    let instructions = listen_for_instructions(&runtime, file)?;
    Daemon { runtime, connection, cluster, dir, settings, instructions }.record()
}

fn start_network_thread() -> Result<Handle> {
    let runtime = place::runtime()?;
    let handle = runtime.handle().clone();
    let spawned = std::thread::Builder::new()
        .name("network".into())
        .spawn(move || runtime.block_on(std::future::pending::<()>()));
    spawned.map(|_| handle).context(Environment("cannot start a thread".into()))
}

fn listen_for_instructions(runtime: &Handle, file: ConfigFile) -> Result<Receiver<Instruction>> {
    let _inside = runtime.enter();
    let listen = |kind| signal(kind).context(Environment("cannot listen for signals".into()));
    let (sender, instructions) = crossbeam_channel::bounded(OTHER_MESSAGES);
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, sender) = (listen(kind)?, sender.clone());
        runtime.spawn(async move {
            while signals.recv().await.is_some() {
                _ = sender.send(Instruction::Stop);
            }
        });
    }
    let reload = move |settings| _ = sender.send(Instruction::Reload(Box::new(settings)));
    runtime.spawn(file.follow(listen(SignalKind::hangup())?, reload));
    Ok(instructions)
}

fn message_channel() -> (Sender<Message>, Receiver<Message>) {
    crossbeam_channel::bounded(MAX_DELIVERIES + OTHER_MESSAGES)
}

impl Daemon {
    /// A store that fails at the start ends the daemon. One that fails later is opened again until it works.
    fn record(mut self) -> Result<()> {
        let mut outcome = Session::open(&mut self)?.run();
        let mut pause = FIRST_RETRY;
        loop {
            let failure = match outcome {
                Err(error) if matches!(error.downcast_ref(), Some(driftlog_store::Error::Io { .. })) => error,
                ended => return ended,
            };
            tracing::error!("nothing is recorded or sent until the store works again: {failure:#}");
            if !self.wait(pause) {
                return Err(failure);
            }
            let began = Instant::now();
            outcome = Session::open(&mut self).and_then(Session::run);
            pause = if began.elapsed() > SLOWEST_RETRY { FIRST_RETRY } else { (pause * 2).min(SLOWEST_RETRY) };
        }
    }

    /// Whether the pause passed without a request to stop.
    fn wait(&mut self, pause: Duration) -> bool {
        let deadline = Instant::now() + pause;
        loop {
            match self.instructions.recv_deadline(deadline) {
                Ok(Instruction::Reload(settings)) => self.settings = *settings,
                Ok(Instruction::Stop) => return false,
                Err(error) => return error.is_timeout(),
            }
        }
    }
}
