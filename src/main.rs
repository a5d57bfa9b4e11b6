//! The `driftlog` binary.
//!
//! - `cli` parses the command line and runs a subcommand. It uses the others, and none of them uses it.
//! - `analysis` works out what the web page and the reports say of one moment.
//! - `render` turns results into text, JSON, HTML and Markdown.
//! - `serve` answers kubectl and a browser from a recording.
//! - `mcp` answers an assistant over the Model Context Protocol.
//! - `export` writes Parquet and CSV.

mod analysis;
mod cli;
mod export;
mod mcp;
mod render;
mod serve;

use std::process::ExitCode;

fn main() -> ExitCode {
    cli::run()
}
