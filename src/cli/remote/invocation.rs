//! Decides which command lines a daemon runs for a caller. Both ends apply this, and only the daemon's check protects.

use std::any::TypeId;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use driftlog_engine::Time;

/// These read the store through [`GlobalArgs::open_store`], and write only to standard output and standard error.
///
/// [`GlobalArgs::open_store`]: crate::cli::global_args::GlobalArgs::open_store
const READING: [&str; 14] = [
    "audit", "changes", "diff", "explain", "export", "findings", "get", "history", "report", "silences", "status",
    "verify", "view", "why",
];
/// With one of these arguments, a subcommand reads something other than the daemon's store.
const OTHER_SOURCES: [&str; 4] = ["files", "folder", "live", "all_clusters"];

/// A subcommand with the arguments that were typed for it.
pub struct CommandLine<'a> {
    pub name: &'a str,
    given: Vec<&'a Arg>,
    matches: &'a ArgMatches,
}

impl<'a> CommandLine<'a> {
    /// `grammar` must have been built, so that each subcommand has the global flags.
    pub fn of(grammar: &'a Command, matches: &'a ArgMatches) -> Option<CommandLine<'a>> {
        let (name, matches) = matches.subcommand()?;
        let was_typed = |arg: &&Arg| matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
        let known = grammar.find_subcommand(name)?.get_arguments().filter(|arg| arg.get_id() != "help");
        Some(CommandLine { name, given: known.filter(was_typed).collect(), matches })
    }

    /// Whether it only reads the store that a daemon records.
    pub fn reads_the_store(&self) -> bool {
        READING.contains(&self.name) && !self.given.iter().any(|arg| OTHER_SOURCES.contains(&arg.get_id().as_str()))
    }

    /// Leaves out the arguments that the caller's machine deals with.
    pub fn without_local_arguments(mut self) -> CommandLine<'a> {
        let is_report_file = |arg: &Arg| self.name == "report" && arg.get_id() == "out";
        self.given.retain(|arg| !arg.is_global_set() && !is_report_file(arg));
        self
    }

    /// Fails if it could reach anything but the store, or would never end.
    pub fn check(&self) -> Result<()> {
        ensure!(self.reads_the_store(), "a daemon runs only these, and on its own store: {}", READING.join(", "));
        for arg in &self.given {
            let flag = arg.get_long().unwrap_or(arg.get_id().as_str());
            if arg.is_global_set() || arg.get_value_parser().type_id() == TypeId::of::<PathBuf>() {
                bail!(
                    "--{flag} cannot be passed to a daemon; use it with --store, on the archive or in the daemon's pod"
                );
            }
            ensure!(flag != "watch", "--watch cannot be passed to a daemon; `driftlog serve` follows it as it records");
        }
        Ok(())
    }

    /// The words to send. Times are made absolute, since the daemon does not know the caller's time zone.
    pub fn words(&self) -> Vec<String> {
        let mut words = vec![self.name.to_owned()];
        let mut positional = vec!["--".to_owned()];
        for arg in &self.given {
            match arg.get_long() {
                None => positional.extend(self.values(arg)),
                Some(flag) if !arg.get_action().takes_values() => words.push(format!("--{flag}")),
                Some(flag) => words.extend(self.values(arg).iter().map(|value| format!("--{flag}={value}"))),
            }
        }
        [words, positional].concat()
    }

    fn values(&self, arg: &Arg) -> Vec<String> {
        let id = arg.get_id().as_str();
        match self.matches.try_get_many::<Time>(id) {
            Ok(times) => times.into_iter().flatten().map(Time::to_string).collect(),
            Err(_) => self.matches.get_raw(id).into_iter().flatten().map(|it| it.to_string_lossy().into()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::grammar;

    fn with_line<T>(words: &[&str], work: impl FnOnce(CommandLine) -> T) -> T {
        let grammar = grammar();
        let matches = grammar.clone().try_get_matches_from([&["driftlog"], words].concat()).unwrap();
        work(CommandLine::of(&grammar, &matches).unwrap())
    }

    #[test]
    fn what_is_sent_has_no_global_flag_and_no_local_time() {
        let typed = ["--context=x", "history", "pod", "-n", "shop", "--since", "2026-03-01 14:30 +01:00", "--", "-odd"];
        let sent = with_line(&typed, |line| line.without_local_arguments().words());
        assert_eq!(sent, ["history", "--namespace=shop", "--since=2026-03-01T13:30:00Z", "--", "pod", "-odd"]);
    }

    #[test]
    fn a_daemon_refuses_whatever_reaches_beyond_its_store() {
        for words in [
            &["findings", "-f", "/etc/passwd"][..],
            &["findings", "--config", "/etc/passwd"],
            &["findings", "--store", "/other"],
            &["--kubeconfig", "/other", "findings"],
            &["--context", "other", "why"],
            &["--daemon", "https://other", "findings"],
            &["why", "--live"],
            &["why", "--audit-log", "/etc/passwd"],
            &["audit", "--export", "/tmp/x"],
            &["report", "--out", "/tmp/x"],
            &["verify", "-f", "/other"],
            &["view", "health", "--watch"],
            &["approve", "abcd"],
            &["run"],
        ] {
            assert!(with_line(words, |line| line.check()).is_err(), "{words:?}");
        }
        assert!(with_line(&["findings", "--all", "-o", "json"], |line| line.check()).is_ok());
    }

    /// A new argument that takes a file's name as a string, or that has no long form, would slip through.
    #[test]
    fn every_argument_can_be_checked_and_sent() {
        let grammar = grammar();
        for arg in READING.iter().flat_map(|name| grammar.find_subcommand(name).unwrap().get_arguments()) {
            let names = arg.get_value_names().unwrap_or_default();
            let names_a_file = names.iter().any(|name| ["FILE", "DIR", "CAPTURE"].contains(&name.as_str()));
            assert_eq!(names_a_file, arg.get_value_parser().type_id() == TypeId::of::<PathBuf>(), "{arg}");
            assert!(arg.is_positional() || arg.get_long().is_some(), "{arg}");
        }
    }
}
