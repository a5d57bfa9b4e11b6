//! What `replay` and `check` conclude: findings, proposed corrections, the rules that lacked data, and health.

use driftlog_engine::{CommandState, Health, Skipped};
use driftlog_replay::{LikelyCauses, Report};
use serde_json::{Value, json};

use super::args::FailOn;
use super::exit::Verdict;
use crate::render;
use crate::render::decisions::{self, AsOf};
use crate::render::health::OtherTrouble;
use crate::render::json::{self, Totals};
use crate::render::terminal::{self, Screen, health};
use crate::render::text::count;

/// The flags that decide whether a diagnosis gives exit code 1.
#[derive(clap::Args)]
pub struct FailureThresholds {
    #[command(flatten)]
    findings: FailOn,
    /// Exit with 1 if the health summary lists anything as failing
    #[arg(long)]
    fail_on_unhealthy: bool,
}

pub struct Diagnosis {
    pub report: Report,
    /// The rules that lacked a kind which they read.
    pub skipped: Vec<Skipped>,
    /// Those of `skipped` that apply to this kind of cluster.
    pub blind_spots: Vec<Skipped>,
    pub health: Health,
    pub causes: LikelyCauses,
    pub other_trouble: OtherTrouble,
    pub as_of: AsOf,
    pub totals: Totals,
}

impl Diagnosis {
    pub fn json(&self) -> Value {
        let commands = self.report.remedies().into_iter().flat_map(json::commands).collect();
        let report = json::report(self.totals, &self.report.findings(), commands, &self.skipped);
        json::merge(
            report,
            json!({"health": render::health::json(&self.health, &self.causes), "snapshot": self.as_of.is_snapshot}),
        )
    }

    pub fn print(&self, screen: &mut Screen) {
        terminal::decisions::print_skipped_rules(screen, &self.blind_spots);
        if self.as_of.is_snapshot {
            screen.field(
                "One moment",
                "a snapshot cannot show an ignored change, a deleted child, old configuration or a hot loop",
            );
        }
        screen.blank();

        let findings = self.report.findings();
        let remedies = self.report.remedies();
        if !findings.is_empty() {
            let resolved = findings.iter().filter(|finding| finding.resolved_at.is_some()).count();
            screen.heading(format_args!("Findings: {} unresolved, {resolved} resolved", findings.len() - resolved));
            terminal::decisions::print_findings(screen, &findings, &remedies, self.as_of);
        } else {
            let is_complete = self.skipped.is_empty() && self.health.unseen.is_empty();
            let scope = if is_complete { "" } else { " in what the rules could see" };
            let failing = match self.health.ailments.len() {
                0 => String::new(),
                failing => format!(", but health has {failing} failing"),
            };
            screen.heading(format_args!("Findings: none{scope}{failing}"));
        }

        let proposed = remedies.into_iter().filter(|remedy| remedy.state() == CommandState::Proposed);
        let steps: Vec<_> = proposed.flat_map(decisions::steps).collect();
        if !steps.is_empty() {
            screen.blank();
            screen.heading(format_args!("{} proposed; nothing was sent", count(steps.len(), "corrective command")));
            terminal::decisions::print_commands(screen, &steps);
        }

        screen.blank();
        health::print(screen, &self.health, &self.causes, self.other_trouble, self.as_of.time, false);
    }

    pub fn verdict(&self, thresholds: &FailureThresholds) -> Verdict {
        let is_unhealthy = thresholds.fail_on_unhealthy && !self.health.ailments.is_empty();
        Verdict::fail_if(is_unhealthy || thresholds.findings.is_met(&self.report.findings(), self.as_of))
    }
}
