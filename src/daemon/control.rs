//! The Unix socket in the store's folder, over which people give orders: one line of JSON each way.

use std::fs::{self, File};
use std::io::{self, BufRead, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use driftlog_adapters::Connection;
use driftlog_engine::{Action, Person};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use tokio::sync::oneshot;

use super::health::{Condition, Health};
use crate::exit::Environment;

const SOCKET: &str = "control.sock";
/// A socket's address holds about a hundred bytes.
const LONGEST_ADDRESS: usize = 100;
const MAX_REQUEST_BYTES: u64 = 1 << 20;
const LONGEST_REASON: usize = 2000;
const LONGEST_NAME: usize = 256;
/// Longer than a token review may take by default.
const PATIENCE: Duration = Duration::from_secs(45);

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

    /// Serves one caller at a time, each for a bounded time.
    pub async fn serve(self, connection: Connection, health: Health, deliver: impl Fn(Orders)) {
        loop {
            match self.socket.accept().await {
                Ok((stream, _)) => {
                    _ = tokio::time::timeout(PATIENCE, converse(stream, &connection, &health, &deliver)).await
                }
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

async fn converse(
    mut stream: tokio::net::UnixStream,
    connection: &Connection,
    health: &Health,
    deliver: impl Fn(Orders),
) -> io::Result<()> {
    let mut line = String::new();
    tokio::io::BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).read_line(&mut line).await?;
    let reply = match serde_json::from_str::<Request>(&line) {
        Ok(mut request) => {
            if request.name.trim().is_empty() {
                request.name = format!("uid {}", stream.peer_cred()?.uid());
            }
            carry_out(request, connection, health, deliver).await
        }
        Err(_) => Err("the daemon cannot read this request; is it an older driftlog?".into()),
    };
    stream.write_all(format!("{}\n", serde_json::to_string(&reply)?).as_bytes()).await
}

async fn carry_out(
    request: Request,
    connection: &Connection,
    health: &Health,
    deliver: impl Fn(Orders),
) -> Result<Receipt, String> {
    let Request { actions, reason, name, token, must_authenticate } = request;
    if reason.len() > LONGEST_REASON || name.len() > LONGEST_NAME {
        return Err(format!("a reason may have {LONGEST_REASON} bytes, and a name {LONGEST_NAME}"));
    }
    let (mut by, mut unchecked) = (Person { name, authenticated: false }, None);
    if let Some(token) = token {
        match connection.review_token(&token).await {
            Ok(Some(name)) => by = Person { name, authenticated: true },
            Ok(None) => return Err("the cluster does not accept your token; log in again".into()),
            Err(error) if must_authenticate => return Err(format!("the daemon cannot check your token: {error}")),
            Err(error) => unchecked = Some(error.to_string()),
        }
    }
    let submit = || {
        let (done, outcome) = oneshot::channel();
        deliver(Orders { actions: actions.clone(), by: by.clone(), reason: reason.clone(), done });
        outcome
    };
    let outcome = match submit().await {
        // The store failed at this very commit. By the next answer the health says why.
        Err(_) if actions.is_empty() => submit().await,
        outcome => outcome,
    };
    outcome.map_err(|_| "the daemon stopped recording before it took this in".to_string())??;
    Ok(Receipt { pid: std::process::id(), by, unchecked, health: health.get() })
}
