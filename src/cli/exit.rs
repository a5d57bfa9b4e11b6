//! How a command ends: its exit code, and the one message that says why it failed.

use std::process::ExitCode;
use std::{fmt, io};

use crate::render::terminal::tell;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    /// `--fail-on` was met, or verification failed.
    Fail,
}

impl Verdict {
    pub fn fail_if(has_failed: bool) -> Verdict {
        if has_failed { Verdict::Fail } else { Verdict::Pass }
    }
}

/// A failure of the cluster, the disk or the daemon. Any other error of the binary's own is the user's input.
#[derive(Debug)]
pub struct Environment(pub String);

impl fmt::Display for Environment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Environment {}

pub fn code(outcome: anyhow::Result<Verdict>) -> ExitCode {
    match outcome {
        Ok(Verdict::Pass) => ExitCode::SUCCESS,
        Ok(Verdict::Fail) => ExitCode::from(1),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            tell(format_args!("error: {error:#}"));
            ExitCode::from(if is_environmental(&error) { 3 } else { 2 })
        }
    }
}

/// `driftlog export | head` has done what was asked.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(driftlog_replay::Error::Output(cause)) if cause.kind() == io::ErrorKind::BrokenPipe)
}

fn is_environmental(error: &anyhow::Error) -> bool {
    error.is::<Environment>()
        || error.downcast_ref().is_some_and(driftlog_store::Error::is_environmental)
        || error.downcast_ref().is_some_and(driftlog_replay::Error::is_environmental)
        || error.downcast_ref().is_some_and(driftlog_adapters::Error::is_environmental)
}
