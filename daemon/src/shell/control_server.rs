//! Serves the control socket: passes each caller's orders to the session, or sends the view that they ask for.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use driftlog_adapters::Connection;
use driftlog_engine::{Action, Order, Person, View};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::health::SharedHealth;
use super::order_channel::{NO_REPLY, OrderSender};
use super::pauses::Pauses;
use super::view_server::ViewServer;
use crate::Error;
use crate::control::{Receipt, Request, TIMEOUT, socket_path, with_socket_address};

/// This is enough to approve 400,000 commands at once.
const MAX_REQUEST_BYTES: u64 = 16 << 20;
const MAX_CALLERS: usize = 64;
const MAX_REASON_BYTES: usize = 2000;
const MAX_NAME_BYTES: usize = 256;
/// A pause waits no longer than this for the cluster to review its caller's token.
const URGENT_REVIEW_TIMEOUT: Duration = Duration::from_secs(1);

/// Removes its socket when it is dropped.
pub(super) struct Listener {
    socket: UnixListener,
    path: PathBuf,
}

impl Listener {
    /// The caller must hold the store's lock. A socket that exists already was then left by a crash, and is replaced.
    pub fn bind(store_dir: &Path) -> Result<Listener, Error> {
        let path = socket_path(store_dir);
        let bind = || {
            _ = fs::remove_file(&path);
            let socket = with_socket_address(store_dir, UnixListener::bind)?;
            fs::set_permissions(&path, fs::Permissions::from_mode(0o600))?;
            Ok(socket)
        };
        let socket = bind().map_err(Error::cannot(format!("listen on {}", path.display())))?;
        Ok(Listener { socket, path })
    }

