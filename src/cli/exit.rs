//! Turns the outcome of a subcommand into an exit code, and prints the error if it failed.

use std::process::ExitCode;
use std::{fmt, io};

use crate::render::terminal::inform;

/// The outcome of a subcommand that ran to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    /// `--fail-on` was met, or a check, a test or a verification failed.
    Fail,
    /// A daemon has run it, with this exit code. Any error has been printed.
    Relayed(u8),
}

impl Verdict {
    pub fn fail_if(has_failed: bool) -> Verdict {
        if has_failed { Verdict::Fail } else { Verdict::Pass }
    }
}

/// A failure of the cluster, the disk or the daemon, which gives exit code 3.
///
/// Any other error that the binary raises is taken to be bad usage or bad input, which gives exit code 2.
#[derive(Debug)]
pub struct EnvironmentError(pub String);

impl fmt::Display for EnvironmentError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for EnvironmentError {}

pub fn code(outcome: anyhow::Result<Verdict>) -> ExitCode {
    match outcome {
        Ok(Verdict::Pass) => ExitCode::SUCCESS,
        Ok(Verdict::Fail) => ExitCode::from(1),
        Ok(Verdict::Relayed(code)) => ExitCode::from(code),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            inform(format_args!("error: {error:#}"));
            ExitCode::from(if is_environmental(&error) { 3 } else { 2 })
        }
    }
}

/// Whether the reader of the output stopped early, as in `driftlog export | head`. That is not a failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(driftlog_replay::Error::Output(cause)) => cause.kind() == io::ErrorKind::BrokenPipe,
        _ => false,
    }
}

fn is_environmental(error: &anyhow::Error) -> bool {
    error.is::<EnvironmentError>()
        || error.downcast_ref().is_some_and(driftlog_daemon::Error::is_environmental)
        || error.downcast_ref().is_some_and(driftlog_store::Error::is_environmental)
        || error.downcast_ref().is_some_and(driftlog_replay::Error::is_environmental)
        || error.downcast_ref().is_some_and(driftlog_adapters::Error::is_environmental)
}
