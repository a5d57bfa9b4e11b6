//! One connection through the relay. A client waits for each answer before its next request, so a request or a reply
//! begins where a chunk does.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use serde_json::json;

use super::{Faults, InjectedError, Interruption, Shared, WriteLoss};

/// Whether the connection stays open after a chunk.
type KeepOpen = bool;

/// Forwards bytes in both directions on background threads, and applies the current faults to them.
pub(super) fn relay(client: TcpStream, server: TcpStream, shared: Arc<Shared>) -> io::Result<()> {
    let mut faults = shared.faults();
    if faults.is_down {
        return Ok(());
    }
    faults.clients.push(client.try_clone()?);
    drop(faults);

    let drops_response = Arc::new(AtomicBool::new(false));
    forward_responses(server.try_clone()?, client.try_clone()?, shared.clone(), drops_response.clone());

    let mut to_client = client.try_clone()?;
    let mut loss = WriteLoss::None;
    pump(client, server, move |chunk| {
        let mut faults = shared.faults();
        let is_write = ["POST /", "PATCH /", "DELETE /"].iter().any(|start| chunk.starts_with(start.as_bytes()));
        if is_write || chunk.starts_with(b"GET /") {
            let remaining_before = faults.pending_error.as_ref().map(|pending| pending.remaining);
            if let Some(reply) = injected_response(&mut faults, &String::from_utf8_lossy(chunk)) {
                // An error that did not reach the client does not count as injected.
                if to_client.write_all(reply.as_bytes()).is_err()
                    && let Some(pending) = &mut faults.pending_error
                    && let Some(remaining) = remaining_before
                {
                    pending.remaining = remaining;
                }
                chunk.clear();
                return false;
            }
            // `kubectl proxy` adds its own token only to a request that has none.
            replace_header(chunk, "authorization", "");
        }

        let target = chunk.split(|byte| *byte == b' ').nth(1).unwrap_or_default();
        let is_command = is_write && !target.ends_with(b"/events") && !target.ends_with(b"/leases");
        if is_command {
            loss = faults.loss;
            drops_response.store(loss == WriteLoss::Response, SeqCst);
            faults.dropped += usize::from(loss == WriteLoss::Request);
        }
        if loss == WriteLoss::Request {
            chunk.clear();
        }
        true
    });
    Ok(())
}

fn forward_responses(server: TcpStream, client: TcpStream, shared: Arc<Shared>, drops_response: Arc<AtomicBool>) {
    let mut is_silent = false;
    pump(server, client, move |chunk| {
        let mut faults = shared.faults();
        if !is_silent && drops_response.load(SeqCst) {
            is_silent = true;
            faults.dropped += 1;
        }
        if is_silent {
            chunk.clear();
        }
        if chunk.starts_with(b"HTTP/1.1 ") && !faults.clock_offset.is_zero() {
            let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&(Timestamp::now() + faults.clock_offset));
            replace_header(chunk, "Date", &format!("\r\nDate: {}", date.expect("the year has four digits")));
        }

        let Some(at) = faults.interrupt_at.as_ref().and_then(|(text, _)| find(chunk, text)) else { return true };
        chunk.truncate(at);
        is_silent = true;
        faults.interrupt_at.take().is_some_and(|(_, how)| how == Interruption::Hang)
    });
}

/// Returns the response that the relay sends in place of the server's, if a fault applies to this request.
fn injected_response(faults: &mut Faults, request: &str) -> Option<String> {
    let reply = |status: &str, body: String| {
        Some(format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len()))
    };
    if faults.token.as_ref().is_some_and(|token| !request.contains(&format!("Bearer {token}\r\n"))) {
        return reply("401 Unauthorized", String::new());
    }

    let pending = faults.pending_error.as_mut().filter(|pending| pending.remaining > 0)?;
    let request_line = request.lines().next()?;
    if !pending.words.iter().all(|word| request_line.contains(word)) {
        return None;
    }
    pending.remaining -= 1;

    let gone = json!({"kind": "Status", "code": 410, "reason": "Expired", "message": "too old resource version"});
    match pending.error {
        InjectedError::Gone => reply("410 Gone", gone.to_string()),
        InjectedError::GoneInStream => reply("200 OK", format!("{}\n", json!({"type": "ERROR", "object": gone}))),
        InjectedError::TooManyRequests => reply("429 Too Many Requests\r\nRetry-After: 1", "Too many requests".into()),
    }
}

fn find(bytes: &[u8], text: &str) -> Option<usize> {
    bytes.windows(text.len()).position(|window| window == text.as_bytes())
}

/// Replaces the header `name` with `line`, which must begin with CRLF. An empty `line` removes the header.
fn replace_header(head: &mut Vec<u8>, name: &str, line: &str) {
    let Some(start) = find(head, &format!("\r\n{name}: ")) else { return };
    let Some(length) = find(&head[start + 2..], "\r\n") else { return };
    head.splice(start..start + 2 + length, line.bytes());
}

/// Copies chunks from one stream to the other on a new thread. `edit` may change each chunk first.
fn pump(mut from: TcpStream, mut to: TcpStream, mut edit: impl FnMut(&mut Vec<u8>) -> KeepOpen + Send + 'static) {
    thread::spawn(move || {
        let mut buffer = [0; 1 << 14];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let mut chunk = buffer[..length].to_vec();
            let keep_open = edit(&mut chunk);
            if to.write_all(&chunk).is_err() || !keep_open {
                break;
            }
        }
        _ = to.shutdown(Shutdown::Both);
    });
}
