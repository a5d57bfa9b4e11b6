//! What a read command reads: a store, or captures in its place.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use driftlog_engine::{Coverage, Kind, Redactor, Settings, Time, WatchStatus};
use driftlog_replay::{Captures, Options, Reached, Recording, Scan, Summary, import};
use driftlog_store::Store;
use globset::{Glob, GlobSetBuilder};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::config;
use crate::cli::config::rule_files;
use crate::cli::global_args::{GlobalArgs, is_store, open_store_at};
use crate::cli::time_arg;
use crate::render::terminal::decisions::Present;
use crate::render::terminal::{summary, warn};

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Reading captures")]
pub struct Source {
    /// Read a capture instead of a store: a file, a folder, an archive, or - for standard input. Repeatable
    #[arg(short = 'f', long = "filename", value_name = "CAPTURE")]
    pub files: Vec<PathBuf>,
    /// A configuration file, for its rule settings and its redaction
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// A file or a folder of rules to add to the configuration's, or else the store's. Repeatable
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
    /// Inside folders and archives, read only the files that match. Repeatable
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// When the snapshots were taken, where they do not say
    #[arg(long, value_name = "TIME", value_parser = time_arg::past)]
    captured_at: Option<Time>,
    /// Stop at the first broken file or line
    #[arg(long)]
    strict: bool,
    /// Merge captures although they seem to come from different clusters
    #[arg(long)]
    same_cluster: bool,
}

/// An open source.
pub struct Past {
    pub recording: Recording,
    pub settings: Option<Settings>,
    progress: ProgressBar,
}

impl Source {
    /// For a command that shows what was recorded, which no configuration can change.
    pub fn open(&self, place: &GlobalArgs) -> Result<Past> {
        let past = self.open_to_rerun(place)?;
        if past.store().is_some() && past.settings.is_some() {
            bail!("a store holds its own settings; to try others, give --config or --rules to `replay` or `backtest`");
        }
        Ok(past)
    }

    pub fn open_to_rerun(&self, place: &GlobalArgs) -> Result<Past> {
        let mut settings = self.settings()?;
        ensure!(self.files.is_empty() || place.store.is_none(), "pass either --store or captures, not both");
        let (recording, progress) = match self.files.as_slice() {
            [] => (place.open_store()?.into(), ProgressBar::hidden()),
            [only] if is_store(only) => (open_store_at(only)?.into(), ProgressBar::hidden()),
            _ => self.captures(settings.as_ref()).map(|(captures, progress)| (captures.into(), progress))?,
        };
        if matches!(recording, Recording::Store(_)) && self.config.is_none() && settings.is_some() {
            let mut recorded =
                recording.state(Scan::state_at(None).kinds(|_| false))?.state.ledger().settings().clone();
            rule_files::add(&self.rules, &mut recorded)?;
            settings = Some(recorded);
        }
        Ok(Past { recording, settings, progress })
    }

    /// `None` if neither a configuration nor rules are given.
    pub fn settings(&self) -> Result<Option<Settings>> {
        let mut settings = config::load_optional(self.config.as_deref())?;
        if !self.rules.is_empty() {
            rule_files::add(&self.rules, settings.get_or_insert_default())?;
        }
        Ok(settings)
    }

    /// The bar shows on a terminal only, and clears itself when it is dropped.
    pub fn captures(&self, settings: Option<&Settings>) -> Result<(Captures, ProgressBar)> {
        if let Some(store) = self.files.iter().find(|path| is_store(path)) {
            bail!("{} is a store, not a capture; `driftlog export` makes a capture of it", store.display());
        }
        let redaction = settings.map(|settings| settings.redact.clone()).unwrap_or_default();
        let mut options = Options::new(Redactor::new(driftlog_store::random_key()?).with(redaction));
        (options.strict, options.same_cluster) = (self.strict, self.same_cluster);
        (options.captured_at, options.settings) = (self.captured_at, settings.cloned());
        if !self.include.is_empty() {
            let mut set = GlobSetBuilder::new();
            for pattern in &self.include {
                set.add(Glob::new(pattern).context("--include")?);
            }
            options.include = Some(set.build()?);
        }
        let mut captures = Captures { sources: self.files.clone(), options };
        let style = ProgressStyle::with_template("reading {wide_bar} {bytes}/{total_bytes}")?;
        let progress = ProgressBar::new(captures.size()).with_style(style).with_finish(ProgressFinish::AndClear);
        let bar = progress.clone();
        captures.options.progress = Arc::new(move |bytes| bar.inc(bytes));
        Ok((captures, progress))
    }
}

