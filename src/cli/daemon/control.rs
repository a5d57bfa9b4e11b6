//! The Unix socket in the store's folder, over which people give orders: one line of JSON each way.

use std::fs::{self, File};
use std::io::{self, BufRead, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::Sender;
use driftlog_adapters::Connection;
use driftlog_engine::{Action, Order, Person};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use super::health::{Condition, Health};
use super::pauses::Pauses;
use crate::cli::exit::Environment;

const SOCKET: &str = "control.sock";
/// A socket's address holds about a hundred bytes.
const LONGEST_ADDRESS: usize = 100;
/// Room to approve 400,000 commands at once.
const MAX_REQUEST_BYTES: u64 = 16 << 20;
const MOST_CALLERS: usize = 64;
const LONGEST_REASON: usize = 2000;
const LONGEST_NAME: usize = 256;
/// Longer than a token review may take by default.
const PATIENCE: Duration = Duration::from_secs(45);
/// A pause does not wait longer than this for the cluster to vouch for its caller.
const REVIEW_OF_A_PAUSE: Duration = Duration::from_secs(1);

/// With no action it only asks the daemon to commit what it has, and to answer.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    pub actions: Vec<Action>,
    pub reason: String,
    /// Who the caller says they are; if empty, their uid. A token that the cluster vouches for replaces it.
    pub name: String,
    pub token: Option<String>,
    /// Refuse rather than fall back on `name` if the cluster cannot be asked.
    pub must_authenticate: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub pid: u32,
    pub by: Person,
    /// Why the token could not be checked.
    pub unchecked: Option<String>,
    #[serde(default)]
    pub health: Condition,
}

/// A request on its way to the engine's thread, which answers once the orders are on disk.
pub struct Orders {
    pub actions: Vec<Action>,
    pub by: Person,
    pub reason: String,
    pub done: oneshot::Sender<Result<(), String>>,
}

/// The way to the engine's thread.
#[derive(Clone)]
pub struct Mailbox(Sender<Orders>);

impl Mailbox {
    pub fn new(sender: Sender<Orders>) -> Mailbox {
        Mailbox(sender)
    }

    /// Queues the orders now, and resolves once they are on disk or refused.
    fn submit(
        &self,
        actions: Vec<Action>,
        by: Person,
        reason: String,
    ) -> impl Future<Output = Option<Result<(), String>>> + use<> {
        let (done, outcome) = oneshot::channel();
        // An order that finds no room is dropped, and its caller is told.
        _ = self.0.try_send(Orders { actions, by, reason, done });
        async { outcome.await.ok() }
    }

    pub fn submit_one(&self, order: &Order) -> impl Future<Output = Result<(), String>> + use<> {
        let outcome = self.submit(vec![order.action.clone()], order.by.clone(), order.reason.clone());
        async { outcome.await.unwrap_or_else(not_taken) }
    }
}

fn not_taken() -> Result<(), String> {
    Err("the daemon stopped recording before it took this in".into())
}

/// All that is needed to answer a caller.
#[derive(Clone)]
pub struct Handler {
    pub connection: Connection,
    pub health: Health,
    pub engine: Mailbox,
    pub pauses: Pauses,
    pub dir: PathBuf,
}

/// The folder must stay open for as long as the address is used.
fn address(dir: &Path) -> io::Result<(PathBuf, Option<File>)> {
    let direct = dir.join(SOCKET);
    if direct.as_os_str().len() <= LONGEST_ADDRESS {
        return Ok((direct, None));
    }
    let folder = File::open(dir)?;
    Ok((format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).into(), Some(folder)))
}

/// `None` if no daemon is running on the store.
pub fn ask(dir: &Path, request: &Request) -> Result<Option<Receipt>> {
    let failure = || Environment(format!("cannot talk to the daemon at {}", dir.join(SOCKET).display()));
    let mut stream = match address(dir).and_then(|(path, _folder)| UnixStream::connect(path)) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {
            return Ok(None);
        }
        connected => connected.with_context(failure)?,
    };
    let mut exchange = || -> io::Result<Result<Receipt, String>> {
        stream.set_read_timeout(Some(PATIENCE))?;
        writeln!(stream, "{}", serde_json::to_string(request)?)?;
        let mut line = String::new();
        io::BufReader::new(&stream).read_line(&mut line)?;
        serde_json::from_str(&line).map_err(|_| io::Error::other("it did not answer; see `status` for what it took in"))
    };
    exchange().with_context(failure)?.map(Some).map_err(|refusal| anyhow!("{refusal}"))
}

