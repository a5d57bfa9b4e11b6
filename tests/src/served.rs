//! A running `driftlog serve`.

use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;

use crate::process::{Process, local_command};
use crate::tools::require;
use crate::{Finished, wait_for};

pub struct Served {
    process: Process,
    printed: Value,
    dir: TempDir,
}

impl Served {
    /// `command` is `driftlog serve` with its source.
    pub fn start(mut command: Command) -> Served {
        let dir = TempDir::new().expect("a temporary folder");
        let process = Process::spawn(command.args(["-o", "json"]).env("TMPDIR", dir.path()), dir.path().join("log"));
        let parse = |log: &String| serde_json::from_str::<Value>(&log[log.find("{\n")?..]).ok();
        let log = wait_for("serve to print its addresses", || process.log(), |log| parse(log).is_some());
        Served { process, printed: parse(&log).expect("it was parsed before"), dir }
    }

    /// Whether kubectl can be run; see [`crate::ControlPlane::start`] for what happens if not.
    pub fn has_kubectl() -> bool {
        require("kubectl").is_some()
    }

    /// With the token.
    pub fn timeline(&self) -> &str {
        self.printed["timeline"].as_str().expect("serve prints it")
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.printed["kubeconfig"].as_str().expect("serve prints it").into()
    }

    /// `line` begins with kubectl or oc. Its words are split at spaces.
    pub fn client(&self, line: &str, kubeconfig: PathBuf) -> Command {
        let mut words = line.split(' ');
        let mut command = local_command(words.next().and_then(require).expect("the client is installed"));
        command.args(words).env("KUBECONFIG", kubeconfig).env("HOME", self.dir.path());
        command
    }

    pub fn ask(&self, line: &str) -> Finished {
        Finished::of(&mut self.client(line, self.kubeconfig()))
    }

    /// Runs a client that does not end by itself. The closure tells what it has printed so far, and owns it.
    pub fn follow(&self, line: &str) -> impl Fn() -> String + use<> {
        let log = self.dir.path().join(format!("client-{}", fastrand::u64(..)));
        let process = Process::spawn(&mut self.client(line, self.kubeconfig()), log);
        move || process.log()
    }

    /// Ends it as Ctrl-C does, and returns the names of the temporary files that it left.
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

pub(crate) fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into()
}

/// The status and the body of a plain HTTP request.
pub fn get(url: &str, headers: &[(&str, &str)]) -> (u16, String) {
    let request = headers.iter().fold(agent().get(url), |request, (name, value)| request.header(*name, *value));
    let mut response = request.call().unwrap_or_else(|error| panic!("{url}: {error}"));
    (response.status().as_u16(), response.body_mut().read_to_string().expect("the body is text"))
}
