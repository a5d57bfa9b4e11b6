//! Sends logs to standard error, one line for each event. `RUST_LOG` chooses how much is logged.

use std::io::{self, IsTerminal};

use tracing_subscriber::EnvFilter;
use tracing_subscriber::field::MakeExt;
use tracing_subscriber::fmt::format::debug_fn;

use crate::render::terminal::wants_colour;
use crate::render::text::printable;

/// The format of the logs. `run --log-format` chooses between `Text` and `Json`.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Style {
    /// Warnings only, without times, for every subcommand but `run`.
    #[value(skip)]
    Brief,
    Text,
    Json,
}

pub fn start(style: Style) {
    let is_daemon = style != Style::Brief;
    // Other crates are off because kube logs every failed request, while a watch reports its failure once.
    let default_filter = if is_daemon { "off,driftlog=info" } else { "off,driftlog=warn" };
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(default_filter));
    if style == Style::Json {
        let builder = tracing_subscriber::fmt().json().flatten_event(true).with_target(false);
        return builder.with_env_filter(filter).with_writer(io::stderr).log_internal_errors(false).init();
    }

    // Messages quote text from objects, which must not be able to forge a log line or control the terminal.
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
