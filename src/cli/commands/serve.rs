//! `serve`: serves a recording, or a cluster's daemon, as a read-only Kubernetes API and as a timeline in a browser.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use driftlog_adapters::RemoteDaemon;
use driftlog_adapters::server::{Access, Certificate, Server, Site};
use driftlog_engine::Time;
use serde::Serialize;
use serde::de::IgnoredAny;
use tokio::signal::unix::{SignalKind, signal};

use crate::cli::args::Output;
use crate::cli::exit::EnvironmentError;
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::{OpenRecording, RecordingArgs};
use crate::cli::remote::Remote;
use crate::cli::runtime::runtime;
use crate::cli::{stores, time_arg};
use crate::render::terminal::{Screen, inform, warn};
use crate::render::text::shell_quoted;
use crate::serve::forwarder::{Forwarder, Part, TokenSource};
use crate::serve::{KubernetesApi, ServedStore, Timeline, browser, kubeconfig, moment_of};

#[derive(clap::Args)]
pub struct Args {
    /// The moment to show, such as "2h ago" [default: the end of the recording, as it grows]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past)]
    at: Option<Time>,
    /// Leave older events out of the timeline, which then takes less time and memory
    #[arg(long, value_name = "TIME", value_parser = time_arg::past)]
    since: Option<Time>,
    /// Where to write the kubeconfig [default: a temporary file]
    #[arg(long, value_name = "FILE")]
    kubeconfig_out: Option<PathBuf>,
    /// The address to listen on. The API always uses TLS, and the timeline does unless this is a loopback address
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    address: IpAddr,
    /// The port of the timeline [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// The port of the Kubernetes API [default: any free one]
    #[arg(long, value_name = "PORT", default_value_t = 0, hide_default_value = true)]
    api_port: u16,
    /// Another name or address under which clients reach this machine. Repeatable
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// Open the timeline in a browser
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    recording: RecordingArgs,
}

/// What a user needs in order to connect. This is also the JSON output, in the order of its fields.
#[derive(Serialize)]
struct Endpoints {
    api: String,
    at: Time,
    kubeconfig: PathBuf,
    timeline: String,
}

/// What is served.
enum Backend {
    Recording(Box<OpenRecording>),
    Daemon(RemoteDaemon, TokenSource),
}

struct Sites {
    api: Arc<dyn Site>,
    timeline: Arc<dyn Site>,
    /// The moment that they show unless they are asked for another.
    at: Time,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let api = self.bind(self.api_port)?;
        let web = self.bind(self.port)?;
        let remote = if self.recording.files.is_empty() { Remote::find(global)? } else { None };
        let (backend, runtime) = match remote {
            Some(remote) => (self.forwarding_to(&remote)?, remote.runtime),
            None => (Backend::Recording(Box::new(self.recording.open(global)?)), runtime()?),
        };
        let scratch = stores::temporary_folder()?;