    /// Serves callers concurrently, each for a limited time, so that one who waits for the session delays no pause.
    pub async fn serve(self, handler: Handler) {
        let mut callers = JoinSet::new();
        loop {
            while callers.try_join_next().is_some() {}
            if callers.len() >= MAX_CALLERS {
                callers.join_next().await;
            }
            match self.socket.accept().await {
                Ok((stream, _)) => _ = callers.spawn(timeout(TIMEOUT, handler.clone().serve_caller(stream))),
                Err(error) => {
                    tracing::warn!("cannot accept a caller on {}: {error}", self.path.display());
                    sleep(Duration::from_secs(1)).await;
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

/// All that is needed to answer a caller.
#[derive(Clone)]
pub(super) struct Handler {
    pub connection: Connection,
    pub health: SharedHealth,
    pub orders: OrderSender,
    pub pauses: Pauses,
    pub views: ViewServer,
    pub store_dir: PathBuf,
}

impl Handler {
    async fn serve_caller(self, mut stream: UnixStream) -> io::Result<()> {
        let mut line = String::new();
        BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).read_line(&mut line).await?;
        let Ok(mut request) = serde_json::from_str::<Request>(&line) else {
            let refusal = "the daemon cannot read this request; is it an older driftlog?";
            return write_reply(&mut stream, Err(refusal.into())).await;
        };
        if request.name.trim().is_empty() {
            request.name = format!("uid {}", stream.peer_cred()?.uid());
        }

        match request.view {
            Some(view) if request.actions.is_empty() => self.send_view(&mut stream, view, request.name).await,
            Some(_) => write_reply(&mut stream, Err("a request cannot have both orders and a view".into())).await,
            None => write_reply(&mut stream, self.take_orders(request).await).await,
        }
    }

    async fn send_view(&self, stream: &mut UnixStream, view: View, caller: String) -> io::Result<()> {
        let encoded = match self.views.read(view).await {
            Ok(encoded) => encoded,
            Err(refusal) => return write_reply(stream, Err(refusal)).await,
        };
        let mut receipt = self.receipt(Person { name: caller, authenticated: false }, None);
        receipt.body_bytes = Some(encoded.bytes.len() as u64);
        write_reply(stream, Ok(receipt)).await?;
        stream.write_all(&encoded.bytes).await
    }

    fn receipt(&self, by: Person, unchecked: Option<String>) -> Receipt {
        Receipt { pid: std::process::id(), by, unchecked, health: self.health.get(), body_bytes: None }
    }

    async fn take_orders(&self, request: Request) -> Result<Receipt, String> {
        if request.reason.len() > MAX_REASON_BYTES || request.name.len() > MAX_NAME_BYTES {
            return Err(format!("a reason may have {MAX_REASON_BYTES} bytes, and a name {MAX_NAME_BYTES}"));
        }
        let is_pause = matches!(request.actions[..], [Action::Pause { .. }]);
        let (by, unchecked) = self.identify(&request, is_pause && !request.must_authenticate).await?;

        let Request { mut actions, reason, .. } = request;
        if is_pause {
            let order = Order { action: actions.remove(0), by: by.clone(), reason };
            self.pauses.submit(order, &self.store_dir, &self.orders).await?;
        } else {
            self.submit(&actions, &by, &reason).await?;
        }
        Ok(self.receipt(by, unchecked))
    }

    async fn submit(&self, actions: &[Action], by: &Person, reason: &str) -> Result<(), String> {
        let submit = || self.orders.submit(actions.to_vec(), by.clone(), reason.into());
        let mut reply = submit().await;
        if reply.is_none() && actions.is_empty() {
            // The store failed at this very commit. By the time of the next reply, the health says why.
            reply = submit().await;
        }
        reply.unwrap_or_else(|| Err(NO_REPLY.into()))
    }

    /// Returns who the caller is, and why their token could not be checked if it could not. An urgent order is taken
    /// under the caller's own name even if the cluster rejects the token or is slow to answer.
    async fn identify(&self, request: &Request, is_urgent: bool) -> Result<(Person, Option<String>), String> {
        let self_declared = Person { name: request.name.clone(), authenticated: false };
        let Some(token) = &request.token else { return Ok((self_declared, None)) };

        let limit = if is_urgent { URGENT_REVIEW_TIMEOUT } else { TIMEOUT };
        let failure = match timeout(limit, self.connection.review_token(token)).await {
            Ok(Ok(Some(name))) => return Ok((Person { name, authenticated: true }, None)),
            Ok(Ok(None)) if is_urgent => "the cluster does not accept it".into(),
            Ok(Ok(None)) => return Err("the cluster does not accept your token; log in again".into()),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("the cluster did not answer within {limit:?}"),
        };
        if request.must_authenticate {
            return Err(format!("the daemon cannot check your token: {failure}"));
        }
        Ok((self_declared, Some(failure)))
    }
}

async fn write_reply(stream: &mut UnixStream, reply: Result<Receipt, String>) -> io::Result<()> {
    stream.write_all(format!("{}\n", serde_json::to_string(&reply)?).as_bytes()).await
}

#[cfg(test)]
mod tests {
    use driftlog_adapters::Target;
    use driftlog_engine::{Notice, Settings, Time};
    use driftlog_store::{Origin, Recorder, Tuning, Writer};
    use serde_json::json;

    use super::*;
    use crate::control::read_view;
    use crate::shell::order_channel;

    /// A connection on which no request is ever sent.
    async fn unused_connection() -> Connection {
        let config = json!({
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": {"server": "http://cluster.invalid"}}],
            "users": [{"name": "test", "user": {}}],
        });
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, config.to_string()).unwrap();
        let mut target = Target::default();
        target.kubeconfig = Some(file.path().into());
        Connection::begin(&target).await.unwrap()
    }

    #[tokio::test]
    async fn a_saved_view_is_served_without_the_session() {
        let dir = tempfile::tempdir().unwrap();
        let (writer, recovery) = Writer::open(dir.path(), Origin::Demo, None, Tuning::default()).unwrap();
        let read = || {
            let store_dir = dir.path().to_owned();
            tokio::task::spawn_blocking(move || read_view(&store_dir, View::Nodes))
        };
        assert!(matches!(read().await.unwrap(), Ok(None)));

        let (orders, session) = order_channel::new(1);
        let handler = Handler {
            connection: unused_connection().await,
            health: SharedHealth::default(),
            orders,
            pauses: Pauses::new(Settings::default(), |_, _| None),
            views: ViewServer::new(),
            store_dir: dir.path().into(),
        };
        handler.views.set_reader(writer.view_reader());
        tokio::spawn(Listener::bind(dir.path()).unwrap().serve(handler));
        assert!(matches!(read().await.unwrap(), Err(Error::Refused(_))));

        let mut recorder = Recorder::new(writer, recovery.state);
        recorder.record(Time::default(), vec![Notice::Settings(Settings::default()).into()], |_| {}).unwrap();
        recorder.save_views().unwrap();
        assert_eq!(read().await.unwrap().unwrap().unwrap().head, recorder.writer().commit().unwrap());
        assert!(session.is_empty());
    }
}
