//! `audit`: lists the corrective commands, or copies a period of the log for an auditor.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use driftlog_engine::{Action, Authorization, CommandState, KindName, ObjectKey, Time};
use driftlog_replay::{ReplayResult, Report, Scan, export_period, verify};
use driftlog_store::Store;
use serde_json::json;

use crate::cli::args::{Period, check_rule, one_of};
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::RecordingArgs;
use crate::cli::stores;
use crate::cli::warnings::warn_and_keep;
use crate::export::csv;
use crate::render::decisions::{self, Step};
use crate::render::json;
use crate::render::terminal::{self, Screen, inform, program, warn};
use crate::render::text::{count, plain};

#[derive(clap::Args)]
#[command(mut_arg("since", |arg| arg.help("List only those decided, reviewed or sent from this time on")))]
#[command(mut_arg("until", |arg| arg.visible_alias("at")))]
pub struct Args {
    /// List only those of this rule
    #[arg(long)]
    rule: Option<String>,
    /// List only those with this target or subject: NAME, KIND/NAME or KIND/NAMESPACE/NAME
    #[arg(long)]
    object: Option<String>,
    /// List only those whose target or subject is in this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    /// List only those in this state. Repeatable
    #[arg(long = "state", value_name = "STATE", value_delimiter = ',')]
    #[arg(value_parser = one_of(CommandState::ALL, CommandState::as_str))]
    states: Vec<CommandState>,
    #[command(flatten)]
    period: Period,
    /// Copy the period from --since to --until into a new folder, which `verify` can check on any machine
    #[arg(long, value_name = "DIR", conflicts_with_all = ["rule", "object", "namespace", "states"])]
    export: Option<PathBuf>,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    recording: RecordingArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let opened = self.recording.open(global)?;
        if let Some(folder) = &self.export {
            let store = opened.store().context("only a store has recorded decisions to export")?;
            return self.export_period(store, folder, screen);
        }

        let scan = Scan::default().until(self.period.until).with_expired().kinds(|_| false);
        let (report, result) = Report::of(&opened.recording, scan)?;
        let remedies = report.remedies();
        check_rule(self.rule.as_deref(), &result.state, remedies.iter().map(|remedy| remedy.rule.as_str()))?;
        let mut warnings = opened.warnings(&result, |_| false);
        warn_and_keep(&mut warnings, opened.store().and_then(|store| self.expiry_warning(store, &result)));

        let steps: Vec<Step> =
            remedies.into_iter().flat_map(decisions::steps).filter(|step| self.is_selected(*step)).collect();
        let refused = self.refused_orders(&report, &steps);
        match self.output {
            Format::Table => {
                if steps.is_empty() {
                    inform("No corrective commands.");
                } else {
                    terminal::decisions::print_commands(screen, &steps);
                }
                terminal::decisions::print_refused_orders(screen, &refused);
            }
            Format::Csv => screen.lines(&csv::commands(&steps)?),
            Format::Json => {
                let cited: HashSet<_> = steps.iter().filter_map(|step| step.remedy.finding.as_ref()).collect();
                let mut findings = report.findings();
                findings.retain(|finding| cited.contains(&finding.id));
                let commands = steps.into_iter().map(json::command).collect();
                let answer = json::report((&result).into(), &findings, commands, &result.skipped);
                let refused = refused.iter().map(|(at, order)| json::merge(json!({"at": at}), json!(order)));
                let answer = json::merge(answer, json!({"refusedOrders": Vec::from_iter(refused)}));
                screen.json(&json::merge(answer, json::context(&result, &warnings)))?;
            }
        }
        Ok(())
    }

    /// The orders of the period that the cluster did not allow. A filter keeps those about the listed commands.
    fn refused_orders<'a>(&self, report: &'a Report, steps: &[Step]) -> Vec<&'a (Time, Authorization)> {
        let is_filtered =
            self.rule.is_some() || self.object.is_some() || self.namespace.is_some() || !self.states.is_empty();
        let listed: HashSet<_> = steps.iter().map(|step| &step.remedy.id).collect();
        let is_about_listed = |order: &Authorization| match &order.action {
            Action::Approve { remedy } | Action::Reject { remedy } => listed.contains(remedy),
            _ => false,
        };
        let in_period = report.refused_orders().iter().filter(|(at, _)| Some(*at) >= self.period.since);
        in_period.filter(|(_, order)| !is_filtered || is_about_listed(order)).collect()
    }

    /// Returns a warning if the period starts before the oldest decision that retention has kept.
    fn expiry_warning(&self, store: &Store, result: &ReplayResult) -> Option<String> {
        let have_expired = store.expired().ok()??.audit_from > 1;
        let first = result.first?;
        let starts_earlier = self.period.since.is_none_or(|since| since < first);
        (have_expired && starts_earlier).then(|| format!("decisions before {} have expired", first.whole_seconds()))
    }

    fn is_selected(&self, step: Step) -> bool {
        let remedy = step.remedy;
        let command = step.command();
        let is_selected_object = |key: &ObjectKey| {
            self.namespace.as_ref().is_none_or(|namespace| key.namespace == namespace)
                && self.object.as_ref().is_none_or(|object| names_object(object, key))
        };
        let sent = command.attempts.iter().map(|attempt| attempt.at);
        let reviewed = remedy.review.as_ref().map(|review| review.at);
        let last_activity = sent.chain(reviewed).fold(remedy.decided_at, Time::max);

        self.rule.as_ref().is_none_or(|rule| remedy.rule == rule)
            && (self.states.is_empty() || self.states.contains(&command.state))
            && self.period.since.is_none_or(|since| last_activity >= since)
            && (is_selected_object(&command.target.key) || is_selected_object(&remedy.subject.key))
    }

    fn export_period(&self, store: &Store, folder: &Path, screen: &mut Screen) -> Result<()> {
        self.period.check()?;
        let (copy, summary) = export_period(store, self.period.since, self.period.until, folder)?;
        let verified = verify(&copy, None)?;
        if let Some(failure) = &verified.failure {
            warn(format_args!("the period does not verify: {}", failure.message));
        }
        let covers = &summary["covers"];
        if self.output == Format::Json {
            return screen.json(&json!({"path": folder.to_string_lossy(), "covers": covers, "verified": verified}));
        }

        let lists = [
            ("findings", "finding"),
            ("remedies", "remedy"),
            ("orders", "order"),
            ("settingsChanges", "settings change"),
            ("gaps", "gap"),
        ];
        let counts = lists.map(|(list, noun)| count(summary[list].as_array().map_or(0, Vec::len), noun));
        screen.field("Exported", format_args!("{} to {}", plain(&covers["from"]), plain(&covers["to"])));
        screen.field("Summary", format_args!("{}: {}", folder.join("period.json").display(), counts.join(", ")));
        if verified.head.is_some() {
            screen.field("Caution", "the copy holds whole segments of the log, with every object recorded in them");
        }
        screen.blank();
        screen.line(format_args!("Check it anywhere with: {} verify {}", program(), stores::flag(folder)));
        Ok(())
    }
}

/// Whether the value of `--object` names this object. `a/b` may be a kind and a name, or a namespace and a name.
fn names_object(text: &str, key: &ObjectKey) -> bool {
    let is_path = |path: &str| key.name == path || key.path() == path;
    is_path(text)
        || text.split_once(['/', ' ']).is_some_and(|(kind, path)| KindName::new(kind).fits(&key.kind) && is_path(path))
}
