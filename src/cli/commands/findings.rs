//! `findings`: lists the faults that the rules found.

use std::collections::HashSet;

use anyhow::Result;
use driftlog_engine::{Finding, Health, Name, View, health, is_read};
use driftlog_replay::{ReplayResult, Report, Scan, current_findings};

use crate::cli::args::{At, FailOn, NamespaceFilter, Output, check_rule};
use crate::cli::exit::Verdict;
use crate::cli::fleet::{self, Answer, FleetArgs};
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::{OpenRecording, RecordingArgs, as_of};
use crate::cli::views;
use crate::cli::warnings::{unrecorded, warn_and_keep};
use crate::render::json;
use crate::render::terminal::decisions::print_findings;
use crate::render::terminal::{Screen, inform};
use crate::render::text::count;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    at: At,
    /// Also show resolved and silenced findings
    #[arg(long)]
    all: bool,
    /// Show only the findings of this rule
    #[arg(long)]
    rule: Option<String>,
    #[command(flatten)]
    namespace: NamespaceFilter,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    fleet: FleetArgs,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    recording: RecordingArgs,
}

type RuleAndNamespace = (Name, Name);

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<Verdict> {
        if self.fleet.all_clusters {
            let question = |store, screen: &mut _| self.answer(&self.recording.open_member(store, global), screen);
            return fleet::ask(global, &self.output, screen, question);
        }
        self.answer(&self.recording.open(global)?, screen)?.finish(screen)
    }

    fn answer(&self, opened: &OpenRecording, screen: &mut Screen) -> Result<Answer> {
        let (report, resolved, result) = self.read(opened)?;
        let mut findings = report.findings();
        let rules = findings.iter().map(|finding| &finding.rule).chain(resolved.iter().map(|(rule, _)| rule));
        check_rule(self.rule.as_deref(), &result.state, rules.map(Name::as_str))?;
        let mut warnings = opened.warnings(&result, is_read);
        warn_and_keep(&mut warnings, self.rule.as_ref().and_then(|rule| unrecorded::for_rule(rule, &result.state)));

        let as_of = as_of(&result);
        findings.retain(|finding| self.includes(&finding.rule, &finding.subject.key.namespace));
        let is_shown = |finding: &&Finding| self.all || finding.resolved_at.is_none() && !as_of.is_silenced(finding);
        let (shown, hidden): (Vec<_>, Vec<_>) = findings.into_iter().partition(is_shown);
        let shown_ids: HashSet<_> = shown.iter().map(|finding| &finding.id).collect();
        let mut remedies = report.remedies();
        remedies.retain(|remedy| remedy.finding.as_ref().is_some_and(|id| shown_ids.contains(id)));
        let verdict = Verdict::fail_if(self.fail_on.is_met(&shown, as_of));
        let mut summary = count(shown.len(), "finding");

        if self.output.is_json() {
            let commands = remedies.into_iter().flat_map(json::commands).collect();
            let answer = json::report((&result).into(), &shown, commands, &result.skipped);
            return Ok(Answer { verdict, summary, json: Some(json::merge(answer, json::context(&result, &warnings))) });
        }

        if shown.is_empty() {
            let remark = match self.count_failing(opened, &result)? {
                0 => String::new(),
                failing => format!(", but health has {failing} failing; see `view health`"),
            };
            inform(format_args!("No findings as of {}{remark}.", as_of.time.whole_seconds()));
            summary += &remark;
        } else {
            print_findings(screen, &shown, &remedies, as_of);
            screen.flush();
        }
        let hidden = hidden.len() + resolved.iter().filter(|(rule, namespace)| self.includes(rule, namespace)).count();
        if hidden > 0 {
            inform(format_args!("--all adds {}.", count(hidden, "resolved or silenced finding")));
        }
        if !result.skipped.is_empty() && warnings.is_empty() {
            let rules = count(result.skipped.len(), "rule");
            inform(format_args!("{rules} lacked data for some kinds; `status` or `replay` says which."));
        }
        Ok(Answer { verdict, summary, json: None })
    }

    /// Without `--all`, the resolved findings are not in the report. Of each, only its rule and namespace are returned.
    fn read(&self, opened: &OpenRecording) -> Result<(Report, Vec<RuleAndNamespace>, ReplayResult)> {
        if !self.all {
            let (current, result) = current_findings(&opened.recording, self.at.time)?;
            return Ok((current.report, current.resolved, result));
        }
        // Health needs the objects. A store has it ready, but standard input can be read only once.
        let needs_objects = opened.store().is_none();
        let scan = Scan::default().until(self.at.time).with_expired().kinds(move |_| needs_objects);
        let (report, result) = Report::of(&opened.recording, scan)?;
        Ok((report, Vec::new(), result))
    }

    fn includes(&self, rule: &str, namespace: &str) -> bool {
        self.rule.as_ref().is_none_or(|wanted| wanted == rule) && self.namespace.includes(namespace)
    }

    fn count_failing(&self, opened: &OpenRecording, result: &ReplayResult) -> Result<usize> {
        let health = if opened.store().is_some() {
            let loaded = views::load(opened, View::Health, self.at.time, None)?;
            Health::from_rows(&loaded.rows, &loaded.summary)
        } else {
            health(&result.state, as_of(result).time)
        };
        Ok(health.ailments.iter().filter(|failing| self.namespace.includes(&failing.owner.namespace)).count())
    }
}
