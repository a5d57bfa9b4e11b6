//! An incident as a regression test: `NAME.expect.json` beside the capture `NAME.jsonl`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use driftlog_engine::{Settings, Time};
use driftlog_replay::{Recording, Scan};
use serde_json::json;

use super::Chosen;
use super::expectation::{Check, Expectation, Outcome};
use crate::cli::config::{self, rule_files};
use crate::cli::exit::Verdict;
use crate::cli::source::Source;
use crate::render::terminal::{Output, Screen, Tone, count, summary, tell};

const ENDING: &str = ".expect.json";
const CAPTURES: [&str; 6] = [".jsonl", ".jsonl.zst", ".jsonl.gz", ".json", ".tar.gz", ""];

#[derive(clap::Args)]
pub struct Args {
    /// Expectation files, their captures, or folders of them. A rule in RULE.yaml beside them is loaded by itself
    #[arg(required = true, value_name = "TEST")]
    tests: Vec<PathBuf>,
    /// Write the expectation of each capture from what this rule makes of it now
    #[arg(long, value_name = "RULE")]
    record: Option<String>,
    #[command(flatten)]
    chosen: Chosen,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self, screen: &mut Screen) -> Result<Verdict> {
        let stems = self.tests.iter().map(|path| stems_of(path)).collect::<Result<Vec<_>>>()?.concat();
        if let Some(rule) = &self.record {
            return stems.iter().try_for_each(|stem| self.record(stem, rule)).map(|()| Verdict::Pass);
        }
        let results = stems.iter().map(|stem| Ok((stem, self.failures(stem)?))).collect::<Result<Vec<_>>>()?;
        let failed = results.iter().filter(|(_, failures)| !failures.is_empty()).count();
        if self.output.is_json() {
            let tests =
                results.iter().map(|(stem, all)| json!({"name": stem, "passed": all.is_empty(), "failures": all}));
            screen.json(&json!({"tests": Vec::from_iter(tests)}))?;
        } else {
            for (stem, failures) in &results {
                let (word, tone) = if failures.is_empty() { ("ok    ", Tone::Plain) } else { ("FAIL  ", Tone::Bad) };
                screen.hanging(word, tone, stem);
                failures.iter().for_each(|failure| screen.hanging("        ", Tone::Plain, failure));
            }
            screen.line(format_args!("{} of {} passed.", results.len() - failed, count(results.len(), "test")));
        }
        Ok(if failed == 0 { Verdict::Pass } else { Verdict::Fail })
    }

    fn failures(&self, stem: &str) -> Result<Vec<String>> {
        let file = format!("{stem}{ENDING}");
        let expected: Expectation = serde_json::from_str(&config::read(Path::new(&file))?).context(file.clone())?;
        ensure!(!expected.checks.is_empty(), "{file} has no checks");
        let settings = self.settings(stem, &expected.rule).context(file)?;
        let mut failures = Vec::new();
        for check in &expected.checks {
            let outcome = replay(stem, &settings, &expected.rule, check.until)?;
            let when = check.until.map_or("at the end".into(), |until| format!("at {until}"));
            let why = if check.why.is_empty() { String::new() } else { format!(" ({})", check.why) };
            failures.extend(check.failures(&outcome).into_iter().map(|failure| format!("{when}{why}: {failure}")));
        }
        Ok(failures)
    }

    fn record(&self, stem: &str, rule: &str) -> Result<()> {
        let check = Check::describing(&replay(stem, &self.settings(stem, rule)?, rule, None)?);
        let (file, found) = (format!("{stem}{ENDING}"), check.tally());
        ensure!(!Path::new(&file).exists(), "{file} exists; delete it to record it anew");
        let text = serde_json::to_string_pretty(&Expectation { rule: rule.into(), checks: vec![check] })?;
        std::fs::write(&file, text + "\n").with_context(|| format!("cannot write {file}"))?;
        tell(format_args!("Wrote {file}: {found}. Read it, since it says only what the rule does now."));
        Ok(())
    }

    fn settings(&self, stem: &str, rule: &str) -> Result<Settings> {
        let (mut settings, beside) = (self.chosen.settings()?, Path::new(stem).with_file_name(format!("{rule}.yaml")));
        if settings.rule_named(rule).is_none() && beside.is_file() {
            rule_files::add(&[beside], &mut settings)?;
        }
        config::unknown_rule(rule, &settings)
            .map_or(Ok(settings), |words| Err(anyhow!("{words}. Name its file with --rules")))
    }
}

/// Paths without their endings.
fn stems_of(path: &Path) -> Result<Vec<String>> {
    let text = path.to_string_lossy();
    if !path.is_dir() {
        let stem = [ENDING].iter().chain(&CAPTURES).find_map(|ending| text.strip_suffix(ending));
        return Ok(Vec::from_iter(stem.map(String::from)));
    }
    let entries = path.read_dir().with_context(|| format!("cannot read {text}"))?.flatten();
    let mut stems = Vec::from_iter(entries.filter_map(|it| Some(it.path().to_str()?.strip_suffix(ENDING)?.to_owned())));
    ensure!(!stems.is_empty(), "{text} holds no file that ends in {ENDING}");
    stems.sort();
    Ok(stems)
}

fn replay(stem: &str, settings: &Settings, rule: &str, until: Option<Time>) -> Result<Outcome> {
    let capture = CAPTURES.iter().map(|ending| PathBuf::from(format!("{stem}{ending}"))).find(|path| path.exists());
    let mut source = Source::default();
    source.files.push(capture.with_context(|| format!("there is no capture {stem}.jsonl"))?);
    let recording = Recording::from(source.captures(Some(settings))?.0);
    let (outcome, reached) = Outcome::of(&recording, Scan::default().until(until), rule)?;
    let problems: Vec<String> = reached.summary.iter().flat_map(summary::problems).collect();
    ensure!(problems.is_empty(), "a test needs a capture that reads whole: {}", problems.join("; "));
    Ok(outcome)
}
