//! Reaches the daemon of a cluster from another machine, through its TLS port.
//!
//! `invocation` says which command lines a daemon runs for a caller, `client` sends one, and `job` runs it there.

pub mod client;
pub mod invocation;
pub mod job;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use driftlog_adapters::{Connection, RemoteDaemon, RemoteReply, Target, token_for};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::runtime::Runtime;

use super::exit::EnvironmentError;
use super::global_args::GlobalArgs;
use super::runtime::{block_on, runtime};
use crate::serve::forwarder::TokenSource;

/// The daemon may have to make thousands of reviews and read a day of its log before it begins to answer.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(120);
/// A credential plugin is a program, which is too slow to run for each request of a page.
const KEEP_TOKEN_FOR: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: usize = 1 << 30;
const NO_TOKEN: &str = "the daemon needs a bearer token, and your kubeconfig gives none; with a client certificate, \
    write the output of `kubectl create token SERVICEACCOUNT` to a file, and pass --daemon-token-file FILE";

/// A daemon's TLS port, and the user's credentials for it.
pub struct Remote {
    pub daemon: RemoteDaemon,
    /// The connection's tasks live on this.
    pub runtime: Runtime,
    /// Whether the user has named it. Otherwise it was found in their cluster.
    pub is_chosen: bool,
    credentials: Credentials,
}

/// Marks the error for a request that the cluster does not allow this user.
#[derive(Debug)]
pub struct Forbidden;

impl std::fmt::Display for Forbidden {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the daemon refuses")
    }
}

#[derive(Clone)]
struct Credentials {
    target: Target,
    token_file: Option<PathBuf>,
    /// The last token, and when it was obtained.
    kept: Arc<Mutex<Option<(Instant, String)>>>,
}

impl Remote {
    /// The daemon that the user has chosen, or else that of their cluster if this machine has no store of it.
    pub fn find(global: &GlobalArgs) -> Result<Option<Remote>> {
        let chosen = global.chosen_daemon()?;
        if chosen.is_none() && !global.has_only_a_cluster()? {
            return Ok(None);
        }
        let runtime = runtime()?;
        let daemon = match &chosen {
            Some(url) if url.contains("://") => RemoteDaemon::at_url(url),
            Some(service) => RemoteDaemon::behind_service(runtime.block_on(connect(global))?, service),
            None => match runtime.block_on(installed_service(global)) {
                Ok(Some(service)) => RemoteDaemon::behind_service(runtime.block_on(connect(global))?, &service),
                Ok(None) => return Ok(None),
                // The subcommand goes on as it does without a daemon, and says what it lacks.
                Err(error) => {
                    tracing::warn!("cannot ask the cluster whether it has a daemon: {error}");
                    return Ok(None);
                }
            },
        };
        let daemon = daemon.map_err(|error| anyhow!("--daemon: {error}"))?;
        let credentials =
            Credentials { target: global.target(), token_file: global.daemon_token_file.clone(), kept: Arc::default() };
        Ok(Some(Remote { daemon, runtime, is_chosen: chosen.is_some(), credentials }))
    }

    /// Takes the token from this file, if there is one.
    pub fn with_token_file(mut self, file: Option<&Path>) -> Remote {
        self.credentials.token_file = file.map(PathBuf::from).or(self.credentials.token_file);
        self
    }

    /// For a server that outlives one token.
    pub fn token_source(&self) -> TokenSource {
        let credentials = self.credentials.clone();
        Arc::new(move || credentials.token().map_err(|error| format!("{error:#}")))
    }

    /// Posts JSON, and parses the reply.
    pub fn ask<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        let bytes = self.runtime.block_on(self.post(path, body)?.bytes(MAX_REPLY_BYTES)).map_err(EnvironmentError)?;
        serde_json::from_slice(&bytes).context(not_understood())
    }

    /// Fails with the daemon's reason unless it accepts the request.
    fn post(&self, path: &str, body: &impl Serialize) -> Result<RemoteReply> {
        let token = self.credentials.token()?;
        let sent = self.daemon.post(path, &token, serde_json::to_vec(body)?);
        let reply = self.runtime.block_on(sent).map_err(EnvironmentError)?;
        let status = reply.status();
        if status == 200 {
            return Ok(reply);
        }
        let reason = self.runtime.block_on(reply.bytes(MAX_REPLY_BYTES)).map_err(EnvironmentError)?;
        let reason = String::from_utf8_lossy(&reason).trim().to_owned();
        let message = format!("{Forbidden}: {reason}");
        Err(match status {
            400 | 409 => anyhow!(message),
            403 => anyhow::Error::new(EnvironmentError(reason)).context(Forbidden),
            _ => EnvironmentError(message).into(),
        })
    }
}

impl Credentials {
    fn token(&self) -> Result<String> {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        // A pipe, such as that of `<(kubectl create token …)`, can be read only once.
        let is_from_pipe = self.token_file.as_ref().is_some_and(|path| !path.is_file());
        if let Some((_, token)) = kept.as_ref().filter(|(since, _)| is_from_pipe || since.elapsed() < KEEP_TOKEN_FOR) {
            return Ok(token.clone());
        }
        Ok(kept.insert((Instant::now(), self.obtain_token()?)).1.clone())
    }

    fn obtain_token(&self) -> Result<String> {
        if let Some(path) = &self.token_file {
            return read_token(path);
        }
        let from_kubeconfig = async {
            let (server, _) = self.target.server_and_namespace().await.ok()?;
            token_for(&self.target, &server).await
        };
        block_on(from_kubeconfig)?.context(NO_TOKEN)
    }
}

pub fn read_token(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim().into())
}

async fn installed_service(global: &GlobalArgs) -> Result<Option<String>> {
    Ok(Connection::open(&global.target()).await?.daemon_service().await?)
}

async fn connect(global: &GlobalArgs) -> Result<Connection> {
    let mut target = global.target();
    target.request_timeout.get_or_insert(ANSWER_TIMEOUT);
    Ok(Connection::open(&target).await?)
}

fn not_understood() -> EnvironmentError {
    EnvironmentError("the daemon's answer is not understood; use the same version of driftlog as it does".into())
}
