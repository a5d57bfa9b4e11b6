//! `driftlog run`: the daemon's flags, and how they become its options.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use driftlog_adapters::Bucket;
use driftlog_daemon::{AuditOptions, AuditWebhook, Daemon, DaemonOptions, ServeOptions};
use driftlog_engine::Span;
use driftlog_store::archive::Archive;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::cli::args::as_in_kubectl;
use crate::cli::config::{self, Start};
use crate::cli::global_args::GlobalArgs;
use crate::cli::logging::Style;
use crate::cli::permissions::Setup;
use crate::cli::time_arg;
use crate::render::json;
use crate::serve::port::DaemonPort;

#[derive(clap::Args)]
#[command(mut_arg("namespaces", as_in_kubectl))]
pub struct Args {
    #[command(flatten)]
    setup: Setup,
    /// Keep a copy of the configuration here. If the file is broken at a start, record under the copy and send nothing
    #[arg(long, value_name = "FILE", requires = "config")]
    last_good_config: Option<PathBuf>,
    /// How long another daemon waits before it takes over this one's Lease
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = at_least::<3>)]
    lease_duration: Span,
    /// Serve /metrics, /healthz and /readyz, such as on 127.0.0.1:9464
    #[arg(long, value_name = "IP:PORT")]
    listen: Option<SocketAddr>,
    /// Send open findings to this Alertmanager as alerts. Repeat it for each replica
    #[arg(long, value_name = "URL", env = "DRIFTLOG_ALERTMANAGER", hide_env_values = true, value_delimiter = ' ')]
    alertmanager: Vec<String>,
    /// A file with a bearer token for Alertmanager, read for each request
    #[arg(long, value_name = "FILE")]
    alertmanager_token_file: Option<PathBuf>,
    /// Post each finding here when it opens, changes its reason or severity, or resolves
    #[arg(long, value_name = "URL", env = "DRIFTLOG_WEBHOOK", hide_env_values = true)]
    webhook: Option<String>,
    /// What alerts and webhooks call this cluster [default: the uid of kube-system]
    #[arg(long, value_name = "NAME")]
    cluster_name: Option<String>,
    /// Copy sealed segments to s3://BUCKET/PREFIX. AWS_* variables give the endpoint and the credentials
    #[arg(long, value_name = "URL", env = "DRIFTLOG_ARCHIVE")]
    archive: Option<String>,
    /// With --archive, seal a segment at least this often. That limits how much history a lost volume costs
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = at_least::<1>)]
    archive_every: Span,
    /// How the daemon writes its own log to standard error
    #[arg(long, value_name = "FORMAT", value_enum, default_value = "text")]
    pub log_format: Style,
    #[command(flatten)]
    audit: AuditArgs,
    #[command(flatten)]
    port: PortArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The TLS port of --serve")]
struct PortArgs {
    /// Its certificate, in PEM. A new one is picked up without a restart [default: a self-signed one]
    #[arg(long, value_name = "FILE", requires_all = ["serve", "serve_key"])]
    serve_cert: Option<PathBuf>,
    /// The key of that certificate, in PEM
    #[arg(long, value_name = "FILE", requires = "serve_cert")]
    serve_key: Option<PathBuf>,
    /// How far back its timeline goes. More takes more of the daemon's memory while someone looks
    #[arg(long, value_name = "DURATION", default_value = "24h")]
    serve_history: Span,
    /// Where people open that timeline, for the links in notifications
    #[arg(long, value_name = "URL", value_parser = web_address)]
    external_url: Option<String>,
    /// Where other replicas reach the port [default: the address of --serve]
    #[arg(long, value_name = "IP", requires = "serve")]
    advertise_address: Option<IpAddr>,
}

