//! What `replay` and `check` conclude: findings, proposed commands, blind spots and health.

use driftlog_engine::{CommandState, Finding, Remedy, Severity, Skipped};
use driftlog_replay::{Health, Report};
use serde_json::{Value, json};

use super::one_of;
use crate::cli::exit::Verdict;
use crate::render::terminal::decisions::{self, Present};
use crate::render::terminal::{Screen, count, health, shapes, summary};

#[derive(clap::Args)]
pub struct FailOn {
    /// Exit 1 if a finding of at least this severity stands
    #[arg(long, value_name = "SEVERITY", value_parser = one_of(Severity::ALL, Severity::as_str))]
    fail_on: Option<Severity>,
}

impl FailOn {
    pub fn is_met(&self, findings: &[&Finding], present: Present) -> bool {
        self.fail_on.is_some_and(|least| findings.iter().any(|found| found.severity >= least && present.counts(found)))
    }
}

#[derive(clap::Args)]
pub struct Gate {
    #[command(flatten)]
    findings: FailOn,
    /// Exit 1 if the health summary lists anything
    #[arg(long)]
    fail_on_unhealthy: bool,
}

pub struct Diagnosis {
    pub report: Report,
    pub skipped: Vec<Skipped>,
    pub health: Health,
    pub present: Present,
    /// Events read, and objects alive at the end.
    pub counts: [u64; 2],
}

impl Diagnosis {
    pub fn json(&self) -> Value {
        let commands = self.report.remedies().into_iter().flat_map(shapes::commands).collect();
        let report = shapes::report(self.counts, &self.report.findings(), commands, &self.skipped);
        shapes::with(report, json!({"health": shapes::health(&self.health), "snapshot": self.present.is_snapshot}))
    }

    pub fn print(&self, screen: &mut Screen) {
        summary::print_lacking(screen, &self.skipped);
        screen.blank();
        let (findings, remedies) = (self.report.findings(), self.report.remedies());
        let standing = findings.iter().filter(|finding| finding.resolved_at.is_none()).count();
        match (standing, findings.len() - standing) {
            (0, 0) if self.skipped.is_empty() && self.health.unseen.is_empty() => screen.heading("Findings: none"),
            (0, 0) => screen.heading("Findings: none in what the rules could see"),
            (standing, resolved) => screen.heading(format_args!("Findings: {standing} standing, {resolved} resolved")),
        }
        if !findings.is_empty() {
            decisions::print_findings(screen, &findings, &remedies, self.present);
        }
        let is_wanted = |remedy: &&Remedy| remedy.state() == CommandState::Proposed;
        let steps: Vec<_> = remedies.into_iter().filter(is_wanted).flat_map(decisions::steps).collect();
        if !steps.is_empty() {
            screen.blank();
            screen.heading(format_args!("{} proposed; nothing was sent", count(steps.len(), "command")));
            decisions::print_commands(screen, &steps);
        }
        screen.blank();
        health::print(screen, &self.health, self.present.time);
    }

    pub fn verdict(&self, gate: &Gate) -> Verdict {
        let is_unhealthy = gate.fail_on_unhealthy && !self.health.ailments.is_empty();
        Verdict::fail_if(is_unhealthy || gate.findings.is_met(&self.report.findings(), self.present))
    }
}
