//! A network between driftlog and the API server that fails on request.

mod wire;

use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use jiff::SignedDuration;
use serde_json::json;

use crate::plane::DRIFTLOG;
use crate::process::Process;
use crate::{ControlPlane, wait_for, wait_until};

/// What becomes of a write. Reads always pass.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Loss {
    #[default]
    Nothing,
    /// The server never hears of it.
    Request,
    /// The server carries it out, and the client never hears of that.
    Answer,
}

/// What becomes of a reply in the middle of a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Break {
    Cut,
    Hang,
}

/// A reply in place of the server's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    Gone,
    /// As a watch says it: status 200, and then an event.
    GoneInStream,
    TooManyRequests,
}

#[derive(Default)]
struct Faults {
    loss: Loss,
    lost: usize,
    /// What a request's first line must contain, the reply, and how many more get it.
    refusal: Option<(Vec<String>, Refusal, usize)>,
    break_at: Option<(String, Break)>,
    token: Option<String>,
    clock_offset: SignedDuration,
    is_down: bool,
    clients: Vec<TcpStream>,
}

#[derive(Default)]
struct Shared(Mutex<Faults>);

impl Shared {
    fn faults(&self) -> MutexGuard<'_, Faults> {
        self.0.lock().expect("no holder panics")
    }
}

/// It speaks plain HTTP on loopback. Behind it, `kubectl proxy` adds TLS and the token of user `driftlog`.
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
        let alive = Arc::downgrade(&shared);
        thread::spawn(move || {
            for (client, shared) in listener.incoming().map_while(|client| client.ok().zip(alive.upgrade())) {
                _ = TcpStream::connect((Ipv4Addr::LOCALHOST, port))
                    .and_then(|server| wire::join(client, server, shared));
            }
        });
        let relay = Relay { shared, server, kubeconfig, _proxy: proxy };
        relay.put_token(None);
        relay
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.kubeconfig.clone()
    }

    /// Writes the kubeconfig anew.
    pub fn put_token(&self, token: Option<&str>) {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "relay",
            "clusters": [{"name": "relay", "cluster": {"server": self.server}}],
            "users": [{"name": "relay", "user": {"token": token}}],
            "contexts": [{"name": "relay", "context": {"cluster": "relay", "user": "relay"}}],
        });
        std::fs::write(&self.kubeconfig, config.to_string()).expect("the folder is ours");
    }

    /// Answers 401 to every request without this token.
    pub fn demand_token(&self, token: &str) {
        self.shared.faults().token = Some(token.into());
    }

    pub fn lose(&self, loss: Loss) {
        let mut faults = self.shared.faults();
        faults.loss = loss;
        faults.lost = 0;
    }

    /// Waits until something was lost since [`Relay::lose`].
    #[track_caller]
    pub fn wait_for_loss(&self) {
        wait_until("a write to be sent", || self.shared.faults().lost > 0);
    }

    /// Refuses the next `times` requests whose first line has all of `words`.
    /// It hangs up in the same instant, so that open watches must ask again, and no refusal goes to a dying connection.
    pub fn refuse(&self, words: &[&str], refusal: Refusal, times: usize) {
        let mut faults = self.shared.faults();
        faults.clients.drain(..).for_each(|client| _ = client.shutdown(Shutdown::Both));
        faults.refusal = Some((words.iter().map(ToString::to_string).collect(), refusal, times));
    }

    /// Breaks the next reply that has `text`, just before it.
    pub fn break_at(&self, text: &str, how: Break) {
        self.shared.faults().break_at = Some((text.into(), how));
    }

    /// Waits until what [`Relay::refuse`] and [`Relay::break_at`] asked for has happened.
    #[track_caller]
    pub fn wait_for_faults(&self) {
        wait_until("the faults to be injected", || {
            let faults = self.shared.faults();
            faults.break_at.is_none() && faults.refusal.as_ref().is_none_or(|(.., times)| *times == 0)
        });
    }

    /// Closes every connection, so that the watches have to be opened again.
    pub fn hang_up(&self) {
        self.shared.faults().clients.drain(..).for_each(|client| _ = client.shutdown(Shutdown::Both));
    }

    /// While it is down, every connection is closed at once.
    pub fn set_down(&self, is_down: bool) {
        self.shared.faults().is_down = is_down;
        self.hang_up();
    }

    /// Moves the `Date` of every reply. To the client that is the same as its own clock moving the other way.
    pub fn offset_clock(&self, seconds: i64) {
        self.shared.faults().clock_offset = SignedDuration::from_secs(seconds);
    }
}
