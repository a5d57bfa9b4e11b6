//! The work of `rules new`: a first draft of a rule, made from one finding.
//!
//! It knows nothing of the rule that made the finding. It takes the objects that the evidence names, guesses many
//! conditions from how they changed, runs them all over the incident, and keeps the one that fits best.
//!
//! ```text
//! finding ─▶ Incident ─▶ relations ─▶ capture ─▶ guesses ─▶ trial ─▶ the rule's text ─▶ its test
//! ```

mod capture;
mod cel;
mod fields;
mod guesses;
mod incident;
mod relations;
mod rule_text;
mod trial;

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use driftlog_engine::{Finding, RuleName, Time, rule_named};
use driftlog_replay::Recording;
use incident::Incident;
use rule_text::RuleText;
use trial::Fit;

use super::rule_tests::{EXPECTATION_SUFFIX, RuleTest};

/// The texts of a rule, its capture and its test.
pub struct Draft {
    name: String,
    rule: String,
    capture: String,
    test: String,
    /// How many events the capture has.
    pub events: usize,
    /// The condition that was chosen.
    pub when: String,
    /// How well that condition fits the incident, for a person to read.
    pub assessment: String,
}

impl Draft {
    /// `scratch` is a folder for the capture while conditions are tried on it.
    pub fn of_finding(recording: &Recording, id: &str, name: Option<String>, scratch: &Path) -> Result<Draft> {
        let mut incident = Incident::read(recording, id)?;
        let name = name.unwrap_or_else(|| default_name(&incident.finding));
        check_name(&name)?;

        let relations = relations::of_incident(&incident);
        incident.retain_objects(&relations::objects_of(&relations, &incident));
        let capture = capture::text_of(&incident, &relations);
        let trial = RuleTest { name: scratch.join("incident").to_string_lossy().into() };
        std::fs::write(format!("{}.jsonl", trial.name), &capture).context("cannot write a temporary file")?;

        let text = RuleText { incident: &incident, relations: &relations };
        let guesses = guesses::about(&incident, &relations);
        let (guess, fit) = trial::best_of(&guesses, &text, &trial)?;
        let assessment = fit.describe(guess, &incident);
        let rule = text.with_advice(&name, guess, &assessment);
        let settings = trial::settings_with(vec![rule_text::parse(&rule)?]);
        let test = trial.expectation_at(&settings, &name, &moments_to_check(&incident, fit))?;
        Ok(Draft { name, rule, capture, test, events: incident.events.len(), when: guess.when.clone(), assessment })
    }

    /// Writes the rule, the capture and the test, and returns their paths. It writes none if one of them exists.
    pub fn save(&self, folder: &Path) -> Result<[PathBuf; 3]> {
        let paths = [".yaml", ".jsonl", EXPECTATION_SUFFIX].map(|suffix| folder.join(format!("{}{suffix}", self.name)));
        for path in &paths {
            let is_free = path.symlink_metadata().is_err();
            ensure!(
                is_free,
                "{} exists; choose another name with --name, or another folder with --out",
                path.display()
            );
        }
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;

        // The capture holds a cluster's objects, so only its owner may read it.
        let contents = [(&self.rule, 0o666), (&self.capture, 0o600), (&self.test, 0o666)];
        for (path, (text, mode)) in paths.iter().zip(contents) {
            let file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path);
            file.and_then(|mut file| file.write_all(text.as_bytes()))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(paths)
    }
}

/// For example `widget-status-stale`.
fn default_name(finding: &Finding) -> String {
    let kind = finding.subject.key.kind.name.to_lowercase();
    let kind = String::from_iter(kind.chars().filter(char::is_ascii_alphanumeric));
    let mut name = format!("{kind}-");
    let letters = Vec::from_iter(finding.reason.chars().filter(char::is_ascii_alphanumeric));
    let is_lower_case = |index: usize| letters.get(index).is_some_and(char::is_ascii_lowercase);
    for (index, letter) in letters.iter().enumerate() {
        // An abbreviation stays one word, as in `crd-update-refused`.
        if index > 0 && letter.is_ascii_uppercase() && (is_lower_case(index - 1) || is_lower_case(index + 1)) {
            name.push('-');
        }
        name.push(letter.to_ascii_lowercase());
    }
    if name == finding.rule || rule_named(&name).is_some() { format!("my-{name}") } else { name }
}

fn check_name(name: &str) -> Result<()> {
    serde_json::from_value::<RuleName>(name.into()).map_err(|error| anyhow!("--name: {error}"))?;
    ensure!(rule_named(name).is_none(), "--name: a built-in rule is named `{name}`");
    Ok(())
}

/// The test checks only what the rule gets right, so that it never holds a better rule to a mistake of the draft.
fn moments_to_check(incident: &Incident, fit: Fit) -> Vec<(Time, &'static str)> {
    let before = incident.just_before().filter(|_| fit.begins_in_capture && fit.is_quiet_before);
    let before = before.map(|time| (time, "before the fault"));
    let after = incident.resolved_at.filter(|_| fit.clears).map(|time| (time, "once the fault has cleared"));
    [before, Some((incident.open_at, "while the fault lasts")), after].into_iter().flatten().collect()
}
