//! The requests that a site gets and the replies that it gives.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use http::request::Parts;
use http_body_util::{BodyExt, Either, Full, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Frame, Incoming};
use percent_encoding::percent_decode_str;
use tokio::sync::mpsc;

use super::connections::BusyGuard;

/// The method, URL, headers and body of a request.
pub struct Request {
    head: Parts,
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
    head: http::response::Builder,
    content: Content,
}

enum Content {
    Whole(Vec<u8>),
    Stream(Box<dyn FnOnce(Sink) + Send>),
}

impl Reply {
    /// A reply whose whole body is known.
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Reply {
        Reply::of(status, content_type, Content::Whole(body.into()))
    }

    /// A reply with status 200 and a streamed body. `produce` runs on its own thread, and its return ends the body.
    pub fn stream(content_type: &str, produce: impl FnOnce(Sink) + Send + 'static) -> Reply {
        Reply::of(200, content_type, Content::Stream(Box::new(produce)))
    }

    fn of(status: u16, content_type: &str, content: Content) -> Reply {
        Reply { head: http::Response::builder().status(status), content }
            .header("content-type", content_type)
            .header("cache-control", "no-store")
            .header("x-content-type-options", "nosniff")
    }

    /// Adds a header. Each character that is not printable ASCII becomes `?`.
    pub fn header(self, name: &'static str, value: &str) -> Reply {
        let value: String = value.chars().map(|c| if matches!(c, ' '..='~') { c } else { '?' }).collect();
        Reply { head: self.head.header(name, value), ..self }
    }

    /// A streamed body keeps its connection `busy` until it ends.
    pub(super) fn into_response(self, busy: BusyGuard) -> http::Result<http::Response<Either<Full<Bytes>, Chunks>>> {
        self.head.body(match self.content {
            Content::Whole(bytes) => Either::Left(Full::new(bytes.into())),
            Content::Stream(produce) => {
                let (sender, receiver) = mpsc::channel(16);
                tokio::task::spawn_blocking(move || produce(Sink(sender)));
                Either::Right(Chunks { receiver, _busy: busy })
            }
        })
    }
}

/// Takes the chunks of a streamed reply.
pub struct Sink(mpsc::Sender<Bytes>);

impl Sink {
    /// Sends a chunk, and waits if the client is slow. If the client has disconnected, the chunk is dropped.
    pub fn send(&self, bytes: Vec<u8>) {
        _ = self.0.blocking_send(bytes.into());
    }

    /// Whether the client has disconnected.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

pub(super) struct Chunks {
    receiver: mpsc::Receiver<Bytes>,
    _busy: BusyGuard,
}

impl Body for Chunks {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.receiver.poll_recv(context).map(|chunk| chunk.map(|bytes| Ok(Frame::data(bytes))))
    }
}
