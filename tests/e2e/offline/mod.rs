//! Tests of the subcommands that need no cluster. Each runs the binary in a [`Sandbox`].

mod alerts;
mod any_cluster;
mod captures;
mod commands;
mod compatibility;
mod custom_rules;
mod demo;
mod health;
mod incomplete_stores;
mod mcp;
mod mistakes;
mod page;
mod parquet;
mod redaction;
mod related;
mod removed_crds;
mod reports;
mod rule_drafts;
mod rule_language;
mod scenarios;
mod serve;
mod spellings;
mod stream;
mod unrecorded;
mod untrusted;
mod why;
mod write_fight;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use driftlog_tests::Finished;
use serde_json::Value;
use tempfile::TempDir;

/// An empty folder that is both the home and the working directory, so that there is no cluster and no store.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Sandbox {
        Sandbox(tempfile::tempdir().unwrap())
    }

    /// Returns a sandbox that holds this scenario from `tests/scenarios` as `incident.jsonl`.
    fn with_scenario(name: &str) -> Sandbox {
        let sandbox = Sandbox::new();
        std::fs::copy(scenarios_folder().join(format!("{name}.jsonl")), sandbox.path("incident.jsonl")).unwrap();
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_driftlog"));
        command.env_clear().env("HOME", self.0.path()).env("TZ", "UTC").current_dir(self.0.path());
        command.args(line.split_whitespace()).stdin(Stdio::null());
        command
    }

    fn run(&self, line: &str) -> Finished {
        Finished::of(&mut self.command(line))
    }

    /// Runs a command line that must succeed, and returns its standard output.
    #[track_caller]
    fn output(&self, line: &str) -> String {
        let finished = self.run(line);
        assert_eq!(finished.code, Some(0), "driftlog {line}: {finished:#?}");
        finished.stdout
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.output(&format!("{line} -o json"))).unwrap()
    }

    /// Runs the command lines, and returns each with all that it printed, as a terminal would show them.
    fn transcript(&self, lines: &[&str]) -> String {
        let show = |line: &&str| {
            let Finished { code, stdout, stderr } = self.run(line);
            let exit = code.filter(|code| *code != 0).map(|code| format!("[exit {code}]\n")).unwrap_or_default();
            format!("$ driftlog {line}\n{stdout}{stderr}{exit}\n").replace(self.0.path().to_str().unwrap(), "~")
        };
        lines.iter().map(show).collect()
    }
}

fn scenarios_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenarios")
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
