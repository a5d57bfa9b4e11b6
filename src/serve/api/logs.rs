//! Answers `kubectl logs` from the log files in a capture, such as a must-gather.

use driftlog_adapters::server::{Reply, Request};
use driftlog_engine::{Object, Span, Time};
use driftlog_replay::ReplayResult;

use super::number;
use super::status::{ApiResult, Status};
use crate::render::text::{plain, printable};
use crate::serve::served_store::{ServedStore, moment_of};

pub fn answer(store: &ServedStore, result: &ReplayResult, pod: &Object, request: &Request) -> ApiResult {
    let Some(captures) = &store.source.captures else {
        return Err(Status::bad_request("a store holds no container logs; `serve -f CAPTURE` has those of a capture"));
    };

    let first_container = plain(&pod.value()?["spec"]["containers"][0]["name"]);
    let container = request.parameter("container").unwrap_or(&first_container);
    let key = pod.key();
    let is_previous = request.parameter("previous") == Some("true");
    let log = captures.log(&key.namespace, &key.name, container, is_previous)?.ok_or_else(|| {
        let which = if is_previous { "previous log" } else { "log" };
        Status::bad_request(format!("the capture holds no {which} of container {container:?} in pod {:?}", key.name))
    })?;

    let since = match request.parameter("sinceTime") {
        Some(time) => Some(time.parse::<Time>().map_err(Status::bad_request)?),
        None => number::<u32>(request, "sinceSeconds")?.map(|back| moment_of(result) - Span::seconds(back.into())),
    };
    let keeps_timestamps = request.parameter("timestamps") == Some("true");
    let mut lines = Vec::new();
    for line in log.lines() {
        match line.split_once(' ').and_then(|(timestamp, rest)| Some((timestamp.parse::<Time>().ok()?, rest))) {
            Some((time, _)) if since > Some(time) || result.until.is_some_and(|until| time > until) => {}
            Some((_, rest)) if !keeps_timestamps => lines.push(rest),
            _ => lines.push(line),
        }
    }

    let skipped = number(request, "tailLines")?.map_or(0, |tail| lines.len().saturating_sub(tail));
    // kubectl prints a log unchanged, so control characters are escaped here.
    let safe = |line: &&str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t") + "\n";
    let mut bytes = lines[skipped..].iter().map(safe).collect::<String>().into_bytes();
    bytes.truncate(number(request, "limitBytes")?.unwrap_or(usize::MAX));
    Ok(Reply::new(200, "text/plain; charset=utf-8", bytes))
}
