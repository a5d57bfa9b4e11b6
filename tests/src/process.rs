//! A child process that logs to a file and does not outlive its owner.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::wait_for;

pub(crate) struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn spawn(command: &mut Command, log: PathBuf) -> Process {
        let file = File::create(&log).expect("the log file can be created");
        let copy = file.try_clone().expect("the log file can be shared");
        let child = command.stdin(Stdio::null()).stdout(copy).stderr(file).spawn();
        Process { child: child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}")), log }
    }

    /// Returns all that the process has written to stdout and stderr so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into()
    }

    pub fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<&str> = log.lines().collect();
        lines[lines.len().saturating_sub(60)..].join("\n")
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("the child can be asked for its status")
    }

    pub fn id(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&mut self, signal: Signal) {
        // After the child has been reaped, its PID may belong to another process.
        if self.exit_status().is_none() {
            kill_process(self.id(), signal).expect("the child can be signalled");
        }
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_for("the process to exit", || self.exit_status(), Option::is_some).expect("it has exited")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Builds a command without the user's proxy, AWS and driftlog variables, which could send its requests to other hosts.
pub(crate) fn local_command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    let is_setting = |name: &String| name.starts_with("AWS_") || name.starts_with("DRIFTLOG_");
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(is_setting) {
        command.env_remove(name);
    }
    command
}
