//! `kubectl driftlog`: kubectl finds a plugin by this name, and this runs the `driftlog` beside it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    // krew installs a link to this file, and macOS gives the path of that link.
    let own = std::env::current_exe().and_then(std::fs::canonicalize);
    let beside = own.map(|own| own.with_file_name("driftlog")).ok().filter(|path| path.is_file());
    let error = Command::new(beside.unwrap_or("driftlog".into())).args(std::env::args_os().skip(1)).exec();
    eprintln!("error: cannot run driftlog: {error}");
    ExitCode::from(3)
}
