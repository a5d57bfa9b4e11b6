//! Sends one request to a running daemon.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use super::{Receipt, Request, TIMEOUT, socket_path, with_socket_address};
use crate::Error;

/// Sends a request to the daemon that records into `store_dir`, and waits for its reply.
///
/// Returns `None` if no daemon is running on that store, and [`Error::Refused`] if the daemon says no.
pub fn send(store_dir: &Path, request: &Request) -> Result<Option<Receipt>, Error> {
    let reply = match with_socket_address(store_dir, UnixStream::connect) {
        Ok(stream) => exchange(stream, request),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => return Ok(None),
        Err(error) => Err(error),
    };
    let reply = reply.map_err(Error::cannot(format!("talk to the daemon at {}", socket_path(store_dir).display())))?;
    reply.map(Some).map_err(Error::Refused)
}

fn exchange(mut stream: UnixStream, request: &Request) -> io::Result<Result<Receipt, String>> {
    stream.set_read_timeout(Some(TIMEOUT))?;
    writeln!(stream, "{}", serde_json::to_string(request)?)?;

    let mut line = String::new();
    BufReader::new(&stream).read_line(&mut line)?;
    serde_json::from_str(&line).map_err(|_| io::Error::other("it did not answer; `status` shows which orders it took"))
}
