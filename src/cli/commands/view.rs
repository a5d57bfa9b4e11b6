//! `driftlog view`: the rows of one materialized view.

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use driftlog_engine::{Health, View};
use driftlog_replay::{CauseFinder, ReplayResult};
use serde_json::{Value, json};

use crate::cli::args::{At, NamespaceFilter, Output};
use crate::cli::exit::Verdict;
use crate::cli::fleet::{self, Answer, FleetArgs};
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::{OpenRecording, RecordingArgs, as_of};
use crate::cli::views::{self, LoadedView, watch};
use crate::cli::warnings::{unrecorded, warn_and_keep};
use crate::render::health::OtherTrouble;
use crate::render::terminal::{self, Screen, Table, inform, warn};
use crate::render::{self, json, view_rows};

#[derive(clap::Args)]
pub struct Args {
    /// The view to show
    #[arg(value_parser = view_names())]
    view: View,
    #[command(flatten)]
    at: At,
    #[command(flatten)]
    namespace: NamespaceFilter,
    /// After the rows, keep printing each row that is added, modified or deleted. With -o json, print one line for each
    #[arg(short, long, conflicts_with = "at")]
    watch: bool,
    /// For health, describe every failure and upgrade, and all that is progressing or suspended
    #[arg(long, conflicts_with = "watch")]
    all: bool,
    #[command(flatten)]
    fleet: FleetArgs,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    recording: RecordingArgs,
}

fn view_names() -> impl TypedValueParser<Value = View> {
    PossibleValuesParser::new(View::ALL.iter().map(|view| view.as_str())).try_map(|name| name.parse::<View>())
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        if self.fleet.all_clusters {
            ensure!(self.view == View::Health && !self.watch, "--all-clusters is for `view health`, without --watch");
            let question = |store, screen: &mut _| self.health(&self.recording.open_member(store, global), screen);
            return fleet::ask(global, &self.output, screen, question).map(drop);
        }
        let opened = self.recording.open(global)?;
        if self.watch {
            let store = opened.store().context("--watch follows a store that is being recorded, and not a capture")?;
            return watch::run(store, self.view, &self.namespace, &self.output, screen);
        }
        if self.view == View::Health {
            return self.health(&opened, screen)?.finish(screen).map(drop);
        }
        self.print_rows(&opened, screen)
    }

    fn health(&self, opened: &OpenRecording, screen: &mut Screen) -> Result<Answer> {
        let namespace = self.namespace.name();
        let mut finder = CauseFinder::new(&opened.recording);
        let LoadedView { rows, summary, result } =
            views::load_visiting(opened, View::Health, self.at.time, namespace, &mut |step| finder.apply(step))?;
        let now = as_of(&result).time;
        let (context, _) = self.warn(opened, &result);

        let mut health = Health::from_rows(&rows, &summary);
        // A cause may be in another namespace, so the filter comes after the search.
        let causes = finder.finish(&result, &health, now)?;
        namespace.into_iter().for_each(|namespace| health.retain_namespace(namespace));
        health.basis.filters.extend(self.recording.filter());
        let other = OtherTrouble::of(&result, as_of(&result), namespace);

        let mut answer =
            Answer { verdict: Verdict::Pass, summary: render::health::headline(&health, other), json: None };
        if self.output.is_json() {
            let context = json::merge(context, json::alerts(&result, namespace));
            answer.json = Some(json::merge(render::health::json(&health, &causes), context));
        } else {
            terminal::health::print(screen, &health, &causes, other, now, self.all);
            terminal::alerts::print(screen, &result, namespace);
        }
        Ok(answer)
    }

    /// Prints the warnings. Returns the JSON fields that every view has, and whether the view's kind was recorded.
    fn warn(&self, opened: &OpenRecording, result: &ReplayResult) -> (Value, bool) {
        let view = self.view;
        let mut warnings = opened.warnings(result, |kind| view.reads(kind));
        let unrecorded = views::kind_to_warn_of(view, self.namespace.name())
            .and_then(|kind| unrecorded::objects(&kind, self.namespace.name(), &result.state));
        warn_and_keep(&mut warnings, unrecorded.iter().map(|what| format!("{what}, so some may be missing")));
        (json::merge(json::context(result, &warnings), json!({"view": view})), unrecorded.is_none())
    }

    fn print_rows(&self, opened: &OpenRecording, screen: &mut Screen) -> Result<()> {
        let view = self.view;
        let LoadedView { rows, result, .. } = views::load(opened, view, self.at.time, self.namespace.name())?;
        let now = as_of(&result).time;
        let (context, was_recorded) = self.warn(opened, &result);

        let is_asked_for = |row: &Value| view_rows::is_in(row, self.namespace.name());
        if self.output.is_json() {
            let (mut table, unreadable) = rows.table();
            table.retain(is_asked_for);
            unreadable.iter().for_each(warn);
            let mut document = json::merge(json!({"unreadable": unreadable}), context);
            document["rows"] = table.into();
            return screen.json(&document);
        }

        let mut table = Table::new(view_rows::titles(view));
        let mut has_rows = false;
        let unreadable = rows.visit(|_, row| {
            if is_asked_for(&row) {
                table.row(view_rows::cells(view, &row));
                has_rows = true;
            }
        });
        unreadable.iter().for_each(warn);
        if has_rows {
            table.print(screen);
        } else if was_recorded {
            inform(view_rows::why_empty(view, &result.state, now, self.namespace.name()));
        }
        Ok(())
    }
}
