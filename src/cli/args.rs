//! Flags that several subcommands take.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use driftlog_engine::{Finding, Object, ParseError, Selector, Severity, State, Time};

use super::config::{self, Loader};
use super::time_arg;
use crate::render::decisions::AsOf;

/// `-o`, for a subcommand that prints either text or JSON.
#[derive(clap::Args)]
pub struct Output {
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    #[value(aliases = ["text", "wide"])]
    Table,
    Json,
}

impl Output {
    pub fn is_json(&self) -> bool {
        self.output == Format::Json
    }
}

/// `--at`, for a subcommand that shows one moment.
#[derive(clap::Args)]
pub struct At {
    /// Show the state at this time [default: the end of the recording]
    #[arg(id = "at", long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    pub time: Option<Time>,
}

/// `--since` and `--until`, for a subcommand that covers a period.
#[derive(Clone, Copy, clap::Args)]
pub struct Period {
    /// Start at this time [default: the start of the recording]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    pub since: Option<Time>,
    /// End at this time, inclusive [default: the end of the recording]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    pub until: Option<Time>,
}

impl Period {
    /// Fails if the period ends before it starts.
    pub fn check(self) -> Result<()> {
        ensure!(self.since.zip(self.until).is_none_or(|(since, until)| since <= until), "--since is after --until");
        Ok(())
    }
}

/// `--until`, for a subcommand that runs the rules again.
#[derive(clap::Args)]
pub struct RunUntil {
    /// Run the rules up to this time, inclusive, even if it is after the last event [default: the last event]
    #[arg(id = "until", long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    pub time: Option<Time>,
}

/// `-n` and `-A`, for a subcommand that shows all namespaces by default.
#[derive(clap::Args)]
pub struct NamespaceFilter {
    /// Show only this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    /// Show all namespaces, which is the default
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
}

impl NamespaceFilter {
    /// The chosen namespace, or `None` for all.
    pub fn name(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    pub fn includes(&self, namespace: &str) -> bool {
        self.name().is_none_or(|chosen| chosen == namespace)
    }
}

/// `-l`, as kubectl takes it.
#[derive(clap::Args)]
pub struct LabelFilter {
    /// Show only objects with these labels, such as app=web,tier!=db
    #[arg(short = 'l', long)]
    pub selector: Option<Selector>,
}

impl LabelFilter {
    pub fn matches(&self, object: &Object) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector.matches(object))
    }
}

/// `--config` and `--rules`, for a subcommand that runs rules and writes nothing to a cluster.
#[derive(Default, clap::Args)]
pub struct ConfigArgs {
    /// A configuration file, for its rule settings and its redaction
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// A file or a folder of your own rules, to run beside the others. Repeatable
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
}

impl ConfigArgs {
    /// Whether either flag was given.
    pub fn is_given(&self) -> bool {
        self.config.is_some() || !self.rules.is_empty()
    }

    pub fn loader(&self) -> Loader {
        Loader { file: self.config.clone(), rules: self.rules.clone(), ..Loader::default() }
    }
}

/// `--namespaces`, for the subcommands that read a live cluster.
#[derive(clap::Args)]
pub struct Namespaces {
    /// Read only these namespaces, which needs no rights outside them [default: the whole cluster]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub namespaces: Vec<String>,
}

/// Gives `--namespaces` kubectl's spellings too. `rbac` cannot have them: they name its ServiceAccount's namespace.
pub fn as_in_kubectl(namespaces: clap::Arg) -> clap::Arg {
    namespaces.short('n').alias("namespace")
}

/// `--fail-on`, which lets a script or a CI job act on findings.
#[derive(clap::Args)]
pub struct FailOn {
    /// Exit with 1 if a finding of at least this severity is open
    #[arg(long, value_name = "SEVERITY", value_parser = one_of(Severity::ALL, Severity::as_str))]
    fail_on: Option<Severity>,
}

impl FailOn {
    pub fn is_met(&self, findings: &[&Finding], as_of: AsOf) -> bool {
        let Some(threshold) = self.fail_on else { return false };
        findings.iter().any(|finding| finding.severity >= threshold && as_of.is_active(finding))
    }
}

/// Returns a parser for one of the engine's enums, which also lets `--help` list the values.
pub fn one_of<T>(all: &'static [T], as_str: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + std::str::FromStr<Err = ParseError> + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(as_str)).try_map(|word| word.parse::<T>())
}

/// Fails if `--rule` is misspelt.
///
/// A user may have removed a rule from the settings since it decided something. `recorded` gives the rule names in
/// such records, and these are accepted too.
pub fn check_rule<'a>(name: Option<&str>, state: &State, recorded: impl IntoIterator<Item = &'a str>) -> Result<()> {
    if let Some(name) = name
        && let Some(message) = config::unknown_rule(name, state.ledger().settings())
        && !recorded.into_iter().any(|rule| rule == name)
    {
        bail!("--rule: {message}");
    }
    Ok(())
}
