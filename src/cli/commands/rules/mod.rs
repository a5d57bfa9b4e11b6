mod expectation;
mod test;

use std::path::PathBuf;

use anyhow::Result;
use driftlog_engine::{RuleInfo, Settings, rule_named};
use serde_json::json;

use crate::cli::config::{self, rule_files};
use crate::cli::exit::Verdict;
use crate::render::terminal::{Output, Screen, Table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the built-in rules and your own, which also checks yours for mistakes
    List {
        #[command(flatten)]
        chosen: Chosen,
        #[command(flatten)]
        output: Output,
    },
    /// Replay captures, and compare what a rule makes of them with their .expect.json files
    Test(test::Args),
}

#[derive(clap::Args)]
pub struct Chosen {
    /// A configuration file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A file or a folder of rules to add. Repeatable
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
}

impl Chosen {
    fn settings(&self) -> Result<Settings> {
        let mut settings = config::load_optional(self.config.as_deref())?.unwrap_or_default();
        rule_files::add(&self.rules, &mut settings)?;
        Ok(settings)
    }
}

impl Command {
    pub fn run(self, screen: &mut Screen) -> Result<Verdict> {
        match self {
            Command::List { chosen, output } => list(&chosen.settings()?, output, screen).map(|()| Verdict::Pass),
            Command::Test(args) => args.run(screen),
        }
    }
}

fn list(settings: &Settings, output: Output, screen: &mut Screen) -> Result<()> {
    let kinds = |rule: &RuleInfo| Vec::from_iter(rule.subject_kinds().map(|kind| kind.name.clone()));
    if output.is_json() {
        let rules = settings.all_rules().map(|rule| {
            json!({
                "name": rule.name, "builtIn": rule_named(rule.name).is_some(), "mode": settings.mode_of(rule.name),
                "grace": settings.grace_of(rule), "severity": rule.severity, "subjects": kinds(rule), "summary": rule.summary,
            })
        });
        return screen.json(&json!({"rules": Vec::from_iter(rules)}));
    }
    let mut table = Table::new(["NAME", "MODE", "GRACE", "SUBJECT", "FINDS"]);
    for rule in settings.all_rules() {
        let subjects = if rule.is_for_any_kind() { "any kind".into() } else { kinds(rule).join(",") };
        let (mode, grace) = (settings.mode_of(rule.name).to_string(), settings.grace_of(rule).to_string());
        table.row([rule.name.into(), mode, grace, subjects, rule.summary.into()]);
    }
    table.print(screen);
    Ok(())
}