/// Removes its socket when dropped.
pub struct Listener {
    socket: tokio::net::UnixListener,
    path: PathBuf,
}

impl Listener {
    /// The caller holds the store's lock, so a socket that is there was left by a crash.
    pub fn bind(dir: &Path) -> Result<Listener> {
        let path = dir.join(SOCKET);
        let bind = || {
            _ = fs::remove_file(&path);
            let (address, _folder) = address(dir)?;
            let socket = UnixListener::bind(address)?;
            fs::set_permissions(&path, fs::Permissions::from_mode(0o600))?;
            socket.set_nonblocking(true)?;
            tokio::net::UnixListener::from_std(socket)
        };
        let socket = bind().with_context(|| Environment(format!("cannot listen on {}", path.display())))?;
        Ok(Listener { socket, path })
    }

    /// Serves callers side by side, each for a bounded time, so that one who waits for the engine holds up no pause.
    pub async fn serve(self, handler: Handler) {
        let mut callers = JoinSet::new();
        loop {
            while callers.try_join_next().is_some() {}
            if callers.len() >= MOST_CALLERS {
                callers.join_next().await;
            }
            match self.socket.accept().await {
                Ok((stream, _)) => _ = callers.spawn(tokio::time::timeout(PATIENCE, handler.clone().converse(stream))),
                Err(error) => {
                    tracing::warn!("cannot accept a caller on {}: {error}", self.path.display());
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

impl Handler {
    async fn converse(self, mut stream: tokio::net::UnixStream) -> io::Result<()> {
        let mut line = String::new();
        tokio::io::BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).read_line(&mut line).await?;
        let reply = match serde_json::from_str::<Request>(&line) {
            Ok(mut request) => {
                if request.name.trim().is_empty() {
                    request.name = format!("uid {}", stream.peer_cred()?.uid());
                }
                self.carry_out(request).await
            }
            Err(_) => Err("the daemon cannot read this request; is it an older driftlog?".into()),
        };
        stream.write_all(format!("{}\n", serde_json::to_string(&reply)?).as_bytes()).await
    }

    async fn carry_out(&self, request: Request) -> Result<Receipt, String> {
        if request.reason.len() > LONGEST_REASON || request.name.len() > LONGEST_NAME {
            return Err(format!("a reason may have {LONGEST_REASON} bytes, and a name {LONGEST_NAME}"));
        }
        let is_pause = matches!(request.actions[..], [Action::Pause { .. }]);
        let (by, unchecked) = self.identify(&request, is_pause && !request.must_authenticate).await?;
        let Request { mut actions, reason, .. } = request;
        if let Some(action) = actions.pop_if(|_| is_pause) {
            self.pauses.give(Order { action, by: by.clone(), reason }, &self.dir, &self.engine).await?;
        } else {
            let submit = || self.engine.submit(actions.clone(), by.clone(), reason.clone());
            let outcome = match submit().await {
                // The store failed at this very commit. By the next answer the health says why.
                None if actions.is_empty() => submit().await,
                outcome => outcome,
            };
            outcome.unwrap_or_else(not_taken)?;
        }
        Ok(Receipt { pid: std::process::id(), by, unchecked, health: self.health.get() })
    }

    /// Who the caller is, and why their token could not be checked if it could not. An urgent order is taken
    /// from a caller whom the cluster does not vouch for at once.
    async fn identify(&self, request: &Request, is_urgent: bool) -> Result<(Person, Option<String>), String> {
        let patience = if is_urgent { REVIEW_OF_A_PAUSE } else { PATIENCE };
        let self_declared = Person { name: request.name.clone(), authenticated: false };
        let Some(token) = &request.token else { return Ok((self_declared, None)) };
        let failure = match tokio::time::timeout(patience, self.connection.review_token(token)).await {
            Ok(Ok(Some(name))) => return Ok((Person { name, authenticated: true }, None)),
            Ok(Ok(None)) if is_urgent => "the cluster does not accept it".into(),
            Ok(Ok(None)) => return Err("the cluster does not accept your token; log in again".into()),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("the cluster did not answer within {patience:?}"),
        };
        if request.must_authenticate {
            return Err(format!("the daemon cannot check your token: {failure}"));
        }
        Ok((self_declared, Some(failure)))
    }
}
