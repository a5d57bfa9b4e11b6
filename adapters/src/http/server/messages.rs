//! The requests that a site gets and the replies that it gives.

use std::io;
use std::pin::Pin;
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use http::request::Parts;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body as _, Bytes, Frame, Incoming};
use percent_encoding::percent_decode_str;
use tokio::sync::mpsc;

use super::connections::BusyGuard;

pub(crate) type Body = UnsyncBoxBody<Bytes, io::Error>;
type Condition = Box<dyn Fn() -> bool + Send + Sync>;

/// How often a streamed reply checks the condition of [`Reply::as_long_as`].
const CHECK_EVERY: Duration = Duration::from_secs(5);
/// These describe one connection, and not the reply that is passed on.
const HOP_HEADERS: [&str; 3] = ["connection", "keep-alive", "transfer-encoding"];

/// The method, URL, headers and body of a request.
pub struct Request {
    pub(crate) head: Parts,
    segments: Vec<String>,
    query: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Request {
    pub(super) fn from_head(head: Parts) -> Request {
        let segments = head.uri.path().split('/').filter(|segment| !segment.is_empty());
        Request {
            segments: segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy().into()).collect(),
            query: form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect(),
            head,
            body: Vec::new(),
        }
    }

    /// On failure, returns the status code and the message to answer with.
    pub(super) async fn read_body(&mut self, body: Incoming, max_bytes: usize) -> Result<(), (u16, String)> {
        let too_large = || (413, format!("the body is larger than {max_bytes} bytes"));
        if body.size_hint().lower() > max_bytes as u64 {
            return Err(too_large());
        }
        let collected = Limited::new(body, max_bytes).collect().await;
        let refusal = |error: Box<dyn std::error::Error + Send + Sync>| {
            if error.is::<LengthLimitError>() { too_large() } else { (400, error.to_string()) }
        };
        self.body = collected.map_err(refusal)?.to_bytes().into();
        Ok(())
    }

    /// The body. It is empty unless the site sets [`max_body_bytes`](super::Site::max_body_bytes).
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// Whether the method is GET or HEAD.
    pub fn is_read(&self) -> bool {
        matches!(self.head.method, http::Method::GET | http::Method::HEAD)
    }

    /// The path and the query, as the client sent them.
    pub fn target(&self) -> &str {
        self.head.uri.path_and_query().map_or("/", |target| target.as_str())
    }

    /// The decoded segments of the path.
    pub fn path(&self) -> Vec<&str> {
        self.segments.iter().map(String::as_str).collect()
    }

    /// The first value of a query parameter. An empty value counts as absent.
    pub fn parameter<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.parameters(name).next()
    }

    /// Every non-empty value of a query parameter.
    pub fn parameters<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.query.iter().filter(move |(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    /// The first value of a header, if it is printable ASCII.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }
}

/// The response to a request. It tells clients not to cache it.
pub struct Reply {
    status: u16,
    head: http::response::Builder,
    content: Content,
    condition: Option<Condition>,
}

enum Content {
    Whole(Vec<u8>),
    Stream(Box<dyn FnOnce(Sink) + Send>),
    Relayed(Body),
}

impl Reply {
    /// A reply whose whole body is known.
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Reply {
        Reply::of(status, content_type, Content::Whole(body.into()))
    }

    /// A reply of one line of plain text.
    pub fn line(status: u16, text: &str) -> Reply {
        Reply::new(status, "text/plain; charset=utf-8", format!("{text}\n"))
    }

    /// A reply with status 200 and a streamed body. `produce` runs on its own thread, and its return ends the body.
    pub fn stream(content_type: &str, produce: impl FnOnce(Sink) + Send + 'static) -> Reply {
        Reply::of(200, content_type, Content::Stream(Box::new(produce)))
    }

    /// Another server's response, with its status and its headers.
    pub(crate) fn relayed(response: http::Response<Body>) -> Reply {
        let (parts, body) = response.into_parts();
        let headers = parts.headers.iter().filter(|(name, _)| !HOP_HEADERS.contains(&name.as_str()));
        let head = headers.fold(http::Response::builder(), |head, (name, value)| head.header(name, value));
        Reply { status: parts.status.as_u16(), head, content: Content::Relayed(body), condition: None }
    }

    /// Closes the [`Sink`] of a streamed reply once `condition` is false. It is checked every few seconds.
    pub fn as_long_as(self, condition: impl Fn() -> bool + Send + Sync + 'static) -> Reply {
        Reply { condition: Some(Box::new(condition)), ..self }
    }

    fn of(status: u16, content_type: &str, content: Content) -> Reply {
        Reply { status, head: http::Response::builder(), content, condition: None }
            .header("content-type", content_type)
            .header("cache-control", "no-store")
            .header("x-content-type-options", "nosniff")
    }

    /// The HTTP status.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// Adds a header. Each character that is not printable ASCII becomes `?`.
    pub fn header(self, name: &'static str, value: &str) -> Reply {
        let value: String = value.chars().map(|c| if matches!(c, ' '..='~') { c } else { '?' }).collect();
        Reply { head: self.head.header(name, value), ..self }
    }

    /// A streamed body keeps its connection `busy` until it ends.
    pub(super) fn into_response(self, busy: BusyGuard) -> http::Result<http::Response<Body>> {
        let head = self.head.status(self.status);
        let body = match self.content {
            Content::Whole(bytes) => return head.body(Full::from(bytes).map_err(io::Error::other).boxed_unsync()),
            Content::Relayed(body) => body,
            Content::Stream(produce) => {
                let (sender, receiver) = mpsc::channel(16);
                let sink = Sink {
                    sender,
                    condition: self.condition,
                    valid_until: Mutex::new(Some(Instant::now() + CHECK_EVERY)),
                };
                tokio::task::spawn_blocking(move || produce(sink));
                Chunks(receiver).boxed_unsync()
            }
        };
        let keep_busy = move |frame| {
            let _busy = &busy;
            frame
        };
        head.body(body.map_frame(keep_busy).boxed_unsync())
    }
}

/// Takes the chunks of a streamed reply.
pub struct Sink {
    sender: mpsc::Sender<Bytes>,
    condition: Option<Condition>,
    /// When the condition is checked next. `None` once it has been false.
    valid_until: Mutex<Option<Instant>>,
}

impl Sink {
    /// Sends a chunk, and waits if the client is slow. If the sink is closed, the chunk is dropped.
    pub fn send(&self, bytes: Vec<u8>) {
        if !self.is_closed() {
            _ = self.sender.blocking_send(bytes.into());
        }
    }

    /// Whether the client has disconnected, or the condition of [`Reply::as_long_as`] has been false.
    pub fn is_closed(&self) -> bool {
        let mut valid_until = self.valid_until.lock().unwrap_or_else(PoisonError::into_inner);
        if valid_until.is_some_and(|until| until <= Instant::now()) {
            let holds = self.condition.as_ref().is_none_or(|condition| condition());
            *valid_until = holds.then(|| Instant::now() + CHECK_EVERY);
        }
        valid_until.is_none() || self.sender.is_closed()
    }
}

struct Chunks(mpsc::Receiver<Bytes>);

impl hyper::body::Body for Chunks {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        self.0.poll_recv(context).map(|chunk| chunk.map(|bytes| Ok(Frame::data(bytes))))
    }
}
