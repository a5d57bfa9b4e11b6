use anyhow::Result;
use driftlog_engine::{Finding, Remedy, Time, is_read};
use driftlog_replay::{Report, Scan};

use super::diagnosis::FailOn;
use super::{check_rule, unrecorded, warn_and_keep};
use crate::cli::exit::Verdict;
use crate::cli::global_args::GlobalArgs;
use crate::cli::source::Source;
use crate::cli::time_arg;
use crate::render::terminal::decisions::print_findings;
use crate::render::terminal::{Output, Screen, count, shapes, tell};

#[derive(clap::Args)]
pub struct Args {
    /// As of this moment [default: the last record]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    at: Option<Time>,
    /// Resolved and silenced findings too
    #[arg(long)]
    all: bool,
    /// Only this rule's
    #[arg(long)]
    rule: Option<String>,
    /// Only those whose subject is in this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    /// In all namespaces, which is the default
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<Verdict> {
        let past = self.source.open(place)?;
        let (report, reached) =
            Report::of(&past.recording, Scan::default().until(self.at).with_expired().kinds(|_| false))?;
        check_rule(
            self.rule.as_deref(),
            &reached.state,
            report.findings().iter().any(|it| Some(it.rule.as_str()) == self.rule.as_deref()),
        )?;
        let mut warnings = past.warn_of(&reached, is_read);
        warn_and_keep(&mut warnings, self.rule.as_ref().and_then(|rule| unrecorded::for_rule(rule, &reached.state)));
        let present = past.present(&reached);
        let is_asked = |finding: &&Finding| {
            self.rule.as_ref().is_none_or(|rule| finding.rule == rule)
                && self.namespace.as_ref().is_none_or(|namespace| finding.subject.key.namespace == namespace)
        };
        let is_shown = |finding: &&Finding| self.all || finding.resolved_at.is_none() && !present.is_silenced(finding);
        let (findings, hidden): (Vec<_>, Vec<_>) = report.findings().into_iter().filter(is_asked).partition(is_shown);
        let shown: std::collections::HashSet<_> = findings.iter().map(|finding| &finding.id).collect();
        let belongs = |remedy: &&Remedy| remedy.finding.as_ref().is_some_and(|id| shown.contains(id));
        let remedies: Vec<&Remedy> = report.remedies().into_iter().filter(belongs).collect();
        if self.output.is_json() {
            let commands = remedies.into_iter().flat_map(shapes::commands).collect();
            let report = shapes::report([reached.events, reached.objects], &findings, commands, &reached.skipped);
            screen.json(&shapes::with(report, shapes::context(&reached, &warnings)))?;
        } else {
            if findings.is_empty() {
                tell(format_args!("No findings as of {}.", present.time.whole_seconds()));
            } else {
                print_findings(screen, &findings, &remedies, present);
                screen.flush();
            }
            if !hidden.is_empty() {
                tell(format_args!("--all adds {}.", count(hidden.len(), "resolved or silenced finding")));
            }
            if !reached.skipped.is_empty() && warnings.is_empty() {
                tell(format_args!(
                    "{} could not see every kind needed; `status` or `replay` says which.",
                    count(reached.skipped.len(), "rule")
                ));
            }
        }
        Ok(Verdict::fail_if(self.fail_on.is_met(&findings, present)))
    }
}
