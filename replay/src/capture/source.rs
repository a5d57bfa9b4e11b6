//! Reads one source on a thread of its own.
//!
//! A watch stream that is the source itself is handed on as it is read. All else waits for the source's end,
//! because files in an archive come in any order.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use driftlog_engine::Time;

use super::container::{self, Place, Visitor};
use super::gathered::Gathered;
use super::layout::{self, Layout};
use super::piece::Timed;
use super::snapshots::Filed;
use super::spool::Spool;
use super::{Options, Summary, file, stamps};
use crate::{Error, Problem, Result};

const CHUNK_BYTES: usize = 1 << 20;
/// Deeply nested YAML is read by recursion.
const STACK_BYTES: usize = 64 << 20;

pub(super) enum Message {
    Pieces(Vec<Timed>),
    End(Box<Result<Harvest>>),
}

/// What is left of a source when it has been read.
pub(super) struct Harvest {
    pub summary: Summary,
    /// By the file or source that they came from.
    pub spools: BTreeMap<String, Spool>,
    pub files: Vec<Filed>,
    /// The time in each folder's `timestamp` file.
    pub timestamps: BTreeMap<String, Time>,
    pub first_doubt: Option<Problem>,
}

pub(super) struct Source {
    pub options: Arc<Options>,
    pub summary: Summary,
    /// Why the first file that was passed over is none of ours.
    pub first_doubt: Option<Problem>,
    spools: BTreeMap<String, Spool>,
    files: Vec<Filed>,
    timestamps: BTreeMap<String, Time>,
    /// Folders and archives of which a file was not read.
    incomplete: BTreeSet<String>,
    chunk: Vec<Timed>,
    chunk_bytes: usize,
    out: Sender<Message>,
}

pub(super) fn spawn(path: &Path, options: Arc<Options>) -> Result<Receiver<Message>> {
    let (out, messages) = crossbeam_channel::bounded(8);
    let owned = path.to_owned();
    let read = move || {
        let mut source = Source {
            options: options.clone(),
            summary: Summary::default(),
            first_doubt: None,
            spools: BTreeMap::new(),
            files: Vec::new(),
            timestamps: BTreeMap::new(),
            incomplete: BTreeSet::new(),
            chunk: Vec::new(),
            chunk_bytes: 0,
            out,
        };
        let walked = container::walk(&owned, &options.progress, &mut source).and_then(|()| source.flush());
        let walked = walked.map_err(|error| match error {
            Error::Refused(problem) => Error::Refused(problem.redacted(&options.redactor)),
            other => other,
        });
        source.withdraw_covers();
        let Source { summary, first_doubt, spools, files, timestamps, out, .. } = source;
        // Nobody listens if the reader has had enough.
        let _ = out.send(Message::End(Box::new(walked.map(|()| Harvest {
            summary,
            spools,
            files,
            timestamps,
            first_doubt,
        }))));
    };
    let thread = std::thread::Builder::new().name("capture".into()).stack_size(STACK_BYTES);
    thread.spawn(read).map_err(|source| Error::Unreadable { path: path.into(), source })?;
    Ok(messages)
}

impl Source {
    pub fn emit(&mut self, place: &Place, is_audit: bool, piece: Timed, bytes: usize) -> Result<()> {
        if is_audit || !place.inner().is_empty() {
            // The logs of several API servers tell one story; each watch stream tells its own.
            let label = if is_audit { format!("the audit log in {}", place.archive()) } else { place.path.clone() };
            let pushed = self.spools.entry(label).or_default().push(piece, bytes);
            return pushed.map_err(|source| Error::Unreadable { path: place.path.clone().into(), source });
        }
        self.chunk.push(piece);
        self.chunk_bytes += bytes;
        if self.chunk_bytes >= CHUNK_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.chunk_bytes = 0;
        let is_heard = self.chunk.is_empty() || self.out.send(Message::Pieces(std::mem::take(&mut self.chunk))).is_ok();
        if is_heard { Ok(()) } else { Err(Error::Output(std::io::ErrorKind::BrokenPipe.into())) }
    }

    pub fn add_part(&mut self, place: &Place, layout: &Layout, gathered: Gathered) {
        if !gathered.is_empty() {
            let (place, tree) = (place.clone(), layout.tree.clone());
            self.files.push(Filed { place, tree, is_one_of_all: layout.is_one_of_all, gathered });
        }
    }

    fn note_unread(&mut self, path: &str) {
        self.incomplete.insert(path.into());
        self.incomplete.insert(format!("{}/", folder_of(path)));
    }

    /// A folder with an unread file does not show its kind whole: that file's object would count as deleted.
    fn withdraw_covers(&mut self) {
        for file in self.files.iter_mut().filter(|file| file.is_one_of_all) {
            let path = &file.place.path;
            let mut above = path.match_indices('/').map(|(at, _)| &path[..at]);
            let is_beside = self.incomplete.contains(&format!("{}/", folder_of(path)));
            if is_beside || above.any(|archive| self.incomplete.contains(archive)) {
                file.gathered.snapshot.covers.clear();
            }
        }
    }
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

impl Visitor for Source {
    fn wants(&mut self, place: &Place) -> bool {
        let include = self.options.include.as_ref();
        let inner = place.inner();
        let is_included = |path: &str| {
            let mut tails = std::iter::once(path).chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]));
            include.is_some_and(|globs| tails.any(|tail| globs.is_match(tail)))
        };
        let is_archive =
            [".tar", ".tgz", ".zip", ".tar.gz", ".tar.xz", ".tar.zst"].iter().any(|end| inner.ends_with(end));
        let reason = match include {
            Some(_) if !is_included(inner) && !is_archive && !inner.ends_with("timestamp") => {
                self.note_unread(&place.path);
                Some("files outside of --include")
            }
            _ => layout::reason_to_skip(place, is_included),
        };
        reason.inspect(|reason| self.skip(reason, place)).is_none()
    }

    fn file(&mut self, place: &Place, content: &mut dyn Read) -> Result<()> {
        let Some(folder) = place.path.strip_suffix("/timestamp").filter(|_| !place.inner().is_empty()) else {
            return file::read(self, place, content);
        };
        let mut text = String::new();
        match content.take(64 << 10).read_to_string(&mut text).ok().and_then(|_| stamps::from_timestamp_file(&text)) {
            Some(time) => drop(self.timestamps.insert(folder.into(), time)),
            None => self.skip("timestamp files without a time", place),
        }
        Ok(())
    }

    fn skip(&mut self, reason: &'static str, place: &Place) {
        self.summary.skip(reason, 1, &place.path);
    }

    fn problem(&mut self, problem: Problem) -> Result<()> {
        if self.options.strict {
            return Err(Error::Refused(problem));
        }
        self.note_unread(&problem.path);
        self.summary.note(problem);
        Ok(())
    }
}
