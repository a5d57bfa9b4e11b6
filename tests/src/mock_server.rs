//! An HTTP server on loopback that answers as a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// A mock server that records its requests. After it is dropped, its thread ends at the next connection.
pub struct MockServer {
    pub url: String,
    requests: Arc<Mutex<Vec<(String, u16)>>>,
}

impl MockServer {
    /// Starts the server. `respond` takes the whole text of each request and returns the status and body of the
    /// response.
    pub fn start(respond: impl Fn(&str) -> (u16, String) + Send + 'static) -> MockServer {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback has a free port");
        let url = format!("http://{}", listener.local_addr().expect("it is bound"));
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let weak = Arc::downgrade(&requests);
        std::thread::spawn(move || {
            for (stream, requests) in listener.incoming().map_while(|stream| stream.ok().zip(weak.upgrade())) {
                let request = read_request(&stream);
                let (status, body) = respond(&request);
                requests.lock().expect("no holder panics").push((request, status));
                let head = format!("connection: close\r\netag: \"1\"\r\ncontent-length: {}", body.len());
                _ = write!(&stream, "HTTP/1.1 {status} \r\n{head}\r\n\r\n{body}");
            }
        });
        MockServer { url, requests }
    }

    /// Passes the body of each request on to the same path at `address`, unless `refuse` gives a status for it.
    pub fn forwarding_to(address: &str, refuse: impl Fn(&str) -> Option<u16> + Send + 'static) -> MockServer {
        let address = address.to_owned();
        MockServer::start(move |request| {
            let forward = || {
                let url = format!("http://{address}{}", request.split(' ').nth(1).unwrap_or_default());
                let body = request.split_once("\n\n").unwrap_or_default().1;
                let reply = crate::http_client::agent().post(url).content_type("application/json").send(body);
                reply.map_or(502, |reply| reply.status().as_u16())
            };
            (refuse(request).unwrap_or_else(forward), String::new())
        })
    }

    /// Each request so far, with the status that it got.
    pub fn requests(&self) -> Vec<(String, u16)> {
        self.requests.lock().expect("no holder panics").clone()
    }
}

/// Reads one request and returns its head, an empty line and its body.
pub(crate) fn read_request(stream: &TcpStream) -> String {
    let mut reader = BufReader::new(stream);
    let head = Vec::from_iter(reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = Vec::new();
    _ = reader.take(length.unwrap_or_default()).read_to_end(&mut body);
    format!("{}\n\n{}", head.join("\n"), String::from_utf8_lossy(&body))
}
