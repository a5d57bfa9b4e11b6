//! A temporary folder of captures, and what reading them comes to, as text.

use std::fs;
use std::path::{Path, PathBuf};

use driftlog_engine::{Finding, Input, Notice, Redaction, Redactor, Sight, Time};
use driftlog_replay::{
    Captures, ExportFilter, Imported, Options, Recording, ReplayResult, ReplayStep, Report, Result, Scan, Summary,
    export, import,
};
use driftlog_store::Store;

use crate::template::expand;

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

    /// One file, from a template.
    pub fn capture(&self, name: &str, template: &str) -> Captures {
        captures([self.write(name, expand(template))])
    }

    /// The text without the folder's own path.
    pub fn relative(&self, text: impl ToString) -> String {
        text.to_string().replace(&format!("{}/", self.0.path().display()), "")
    }

    pub fn import(&self, captures: &Captures) -> Result<Imported> {
        import(captures.clone(), &self.path("store"), None, Redaction::default())
    }

    pub fn store(&self) -> Recording {
        Store::open(&self.path("store")).unwrap().into()
    }

    pub fn export(&self, recording: &Recording, extent: &ExportFilter) -> Recording {
        captures([self.write("export.jsonl", exported(recording, extent))]).into()
    }
}

pub fn captures(sources: impl IntoIterator<Item = PathBuf>) -> Captures {
    Captures { sources: sources.into_iter().collect(), options: Options::new(Redactor::new([7; 32])) }
}

pub fn globs(pattern: &str) -> Option<globset::GlobSet> {
    globset::GlobSet::new([globset::Glob::new(pattern).unwrap()]).ok()
}

pub fn exported(recording: &Recording, extent: &ExportFilter) -> String {
    let mut out = Vec::new();
    export(recording, extent, &mut out).unwrap();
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

/// `09:00`, with the seconds only if there are some.
pub fn clock(time: Time) -> String {
    let text = time.to_string().replace("2026-03-02T", "");
    text.strip_suffix(":00Z").unwrap_or(text.trim_end_matches('Z')).into()
}

/// `Open 09:02 storage-endpoint Config cluster StatusStale`.
pub fn brief(finding: &Finding) -> String {
    let opened = finding.opened_at.map_or("-".into(), clock);
    format!("{} {opened} {} {} {}", finding.state, finding.rule, finding.subject.key, finding.reason)
}

pub struct Outcome {
    /// Such as `09:00 Added Pod shop/web 7 by ann`.
    pub events: Vec<String>,
    /// The scopes that snapshots showed whole.
    pub covers: Vec<String>,
    pub report: Report,
    pub reached: ReplayResult,
}

impl Outcome {
    pub fn of(recording: impl Into<Recording>) -> Result<Outcome> {
        let (mut events, mut covers, mut report) = (Vec::new(), Vec::new(), Report::default());
        let reached = recording.into().read(Scan::default(), |moment| {
            report.apply(moment);
            let ReplayStep::Entry(entry, _) = moment else { return Ok(()) };
            let time = clock(entry.batch.time);
            for event in entry.batch.inputs.iter().filter_map(Input::as_event) {
                let (key, version) = (event.object.key(), event.object.resource_version());
                let actor = event.actor.as_ref().map(|actor| format!(" by {actor}")).unwrap_or_default();
                events.push(format!("{time} {:?} {key} {version}{actor}", event.change).trim().to_owned());
            }
            for notice in entry.batch.inputs.iter().filter_map(Input::as_notice) {
                match notice {
                    Notice::Sight { scope, sight: Sight::Captured { .. } } => covers.push(scope.to_string()),
                    Notice::Gap { reason } => events.push(format!("{time} gap ({reason})")),
                    _ => {}
                }
            }
            Ok(())
        })?;
        Ok(Outcome { events, covers, report, reached })
    }

    pub fn summary(&self) -> &Summary {
        self.reached.summary.as_ref().unwrap()
    }

    pub fn problems(&self, folder: &Folder) -> Vec<String> {
        self.summary().problems.iter().map(|problem| folder.relative(problem)).collect()
    }

    pub fn findings(&self) -> Vec<String> {
        self.report.findings().into_iter().map(brief).collect()
    }

    pub fn objects(&self) -> Vec<serde_json::Value> {
        self.reached.state.objects().map(|version| version.object.value().unwrap()).collect()
    }
}

/// The message of a reading that must fail.
pub fn refusal(folder: &Folder, captures: Captures) -> String {
    folder.relative(Outcome::of(captures).map(|outcome| outcome.events).unwrap_err())
}
