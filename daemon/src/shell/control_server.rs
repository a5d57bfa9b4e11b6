//! Serves the control socket: passes each caller's orders to the session, or sends the view that they ask for.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use driftlog_engine::{Person, View};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::order_desk::OrderDesk;
use super::view_server::ViewServer;
use crate::Error;
use crate::control::{Receipt, Request, TIMEOUT, socket_path, with_socket_address};

/// This is enough to approve 400,000 commands at once.
const MAX_REQUEST_BYTES: u64 = 16 << 20;
const MAX_CALLERS: usize = 64;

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
    pub desk: OrderDesk,
    pub views: ViewServer,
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
            None => {
                write_reply(&mut stream, self.desk.take_from_socket(request).await.map_err(|it| it.to_string())).await
            }
        }
    }

    async fn send_view(&self, stream: &mut UnixStream, view: View, caller: String) -> io::Result<()> {
        let encoded = match self.views.read(view).await {
            Ok(encoded) => encoded,
            Err(refusal) => return write_reply(stream, Err(refusal)).await,
        };
        let mut receipt = self.desk.receipt(Person { name: caller, authenticated: false });
        receipt.body_bytes = Some(encoded.bytes.len() as u64);
        write_reply(stream, Ok(receipt)).await?;
        stream.write_all(&encoded.bytes).await
    }
}

async fn write_reply(stream: &mut UnixStream, reply: Result<Receipt, String>) -> io::Result<()> {
    stream.write_all(format!("{}\n", serde_json::to_string(&reply)?).as_bytes()).await
}

#[cfg(test)]
mod tests {
    use driftlog_adapters::{Connection, Target};
    use driftlog_engine::{Notice, Settings, Time};
    use driftlog_store::{Origin, Recorder, Tuning, Writer};
    use serde_json::json;

    use super::*;
    use crate::control::read_view;
    use crate::shell::access::Reviewer;
    use crate::shell::order_channel;
    use crate::shell::pauses::Pauses;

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
        let desk = OrderDesk {
            reviewer: Reviewer::new(unused_connection().await, Default::default()),
            health: Default::default(),
            orders,
            pauses: Pauses::new(Settings::default(), |_, _| None),
            store_dir: dir.path().into(),
            replica: None,
            authorizes_socket: false,
            recent_refusals: Default::default(),
        };
        let handler = Handler { desk, views: ViewServer::new() };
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
