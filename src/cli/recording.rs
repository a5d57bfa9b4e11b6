//! Opens what a read-only subcommand reads: a store, or captures in its place.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use driftlog_engine::{Kind, Redactor, Settings, Time, WatchStatus};
use driftlog_replay::{Captures, Options, Recording, ReplayResult, Scan, import};
use driftlog_store::Store;
use globset::{Glob, GlobSet, GlobSetBuilder};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::args::ConfigArgs;
use super::global_args::GlobalArgs;
use super::warnings::warn_and_keep;
use super::{stores, time_arg};
use crate::analysis::Source;
use crate::render::decisions::AsOf;
use crate::render::terminal::captures;
use crate::render::text::shell_quoted;

/// The flags that choose captures, and say how to read them.
#[derive(Default, clap::Args)]
#[command(next_help_heading = "Reading captures")]
pub struct RecordingArgs {
    /// Read a capture instead of a store: a file, a folder, a tar or zip file, or - for standard input. Repeatable
    #[arg(short = 'f', long = "filename", value_name = "CAPTURE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub config: ConfigArgs,
    /// Inside folders and tar or zip files, read only the files that match. Repeatable
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// When the snapshots were taken. This replaces any time that they record themselves
    #[arg(long, value_name = "TIME", value_parser = time_arg::past)]
    captured_at: Option<Time>,
    /// Fail at the first broken file or line, instead of warning and going on
    #[arg(long)]
    strict: bool,
    /// Merge captures even if they seem to come from different clusters
    #[arg(long)]
    same_cluster: bool,
}

/// `--audit-log`, for a subcommand that says who made a change.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading captures")]
pub struct AuditLogArgs {
    /// An API server's audit log, or a folder or archive of them, to name the user behind each change. Repeatable
    #[arg(long, value_name = "FILE")]
    pub audit_log: Vec<PathBuf>,
}

/// A recording that is ready to be read.
pub struct OpenRecording {
    pub recording: Recording,
    /// The settings from `--config` and `--rules`, if either was given.
    pub settings: Option<Settings>,
    progress: ProgressBar,
    /// What could not be read of the audit logs.
    audit_problems: Vec<String>,
    included_files: Option<String>,
    flags: String,
}

impl RecordingArgs {
    /// Opens the recording for a subcommand that shows what was recorded. Settings cannot change that for a store.
    pub fn open(&self, global: &GlobalArgs) -> Result<OpenRecording> {
        let opened = self.open_to_rerun(global)?;
        if opened.store().is_some() && opened.settings.is_some() {
            bail!("a store holds its own settings; to try others, give --config or --rules to `replay` or `backtest`");
        }
        Ok(opened)
    }

    /// Like [`RecordingArgs::open`], with the users from audit logs.
    pub fn open_with(&self, audit: &AuditLogArgs, global: &GlobalArgs) -> Result<OpenRecording> {
        let mut opened = self.open(global)?;
        if audit.audit_log.is_empty() {
            return Ok(opened);
        }
        let logs = RecordingArgs { files: audit.audit_log.clone(), strict: self.strict, ..RecordingArgs::default() };
        let (writes, summary) = logs.captures(opened.settings.as_ref())?.0.audited_writes().context("--audit-log")?;
        opened.audit_problems.extend(captures::problems(&summary));
        if writes.is_empty() {
            opened.audit_problems.push("--audit-log has no successful write, so it names no user".into());
        }
        opened.recording = Recording::WithAuditLog(Box::new(opened.recording), writes.into());
        Ok(opened)
    }

