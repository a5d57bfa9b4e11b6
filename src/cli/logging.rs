//! Logs go to standard error, one line an event. `RUST_LOG` chooses how much.

use std::io::{self, IsTerminal};

use tracing_subscriber::EnvFilter;
use tracing_subscriber::field::MakeExt;
use tracing_subscriber::fmt::format::debug_fn;

use crate::render::terminal::{printable, wants_colour};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Style {
    /// For a command that a person runs: warnings only, without times.
    #[value(skip)]
    Brief,
    Text,
    Json,
}

pub fn start(style: Style) {
    let is_daemon = style != Style::Brief;
    // kube logs each failed request, which the watches report once in their own words.
    let usual = if is_daemon { "off,driftlog=info" } else { "off,driftlog=warn" };
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(usual));
    if style == Style::Json {
        let builder = tracing_subscriber::fmt().json().flatten_event(true).with_target(false);
        return builder.with_env_filter(filter).with_writer(io::stderr).log_internal_errors(false).init();
    }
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
