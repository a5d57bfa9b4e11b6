//! A network that loses writes or their answers, so that a crash can be placed exactly.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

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

#[derive(Default)]
struct Shared {
    loss: Mutex<Loss>,
    lost: AtomicUsize,
}

/// It speaks plain HTTP on loopback. Behind it, `kubectl proxy` adds TLS and the token of user `driftlog`.
pub struct Relay {
    shared: Arc<Shared>,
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
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "relay",
            "clusters": [{"name": "relay", "cluster": {"server": server}}],
            "contexts": [{"name": "relay", "context": {"cluster": "relay"}}],
        });
        let (kubeconfig, shared) = (plane.file("relay.kubeconfig"), Arc::<Shared>::default());
        std::fs::write(&kubeconfig, config.to_string()).expect("the folder is ours");
        let alive = Arc::downgrade(&shared);
        thread::spawn(move || {
            for (client, shared) in listener.incoming().map_while(|client| client.ok().zip(alive.upgrade())) {
                _ = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).and_then(|server| join(client, server, shared));
            }
        });
        Relay { shared, kubeconfig, _proxy: proxy }
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.kubeconfig.clone()
    }

    pub fn lose(&self, loss: Loss) {
        *self.shared.loss.lock().expect("no holder panics") = loss;
        self.shared.lost.store(0, SeqCst);
    }

    /// Waits until something was lost since [`Relay::lose`].
    #[track_caller]
    pub fn wait_for_loss(&self) {
        wait_until("a write to be sent", || self.shared.lost.load(SeqCst) > 0);
    }
}

/// A client waits for each answer before its next request, so a request begins where a chunk does.
fn join(client: TcpStream, server: TcpStream, shared: Arc<Shared>) -> std::io::Result<()> {
    let (is_deaf, mut loss) = (Arc::new(AtomicBool::new(false)), Loss::Nothing);
    let (deafen, counts, mut is_counted) = (is_deaf.clone(), shared.clone(), false);
    pump(server.try_clone()?, client.try_clone()?, move |_| {
        let is_lost = is_deaf.load(SeqCst);
        if is_lost && !std::mem::replace(&mut is_counted, true) {
            counts.lost.fetch_add(1, SeqCst);
        }
        !is_lost
    });
    pump(client, server, move |chunk| {
        if ["POST /", "PATCH /", "DELETE /"].iter().any(|start| chunk.starts_with(start.as_bytes())) {
            loss = *shared.loss.lock().expect("no holder panics");
            deafen.store(loss == Loss::Answer, SeqCst);
            shared.lost.fetch_add(usize::from(loss == Loss::Request), SeqCst);
        }
        loss != Loss::Request
    });
    Ok(())
}

fn pump(mut from: TcpStream, mut to: TcpStream, mut passes: impl FnMut(&[u8]) -> bool + Send + 'static) {
    thread::spawn(move || {
        let mut buffer = [0; 1 << 14];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if passes(&buffer[..length]) && to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        _ = to.shutdown(Shutdown::Both);
    });
}
