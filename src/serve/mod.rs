//! `serve`: the past as a Kubernetes API and as a web page.

mod api;
mod archive;
mod kubeconfig;
mod web;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use archive::{Archive, moment_of};
use driftlog_adapters::server::{Access, Certificate, Server};
use driftlog_engine::Time;
use driftlog_replay::Recording;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use crate::cli::exit::Environment;
use crate::cli::global_args::{GlobalArgs, runtime};
use crate::cli::source::{Past, Source};
use crate::cli::time_arg;
use crate::export::private_file;
use crate::render::terminal::{Output, Screen, quoted, warn};

#[derive(clap::Args)]
pub struct Args {
    /// The moment to show, such as "2h ago" [default: the end of the recording, as it grows]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past)]
    at: Option<Time>,
    /// Leave what is older out of the timeline, which then takes less time and memory
    #[arg(long, value_name = "TIME", value_parser = time_arg::past)]
    since: Option<Time>,
    /// Where to write the kubeconfig [default: a temporary file]
    #[arg(long, value_name = "FILE")]
    kubeconfig_out: Option<PathBuf>,
    /// The address to listen on. Off loopback, the timeline uses TLS too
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
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let (api, web) = (self.bind(self.api_port)?, self.bind(self.port)?);
        let (past, scratch) = (self.source.open(place)?, private_file::folder()?);
        let runtime = runtime()?;
        let served = runtime.block_on(async {
            let [mut interrupt, mut terminate, mut hangup] =
                [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?];
            tokio::select! {
                ended = self.serve(past, screen, scratch.path(), api, web) => ended,
                _ = interrupt.recv() => Ok(()),
                _ = terminate.recv() => Ok(()),
                _ = hangup.recv() => Ok(()),
            }
        });
        runtime.shutdown_background();
        served
    }

    fn bind(&self, port: u16) -> Result<Server> {
        let address = SocketAddr::new(self.address, port);
        Server::bind(address).context(Environment(format!("cannot listen on {address}")))
    }

    async fn serve(&self, past: Past, screen: &mut Screen, scratch: &Path, api: Server, web: Server) -> Result<()> {
        let archive = Arc::new(self.open(past, scratch).await?);
        let reached = archive.state_at(self.at)?;
        reached.caveats(|_| false).iter().for_each(warn);

        let mut hosts = ["localhost", "127.0.0.1", "::1"].map(String::from).to_vec();
        hosts.extend(self.allow_host.iter().cloned().chain([self.address.to_string()]));
        let certificate = Certificate::new(&hosts).context("cannot make a certificate for --allow-host")?;
        let access = Access::guarded(hosts)?;
        let api_url = format!("https://{}", self.authority(&api));
        let kubeconfig = self.kubeconfig_out.clone().unwrap_or_else(|| scratch.join("kubeconfig"));
        kubeconfig::write(&kubeconfig, &api_url, certificate.pem(), access.token())?;
        let (scheme, web) =
            if self.address.is_loopback() { ("http", web) } else { ("https", web.with_tls(certificate.clone())) };
        let web_url = format!("{scheme}://{}/#token={}", self.authority(&web), access.token());

        let moment = moment_of(&reached);
        if self.output.is_json() {
            screen.json(&json!({"timeline": web_url, "api": api_url, "kubeconfig": kubeconfig, "at": moment}))?;
        } else {
            let which = if self.at.is_some() { "" } else { ", the end of the recording" };
            screen.line(format_args!("Serving {}{which}. Ctrl-C stops it.", moment.whole_seconds()));
            screen.blank();
            screen.line(format_args!("Timeline:  {web_url}"));
            let path = std::path::absolute(&kubeconfig)?;
            screen.line(format_args!("kubectl:   export KUBECONFIG={}", quoted(&path.to_string_lossy())));
            screen.line("           kubectl get pods -A");
            screen.line("           kubectl get pods -A --as '10m ago'    # any other moment");
        }
        screen.flush();
        drop(reached);

        let api = api.with_tls(certificate).run(access.clone(), Arc::new(api::Api::new(archive.clone())));
        let site = Arc::new(web::Web::new(archive, self.since));
        let warming = site.clone();
        tokio::task::spawn_blocking(move || warming.warm_up());
        let Err(error) = tokio::try_join!(api, web.run(access, site));
        Err(error).context(Environment("the server stopped".into()))
    }

    async fn open(&self, past: Past, scratch: &Path) -> Result<Archive> {
        let scratch = scratch.to_owned();
        let captures =
            if let Recording::Captures(captures) = &past.recording { Some((**captures).clone()) } else { None };
        // On a thread, so that Ctrl-C ends a long import and still removes its store.
        let (store, problems) = tokio::task::spawn_blocking(move || past.as_store(&scratch)).await??;
        Ok(Archive::new(store, captures, self.at, problems))
    }

    fn authority(&self, server: &Server) -> String {
        let port = server.address().port();
        match (self.address.is_unspecified(), self.allow_host.first()) {
            (false, _) => server.address().to_string(),
            (true, Some(host)) if host.contains(':') => format!("[{host}]:{port}"),
            (true, host) => format!("{}:{port}", host.map_or("localhost", String::as_str)),
        }
    }
}
