use anyhow::Result;
use clap::builder::PossibleValuesParser;
use driftlog_engine::{Kind, Time, View};
use driftlog_replay::{Scan, health};
use serde_json::json;

use super::{unrecorded, warn_and_keep};
use crate::cli::global_args::GlobalArgs;
use crate::cli::source::Source;
use crate::cli::time_arg;
use crate::render::page::views;
use crate::render::terminal::{self, Output, Screen, Table, shapes, tell, warn};

/// Health lists the kinds that it checked, but counts them over all namespaces.
const POD: Kind = Kind::fixed("", "Pod");

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = PossibleValuesParser::new(View::ALL.iter().map(|view| view.as_str())))]
    view: String,
    /// As of this moment [default: the last record]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    at: Option<Time>,
    /// Only this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    /// All namespaces, which is the default
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let (past, view) = (self.source.open(place)?, self.view.parse::<View>().ok().filter(|view| *view != View::Health));
        let is_needed = move |kind: &Kind| view.unwrap_or(View::Health).reads(kind);
        let reached = past.recording.state(Scan::state_at(self.at).kinds(is_needed))?;
        let mut warnings = past.warn_of(&reached, is_needed);
        let now = past.present(&reached).time;
        let lack = match (view, self.namespace.as_deref()) {
            (Some(view), namespace) => unrecorded::shortfall(&view.kind(), namespace, &reached.state),
            (None, Some(namespace)) => unrecorded::shortfall(&POD, Some(namespace), &reached.state),
            (None, None) => None,
        };
        warn_and_keep(&mut warnings, lack.as_ref().map(|lack| format!("{lack}, so some may be missing")));
        let context = shapes::with(shapes::context(&reached, &warnings), json!({"view": self.view}));
        let is_asked = |namespace: &str| self.namespace.as_ref().is_none_or(|asked| asked == namespace);
        let Some(view) = view else {
            let mut health = health(&reached.state, now);
            health.ailments.retain(|ailment| is_asked(&ailment.owner.namespace));
            if self.output.is_json() {
                return screen.json(&shapes::with(shapes::health(&health), context));
            }
            terminal::health::print(screen, &health, now);
            return Ok(());
        };
        let (mut rows, unreadable) = view.rows(&reached.state);
        rows.retain(|row| row["namespace"].as_str().is_none_or(is_asked));
        unreadable.iter().for_each(warn);
        if self.output.is_json() {
            return screen.json(&shapes::with(json!({"rows": rows, "unreadable": unreadable}), context));
        }
        if !rows.is_empty() {
            let mut table = Table::new(views::titles(view));
            rows.iter().for_each(|row| table.row(views::cells(view, row)));
            table.print(screen);
        } else if lack.is_none() {
            tell(views::why_empty(view, &reached.state, now));
        }
        Ok(())
    }
}
