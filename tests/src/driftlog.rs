//! The binary under test, with a store and a configuration of its own.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::process::{Process, local_command};
use crate::{ControlPlane, Daemon, wait_for};

pub struct Driftlog {
    binary: PathBuf,
    kubeconfig: PathBuf,
    folder: TempDir,
    runs: Cell<usize>,
    request_timeout: &'static str,
    flags: Vec<String>,
    environment: Vec<(&'static str, String)>,
}

/// The result of a command that has exited. For a daemon, all output is in `stderr`.
#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Driftlog {
    /// `config` is the YAML of the configuration file.
    pub fn new(binary: impl Into<PathBuf>, plane: &ControlPlane, config: &str) -> Driftlog {
        let folder = tempfile::tempdir().expect("a temporary folder can be made");
        let driftlog = Driftlog {
            binary: binary.into(),
            kubeconfig: plane.kubeconfig(),
            folder,
            runs: Cell::new(0),
            request_timeout: "10s",
            flags: Vec::new(),
            environment: Vec::new(),
        };
        driftlog.configure(config);
        driftlog
    }

    pub fn with_kubeconfig(self, kubeconfig: PathBuf) -> Driftlog {
        Driftlog { kubeconfig, ..self }
    }

    /// Sets extra flags for `run`. They are split at spaces.
    pub fn with_flags(self, flags: &str) -> Driftlog {
        Driftlog { flags: flags.split(' ').map(String::from).collect(), ..self }
    }

    pub fn with_environment(self, environment: Vec<(&'static str, String)>) -> Driftlog {
        Driftlog { environment, ..self }
    }

    pub fn with_request_timeout(self, request_timeout: &'static str) -> Driftlog {
        Driftlog { request_timeout, ..self }
    }

    /// Replaces the file in one step, so that a daemon never reads half of it.
    pub fn configure(&self, config: &str) {
        std::fs::write(self.file("config.new"), config).expect("the folder is ours");
        std::fs::rename(self.file("config.new"), self.file("config.yaml")).expect("the folder is ours");
    }

    /// Returns a path in the working directory of the commands.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn store(&self) -> PathBuf {
        self.file("store")
    }