    /// Opens the recording for a subcommand that runs the rules again, perhaps under other settings.
    pub fn open_to_rerun(&self, global: &GlobalArgs) -> Result<OpenRecording> {
        let config_files = self.config.loader().read()?;
        let mut settings = self.config.is_given().then(|| config_files.settings()).transpose()?;
        ensure!(
            self.files.is_empty() || global.store.is_none(),
            "pass either --store or captures, not both; an audit log goes beside a store with --audit-log"
        );

        let store = match self.files.as_slice() {
            [] => global.open_store()?,
            [only] if stores::is_store(only) => stores::open(only)?,
            _ => {
                let (captures, progress) = self.captures(settings.as_ref())?;
                return Ok(self.opened(captures.into(), settings, progress, global));
            }
        };
        let recording = Recording::from(store);

        // Without --config, the rules of --rules are added to the settings that the store recorded last.
        if settings.is_some() && self.config.config.is_none() {
            let state = recording.state(Scan::state_at(None).kinds(|_| false))?.state;
            settings = Some(config_files.settings_or(state.ledger().settings().clone())?);
        }
        Ok(self.opened(recording, settings, ProgressBar::hidden(), global))
    }

    /// Opens one of the stores that `--all-clusters` has found.
    pub fn open_member(&self, store: Store, global: &GlobalArgs) -> OpenRecording {
        self.opened(store.into(), None, ProgressBar::hidden(), global)
    }

    fn opened(
        &self,
        recording: Recording,
        settings: Option<Settings>,
        progress: ProgressBar,
        global: &GlobalArgs,
    ) -> OpenRecording {
        let flags = self.source_flags(global);
        OpenRecording {
            recording,
            settings,
            progress,
            audit_problems: Vec::new(),
            included_files: self.filter(),
            flags,
        }
    }

    /// The flags that make another subcommand read the same recording, each with a space before it.
    pub fn source_flags(&self, global: &GlobalArgs) -> String {
        let files = self.files.iter().map(|file| ("-f", file));
        let flags = files.chain(global.store.iter().map(|store| ("--store", store)));
        let flags = flags.map(|(flag, path)| (flag, path.to_string_lossy()));
        let flags = flags.chain(global.daemon.iter().map(|address| ("--daemon", address.into())));
        flags.map(|(flag, value)| format!(" {flag} {}", shell_quoted(&value))).collect()
    }

    /// Prepares to read the captures. The progress bar shows only on a terminal, and clears itself when it is dropped.
    pub fn captures(&self, settings: Option<&Settings>) -> Result<(Captures, ProgressBar)> {
        if let Some(store) = self.files.iter().find(|path| stores::is_store(path)) {
            bail!("{} is a store, not a capture; `driftlog export` makes a capture of it", store.display());
        }

        let redaction = settings.map(|settings| settings.redact.clone()).unwrap_or_default();
        let mut options = Options::new(Redactor::new(driftlog_store::random_key()?).with(redaction));
        options.strict = self.strict;
        options.same_cluster = self.same_cluster;
        options.captured_at = self.captured_at;
        options.settings = settings.cloned();
        options.include = self.included_files()?;
        let mut captures = Captures { sources: self.files.clone(), options };

        let style = ProgressStyle::with_template("reading {wide_bar} {bytes}/{total_bytes}")?;
        let progress = ProgressBar::new(captures.size()).with_style(style).with_finish(ProgressFinish::AndClear);
        let bar = progress.clone();
        captures.options.progress = Arc::new(move |bytes| bar.inc(bytes));
        Ok((captures, progress))
    }

    /// A phrase for the files that `--include` chose, if it was given.
    pub fn filter(&self) -> Option<String> {
        (!self.include.is_empty()).then(|| format!("only the files that match {}", self.include.join(" or ")))
    }

    fn included_files(&self) -> Result<Option<GlobSet>> {
        if self.include.is_empty() {
            return Ok(None);
        }
        let mut set = GlobSetBuilder::new();
        for pattern in &self.include {
            set.add(Glob::new(pattern).context("--include")?);
        }
        Ok(Some(set.build()?))
    }
}

impl OpenRecording {
    /// The store, unless captures are being read.
    pub fn store(&self) -> Option<&Store> {
        if let Recording::Store(store) = self.recording.source() { Some(store) } else { None }
    }

    /// The captures, unless a store is being read.
    pub fn captures(&self) -> Option<&Captures> {
        if let Recording::Captures(captures) = self.recording.source() { Some(captures) } else { None }
    }

