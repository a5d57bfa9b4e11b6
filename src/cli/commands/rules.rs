//! `rules list`, `rules new` and `rules test`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use driftlog_engine::{Name, RuleInfo};
use serde_json::json;

use crate::cli::args::{ConfigArgs, Output};
use crate::cli::exit::Verdict;
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::RecordingArgs;
use crate::cli::rule_drafts::Draft;
use crate::cli::rule_tests::RuleTest;
use crate::render::terminal::{Screen, Table, Tone};
use crate::render::text::count;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the built-in rules and your own. This also checks yours for mistakes
    List(ListArgs),
    /// Start a rule from a finding: write the rule, a capture of the incident and a test, ready to edit
    New(NewArgs),
    /// Replay captures, and compare what a rule decides with their .expect.json files
    Test(TestArgs),
}

impl Command {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<Verdict> {
        match self {
            Command::New(args) => args.run(global, screen).map(|()| Verdict::Pass),
            Command::List(args) => args.run(screen).map(|()| Verdict::Pass),
            Command::Test(args) => args.run(screen),
        }
    }
}

#[derive(clap::Args)]
pub struct ListArgs {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    output: Output,
}

impl ListArgs {
    fn run(self, screen: &mut Screen) -> Result<()> {
        let settings = self.config.loader().load()?;
        if self.output.is_json() {
            let rules = settings.all_rules().map(|rule| {
                json!({
                    "name": rule.name,
                    "builtIn": rule.is_built_in(),
                    "mode": settings.mode_of(rule.name),
                    "grace": settings.grace_of(rule),
                    "severity": rule.severity,
                    "subjects": subject_kinds(rule),
                    "summary": rule.summary,
                })
            });
            return screen.json(&json!({"rules": Vec::from_iter(rules)}));
        }

        let mut table = Table::new(["NAME", "MODE", "GRACE", "SUBJECT", "FINDS"]);
        for rule in settings.all_rules() {
            table.row([
                rule.name.into(),
                settings.mode_of(rule.name).to_string(),
                settings.grace_of(rule).to_string(),
                if rule.is_for_any_kind() { "any kind".into() } else { subject_kinds(rule).join(",") },
                rule.summary.into(),
            ]);
        }
        table.print(screen);
        Ok(())
    }
}

fn subject_kinds(rule: &RuleInfo) -> Vec<Name> {
    rule.subject_kinds().map(|kind| kind.name.clone()).collect()
}

#[derive(clap::Args)]
pub struct NewArgs {
    /// The id of a finding, of any rule. Its first few characters are enough
    finding: String,
    /// The name of the rule and of its files [default: the subject's kind and the finding's reason]
    #[arg(long)]
    name: Option<String>,
    /// The folder for the three files. It is created if it is missing, and no file in it is replaced
    #[arg(long, value_name = "DIR", default_value = "rules")]
    out: PathBuf,
    #[command(flatten)]
    recording: RecordingArgs,
}

impl NewArgs {
    fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        // The recording is read several times, which a capture from a pipe would not allow.
        let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
        let store = self.recording.open(global)?.as_source(scratch.path())?.store;
        let draft = Draft::of_finding(&store.into(), &self.finding, self.name, scratch.path())?;
        let [rule, capture, test] = draft.save(&self.out)?;

        screen.field("Rule", rule.display());
        screen.field("Capture", format_args!("{}, with {}", capture.display(), count(draft.events, "event")));
        screen.field("Test", test.display());
        screen.field("When", &draft.when);
        screen.blank();
        screen.prose(&draft.assessment);
        screen.prose(format_args!("Edit the rule, and check it with `driftlog rules test {}`.", self.out.display()));
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct TestArgs {
    /// Expectation files, their captures, or folders of them. A rule in RULE.yaml beside them is loaded automatically
    #[arg(required = true, value_name = "TEST")]
    tests: Vec<PathBuf>,
    /// Instead of testing, write each capture's expectation file from what this rule decides
    #[arg(long, value_name = "RULE")]
    record: Option<String>,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    output: Output,
}

impl TestArgs {
    fn run(self, screen: &mut Screen) -> Result<Verdict> {
        let loader = self.config.loader();
        let mut tests = Vec::new();
        for path in &self.tests {
            tests.extend(RuleTest::find(path)?);
        }
        if let Some(rule) = &self.record {
            for test in &tests {
                test.record(&loader, rule)?;
            }
            return Ok(Verdict::Pass);
        }

        let mut results = Vec::new();
        for test in &tests {
            results.push((&test.name, test.run(&loader)?));
        }
        let passed = results.iter().filter(|(_, failures)| failures.is_empty()).count();

        if self.output.is_json() {
            let tests = results
                .iter()
                .map(|(name, failures)| json!({"name": name, "passed": failures.is_empty(), "failures": failures}));
            screen.json(&json!({"tests": Vec::from_iter(tests)}))?;
        } else {
            for (name, failures) in &results {
                let (word, tone) = if failures.is_empty() { ("ok    ", Tone::Plain) } else { ("FAIL  ", Tone::Bad) };
                screen.hanging(word, tone, name);
                for failure in failures {
                    screen.indented(8, failure);
                }
            }
            screen.line(format_args!("{passed} of {} passed.", count(results.len(), "test")));
        }
        Ok(Verdict::fail_if(passed < results.len()))
    }
}