    /// Starts the daemon and waits until it records.
    #[track_caller]
    pub fn run(&self, mode: &str) -> Daemon<'_> {
        let mut daemon = self.start(mode);
        daemon.wait_for_log("recording");
        daemon
    }

    /// Starts the daemon without waiting for it.
    pub fn start(&self, mode: &str) -> Daemon<'_> {
        Daemon::new(self, self.spawn(self.command(&[]), mode))
    }

    /// Like [`Driftlog::start`], but the limit of [`Daemon::limit_files`] applies from the start.
    pub fn start_with_file_limit(&self, mode: &str, bytes: u64) -> Daemon<'_> {
        let mut shell = self.isolated("sh".as_ref());
        shell.arg("-c").arg(format!(r#"ulimit -S -f {} && exec "$0" "$@""#, bytes / 512)).arg(&self.binary);
        Daemon::new(self, self.spawn(shell, mode))
    }

    /// Runs a daemon that is expected to exit by itself, and waits for that.
    #[track_caller]
    pub fn run_to_exit(&self, mode: &str) -> Finished {
        let mut process = self.spawn(self.command(&[]), mode);
        Finished { code: process.wait().code(), stdout: String::new(), stderr: process.log() }
    }

    /// Starts a long-running subcommand. The returned closure gives the output so far, and dropping the closure kills
    /// the process.
    pub fn follow(&self, arguments: &[&str]) -> impl Fn() -> String + use<> {
        let mut command = self.command(arguments);
        command.arg("--store").arg(self.store());
        let process = Process::spawn(&mut command, self.file(&format!("output-{}", fastrand::u64(..))));
        move || process.log()
    }

    fn spawn(&self, mut command: Command, mode: &str) -> Process {
        command.args(["run", "--config", "config.yaml", "--mode", mode, "--request-timeout", self.request_timeout]);
        command.arg("--kubeconfig").arg(&self.kubeconfig).arg("--store").arg(self.store());
        command.args(&self.flags);
        self.runs.set(self.runs.get() + 1);
        Process::spawn(&mut command, self.folder.path().join(format!("run-{}.log", self.runs.get())))
    }

    /// Builds a driftlog command that is isolated from the user's own clusters and stores.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.isolated(&self.binary);
        command.args(arguments);
        command
    }

    fn isolated(&self, program: &Path) -> Command {
        let mut command = local_command(program);
        for name in ["DRIFTLOG_STORE", "DRIFTLOG_DAEMON", "XDG_DATA_HOME", "KUBERNETES_SERVICE_HOST", "RUST_LOG"] {
            command.env_remove(name);
        }
        command.env("HOME", self.folder.path()).env("KUBECONFIG", &self.kubeconfig).env("NO_COLOR", "1");
        command.envs(self.environment.clone()).current_dir(&self.folder);
        command
    }

    /// Runs a command on the store.
    pub fn try_output(&self, arguments: &[&str]) -> Finished {
        Finished::of(self.command(arguments).env("DRIFTLOG_STORE", self.store()))
    }

    /// Runs a command on the store and returns its output. The command must succeed.
    #[track_caller]
    pub fn output(&self, arguments: &[&str]) -> String {
        let Finished { code, stdout, stderr } = self.try_output(arguments);
        assert_eq!(code, Some(0), "driftlog {} failed:\n{stdout}{stderr}", arguments.join(" "));
        stdout
    }

    /// Runs a read command with `-o json`.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        let text = self.output(&[arguments, &["-o", "json"]].concat());
        serde_json::from_str(&text).unwrap_or_else(|error| panic!("{arguments:?} printed no JSON ({error}):\n{text}"))
    }

    /// The store's watch events.
    #[track_caller]
    pub fn export(&self) -> Vec<Value> {
        self.output(&["export"]).lines().map(|line| serde_json::from_str(line).expect("a line is JSON")).collect()
    }

    /// One rule's findings, resolved ones too.
    #[track_caller]
    pub fn findings(&self, rule: &str) -> Vec<Value> {
        of_rule(&self.json(&["findings", "--all"])["findings"], rule)
    }

    #[track_caller]
    pub fn commands(&self, rule: &str) -> Vec<Value> {
        of_rule(&self.json(&["audit"])["commands"], rule)
    }

    /// Waits until a guardrail holds a command of the rule, and returns that command.
    #[track_caller]
    pub fn wait_for_hold(&self, rule: &str, guard: &str) -> Value {
        let is_held = |command: &Value| command["hold"]["guard"] == guard;
        wait_for_one(&format!("{guard} to hold a command of {rule}"), || self.commands(rule), is_held)
    }

    /// Waits until no watch is down and no rule is skipped, and returns the output of `status`.
    #[track_caller]
    pub fn wait_for_watches(&self) -> Value {
        let is_up = |watch: &Value| watch["status"] != "down";
        let all_are_up = |status: &Value| {
            status["skipped"] == json!([]) && status["watches"].as_array().is_some_and(|all| all.iter().all(is_up))
        };
        wait_for("every watch to be up", || self.json(&["status"]), all_are_up)
    }

    #[track_caller]
    pub fn wait_for_finding(&self, rule: &str, state: &str) -> Value {
        wait_for_state(&format!("a finding of {rule}"), state, || self.findings(rule))
    }

    #[track_caller]
    pub fn wait_for_command(&self, rule: &str, state: &str) -> Value {
        wait_for_state(&format!("a command of {rule}"), state, || self.commands(rule))
    }
}

fn of_rule(list: &Value, rule: &str) -> Vec<Value> {
    list.as_array().expect("the output has this list").iter().filter(|item| item["rule"] == rule).cloned().collect()
}

#[track_caller]
fn wait_for_state(what: &str, state: &str, poll: impl Fn() -> Vec<Value>) -> Value {
    wait_for_one(&format!("{what} to be {state}"), poll, |item| item["state"] == state)
}

#[track_caller]
fn wait_for_one(what: &str, poll: impl Fn() -> Vec<Value>, matches: impl Fn(&Value) -> bool) -> Value {
    wait_for(what, poll, |items| items.iter().any(&matches)).into_iter().find(matches).expect("it was waited for")
}

impl Finished {
    /// Runs a command to its end.
    pub fn of(command: &mut Command) -> Finished {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8(bytes.into()).expect("the output is UTF-8");
        Finished { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}
