//! The daemon. One thread owns the engine and the log; another runs all that waits on the network.
//!
//! ```text
//! watches, answers, orders, reloads, signals ─▶ bounded channels ─▶ Session ─▶ Recorder ─▶ reads and writes
//! ```

mod archiver;
mod args;
mod clock;
pub mod control;
mod handover;
pub mod health;
pub mod inputs;
mod lease;
mod metrics;
pub mod narrator;
mod network;
mod notify;
mod opening;
mod orders;
mod pauses;
mod reload;
mod session;
mod startup;
mod supervision;
mod tenure;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
pub use args::Args;
use clock::Clock;
use crossbeam_channel::{Receiver, Sender};
use driftlog_adapters::server::{Access, Server};
use driftlog_adapters::{Bucket, Connection, Delivery, MAX_DELIVERIES};
use driftlog_engine::{Notice, Settings, Time};
use driftlog_store::Cluster;
use health::Health;
use metrics::{Metrics, Probes};
use network::NetworkThread;
use notify::Notifier;
pub use opening::{modes, plan};
use reload::ConfigFile;
use supervision::Supervision;
use tokio::runtime::Handle;
use tokio::signal::unix::{SignalKind, signal};

use crate::cli::exit::Environment;
use crate::cli::global_args::GlobalArgs;

/// Room for all that is not a delivery. When it is full the network thread waits, and the engine's never does.
const OTHER_MESSAGES: usize = 1024;

/// What one session's own tasks report. Its channel ends with it, so nothing stale reaches the next session.
enum Message {
    Seen(Delivery),
    Answered(Notice),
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
    orders: Receiver<control::Orders>,
    pauses: pauses::Pauses,
    health: Health,
    args: Args,
    archive: Option<Bucket>,
    metrics: Arc<Metrics>,
    notifier: Notifier,
    supervision: Supervision,
    /// Set by the first session, so that a later one does not take in a step of the wall clock.
    clock: Option<Clock>,
}

pub fn run(place: &GlobalArgs, args: Args) -> Result<()> {
    // The allocator asks for huge pages, which speed an import up and would add a fifth to the daemon's memory.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
    let (file, mut settings) = ConfigFile::load(args.setup.config.clone(), args.setup.mode)?;
    let archive = args.archive.as_deref().map(Bucket::open).transpose().context("--archive")?;
    let network = NetworkThread::start()?;
    let runtime = network.handle();
    // Signals and probes are answered before anything waits for the cluster, or for a login to it.
    let (instructions, supervision) = listen_for_instructions(&runtime, file)?;
    let connection = runtime.block_on(Connection::begin(&place.target()))?;
    let dir = place.store_of_server(connection.server())?;
    let ((to_engine, orders), health) = (crossbeam_channel::bounded(OTHER_MESSAGES), Health::default());
    let metrics = Arc::new(Metrics::default());
    if let Some(address) = args.listen {
        let server = Server::bind(address).context(Environment(format!("cannot listen on {address}")))?;
        tracing::info!("metrics and probes are at http://{}", server.address());
        let probes = Probes { metrics: metrics.clone(), health: health.clone(), dir: dir.clone() };
        runtime.spawn(supervision.task("metrics and probes", server.run(Access::open(), Arc::new(probes))));
    }
    let Some(cluster) = startup::find_cluster(&runtime, &connection, &dir, &instructions, &mut settings)? else {
        tracing::info!("stopped");
        return supervision.outcome();
    };
    let name = args.cluster_name.clone().or(cluster.uid.clone()).unwrap_or(cluster.server.clone());
    let notifier = Notifier::start(&args, name, connection.clone(), metrics.clone(), &runtime, &supervision)?;
    let daemon = Daemon {
        runtime,
        connection,
        cluster,
        dir,
        settings,
        instructions,
        orders,
        pauses: Default::default(),
        health,
        args,
        archive,
        metrics,
        notifier,
        supervision: supervision.clone(),
        clock: None,
    };
    daemon.record(&to_engine)?;
    supervision.outcome()
}

fn listen_for_instructions(runtime: &Handle, file: ConfigFile) -> Result<(Receiver<Instruction>, Supervision)> {
    let _inside = runtime.enter();
    let listen = |kind| signal(kind).context(Environment("cannot listen for signals".into()));
    // With a handler, a limit on file size fails the write instead of ending the process.
    drop(listen(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
    let (sender, instructions) = crossbeam_channel::bounded(OTHER_MESSAGES);
    let supervision = Supervision::new(sender.clone());
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, sender) = (listen(kind)?, sender.clone());
        runtime.spawn(supervision.task("signals", async move {
            while signals.recv().await.is_some() {
                _ = sender.send(Instruction::Stop);
            }
        }));
    }
    let reload = move |settings| _ = sender.send(Instruction::Reload(Box::new(settings)));
    runtime.spawn(supervision.task("reloads", file.follow(listen(SignalKind::hangup())?, reload)));
    Ok((instructions, supervision))
}

impl Daemon {
    fn now(&mut self) -> Time {
        self.clock.as_mut().map_or_else(crate::cli::time_arg::now, Clock::now)
    }
}

fn message_channel() -> (Sender<Message>, Receiver<Message>) {
    crossbeam_channel::bounded(MAX_DELIVERIES + OTHER_MESSAGES)
}