impl PortArgs {
    fn options(&self, address: SocketAddr, store_dir: PathBuf) -> ServeOptions {
        let history = self.serve_history;
        let mut options = ServeOptions::new(address, move |gateway| {
            Arc::new(DaemonPort::new(gateway, store_dir, history, time_arg::past))
        });
        options.certificate_files = self.serve_cert.clone().zip(self.serve_key.clone());
        options.advertised_ip = self.advertise_address;
        options
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Recording who made each change")]
struct AuditArgs {
    /// Follow this audit log of the API server, across its rotations. Repeatable
    #[arg(long, value_name = "FILE")]
    audit_log: Vec<PathBuf>,
    /// Receive the API server's audit webhook over HTTPS at this address
    #[arg(long, value_name = "IP:PORT", requires_all = ["audit_webhook_token_file", "audit_webhook_cert", "audit_webhook_key"])]
    audit_webhook: Option<SocketAddr>,
    /// A file with the bearer token that the API server must send
    #[arg(long, value_name = "FILE", requires = "audit_webhook")]
    audit_webhook_token_file: Option<PathBuf>,
    /// The audit webhook's certificate, in PEM
    #[arg(long, value_name = "FILE", requires = "audit_webhook")]
    audit_webhook_cert: Option<PathBuf>,
    /// The key of that certificate, in PEM
    #[arg(long, value_name = "FILE", requires = "audit_webhook")]
    audit_webhook_key: Option<PathBuf>,
}

impl AuditArgs {
    fn into_options(self) -> AuditOptions {
        let mut options = AuditOptions::new(driftlog_replay::audited_writes);
        options.logs = self.audit_log;
        options.webhook = self.audit_webhook.and_then(|address| {
            Some(AuditWebhook::new(
                address,
                self.audit_webhook_token_file?,
                self.audit_webhook_cert?,
                self.audit_webhook_key?,
            ))
        });
        options
    }
}

impl Args {
    pub fn run(self, global: &GlobalArgs) -> Result<()> {
        // The allocator asks for huge pages, which speed up an import but would add a fifth to the daemon's memory.
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::disable_transparent_huge_pages(true);
        raise_open_file_limit();

        let Start { settings, refusal, reloader } = config::start(self.setup.loader(), self.last_good_config)?;
        let bucket = self.archive.as_deref().map(Bucket::open).transpose().context("--archive")?;

        let daemon = Daemon::connect(&global.target(), &settings, reloader)?;
        refusal.into_iter().for_each(|mistake| daemon.note_last_good_config(mistake));
        let store_dir = global.store_of_server(daemon.server())?;

        let mut options = DaemonOptions::new(settings, store_dir, json::finding, config::unknown_rule);
        options.serve = self.setup.serve.map(|address| self.port.options(address, options.store_dir.clone()));
        options.external_url = self.port.external_url;
        options.authorizes_orders = self.setup.authorize_orders;
        options.is_replica = self.setup.replica;
        options.lease_name = self.setup.lease;
        options.lease_duration = self.lease_duration;
        options.listen = self.listen;
        options.alertmanagers = self.alertmanager;
        options.alertmanager_token_file = self.alertmanager_token_file;
        options.webhook = self.webhook;
        options.cluster_name = self.cluster_name;
        options.archive = bucket.map(Archive::new);
        options.archive_every = self.archive_every;
        options.audit = Some(self.audit.into_options());
        Ok(daemon.run(options)?)
    }
}

/// Each watch has a connection of its own, and 300 kinds in four namespaces pass the usual soft limit of 1,024.
fn raise_open_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    let raise_to = |current| setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    // macOS has no hard limit by default, and may refuse a soft one above its OPEN_MAX.
    _ = raise_to(limit.maximum).or_else(|_| raise_to(limit.current.map(|current| current.max(10_240))));
}

/// Parses a duration of at least this many seconds, and at most a week.
fn at_least<const SECONDS: i64>(text: &str) -> Result<Span, String> {
    let span = text.parse::<Span>().map_err(|error| error.to_string())?;
    let is_in_range = (Span::seconds(SECONDS)..=Span::days(7)).contains(&span);
    if is_in_range { Ok(span) } else { Err(format!("it must be from {SECONDS}s to 7d")) }
}

fn web_address(text: &str) -> Result<String, &'static str> {
    let has_host = text.strip_prefix("https://").or(text.strip_prefix("http://")).is_some_and(|rest| !rest.is_empty());
    let is_plain = !text.contains(|c: char| c.is_whitespace() || matches!(c, '#' | '?'));
    if has_host && is_plain { Ok(text.into()) } else { Err("write it like https://driftlog.example.com") }
}
