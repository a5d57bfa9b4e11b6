//! `kubectl driftlog`: kubectl finds a plugin by this name, and this runs the `driftlog` beside it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let beside = std::env::current_exe().map(|own| own.with_file_name("driftlog")).ok().filter(|path| path.is_file());
    let error = Command::new(beside.unwrap_or("driftlog".into())).args(std::env::args_os().skip(1)).exec();
    eprintln!("error: cannot run driftlog: {error}");
    ExitCode::from(3)
}