    /// Prepares for a subcommand that reads the recording many times. Captures are imported into `scratch`.
    ///
    /// Also prints warnings about the parts of the captures that could not be read.
    pub fn as_source(&self, scratch: &Path) -> Result<Source> {
        let (store, summary) = match self.captures() {
            None => (self.store().cloned().context("this kind of recording has no store")?, None),
            Some(captures) => {
                let dir = scratch.join("store");
                let redaction = self.settings.as_ref().map(|settings| settings.redact.clone()).unwrap_or_default();
                let imported = import(captures.clone(), &dir, self.settings.clone(), redaction)?;
                self.progress.finish_and_clear();
                (Store::open(&dir)?, Some(imported.summary))
            }
        };
        let mut warnings = Vec::new();
        warn_and_keep(&mut warnings, summary.iter().flat_map(captures::problems));
        Ok(Source {
            recording: store.clone().into(),
            store,
            captures: self.captures().cloned(),
            summary,
            warnings,
            included_files: self.included_files.clone(),
            flags: self.flags.clone(),
            takes_orders: false,
        })
    }

    /// Prints and returns warnings about what could not be read, and about relevant kinds that may be out of date.
    pub fn warnings(&self, result: &ReplayResult, is_relevant: impl Fn(&Kind) -> bool) -> Vec<String> {
        self.progress.finish_and_clear();
        let mut warnings = Vec::new();
        warn_and_keep(&mut warnings, result.summary.iter().flat_map(captures::problems));
        warn_and_keep(&mut warnings, self.audit_problems.iter().cloned());
        warn_and_keep(&mut warnings, result.damage_warnings());
        warn_and_keep(&mut warnings, result.caveats(|kind| is_relevant(kind) && !is_reported_missing(result, kind)));
        warnings
    }

    /// Like [`OpenRecording::warnings`], for an answer about a period in some namespaces (or in all, if none is given).
    ///
    /// When the daemon stops, its watches and the recording end together. A period that runs to the end of the
    /// recording misses nothing because of that, so it gets no warning about those watches.
    pub fn period_warnings(
        &self,
        result: &ReplayResult,
        namespaces: &[&str],
        is_relevant: impl Fn(&Kind) -> bool,
    ) -> Vec<String> {
        self.warnings(result, |kind| {
            is_relevant(kind) && (result.until.is_some() || was_lost_before_the_end(result, kind, namespaces))
        })
    }
}

/// Returns the moment that an answer is for: the one that was asked for, or else the end of the recording.
pub fn as_of(result: &ReplayResult) -> AsOf {
    AsOf { time: result.until.or(result.last).unwrap_or_else(time_arg::now), is_snapshot: result.ends_in_snapshot() }
}

/// Whether a watch of the kind was forbidden, or went down while the recording went on.
fn was_lost_before_the_end(result: &ReplayResult, kind: &Kind, namespaces: &[&str]) -> bool {
    let is_asked_for = |namespace: &str| namespaces.is_empty() || namespaces.contains(&namespace);
    let mut of_kind = result.state.ledger().coverage().filter(|(scope, _)| scope.kind == *kind);
    of_kind.any(|(scope, coverage)| {
        let went_down_early = coverage.status == WatchStatus::Down && Some(coverage.since) < result.last;
        let is_lost = went_down_early || coverage.status == WatchStatus::Forbidden;
        is_lost && scope.namespace.as_deref().is_none_or(is_asked_for)
    })
}

/// Whether the summary of the captures already says why the kind is missing, so that a second warning would repeat it.
fn is_reported_missing(result: &ReplayResult, kind: &Kind) -> bool {
    let Some(summary) = &result.summary else { return false };
    let of_kind = result.state.ledger().coverage().filter(|(scope, _)| scope.kind == *kind);
    let mut reasons = of_kind.map(|(_, coverage)| &coverage.message).filter(|reason| !reason.is_empty());
    reasons.any(|reason| summary.missing.iter().any(|missing| missing.message.ends_with(reason)))
}