impl Past {
    pub fn store(&self) -> Option<&Store> {
        if let Recording::Store(store) = &self.recording { Some(store) } else { None }
    }

    /// The moment that ages are counted from: the one asked for, or the end of the recording.
    pub fn present(&self, reached: &Reached) -> Present {
        let coverage = || reached.state.ledger().coverage().map(|(_, coverage)| coverage);
        let is_from_snapshot =
            |seen: &Coverage| seen.status == WatchStatus::Captured && Some(seen.since) == reached.last;
        Present {
            time: reached.until.or(reached.last).unwrap_or_else(time_arg::now),
            is_snapshot: reached
                .summary
                .as_ref()
                .map_or_else(|| coverage().any(is_from_snapshot), Summary::ends_in_snapshot),
        }
    }

    /// For many questions: captures are imported once, into `scratch`. Says, and returns, what could not be read.
    pub fn as_store(&self, scratch: &Path) -> Result<(Store, Vec<String>)> {
        let Recording::Captures(captures) = &self.recording else {
            return Ok((self.store().cloned().context("this kind of recording has no store")?, Vec::new()));
        };
        let (dir, settings) = (scratch.join("store"), self.settings.clone());
        let redaction = settings.as_ref().map(|settings| settings.redact.clone()).unwrap_or_default();
        let problems = summary::problems(&import((**captures).clone(), &dir, settings, redaction)?.summary);
        self.progress.finish_and_clear();
        problems.iter().for_each(warn);
        Ok((Store::open(&dir)?, problems))
    }

    /// Says what could not be read, and how far the answer about these kinds can be trusted.
    pub fn warn_of(&self, reached: &Reached, about: impl Fn(&Kind) -> bool) -> Vec<String> {
        self.progress.finish_and_clear();
        let mut warnings: Vec<String> = reached.summary.iter().flat_map(summary::problems).collect();
        warnings.extend(reached.damage_warnings());
        warnings.extend(reached.caveats(|kind| about(kind) && !is_told_as_missing(reached, kind)));
        warnings.iter().for_each(warn);
        warnings
    }

    /// As [`Past::warn_of`], for an answer about a period. One that ends with the recording lacks nothing for a stop,
    /// which ends the watches and the recording together.
    pub fn warn_of_period(
        &self,
        reached: &Reached,
        namespaces: &[String],
        about: impl Fn(&Kind) -> bool,
    ) -> Vec<String> {
        self.warn_of(reached, |kind| {
            about(kind) && (reached.until.is_some() || was_lost_before_the_end(reached, kind, namespaces))
        })
    }
}

/// An empty list of namespaces stands for all.
fn was_lost_before_the_end(reached: &Reached, kind: &Kind, namespaces: &[String]) -> bool {
    let is_asked = |own: &str| namespaces.is_empty() || namespaces.iter().any(|asked| asked == own);
    let mut of_kind = reached.state.ledger().coverage().filter(|(scope, _)| scope.kind == *kind);
    of_kind.any(|(scope, coverage)| {
        let went_down_early = coverage.status == WatchStatus::Down && Some(coverage.since) < reached.last;
        let is_lost = went_down_early || coverage.status == WatchStatus::Forbidden;
        is_lost && scope.namespace.as_deref().is_none_or(is_asked)
    })
}

/// Whether the summary of the captures already gives the reason why a kind was not seen.
fn is_told_as_missing(reached: &Reached, kind: &Kind) -> bool {
    let missing = reached.summary.as_ref().map_or(&[][..], |summary| &summary.missing);
    let of_kind = reached.state.ledger().coverage().filter(|(scope, _)| scope.kind == *kind);
    let mut reasons = of_kind.map(|(_, coverage)| &coverage.message).filter(|reason| !reason.is_empty());
    reasons.any(|reason| missing.iter().any(|told| told.message.ends_with(reason)))
}