        // The signals are caught so that the temporary folder is removed on the way out.
        let outcome = runtime.block_on(async {
            let mut interrupt = signal(SignalKind::interrupt())?;
            let mut terminate = signal(SignalKind::terminate())?;
            let mut hangup = signal(SignalKind::hangup())?;
            tokio::select! {
                outcome = self.serve(backend, screen, scratch.path(), api, web) => outcome,
                _ = interrupt.recv() => Ok(()),
                _ = terminate.recv() => Ok(()),
                _ = hangup.recv() => Ok(()),
            }
        });
        runtime.shutdown_background();
        outcome
    }

    /// Asks the daemon one question first, so that a refusal is an error here and not only on the page.
    fn forwarding_to(&self, remote: &Remote) -> Result<Backend> {
        ensure!(self.since.is_none(), "--since does not apply to a daemon, whose --serve-history sets that");
        remote.ask::<IgnoredAny>("/v1/state", &())?;
        inform(format_args!("Forwarding to the daemon at {}.", remote.daemon));
        Ok(Backend::Daemon(remote.daemon.clone(), remote.token_source()))
    }

    fn bind(&self, port: u16) -> Result<Server> {
        let address = SocketAddr::new(self.address, port);
        Server::bind(address).context(EnvironmentError(format!("cannot listen on {address}")))
    }

    async fn serve(
        &self,
        backend: Backend,
        screen: &mut Screen,
        scratch: &Path,
        api: Server,
        web: Server,
    ) -> Result<()> {
        let mut first_page = String::new();
        let sites = match backend {
            Backend::Recording(opened) => self.sites_of(*opened, scratch).await?,
            Backend::Daemon(daemon, token) => {
                first_page.extend(self.at.map(|at| format!("&at={at}")));
                let forwarder = |part| Arc::new(Forwarder { daemon: daemon.clone(), token: token.clone(), part });
                let at = self.at.unwrap_or_else(time_arg::now);
                Sites { api: forwarder(Part::Api(self.at)), timeline: forwarder(Part::Timeline), at }
            }
        };

        let mut hosts = ["localhost", "127.0.0.1", "::1"].map(String::from).to_vec();
        hosts.extend(self.allow_host.iter().cloned());
        hosts.push(self.address.to_string());
        let certificate = Certificate::new(&hosts).context("cannot make a certificate for --allow-host")?;
        let access = Access::guarded(hosts)?;
        let (scheme, web) =
            if self.address.is_loopback() { ("http", web) } else { ("https", web.with_tls(certificate.clone())) };

        let endpoints = Endpoints {
            api: format!("https://{}", self.host_and_port(&api)),
            at: sites.at,
            kubeconfig: self.kubeconfig_out.clone().unwrap_or_else(|| scratch.join("kubeconfig")),
            timeline: format!("{scheme}://{}/#token={}{first_page}", self.host_and_port(&web), access.token()),
        };
        kubeconfig::write(&endpoints.kubeconfig, &endpoints.api, certificate.pem(), access.token())?;
        self.print(screen, &endpoints)?;
        screen.flush();
        if self.open {
            browser::open(&endpoints.timeline, scratch)?;
        }

        let api = api.with_tls(certificate).run(access.clone(), sites.api);
        let Err(error) = tokio::try_join!(api, web.run(access, sites.timeline));
        Err(error).context(EnvironmentError("the server stopped".into()))
    }

    async fn sites_of(&self, opened: OpenRecording, scratch: &Path) -> Result<Sites> {
        // The import runs on another thread, so that Ctrl-C can end a long one and still remove its store.
        let scratch = scratch.to_owned();
        let source = tokio::task::spawn_blocking(move || opened.as_source(&scratch)).await??;
        let store = Arc::new(ServedStore::new(source, self.at));
        let result = store.state_at(self.at)?;
        result.caveats(|_| false).iter().for_each(warn);

        let timeline = Arc::new(Timeline::new(store.clone(), self.since));
        let preloading = timeline.clone();
        tokio::task::spawn_blocking(move || preloading.preload());
        Ok(Sites { api: Arc::new(KubernetesApi::new(store, time_arg::past)), timeline, at: moment_of(&result) })
    }

    /// Returns the address for URLs. A server that listens on every address is named by the first `--allow-host`.
    fn host_and_port(&self, server: &Server) -> String {
        if !self.address.is_unspecified() {
            return server.address().to_string();
        }
        let host = self.allow_host.first().map_or("localhost", String::as_str);
        let port = server.address().port();
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    fn print(&self, screen: &mut Screen, endpoints: &Endpoints) -> Result<()> {
        if self.output.is_json() {
            return screen.json(endpoints);
        }
        let which = if self.at.is_some() { "" } else { ", the end of the recording" };
        let kubeconfig = std::path::absolute(&endpoints.kubeconfig)?;
        screen.line(format_args!("Serving {}{which}. Ctrl-C stops it.", endpoints.at.whole_seconds()));
        screen.blank();
        screen.line(format_args!("Timeline:  {}", endpoints.timeline));
        screen.line(format_args!("kubectl:   export KUBECONFIG={}", shell_quoted(&kubeconfig.to_string_lossy())));
        screen.line("           kubectl get pods -A");
        screen.line("           kubectl get pods -A --as '10m ago'    # any other moment");
        Ok(())
    }
}
