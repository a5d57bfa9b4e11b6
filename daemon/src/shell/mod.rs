//! Runs sessions against a real cluster, disk and clock.
//!
//! The thread that calls [`Daemon::run`] owns the session, and so the engine and the log. A second thread runs tokio
//! for everything that waits on the network, so that none of it waits for a long batch.
//!
//! ```text
//! signals, reloads ─┐
//! the Lease ────────┤ bounded
//! socket, TLS port ─┤ channels ─▶ driver.rs ─▶ Session ─▶ effects ─▶ watches, reads, writes, notifications
//! audit events ─────┤
//! watches, answers ─┘
//! ```

mod access;
mod archiver;
mod audit;
mod config_poller;
mod control_server;
mod driver;
mod flag_file;
mod gateway;
mod gathering;
mod health;
mod identify;
mod lease_task;
mod locked_store;
mod metrics;
mod network_thread;
mod notify;
mod options;
mod order_channel;
mod order_desk;
mod pauses;
mod process;
mod signals;
mod supervision;
mod tls_port;
mod view_server;

use std::net::SocketAddr;
use std::sync::Arc;

pub use access::Refusal;
use access::Reviewer;
use audit::AuditInbox;
use crossbeam_channel::Receiver;
use driftlog_adapters::server::{Access, Server};
use driftlog_adapters::{ClockReading, Connection, Replica, Target};
use driftlog_engine::{Settings, Time};
pub use gateway::Gateway;
use health::SharedHealth;
use metrics::{FailingObjects, Metrics, MetricsSite};
use network_thread::NetworkThread;
use notify::Notifier;
pub use options::{AuditOptions, AuditParser, AuditWebhook, ConfigLoader, ConfigRead, DaemonOptions, ServeOptions};
use order_desk::OrderDesk;
use pauses::Pauses;
use process::Process;
use supervision::Supervision;
use view_server::ViewServer;

use crate::Error;

/// The capacity of a channel, besides what watches deliver. When a channel is full, the network thread waits. The
/// session's thread never waits for room.
const CHANNEL_CAPACITY: usize = 1024;

/// A request that applies to the whole process, whether or not a session is running.
enum Instruction {
    Reload(Box<Settings>),
    Stop,
}

/// The daemon behind `driftlog run`. A process has at most one, since it takes over the signal handlers.
pub struct Daemon {
    connection: Connection,
    instructions: Receiver<Instruction>,
    supervision: Supervision,
    health: SharedHealth,
    network: NetworkThread,
}

impl Daemon {
    /// Starts the network thread, listens for signals, and reads the kubeconfig. It does not wait for the cluster.
    ///
    /// `settings` is the configuration at the start. If it came from a file, `loader` reads that file again.
    pub fn connect(target: &Target, settings: &Settings, loader: Option<ConfigLoader>) -> Result<Daemon, Error> {
        let network = NetworkThread::start()?;
        let (sender, instructions) = crossbeam_channel::bounded(CHANNEL_CAPACITY);
        let supervision = Supervision::new(sender.clone());

        let runtime = network.handle();
        let hangups = signals::listen(runtime, &supervision, &sender)?;
        let health = SharedHealth::default();
        let reloads = config_poller::run(loader, settings.clone(), hangups, sender, health.clone());
        runtime.spawn(supervision.task("reloads", reloads));

        let connection = runtime.block_on(Connection::begin(target))?;
        Ok(Daemon { connection, instructions, supervision, health, network })
    }

    /// Says that the settings at the start were the last good ones, because the configuration file has this error.
    pub fn note_last_good_config(&self, error: String) {
        tracing::error!(
            "starting on the last good configuration, and sending nothing until the file is mended: {error}"
        );
        self.health.refuse_config(error, true);
    }

    /// The API server's address, from which the caller can name a store.
    pub fn server(&self) -> &str {
        self.connection.server()
    }

    /// Records the cluster until SIGTERM or SIGINT, or until a failure that waiting cannot fix.
    pub fn run(self, mut options: DaemonOptions) -> Result<(), Error> {
        // The probes are answered before anything waits for the cluster, or for a login to it.
        let health = self.health.clone();
        let metrics = Arc::new(Metrics::default());
        let views = ViewServer::new();
        if let Some(address) = options.listen {
            let site = MetricsSite {
                metrics: metrics.clone(),
                health: health.clone(),
                failing: FailingObjects::new(views.clone()),
                store_dir: options.store_dir.clone(),
            };
            self.serve_metrics(address, site)?;
        }

        let audit = AuditInbox::start(&self, options.audit.as_ref())?;

        let Some(cluster) = identify::identify_cluster(&self, &options.store_dir, &mut options.settings)? else {
            tracing::info!("stopped");
            return self.supervision.outcome();
        };
        let replica = options.is_replica.then(Replica::default);
        let notifier = Notifier::start(&self, &options, &cluster, replica.clone(), metrics.clone())?;
        let (order_sender, orders) = order_channel::new(CHANNEL_CAPACITY);
        let desk = OrderDesk {
            reviewer: Reviewer::new(self.connection.clone(), metrics.clone()),
            health: health.clone(),
            orders: order_sender,
            pauses: Pauses::new(options.settings.clone(), options.unknown_rule),
            store_dir: options.store_dir.clone(),
            replica,
            authorizes_socket: options.authorizes_orders,
            recent_refusals: Arc::default(),
        };
        let _tls_port = options.serve.take().map(|serve| tls_port::start(&self, serve, desk.clone())).transpose()?;

        let process = Process {
            daemon: &self,
            options,
            cluster,
            orders,
            desk,
            views,
            health,
            metrics,
            notifier,
            audit,
            clock: None,
            is_stopping: false,
        };
        process.run_sessions()?;
        self.supervision.outcome()
    }

    fn serve_metrics(&self, address: SocketAddr, site: MetricsSite) -> Result<(), Error> {
        let server = Server::bind(address).map_err(Error::cannot(format!("listen on {address}")))?;
        tracing::info!("metrics and probes are at http://{}", server.address());
        self.spawn("metrics and probes", server.run(Access::open(), Arc::new(site)));
        Ok(())
    }

    /// Runs a task on the network thread for as long as the process lives. If it panics, the daemon stops.
    fn spawn(&self, purpose: &'static str, work: impl Future<Output: Send + 'static> + Send + 'static) {
        self.network.handle().spawn(self.supervision.task(purpose, work));
    }
}

/// This machine's time of day.
fn wall_time() -> Time {
    ClockReading::local().wall
}
