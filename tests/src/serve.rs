//! A running `driftlog serve`.

use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;

use crate::process::{Process, local_command};
use crate::tools::require;
use crate::{Finished, wait_for};

/// A `driftlog serve` process, and the means to run kubectl or oc against it. Dropping it kills the process.
pub struct Served {
    process: Process,
    addresses: Value,
    dir: TempDir,
}

impl Served {
    /// Starts `command`, which is `driftlog serve` with its source, and waits until it prints its addresses.
    pub fn start(mut command: Command) -> Served {
        let dir = TempDir::new().expect("a temporary folder");
        let process = Process::spawn(command.args(["-o", "json"]).env("TMPDIR", dir.path()), dir.path().join("log"));
        let parse = |log: &String| serde_json::from_str::<Value>(&log[log.find("{\n")?..]).ok();
        let log = wait_for("serve to print its addresses", || process.log(), |log| parse(log).is_some());
        Served { process, addresses: parse(&log).expect("it was parsed before"), dir }
    }

    /// Returns whether kubectl can be run. See [`crate::ControlPlane::start`] for what happens if it cannot.
    pub fn has_kubectl() -> bool {
        require("kubectl").is_some()
    }

    /// The URL of the timeline page, including its access token.
    pub fn timeline(&self) -> &str {
        self.addresses["timeline"].as_str().expect("serve prints it")
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.addresses["kubeconfig"].as_str().expect("serve prints it").into()
    }

    /// Builds a client command from `line`, which begins with `kubectl` or `oc` and is split at spaces.
    pub fn client(&self, line: &str, kubeconfig: PathBuf) -> Command {
        let mut words = line.split(' ');
        let mut command = local_command(words.next().and_then(require).expect("the client is installed"));
        command.args(words).env("KUBECONFIG", kubeconfig).env("HOME", self.dir.path());
        command
    }

    /// Runs a kubectl or oc command line against this server and waits for it to exit.
    pub fn ask(&self, line: &str) -> Finished {
        Finished::of(&mut self.client(line, self.kubeconfig()))
    }

    /// Starts a long-running client such as `kubectl get -w`. The returned closure gives the output so far, and
    /// dropping the closure kills the client.
    pub fn follow(&self, line: &str) -> impl Fn() -> String + use<> {
        let log = self.dir.path().join(format!("client-{}", fastrand::u64(..)));
        let process = Process::spawn(&mut self.client(line, self.kubeconfig()), log);
        move || process.log()
    }

    /// Stops the server with SIGINT, and returns the names of the temporary files that it left behind.
    pub fn stop(mut self) -> Vec<String> {
        self.process.signal(Signal::INT);
        assert!(self.process.wait().success(), "{}", self.process.log());
        let entries = std::fs::read_dir(self.dir.path()).expect("the folder is there").flatten();
        entries
            .map(|entry| entry.file_name().to_string_lossy().into())
            .filter(|name: &String| name.starts_with("driftlog"))
            .collect()
    }
}
