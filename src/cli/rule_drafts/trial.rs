//! Runs every guess over the capture as a rule of its own, and picks the one that agrees best with the finding.

use anyhow::{Context, Result};
use driftlog_engine::{CustomRule, Finding, Settings};
use driftlog_replay::{Report, Scan};

use super::guesses::{Generality, Guess};
use super::incident::Incident;
use super::rule_text::{self, RuleText};
use crate::cli::rule_tests::RuleTest;

/// A replay takes time for each guess, and an early one often fits so well that the others need not be tried.
const GUESSES_PER_ROUND: usize = 6;

/// How a guess that reports the fault behaves at other times. The fields are in the order of their weight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    /// It was false when the subject was first seen.
    pub begins_in_capture: bool,
    /// Its finding ends no later than the original one.
    pub clears: bool,
    /// It opens no finding before the fault.
    pub is_quiet_before: bool,
}

/// Of the guesses that fit equally well, it takes the first.
pub fn best_of<'a>(guesses: &'a [Guess], text: &RuleText, capture: &RuleTest) -> Result<(&'a Guess, Fit)> {
    let perfect = Fit { begins_in_capture: true, clears: text.incident.resolved_at.is_some(), is_quiet_before: true };
    let mut best: Option<(&Guess, Fit)> = None;
    for round in guesses.chunks(GUESSES_PER_ROUND) {
        for (guess, fit) in try_out(round, text, capture)? {
            if best.is_none_or(|(_, best_fit)| fit > best_fit) {
                best = Some((guess, fit));
            }
        }
        if best.is_some_and(|(_, fit)| fit == perfect) {
            break;
        }
    }
    best.with_context(|| format!("no rule could be run on {}", text.incident.subject()))
}

/// Replays the capture once, and returns the guesses that report the fault.
fn try_out<'a>(guesses: &'a [Guess], text: &RuleText, capture: &RuleTest) -> Result<Vec<(&'a Guess, Fit)>> {
    let name_of = |index: usize| format!("guess{index}");
    // A guess can be refused, for example if a field's path is too deep for an expression.
    let rules = guesses.iter().enumerate().map(|(index, guess)| rule_text::parse(&text.bare(&name_of(index), guess)));
    let settings = settings_with(rules.flatten().collect());

    let mut report = Report::default();
    capture.recording(&settings)?.read(Scan::default().until(Some(text.incident.end())), |step| {
        report.apply(step);
        Ok(())
    })?;

    let findings = report.findings();
    let fitting = guesses.iter().enumerate().filter_map(|(index, guess)| {
        let own = findings.iter().copied().filter(|finding| finding.rule == name_of(index));
        Some((guess, Fit::of(&Vec::from_iter(own), text.incident)?))
    });
    Ok(fitting.collect())
}

pub fn settings_with(rules: Vec<CustomRule>) -> Settings {
    let mut settings = Settings::default();
    settings.custom_rules = rules;
    settings
}

impl Fit {
    /// `None` if the guess fails on some version, or has no open finding when the original one opened.
    fn of(findings: &[&Finding], incident: &Incident) -> Option<Fit> {
        if findings.iter().any(|finding| finding.reason == "RuleError") {
            return None;
        }
        let is_open = |finding: &&&Finding| {
            finding.opened_at.is_some_and(|time| time <= incident.open_at)
                && finding.resolved_at.is_none_or(|time| time > incident.open_at)
        };
        let at_fault = findings.iter().find(is_open)?;
        Some(Fit {
            begins_in_capture: Some(at_fault.since) > incident.subject_seen_at(),
            clears: at_fault.resolved_at.is_some(),
            is_quiet_before: findings.iter().filter_map(|it| it.opened_at).all(|time| time >= incident.began_at),
        })
    }

    /// Says what the trial has shown, and what it has not.
    pub fn describe(&self, guess: &Guess, incident: &Incident) -> String {
        if guess.generality == Generality::Placeholder {
            return "No condition could be derived from the evidence, so `when` is a placeholder that is always true."
                .into();
        }
        let mut text = "The condition is a guess. On the capture it reports the fault".to_owned();
        text += match (self.begins_in_capture, self.is_quiet_before) {
            (true, true) => ", and nothing before it.",
            (_, false) => ", but it also fires before the fault began.",
            (false, true) => ", but it is true from the first version on, so nothing shows that it can be false.",
        };
        text += match (self.clears, incident.resolved_at) {
            (true, _) => " It clears when the fault does.",
            (false, Some(_)) => " It does not clear when the fault does.",
            (false, None) => "",
        };
        if guess.generality == Generality::Literal {
            text += " It repeats a value of this incident, so make it more general.";
        }
        text
    }
}
