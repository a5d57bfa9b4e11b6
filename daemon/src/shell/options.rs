//! What the program that runs a daemon chooses: the flags of `driftlog run`, and a few functions.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use driftlog_adapters::LeaseName;
use driftlog_adapters::server::Site;
use driftlog_engine::{AuditedWrite, Finding, Redactor, Settings, Span, Time};
use driftlog_store::archive::Archive;
use serde_json::Value;

use crate::Gateway;
use crate::session::DEFAULT_LEASE_DURATION;

/// Reads the configuration again. The daemon calls it once a second, and on SIGHUP.
pub type ConfigLoader = Box<dyn FnMut() -> ConfigRead + Send>;

/// The result of one call of a [`ConfigLoader`].
pub struct ConfigRead {
    /// The settings, or what is wrong with the configuration.
    pub settings: Result<Settings, String>,
    /// Whether any file's text differs from that of the call before. If so, it may still be being written.
    pub has_text_changed: bool,
}

/// Finds the writes in one audit event or in a list of them. It also gives the first problem with the JSON, if any.
pub type AuditParser = fn(&[u8], &Redactor) -> (Vec<(Time, AuditedWrite)>, Option<String>);

/// Where the daemon learns who made each change.
#[non_exhaustive]
pub struct AuditOptions {
    /// The audit logs to follow. Each has one event a line.
    pub logs: Vec<PathBuf>,
    /// Where to receive audit events.
    pub webhook: Option<AuditWebhook>,
    pub(super) parse: AuditParser,
}

impl AuditOptions {
    /// The options without any source yet.
    pub fn new(parse: AuditParser) -> AuditOptions {
        AuditOptions { logs: Vec::new(), webhook: None, parse }
    }
}

/// An HTTPS endpoint for an API server's audit webhook.
pub struct AuditWebhook {
    pub(super) address: SocketAddr,
    pub(super) token_file: PathBuf,
    pub(super) certificate_file: PathBuf,
    pub(super) key_file: PathBuf,
}

impl AuditWebhook {
    /// The files hold the bearer token that callers must send, and the server's certificate and key in PEM.
    pub fn new(address: SocketAddr, token_file: PathBuf, certificate_file: PathBuf, key_file: PathBuf) -> AuditWebhook {
        AuditWebhook { address, token_file, certificate_file, key_file }
    }
}

/// The TLS port, on which people see the history and give orders.
#[non_exhaustive]
pub struct ServeOptions {
    /// The files with the chain of certificates and with its key, in PEM. Without them, a self-signed one is made.
    pub certificate_files: Option<(PathBuf, PathBuf)>,
    /// Where other replicas reach the port. The default is the address that it listens on.
    pub advertised_ip: Option<IpAddr>,
    pub(super) address: SocketAddr,
    pub(super) site: Box<dyn FnOnce(Gateway) -> Arc<dyn Site>>,
}

impl ServeOptions {
    /// `site` makes what answers the requests. It must check each of them with the gateway.
    pub fn new(address: SocketAddr, site: impl FnOnce(Gateway) -> Arc<dyn Site> + 'static) -> ServeOptions {
        ServeOptions { certificate_files: None, advertised_ip: None, address, site: Box::new(site) }
    }
}

/// How a [`Daemon`](crate::Daemon) runs.
#[non_exhaustive]
pub struct DaemonOptions {
    /// The configuration, until a reload replaces it.
    pub settings: Settings,
    /// The store's folder. It is created if it does not exist.
    pub store_dir: PathBuf,
    /// The Lease that the daemon must hold to write.
    pub lease_name: LeaseName,
    /// How long another daemon waits before it takes the Lease over.
    pub lease_duration: Span,
    /// Whether it is one of several replicas, which hand over to each other through the Lease.
    pub is_replica: bool,
    /// The TLS port, if there is to be one.
    pub serve: Option<ServeOptions>,
    /// Where people reach that port, for the links in notifications.
    pub external_url: Option<String>,
    /// Whether orders through the control socket need the cluster's permission, as those on the TLS port do.
    pub authorizes_orders: bool,
    /// Where to serve `/metrics`, `/healthz` and `/readyz`.
    pub listen: Option<SocketAddr>,
    /// The URL of each Alertmanager replica that gets the open findings as alerts.
    pub alertmanagers: Vec<String>,
    /// A file with a bearer token for the Alertmanagers. It is read for each request.
    pub alertmanager_token_file: Option<PathBuf>,
    /// A URL to which each finding is posted when it opens and when it resolves.
    pub webhook: Option<String>,
    /// What alerts and webhooks call the cluster. The default is the uid of its `kube-system` namespace.
    pub cluster_name: Option<String>,
    /// Where to copy the sealed segments of the log.
    pub archive: Option<Archive>,
    /// With an archive, a segment is sealed at least this often.
    pub archive_every: Span,
    /// Where to learn who made each change.
    pub audit: Option<AuditOptions>,
    /// Gives the JSON of a finding for the webhook, so that it can be the same as the program prints elsewhere.
    pub finding_json: fn(&Finding) -> Value,
    /// Gives the error message for a rule name that the settings do not have, or `None` if they have it. A pause of
    /// such a rule is refused with that message.
    pub unknown_rule: fn(&str, &Settings) -> Option<String>,
}

impl DaemonOptions {
    /// The options for a daemon with the default Lease, and with no metrics, Alertmanager, webhook or archive.
    pub fn new(
        settings: Settings,
        store_dir: PathBuf,
        finding_json: fn(&Finding) -> Value,
        unknown_rule: fn(&str, &Settings) -> Option<String>,
    ) -> DaemonOptions {
        DaemonOptions {
            settings,
            store_dir,
            lease_name: LeaseName::default(),
            lease_duration: DEFAULT_LEASE_DURATION,
            is_replica: false,
            serve: None,
            external_url: None,
            authorizes_orders: false,
            listen: None,
            alertmanagers: Vec::new(),
            alertmanager_token_file: None,
            webhook: None,
            cluster_name: None,
            archive: None,
            archive_every: Span::minutes(60),
            audit: None,
            finding_json,
            unknown_rule,
        }
    }
}
