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

use super::{Break, Faults, Loss, Refusal, Shared};

/// Whether the connection goes on after a chunk.
type Stays = bool;

pub(super) fn join(client: TcpStream, server: TcpStream, shared: Arc<Shared>) -> io::Result<()> {
    let mut faults = shared.faults();
    if faults.is_down {
        return Ok(());
    }
    faults.clients.push(client.try_clone()?);
    drop(faults);
    let loses_answer = Arc::new(AtomicBool::new(false));
    pass_replies(server.try_clone()?, client.try_clone()?, shared.clone(), loses_answer.clone());
    let mut back = client.try_clone()?;
    let mut loss = Loss::Nothing;
    pump(client, server, move |chunk| {
        let mut faults = shared.faults();
        let is_write = ["POST /", "PATCH /", "DELETE /"].iter().any(|start| chunk.starts_with(start.as_bytes()));
        if is_write || chunk.starts_with(b"GET /") {
            let before = faults.refusal.as_ref().map(|(.., times)| *times);
            if let Some(reply) = own_reply(&mut faults, &String::from_utf8_lossy(chunk)) {
                if back.write_all(reply.as_bytes()).is_err() {
                    faults.refusal.iter_mut().zip(before).for_each(|((.., times), before)| *times = before);
                }
                chunk.clear();
                return false;
            }
            // The proxy behind adds its token only where there is none.
            replace_header(chunk, "authorization", "");
        }
        let target = chunk.split(|byte| *byte == b' ').nth(1).unwrap_or_default();
        let is_command = is_write && !target.ends_with(b"/events") && !target.ends_with(b"/leases");
        if is_command {
            loss = faults.loss;
            loses_answer.store(loss == Loss::Answer, SeqCst);
            faults.lost += usize::from(loss == Loss::Request);
        }
        if loss == Loss::Request {
            chunk.clear();
        }
        true
    });
    Ok(())
}

fn pass_replies(server: TcpStream, client: TcpStream, shared: Arc<Shared>, loses_answer: Arc<AtomicBool>) {
    let mut is_silent = false;
    pump(server, client, move |chunk| {
        let mut faults = shared.faults();
        if !is_silent && loses_answer.load(SeqCst) {
            is_silent = true;
            faults.lost = faults.lost + 1;
        }
        if is_silent {
            chunk.clear();
        }
        if chunk.starts_with(b"HTTP/1.1 ") && !faults.clock_offset.is_zero() {
            let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&(Timestamp::now() + faults.clock_offset));
            replace_header(chunk, "Date", &format!("\r\nDate: {}", date.expect("the year has four digits")));
        }
        let Some(at) = faults.break_at.as_ref().and_then(|(text, _)| find(chunk, text)) else { return true };
        chunk.truncate(at);
        is_silent = true;
        faults.break_at.take().is_some_and(|(_, how)| how == Break::Hang)
    });
}

fn own_reply(faults: &mut Faults, request: &str) -> Option<String> {
    let reply = |status: &str, body: String| {
        Some(format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len()))
    };
    if faults.token.as_ref().is_some_and(|token| !request.contains(&format!("Bearer {token}\r\n"))) {
        return reply("401 Unauthorized", String::new());
    }
    let (words, refusal, times) = faults.refusal.as_mut().filter(|(.., times)| *times > 0)?;
    request.lines().next().filter(|line| words.iter().all(|word| line.contains(word)))?;
    *times -= 1;
    let gone = json!({"kind": "Status", "code": 410, "reason": "Expired", "message": "too old resource version"});
    match refusal {
        Refusal::Gone => reply("410 Gone", gone.to_string()),
        Refusal::GoneInStream => reply("200 OK", format!("{}\n", json!({"type": "ERROR", "object": gone}))),
        Refusal::TooManyRequests => reply("429 Too Many Requests\r\nRetry-After: 1", "Too many requests".into()),
    }
}

fn find(bytes: &[u8], text: &str) -> Option<usize> {
    bytes.windows(text.len()).position(|window| window == text.as_bytes())
}

/// `line` begins with its line break.
fn replace_header(head: &mut Vec<u8>, name: &str, line: &str) {
    let Some(start) = find(head, &format!("\r\n{name}: ")) else { return };
    let Some(length) = find(&head[start + 2..], "\r\n") else { return };
    head.splice(start..start + 2 + length, line.bytes());
}

fn pump(mut from: TcpStream, mut to: TcpStream, mut edit: impl FnMut(&mut Vec<u8>) -> Stays + Send + 'static) {
    thread::spawn(move || {
        let mut buffer = [0; 1 << 14];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let mut chunk = buffer[..length].to_vec();
            let stays = edit(&mut chunk);
            if to.write_all(&chunk).is_err() || !stays {
                break;
            }
        }
        _ = to.shutdown(Shutdown::Both);
    });
}
