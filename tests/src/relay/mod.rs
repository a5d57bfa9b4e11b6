//! A TCP relay between driftlog and the API server that injects network faults.

mod connection;

use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use jiff::SignedDuration;
use serde_json::json;

use crate::control_plane::DRIFTLOG;
use crate::process::Process;
use crate::{ControlPlane, wait_for, wait_until};

/// Which part of each write the relay drops. Reads always pass.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum WriteLoss {
    #[default]
    None,
    /// The request never reaches the server.
    Request,
    /// The server applies the write, but the response never reaches the client.
    Response,
}

/// How the relay interrupts a response in the middle of a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interruption {
    /// The connection is closed.
    Disconnect,
    /// The connection stays open, but no more bytes arrive.
    Hang,
}

/// An error that the relay returns without asking the server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InjectedError {
    Gone,
    /// A 410 as a watch reports it: status 200, followed by an `ERROR` event.
    GoneInStream,
    TooManyRequests,
}

/// An error that the relay returns for the next few matching requests.
struct PendingError {
    /// A request matches if its first line contains all of these.
    words: Vec<String>,
    error: InjectedError,
    /// How many more requests get the error.
    remaining: usize,
}

#[derive(Default)]
struct Faults {
    loss: WriteLoss,
    dropped: usize,
    pending_error: Option<PendingError>,
    interrupt_at: Option<(String, Interruption)>,
    token: Option<String>,
    clock_offset: SignedDuration,
    is_down: bool,
    clients: Vec<TcpStream>,
}

impl Faults {
    fn disconnect_clients(&mut self) {
        for client in self.clients.drain(..) {
            _ = client.shutdown(Shutdown::Both);
        }
    }
}

#[derive(Default)]
struct Shared(Mutex<Faults>);

impl Shared {
    fn faults(&self) -> MutexGuard<'_, Faults> {
        self.0.lock().expect("no holder panics")
    }
}

/// The relay speaks plain HTTP on loopback. Behind it, `kubectl proxy` adds TLS and the token of user `driftlog`.
pub struct Relay {
    shared: Arc<Shared>,
    server: String,
    kubeconfig: PathBuf,
    _proxy: Process,
}

impl Relay {
    pub fn start(plane: &ControlPlane) -> Relay {
        let flags = format!("proxy --kubeconfig={DRIFTLOG}.kubeconfig --address=127.0.0.1 --port=0");
        let proxy = plane.spawn("kubectl", &flags);
        let announced = || proxy.log().split_once("serve on 127.0.0.1:")?.1.split_once('\n')?.0.parse::<u16>().ok();
        let port = wait_for("kubectl proxy to listen", announced, Option::is_some).expect("it was waited for");

        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback has a free port");
        let server = format!("http://{}", listener.local_addr().expect("it is bound"));
        let kubeconfig = plane.file("relay.kubeconfig");
        let shared = Arc::<Shared>::default();
        let weak = Arc::downgrade(&shared);
        thread::spawn(move || {
            for (client, shared) in listener.incoming().map_while(|client| client.ok().zip(weak.upgrade())) {
                _ = TcpStream::connect((Ipv4Addr::LOCALHOST, port))
                    .and_then(|server| connection::relay(client, server, shared));
            }
        });
        let relay = Relay { shared, server, kubeconfig, _proxy: proxy };
        relay.write_kubeconfig(None);
        relay
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.kubeconfig.clone()
    }

    /// Writes the kubeconfig that points at the relay, with this bearer token.
    pub fn write_kubeconfig(&self, token: Option<&str>) {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "relay",
            "clusters": [{"name": "relay", "cluster": {"server": self.server}}],
            "users": [{"name": "relay", "user": {"token": token}}],
            "contexts": [{"name": "relay", "context": {"cluster": "relay", "user": "relay"}}],
        });
        std::fs::write(&self.kubeconfig, config.to_string()).expect("the folder is ours");
    }

    /// Answers 401 to every request without this token.
    pub fn require_token(&self, token: &str) {
        self.shared.faults().token = Some(token.into());
    }

    /// Sets which part of each later write is dropped.
    pub fn drop_writes(&self, loss: WriteLoss) {
        let mut faults = self.shared.faults();
        faults.loss = loss;
        faults.dropped = 0;
    }

    /// Waits until a request or response has been dropped since the last call of [`Relay::drop_writes`].
    #[track_caller]
    pub fn wait_for_dropped_write(&self) {
        wait_until("a write to be sent", || self.shared.faults().dropped > 0);
    }

    /// Answers the next `times` requests whose first line contains all of `words` with `error`. It also closes every
    /// connection under the same lock, so that open watches reconnect and no error is spent on a closing connection.
    pub fn inject_error(&self, words: &[&str], error: InjectedError, times: usize) {
        let mut faults = self.shared.faults();
        faults.disconnect_clients();
        let words = words.iter().map(ToString::to_string).collect();
        faults.pending_error = Some(PendingError { words, error, remaining: times });
    }

    /// Interrupts the next response that contains `text`, just before that text.
    pub fn interrupt_at(&self, text: &str, how: Interruption) {
        self.shared.faults().interrupt_at = Some((text.into(), how));
    }

    /// Waits until what [`Relay::inject_error`] and [`Relay::interrupt_at`] asked for has happened.
    #[track_caller]
    pub fn wait_for_faults(&self) {
        wait_until("the faults to be injected", || {
            let faults = self.shared.faults();
            faults.interrupt_at.is_none() && faults.pending_error.as_ref().is_none_or(|pending| pending.remaining == 0)
        });
    }

    /// Closes every connection, so that the watches have to be opened again.
    pub fn disconnect_clients(&self) {
        self.shared.faults().disconnect_clients();
    }

    /// Takes the relay down or brings it back. While it is down, it closes every new connection at once.
    pub fn set_down(&self, is_down: bool) {
        self.shared.faults().is_down = is_down;
        self.disconnect_clients();
    }

    /// Moves the `Date` of every reply. To the client that is the same as its own clock moving the other way.
    pub fn offset_clock(&self, seconds: i64) {
        self.shared.faults().clock_offset = SignedDuration::from_secs(seconds);
    }
}
