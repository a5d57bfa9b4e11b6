//! Sends one request to a running daemon.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use driftlog_engine::View;
use driftlog_store::StoredView;

use super::{Receipt, Request, TIMEOUT, socket_path, with_socket_address};
use crate::Error;

/// After this much silence, a caller that only reads is better off without the daemon's answer.
const READ_TIMEOUT: Duration = Duration::from_secs(3);

/// Sends a request to the daemon that records into `store_dir`, and waits for its reply.
///
/// Returns `None` if no daemon is running on that store, and [`Error::Refused`] if the daemon says no.
pub fn send(store_dir: &Path, request: &Request) -> Result<Option<Receipt>, Error> {
    Ok(call(store_dir, request, TIMEOUT)?.map(|reply| reply.receipt))
}

/// Asks the daemon that records into `store_dir` how it is doing.
///
/// Returns `None` if no daemon is running on that store. It is an error if the daemon stays silent for three seconds.
pub fn probe(store_dir: &Path) -> Result<Option<Receipt>, Error> {
    Ok(call(store_dir, &Request::default(), READ_TIMEOUT)?.map(|reply| reply.receipt))
}

/// Asks the daemon that records into `store_dir` for the rows of a view, as it last saved them.
///
/// Returns `None` if no daemon is running on that store. It is an error if the daemon has no rows, is too old to have
/// any, or stays silent for three seconds. The same rows can then be computed from the log.
pub fn read_view(store_dir: &Path, view: View) -> Result<Option<StoredView>, Error> {
    let request = Request { view: Some(view), ..Request::default() };
    let Some(reply) = call(store_dir, &request, READ_TIMEOUT)? else { return Ok(None) };
    if reply.receipt.body_bytes.is_none() {
        return Err(Error::Refused("the daemon is an older driftlog, which stores no views".into()));
    }
    let stored = StoredView::from_bytes(view, &reply.body).map_err(|error| Error::Refused(error.to_string()))?;
    Ok(Some(stored))
}

struct Reply {
    receipt: Receipt,
    body: Vec<u8>,
}

fn call(store_dir: &Path, request: &Request, timeout: Duration) -> Result<Option<Reply>, Error> {
    let reply = match with_socket_address(store_dir, UnixStream::connect) {
        Ok(stream) => exchange(stream, request, timeout),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => return Ok(None),
        Err(error) => Err(error),
    };
    let reply = reply.map_err(Error::cannot(format!("talk to the daemon at {}", socket_path(store_dir).display())))?;
    reply.map(Some).map_err(Error::Refused)
}

/// The inner error is the daemon's refusal.
fn exchange(mut stream: UnixStream, request: &Request, timeout: Duration) -> io::Result<Result<Reply, String>> {
    stream.set_read_timeout(Some(timeout))?;
    writeln!(stream, "{}", serde_json::to_string(request)?)?;

    let mut reader = BufReader::new(stream);
    let mut line = String::new();
    reader.read_line(&mut line)?;
    let receipt: Receipt = match serde_json::from_str(&line) {
        Ok(Ok(receipt)) => receipt,
        Ok(Err(refusal)) => return Ok(Err(refusal)),
        Err(_) => return Err(io::Error::other("it did not answer; `status` shows which orders it took")),
    };

    let length = receipt.body_bytes.unwrap_or(0);
    let mut body = Vec::new();
    if (reader.take(length).read_to_end(&mut body)? as u64) < length {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok(Ok(Reply { receipt, body }))
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use super::*;

    /// Asks for a view from a daemon that answers with these bytes, and returns the error.
    fn error_for(reply: &'static str) -> Error {
        let dir = tempfile::tempdir().unwrap();
        let listener = UnixListener::bind(socket_path(dir.path())).unwrap();
        std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream).read_line(&mut String::new()).unwrap();
            stream.write_all(reply.replace("BY", r#"{"name": "ada", "authenticated": false}"#).as_bytes()).unwrap();
        });
        read_view(dir.path(), View::Nodes).unwrap_err()
    }

    #[test]
    fn an_older_daemon_or_a_short_body_is_not_taken_for_an_empty_view() {
        let older = error_for("{\"Ok\": {\"pid\": 7, \"by\": BY}}\n");
        assert!(older.to_string().contains("older driftlog"), "{older}");
        let short = error_for("{\"Ok\": {\"pid\": 7, \"by\": BY, \"bodyBytes\": 100}}\nshort");
        assert!(matches!(short, Error::Io { source, .. } if source.kind() == ErrorKind::UnexpectedEof));
    }
}
