//! Runs the cases in `cases/`.
//!
//! Each case must give the same events when it is packed in an archive, imported, imported twice and exported.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::KindName;
use driftlog_replay::{Captures, Error, ExportFilter, Recording, history};
use serde::Deserialize;

use crate::support::packing::{self, Files};
use crate::support::template::{at, expand};
use crate::support::{Folder, Replayed, captures, clock, globs, read_error};

const SOURCES: &str = include_str!("cases/sources.yaml");
const AUDIT: &str = include_str!("cases/audit.yaml");
const AUDIT_EXPORTS: &str = include_str!("cases/audit_exports.yaml");
const TREES: &str = include_str!("cases/trees.yaml");
const MERGING: &str = include_str!("cases/merging.yaml");
const BROKEN: &str = include_str!("cases/broken.yaml");

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Case {
    name: String,
    /// Templates by path. Each top-level file or folder is one source.
    files: BTreeMap<String, String>,
    include: Option<String>,
    same_cluster: bool,
    captured_at: Option<String>,

    error: Option<String>,
    events: Vec<String>,
    problems: Vec<String>,
    missing: Vec<String>,
    // The remaining expectations are checked only if the case gives them.
    parts: Option<Vec<String>>,
    covers: Option<Vec<String>>,
    skipped: Option<BTreeMap<String, u64>>,
    /// The user who made each revision, by `KIND NAME`.
    users: BTreeMap<String, Vec<String>>,
}

pub fn all() -> Vec<Case> {
    [SOURCES, TREES, AUDIT, AUDIT_EXPORTS, MERGING, BROKEN].into_iter().flat_map(parse).collect()
}

fn parse(yaml: &str) -> Vec<Case> {
    serde_saphyr::from_str(yaml).unwrap()
}

impl Case {
    pub fn files(&self) -> Files {
        self.files.iter().map(|(path, template)| (path.clone(), expand(template).into())).collect()
    }

    fn captures(&self, folder: &Folder, sources: impl IntoIterator<Item = impl AsRef<str>>) -> Captures {
        let mut captures = captures(sources.into_iter().map(|source| folder.path(source.as_ref())));
        captures.options.include = self.include.as_deref().and_then(globs);
        captures.options.same_cluster = self.same_cluster;
        captures.options.captured_at = self.captured_at.as_deref().map(at);
        captures
    }

    fn check(&self) {
        let folder = Folder::new();
        for (path, content) in self.files() {
            folder.write(&path, content);
        }
        let sources: BTreeSet<&str> = self.files.keys().filter_map(|path| path.split('/').next()).collect();
        let mut captures = self.captures(&folder, &sources);
        if let Some(error) = &self.error {
            assert_eq!(read_error(&folder, captures.clone()), *error);
            assert_eq!(folder.relative(folder.import(&captures).unwrap_err()), *error);
            assert!(!folder.path("store/log").exists());
            return;
        }
        let replayed = Replayed::of(captures.clone()).unwrap();
        assert_eq!((&replayed.events, &replayed.problems(&folder)), (&self.events, &self.problems));
        self.check_summary(&folder, &replayed);
        self.check_users(&captures.clone().into());
        self.check_copies(&folder, &captures);

        captures.options.strict = true;
        let fatal =
            Replayed::of(captures).err().map(|error| (matches!(error, Error::Refused(_)), folder.relative(error)));
        assert_eq!(fatal, self.problems.first().map(|first| (true, first.clone())), "strict");
    }

    fn check_summary(&self, folder: &Folder, replayed: &Replayed) {
        let summary = replayed.summary();
        let parts = summary.read.iter().map(|part| {
            let path = folder.relative(&part.path);
            let time = clock(part.last);
            format!("{path} | {} | {} | {time} from {}", part.format, part.records, part.time_from)
        });
        assert_eq!(summary.missing.iter().map(|missing| folder.relative(missing)).collect::<Vec<_>>(), self.missing);
        let skipped = summary.skipped.iter().map(|(reason, skip)| (reason.to_string(), skip.count));

        if let Some(expected) = &self.parts {
            assert_eq!(&parts.collect::<Vec<_>>(), expected);
        }
        if let Some(expected) = &self.skipped {
            assert_eq!(&skipped.collect::<BTreeMap<_, _>>(), expected);
        }
        if let Some(expected) = &self.covers {
            assert_eq!(&replayed.covers, expected);
        }
    }

    fn check_users(&self, recording: &Recording) {
        for (object, expected) in &self.users {
            let (kind, name) = object.split_once(' ').unwrap();
            let (found, _) = history(recording, &KindName::new(kind), None, name, [None; 2]).unwrap();
            let users = found.values().flatten().map(|revision| revision.user.as_deref().unwrap_or("unknown"));
            assert_eq!(&users.collect::<Vec<_>>(), expected, "{object}");
        }
    }

    fn check_copies(&self, folder: &Folder, captures: &Captures) {
        let check = |copy: Recording, what: &str| {
            self.check_users(&copy);
            assert_eq!(Replayed::of(copy).unwrap().events, self.events, "{what}");
        };
        folder.write("all.tgz", packing::gzip(&packing::tar(&self.files())));
        check(self.captures(folder, ["all.tgz"]).into(), "in an archive");
        let first = folder.import(captures).unwrap();
        check(folder.store(), "imported");
        let second = folder.import(captures).unwrap();
        check(folder.store(), "imported twice");
        assert_eq!((second.events_before, second.head.seq()), (first.events, first.head.seq()), "imported twice");
        check(folder.export(&folder.store(), &ExportFilter::default()), "exported");
    }
}

fn run(yaml: &str) {
    let failed = parse(yaml).into_iter().filter(|case| {
        let thread = std::thread::Builder::new().name(case.name.clone());
        std::thread::scope(|scope| thread.spawn_scoped(scope, || case.check()).unwrap().join().is_err())
    });
    assert_eq!(failed.map(|case| case.name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn sources() {
    run(SOURCES);
}

#[test]
fn audit_logs() {
    run(AUDIT);
}

#[test]
fn audit_exports() {
    run(AUDIT_EXPORTS);
}

#[test]
fn trees() {
    run(TREES);
}

#[test]
fn merging() {
    run(MERGING);
}

#[test]
fn broken_input() {
    run(BROKEN);
}
