//! What the tests share: a temporary folder for captures and a store, and a replay described as short strings.

pub mod incident;
pub mod outage;
pub mod packing;
pub mod segmented_store;
pub mod template;

use std::fs;
use std::path::{Path, PathBuf};

use driftlog_engine::{CoverageChange, Finding, Input, Notice, Redaction, Redactor, Time};
use driftlog_replay::{
    Captures, ExportFilter, Imported, Options, Recording, ReplayResult, ReplayStep, Report, Result, Scan, Summary,
    export, import,
};
use driftlog_store::Store;

use self::template::expand;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes one file from a template, and returns it as a capture.
    pub fn capture(&self, name: &str, template: &str) -> Captures {
        captures([self.write(name, expand(template))])
    }

    /// The text with the folder's path removed from it.
    pub fn relative(&self, text: impl ToString) -> String {
        text.to_string().replace(&format!("{}/", self.0.path().display()), "")
    }

    pub fn import(&self, captures: &Captures) -> Result<Imported> {
        import(captures.clone(), &self.path("store"), None, Redaction::default())
    }

    pub fn store(&self) -> Recording {
        Store::open(&self.path("store")).unwrap().into()
    }

    pub fn export(&self, recording: &Recording, filter: &ExportFilter) -> Recording {
        captures([self.write("export.jsonl", exported(recording, filter))]).into()
    }
}

pub fn captures(sources: impl IntoIterator<Item = PathBuf>) -> Captures {
    Captures { sources: sources.into_iter().collect(), options: Options::new(Redactor::new([7; 32])) }
}

pub fn globs(pattern: &str) -> Option<globset::GlobSet> {
    globset::GlobSet::new([globset::Glob::new(pattern).unwrap()]).ok()
}

pub fn exported(recording: &Recording, filter: &ExportFilter) -> String {
    let mut out = Vec::new();
    export(recording, filter, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

/// A path in the folder `shared` beside the repository, which only the maintainers have.
pub fn shared(path: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(path);
    if !path.exists() {
        eprintln!("skipped: there is no {}", path.display());
    }
    path.canonicalize().ok()
}

/// The time of day, such as `09:00`. Seconds are shown only if they are not zero.
pub fn clock(time: Time) -> String {
    let text = time.to_string().replace("2026-03-02T", "");
    text.strip_suffix(":00Z").unwrap_or(text.trim_end_matches('Z')).into()
}

/// A finding in one line: `open 09:02 storage-endpoint Config cluster StatusStale`.
pub fn summary_of(finding: &Finding) -> String {
    let opened = finding.opened_at.map_or("-".into(), clock);
    format!("{} {opened} {} {} {}", finding.state, finding.rule, finding.subject.key, finding.reason)
}

/// A whole recording after a replay, in a form that is easy to compare.
pub struct Replayed {
    /// One line for each event, such as `09:00 Added Pod shop/web 7 by ann`.
    pub events: Vec<String>,
    /// The scopes that snapshots listed in full.
    pub covers: Vec<String>,
    pub report: Report,
    pub result: ReplayResult,
}

impl Replayed {
    pub fn of(recording: impl Into<Recording>) -> Result<Replayed> {
        let mut events = Vec::new();
        let mut covers = Vec::new();
        let mut report = Report::default();
        let result = recording.into().read(Scan::default(), |step| {
            report.apply(step);
            let ReplayStep::Entry(entry, _) = step else { return Ok(()) };
            let time = clock(entry.batch.time);
            for event in entry.batch.inputs.iter().filter_map(Input::as_event) {
                let key = event.object.key();
                let version = event.object.resource_version();
                let actor = event.actor.as_ref().map(|actor| format!(" by {actor}")).unwrap_or_default();
                events.push(format!("{time} {:?} {key} {version}{actor}", event.change).trim().to_owned());
            }
            for notice in entry.batch.inputs.iter().filter_map(Input::as_notice) {
                match notice {
                    Notice::Sight { scope, sight: CoverageChange::Captured { .. } } => covers.push(scope.to_string()),
                    Notice::Gap { reason } => events.push(format!("{time} gap ({reason})")),
                    _ => {}
                }
            }
            Ok(())
        })?;
        Ok(Replayed { events, covers, report, result })
    }

    pub fn summary(&self) -> &Summary {
        self.result.summary.as_ref().unwrap()
    }

    pub fn problems(&self, folder: &Folder) -> Vec<String> {
        self.summary().problems.iter().map(|problem| folder.relative(problem)).collect()
    }

    pub fn findings(&self) -> Vec<String> {
        self.report.findings().into_iter().map(summary_of).collect()
    }

    pub fn objects(&self) -> Vec<serde_json::Value> {
        self.result.state.objects().map(|version| version.object.value().unwrap()).collect()
    }
}

/// The error from reading captures that are expected to fail.
pub fn read_error(folder: &Folder, captures: Captures) -> String {
    folder.relative(Replayed::of(captures).map(|replayed| replayed.events).unwrap_err())
}
