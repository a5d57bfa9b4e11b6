//! A small HTTP/1 server for sites that answer from memory or from disk. A [`Site`] answers on a thread that may block.

mod access;
mod certificate;
mod connections;
mod messages;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use access::Access;
pub use certificate::Certificate;
use connections::{Activity, Connections};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
pub(crate) use messages::Body;
pub use messages::{Reply, Request, Sink};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

/// How long a client has for the TLS handshake, and for the headers and the body of each request.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(30);
/// How many large request bodies are in memory at once.
const MAX_BODIES: usize = 2;
/// Every connection may hold a body of this size, so that a slow client of a site with small bodies delays no other.
const SMALL_BODY_BYTES: usize = 256 << 10;

/// The pages or the API that a [`Server`] serves.
pub trait Site: Send + Sync + 'static {
    /// Answers a request that has passed the [`Access`] check. This may block.
    fn answer(&self, request: &Request) -> Reply;

    /// The reply for an error that the server raises itself, such as a wrong token. The default is plain text.
    fn refusal(&self, status: u16, message: &str) -> Reply {
        Reply::line(status, message)
    }

    /// Whether this request is answered without a token. By default, none is.
    fn is_public(&self, _: &Request) -> bool {
        false
    }

    /// The largest request body that the site takes. By default it takes none, and a body is not read.
    fn max_body_bytes(&self) -> usize {
        0
    }
}

/// A listening socket, which serves a [`Site`] once it is run.
pub struct Server {
    listener: std::net::TcpListener,
    address: SocketAddr,
    certificate: Option<watch::Receiver<Certificate>>,
}

impl Server {
    /// Starts listening. With port 0, the system picks a free port.
    pub fn bind(address: SocketAddr) -> io::Result<Server> {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        Ok(Server { address: listener.local_addr()?, listener, certificate: None })
    }

    /// Serves HTTPS with this certificate, in place of plain HTTP.
    pub fn with_tls(self, certificate: Certificate) -> Server {
        self.with_renewed_tls(watch::channel(certificate).1)
    }

    /// Serves HTTPS, and gives each new connection the certificate that was sent last.
    pub fn with_renewed_tls(self, certificates: watch::Receiver<Certificate>) -> Server {
        Server { certificate: Some(certificates), ..self }
    }

    /// The address that the server listens on, with the actual port.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until the future is dropped.
    pub async fn run(self, access: Access, site: Arc<dyn Site>) -> io::Result<Infallible> {
        let listener = TcpListener::from_std(self.listener)?;
        let access = Arc::new(access);
        let body_slots = Arc::new(Semaphore::new(MAX_BODIES));
        let mut connections = Connections::default();
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // The process has most likely run out of file descriptors, and trying again at once would spin.
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            _ = stream.set_nodelay(true);
            let access = access.clone();
            let site = site.clone();
            let body_slots = body_slots.clone();
            let certificate = self.certificate.as_ref().map(|latest| latest.borrow().clone());
            connections.wait_for_free_slot().await;
            connections.spawn(|activity| async move {
                match certificate {
                    None => serve_connection(stream, access, site, activity, body_slots).await,
                    Some(certificate) => {
                        if let Ok(Ok(stream)) = timeout(CLIENT_TIMEOUT, certificate.acceptor.accept(stream)).await {
                            serve_connection(stream, access, site, activity, body_slots).await;
                        }
                    }
                }
            });
        }
    }
}

async fn answer(site: Arc<dyn Site>, request: Request) -> Reply {
    let answering = site.clone();
    let answered = tokio::task::spawn_blocking(move || answering.answer(&request)).await;
    answered.unwrap_or_else(|_| site.refusal(500, "driftlog failed on this request"))
}

async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    access: Arc<Access>,
    site: Arc<dyn Site>,
    activity: Activity,
    body_slots: Arc<Semaphore>,
) {
    let service = service_fn(move |request: http::Request<_>| {
        let access = access.clone();
        let site = site.clone();
        let body_slots = body_slots.clone();
        let (head, body) = request.into_parts();
        let mut request = Request::from_head(head);
        let activity = activity.clone();
        async move {
            let mut accepted =
                access.check(&request, site.is_public(&request)).map_err(|(code, why)| (code, why.into()));
            let has_body = accepted.is_ok() && site.max_body_bytes() > 0;
            let is_large = has_body && site.max_body_bytes() > SMALL_BODY_BYTES;
            // Only a site with a token takes large bodies. Anyone can withhold a small one, so until it has arrived the
            // connection counts as idle, and can be closed to make room.
            let _busy = is_large.then(|| activity.begin_request());
            let _slot = if is_large { Some(body_slots.acquire().await) } else { None };
            if has_body {
                let read = timeout(CLIENT_TIMEOUT, request.read_body(body, site.max_body_bytes())).await;
                accepted = read.unwrap_or_else(|_| Err((408, "the body did not arrive in time".into())));
            }

            let busy = activity.begin_request();
            let reply = match accepted {
                Ok(()) => answer(site, request).await,
                Err((status, message)) => site.refusal(status, &message),
            };
            reply.into_response(busy)
        }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(CLIENT_TIMEOUT);
    if let Err(error) = builder.serve_connection(TokioIo::new(stream), service).await {
        tracing::debug!("a connection ended: {error}");
    }
}
