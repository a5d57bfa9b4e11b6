//! The work of `rules test`: a recorded incident as a regression test for a rule.
//!
//! A test is a capture `NAME.jsonl` with `NAME.expect.json` beside it, which says what the rule must decide.

mod expectation;
mod outcome;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use driftlog_engine::{Settings, Time};
use driftlog_replay::{Recording, Scan};
use expectation::{Check, Expectation};
use outcome::Outcome;

use super::config::{self, Loader, TextFile};
use super::recording::RecordingArgs;
use crate::render::terminal::{captures, inform};

pub const EXPECTATION_SUFFIX: &str = ".expect.json";
/// The empty suffix comes last, and matches a folder such as a must-gather.
const CAPTURE_SUFFIXES: [&str; 6] = [".jsonl", ".jsonl.zst", ".jsonl.gz", ".json", ".tar.gz", ""];

pub struct RuleTest {
    /// The path of the capture and of the expectation, without their suffixes.
    pub name: String,
}

impl RuleTest {
    /// Returns the test that a file belongs to, or all the tests in a folder.
    pub fn find(path: &Path) -> Result<Vec<RuleTest>> {
        let text = path.to_string_lossy();
        if !path.is_dir() {
            let mut suffixes = [EXPECTATION_SUFFIX].into_iter().chain(CAPTURE_SUFFIXES);
            let name = suffixes.find_map(|suffix| text.strip_suffix(suffix)).unwrap_or(&text);
            return Ok(vec![RuleTest { name: name.into() }]);
        }

        let entries = path.read_dir().with_context(|| format!("cannot read {text}"))?.flatten();
        let mut names: Vec<String> =
            entries.filter_map(|entry| Some(entry.path().to_str()?.strip_suffix(EXPECTATION_SUFFIX)?.into())).collect();
        ensure!(!names.is_empty(), "{text} holds no file that ends in {EXPECTATION_SUFFIX}");
        names.sort();
        Ok(names.into_iter().map(|name| RuleTest { name }).collect())
    }

    /// Runs the test, and returns one message for each expectation that is not met.
    pub fn run(&self, loader: &Loader) -> Result<Vec<String>> {
        let file = self.expectation_file();
        let expected: Expectation =
            serde_json::from_str(&TextFile::read(Path::new(&file))?.text).context(file.clone())?;
        ensure!(!expected.checks.is_empty(), "{file} has no checks");
        let settings = self.settings(loader, &expected.rule).context(file)?;

        let mut failures = Vec::new();
        for check in &expected.checks {
            let outcome = self.replay(&settings, &expected.rule, check.until)?;
            let when = check.until.map_or("at the end".into(), |until| format!("at {until}"));
            let why = if check.why.is_empty() { String::new() } else { format!(" ({})", check.why) };
            failures.extend(check.failures(&outcome).into_iter().map(|failure| format!("{when}{why}: {failure}")));
        }
        Ok(failures)
    }

    /// Writes the expectation file from what the rule decides about the capture.
    pub fn record(&self, loader: &Loader, rule: &str) -> Result<()> {
        let check = Check::describing(&self.replay(&self.settings(loader, rule)?, rule, None)?);
        let summary = check.summary();

        let file = self.expectation_file();
        ensure!(!Path::new(&file).exists(), "{file} exists; delete it to record it again");
        let text = serde_json::to_string_pretty(&Expectation { rule: rule.into(), checks: vec![check] })?;
        std::fs::write(&file, text + "\n").with_context(|| format!("cannot write {file}"))?;
        inform(format_args!("Wrote {file}: {summary}. Check that this is right: it is only what the rule does today."));
        Ok(())
    }

    /// Returns the text of an expectation file that says what the rule decides by each of these moments. Each moment
    /// comes with the reason for checking it.
    pub fn expectation_at(&self, settings: &Settings, rule: &str, moments: &[(Time, &str)]) -> Result<String> {
        let mut checks = Vec::new();
        for (until, why) in moments {
            let mut check = Check::describing(&self.replay(settings, rule, Some(*until))?);
            check.until = Some(*until);
            check.why = why.to_string();
            checks.push(check);
        }
        Ok(serde_json::to_string_pretty(&Expectation { rule: rule.into(), checks })? + "\n")
    }

    /// Opens the capture, to run the rules of these settings over it.
    pub fn recording(&self, settings: &Settings) -> Result<Recording> {
        let mut candidates = CAPTURE_SUFFIXES.iter().map(|suffix| PathBuf::from(format!("{}{suffix}", self.name)));
        let capture = candidates.find(|path| path.exists());
        let mut args = RecordingArgs::default();
        args.files.push(capture.with_context(|| format!("there is no capture {}.jsonl", self.name))?);
        Ok(args.captures(Some(settings))?.0.into())
    }

    fn expectation_file(&self) -> String {
        format!("{}{EXPECTATION_SUFFIX}", self.name)
    }

    /// Loads the settings. If they lack the rule, it is loaded from `RULE.yaml` beside the test.
    fn settings(&self, loader: &Loader, rule: &str) -> Result<Settings> {
        let mut settings = loader.load()?;
        let rule_file = Path::new(&self.name).with_file_name(format!("{rule}.yaml"));
        if settings.rule_named(rule).is_none() && rule_file.is_file() {
            settings = Loader { rules: vec![rule_file], ..Loader::default() }.read()?.settings_or(settings)?;
        }
        if let Some(message) = config::unknown_rule(rule, &settings) {
            bail!("{message}. Name its file with --rules");
        }
        Ok(settings)
    }

    fn replay(&self, settings: &Settings, rule: &str, until: Option<Time>) -> Result<Outcome> {
        let (outcome, result) = Outcome::of(&self.recording(settings)?, Scan::default().until(until), rule)?;
        let problems: Vec<String> = result.summary.iter().flat_map(captures::problems).collect();
        ensure!(problems.is_empty(), "a test needs a capture that can be read in full: {}", problems.join("; "));
        Ok(outcome)
    }
}
