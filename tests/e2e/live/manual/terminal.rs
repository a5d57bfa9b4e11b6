//! Types a page's commands as its reader would, in an empty home folder that has the repository's examples.

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use driftlog_tests::{ControlPlane, wait_for};
use tempfile::TempDir;

use super::output::{self, Replacement};
use super::page::Step;
use super::{play_kubelet, repository};

/// The commands that keep running, each with what it prints once the reader may go on.
const SERVERS: [(&str, &str); 2] = [("driftlog run", "ready"), ("driftlog serve", "Timeline")];

/// The subcommands that a reader can safely repeat until the daemon has caught up with the cluster.
const QUERIES: [&str; 7] = ["audit", "diff", "findings", "get", "history", "status", "view"];

/// Each command gets a new shell, and this file carries the variables from one to the next.
const VARIABLES: &str = "~/.variables";

pub struct Terminal<'a> {
    servers: Vec<Running>,
    home: TempDir,
    search_path: String,
    cluster: Option<&'a ControlPlane>,
    /// A reader copies ids from their own output into later commands, and so does the test.
    replacements: Vec<Replacement>,
}

impl<'a> Terminal<'a> {
    pub fn new(kubectl: &Path, cluster: Option<&'a ControlPlane>) -> Terminal<'a> {
        let home = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(repository().join("examples"), home.path().join("examples")).unwrap();

        let driftlog = Path::new(env!("CARGO_BIN_EXE_driftlog"));
        let folders = [driftlog, kubectl].map(|program| program.parent().unwrap().display().to_string());
        let search_path = format!("{}:{}", folders.join(":"), std::env::var("PATH").unwrap());
        Terminal { servers: Vec::new(), home, search_path, cluster, replacements: Vec::new() }
    }

    /// Runs the step's command, and fails the test unless it succeeds and prints what the page shows.
    pub fn run(&mut self, step: &Step) {
        let mut command = step.command.clone();
        for Replacement { shown, printed } in &self.replacements {
            command = command.replace(shown, printed);
        }

        let is_query = QUERIES.iter().any(|name| command.starts_with(&format!("driftlog {name}")));
        let outcome = if let Some((_, ready)) = SERVERS.iter().find(|(start, _)| command.starts_with(start)) {
            self.start_server(&command, ready)
        } else if is_query && self.cluster.is_some() {
            let what = format!("`{command}` to print what the page shows");
            wait_for(&what, || self.run_to_end(&command), |outcome| outcome.check(step).is_some())
        } else {
            self.run_to_end(&command)
        };

        let Some(replacements) = outcome.check(step) else {
            let shown = step.shown.as_deref().unwrap_or_default().join("\n");
            panic!("`{command}` does not work as shown. The page has:\n{shown}\nThe result was: {outcome:?}");
        };
        self.replacements.extend(replacements);
    }

    fn start_server(&mut self, command: &str, ready: &str) -> Outcome {
        let mut server = self.spawn(&format!("exec {command}"));
        let is_up_or_gone = |outcome: &Outcome| outcome.printed.contains(ready) || outcome.exit.is_some();
        let outcome = wait_for(&format!("`{command}` to print `{ready}`"), || server.outcome(), is_up_or_gone);
        self.servers.push(server);
        outcome
    }

    fn run_to_end(&self, command: &str) -> Outcome {
        let mut running = self.spawn(&format!("{command}\nexport -p > {VARIABLES}"));
        let look = || {
            if let Some(plane) = self.cluster {
                play_kubelet(plane);
            }
            running.outcome()
        };
        wait_for(&format!("`{command}` to end"), look, |outcome| outcome.exit.is_some())
    }

    fn spawn(&self, script: &str) -> Running {
        let home = self.home.path();
        let mut shell = Command::new("bash");
        shell.args(["-e", "-o", "pipefail", "-c"]);
        shell.arg(format!("if [ -e {VARIABLES} ]; then source {VARIABLES}; fi\nset -o allexport\n{script}"));
        shell.current_dir(home).env_clear().env("PATH", &self.search_path).env("HOME", home).env("TMPDIR", home);
        if let Some(plane) = self.cluster {
            shell.env("KUBECONFIG", plane.admin_kubeconfig());
        }

        // A terminal shows both streams together. Each server keeps its file, and the other commands share the next.
        let output = home.join(format!(".output-{}", self.servers.len()));
        let file = File::create(&output).unwrap();
        shell.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file);
        Running { child: shell.spawn().unwrap(), output }
    }
}

/// A command that was started. Dropping it kills it.
struct Running {
    child: Child,
    output: PathBuf,
}

impl Running {
    fn outcome(&mut self) -> Outcome {
        // The status comes first, so that the output of a command that has ended is complete.
        let exit = self.child.try_wait().unwrap();
        let printed = String::from_utf8_lossy(&std::fs::read(&self.output).unwrap()).into();
        Outcome { exit, printed }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// What a command has done so far.
struct Outcome {
    /// `None` while it runs.
    exit: Option<ExitStatus>,
    printed: String,
}

impl Outcome {
    /// Returns the ids that it printed in place of the page's, or `None` if it failed, warned or printed other lines.
    fn check(&self, step: &Step) -> Option<Vec<Replacement>> {
        let lines: Vec<&str> = self.printed.lines().collect();
        let has_failed = self.exit.is_some_and(|exit| !exit.success());
        if has_failed || lines.iter().any(|line| line.starts_with("warning:")) {
            return None;
        }
        match &step.shown {
            Some(shown) => output::compare(shown, &lines),
            None => Some(Vec::new()),
        }
    }
}

/// Prints the output unescaped, so that it can be compared with the page by eye and copied into it.
impl fmt::Debug for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.exit {
            Some(exit) => write!(out, "{exit}\n{}", self.printed),
            None => write!(out, "still running\n{}", self.printed),
        }
    }
}
