//! Logs go to standard error, one line an event. `RUST_LOG` chooses how much.

use std::io::{self, IsTerminal};

use tracing_subscriber::EnvFilter;
use tracing_subscriber::field::MakeExt;
use tracing_subscriber::fmt::format::debug_fn;

use crate::output::{printable, wants_colour};

pub fn start(is_daemon: bool) {
    // kube logs each failed request, which the watches report once in their own words.
    let usual = if is_daemon { "off,driftlog=info" } else { "off,driftlog=warn" };
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(usual));
    // Messages quote objects, whose text must not forge a line or steer the terminal.
    let fields = debug_fn(|writer, field, value| {
        let text = format!("{value:?}");
        match field.name() {
            "message" => write!(writer, "{}", printable(&text)),
            name => write!(writer, "{name}={}", printable(&text)),
        }
    });
    let builder = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .with_target(false)
        .with_ansi(io::stderr().is_terminal() && wants_colour())
        .log_internal_errors(false)
        .fmt_fields(fields.delimited(" "));
    if is_daemon { builder.init() } else { builder.without_time().init() }
}
