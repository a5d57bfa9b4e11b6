//! The thread that reads one source, and the state that the source's files share.
//!
//! If the source is itself a watch stream, its records are sent on as they are read. Everything else waits until the
//! end of the source, because the files of an archive come in any order.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use driftlog_engine::Time;

use super::side_files::SideFiles;
use super::snapshot_builder::SnapshotBuilder;
use super::snapshot_groups::SnapshotFile;
use super::sorter::RecordSorter;
use super::yaml_workers::{MAX_FILE_BYTES, YamlWorkers};
use crate::capture::alerts::AlertFile;
use crate::capture::files::layout::Layout;
use crate::capture::files::path::{SourcePath, source_name};
use crate::capture::files::skip;
use crate::capture::files::walk::{Visitor, walk};
use crate::capture::formats::alerts::AlertFormat;
use crate::capture::formats::{collection_errors, timestamps};
use crate::capture::record::TimedRecord;
use crate::{Error, Options, Problem, Result, Summary, decode_text};

/// A watch stream's records are sent in chunks of about this size.
const CHUNK_BYTES: usize = 512 << 10;
/// The YAML parser is recursive, so deeply nested documents need a large stack.
pub(super) const STACK_BYTES: usize = 64 << 20;

pub(super) enum Message {
    Records(Vec<TimedRecord>),
    End(Box<Result<ParsedSource>>),
}

/// Everything in a source that was not sent on while it was read.
#[derive(Default)]
pub(super) struct ParsedSource {
    pub summary: Summary,
    /// The watch streams and audit logs, by label.
    pub sorters: BTreeMap<String, RecordSorter>,
    pub files: Vec<SnapshotFile>,
    pub alert_files: Vec<AlertFile>,
    /// The time in each folder's `timestamp` file.
    pub folder_times: BTreeMap<String, Time>,
    /// Why the first file that was skipped as unrecognised could not be parsed.
    pub first_skip_cause: Option<Problem>,
}

impl ParsedSource {
    pub fn warning_if_empty(&self, source: &Path) -> Option<Problem> {
        if !self.files.is_empty() || !self.sorters.is_empty() || !self.alert_files.is_empty() {
            return None;
        }
        let name = source_name(source);
        if let Some(cause) = self.first_skip_cause.as_ref().filter(|cause| cause.path == name && cause.line.is_none()) {
            return Some(cause.clone());
        }
        let why = self.summary.why_no_objects(self.first_skip_cause.as_ref());
        Some(Problem { path: name, line: None, message: format!("it holds no Kubernetes objects{why}") })
    }
}

pub(super) struct SourceReader {
    pub options: Arc<Options>,
    pub parsed: ParsedSource,
    /// The source as the user named it.
    name: String,
    /// The files and archives that were not read in full, and their folders, which end in `/`.
    incomplete: BTreeSet<String>,
    side_files: SideFiles,
    yaml: YamlWorkers,
    /// The cluster that the entries of a log service's export have named so far.
    cluster: Option<String>,
    chunk: Vec<TimedRecord>,
    chunk_bytes: usize,
    out: Sender<Message>,
}

/// Starts the thread. Its last message is [`Message::End`].
pub(super) fn spawn(path: &Path, options: Arc<Options>) -> Result<Receiver<Message>> {
    let (out, messages) = crossbeam_channel::bounded(4);
    let reader = SourceReader {
        options,
        parsed: ParsedSource::default(),
        name: source_name(path),
        incomplete: BTreeSet::new(),
        side_files: SideFiles::default(),
        yaml: YamlWorkers::default(),
        cluster: None,
        chunk: Vec::new(),
        chunk_bytes: 0,
        out,
    };
    let owned = path.to_owned();
    let thread = std::thread::Builder::new().name("capture".into()).stack_size(STACK_BYTES);
    thread.spawn(move || reader.run(&owned)).map_err(|source| Error::Unreadable { path: path.into(), source })?;
    Ok(messages)
}

impl SourceReader {
    fn run(mut self, path: &Path) {
        let end = match self.read_all(path) {
            Ok(()) => Ok(self.parsed),
            Err(Error::Refused(problem)) => Err(Error::Refused(problem.redacted(&self.options.redactor))),
            Err(other) => Err(other),
        };
        // Sending fails only if the receiver has stopped early, and then nobody needs the result.
        let _ = self.out.send(Message::End(Box::new(end)));
    }

    fn read_all(&mut self, path: &Path) -> Result<()> {
        walk(path, &self.options.progress.clone(), self)?;
        self.take_all_yaml()?;
        self.resolve_side_files()?;
        self.distrust_incomplete_folders();
        self.flush()
    }

    /// Adds a record of a watch stream. `bytes` is roughly the memory that it takes.
    pub fn add_watch_record(&mut self, file: &SourcePath, record: TimedRecord, bytes: usize) -> Result<()> {
        if !file.is_source() {
            return self.sort_later(file.path.clone(), file, record, bytes);
        }
        self.chunk.push(record);
        self.chunk_bytes += bytes;
        if self.chunk_bytes >= CHUNK_BYTES { self.flush() } else { Ok(()) }
    }

    /// Adds a record of an audit log. Each API server writes its own log, so those of one archive form one stream.
    pub fn add_audit_record(&mut self, file: &SourcePath, record: TimedRecord, bytes: usize) -> Result<()> {
        self.sort_later(format!("the audit log in {}", file.enclosing()), file, record, bytes)
    }

    fn sort_later(&mut self, label: String, file: &SourcePath, record: TimedRecord, bytes: usize) -> Result<()> {
        let pushed = self.parsed.sorters.entry(label).or_default().push(record, bytes);
        pushed.map_err(|source| Error::Unreadable { path: file.path.clone().into(), source })
    }

    fn flush(&mut self) -> Result<()> {
        self.chunk_bytes = 0;
        if self.chunk.is_empty() {
            return Ok(());
        }
        let sent = self.out.send(Message::Records(std::mem::take(&mut self.chunk)));
        sent.map_err(|_| Error::Output(std::io::ErrorKind::BrokenPipe.into()))
    }

    pub fn add_snapshot_file(&mut self, file: &SourcePath, layout: &Layout, content: SnapshotBuilder) {
        if !content.is_empty() {
            self.parsed.files.push(SnapshotFile {
                file: file.clone(),
                tree: layout.tree.clone(),
                is_in_complete_folder: layout.is_in_complete_folder,
                content,
            });
        }
    }

    /// Refuses an export with audit events of several clusters, whose objects could have the same names. One cloud
    /// project or workspace often holds the logs of many.
    pub fn check_cluster(&mut self, cluster: Option<String>, file: &SourcePath, line: u64) -> Result<()> {
        let Some(cluster) = cluster.filter(|_| !self.options.same_cluster) else { return Ok(()) };
        let first = self.cluster.get_or_insert_with(|| cluster.clone());
        if *first == cluster {
            return Ok(());
        }
        let message = format!(
            "it has audit events of two clusters, {first} and {cluster}. \
             Export those of one, or pass --same-cluster to merge them"
        );
        Err(Error::Refused(file.problem(Some(line), message)))
    }

    fn read_yaml(&mut self, file: &SourcePath, content: &mut dyn Read) -> Result<()> {
        let mut start = Vec::new();
        let error = content.take(MAX_FILE_BYTES).read_to_end(&mut start).err();
        if start.len() as u64 == MAX_FILE_BYTES {
            self.take_all_yaml()?;
            return super::file::read(self, file, &mut start.as_slice().chain(content));
        }
        let added = self.yaml.add(file, start, error);
        added.map_err(|source| Error::Unreadable { path: file.path.clone().into(), source })?;
        while self.yaml.is_full()
            && let Some((file, parsed)) = self.yaml.take()
        {
            super::file::read_parsed(self, &file, parsed)?;
        }
        Ok(())
    }

    /// Finishes the files that came before, so that everything is read and reported in the order of the source.
    fn take_all_yaml(&mut self) -> Result<()> {
        while let Some((file, parsed)) = self.yaml.take() {
            super::file::read_parsed(self, &file, parsed)?;
        }
        Ok(())
    }

    /// Takes a problem inside the file that is being parsed.
    pub fn add_problem(&mut self, problem: Problem) -> Result<()> {
        self.mark_incomplete(&problem.path);
        let is_inside_source = problem.path.len() > self.name.len();
        if is_inside_source && SideFiles::could_include(&problem.path) {
            self.side_files.defer(problem);
        } else if self.options.strict {
            return Err(Error::Refused(problem));
        } else {
            self.parsed.summary.add_problem(problem);
        }
        Ok(())
    }

    fn read_collection_errors(&mut self, subject: &str, file: &SourcePath, content: &mut dyn Read) {
        let Some(errors) = collection_errors::parse(subject, content, &self.options.redactor) else {
            return self.skip(skip::NOT_OBJECTS, file);
        };
        self.parsed.summary.missing.push(file.problem(None, errors.warning));
        let mut builder = SnapshotBuilder::default();
        builder.snapshot.failed_lists = errors.scopes;
        self.add_snapshot_file(file, &Layout::of(file), builder);
    }

    fn read_timestamp_file(&mut self, folder: &str, file: &SourcePath, content: &mut dyn Read) {
        let mut text = String::new();
        let read = decode_text(content).take(64 << 10).read_to_string(&mut text);
        match read.ok().and_then(|_| timestamps::from_timestamp_file(&text)) {
            Some(time) => {
                self.parsed.folder_times.insert(folder.into(), time);
            }
            None => self.skip("timestamp files without a time", file),
        }
    }

    /// Skips the side files of a tool's tree, with any objects that they quote, and reports the other files' problems.
    fn resolve_side_files(&mut self) -> Result<()> {
        let ParsedSource { summary, files, folder_times, .. } = &mut self.parsed;
        let roots = files.iter().filter_map(|file| file.tree.as_ref()).map(|tree| &tree.root);
        let trees = roots.chain(folder_times.keys()).map(String::as_str).collect();
        let streams = summary.read.iter().map(|part| part.path.as_str());
        let captures = streams.chain(files.iter().map(|parsed| parsed.file.enclosing())).collect();

        let (side_files, broken) = std::mem::take(&mut self.side_files).resolve(&trees, &captures);
        if let Some(first) = broken.problems.first().filter(|_| self.options.strict) {
            return Err(Error::Refused(first.clone()));
        }
        summary.merge(broken);
        files.retain(|parsed| !side_files.contains(&parsed.file.path));
        for path in &side_files {
            summary.skip(skip::SIDE_FILES, 1, path);
        }
        Ok(())
    }

    fn mark_incomplete(&mut self, path: &str) {
        self.incomplete.insert(path.into());
        self.incomplete.insert(format!("{}/", folder_of(path)));
    }

    /// Stops treating a folder as a complete list if one of its files was not read. That file's object would otherwise
    /// count as deleted.
    fn distrust_incomplete_folders(&mut self) {
        for parsed in self.parsed.files.iter_mut().filter(|parsed| parsed.is_in_complete_folder) {
            let path = &parsed.file.path;
            let mut ancestors = path.match_indices('/').map(|(at, _)| &path[..at]);
            let has_unread_sibling = self.incomplete.contains(&format!("{}/", folder_of(path)));
            if has_unread_sibling || ancestors.any(|ancestor| self.incomplete.contains(ancestor)) {
                parsed.content.snapshot.complete_lists.clear();
            }
        }
    }
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

impl Visitor for SourceReader {
    fn should_open(&mut self, file: &SourcePath) -> bool {
        let include = self.options.include.as_ref();
        let inner = file.inner();
        // `--include` applies to the files inside an archive, and those still need their folder's timestamp.
        let is_always_needed = skip::is_named_as_archive(inner) || inner.ends_with("timestamp");
        if include.is_some() && !skip::is_included(include, inner) && !is_always_needed {
            self.mark_incomplete(&file.path);
            self.skip("files outside of --include", file);
            return false;
        }
        let Some(reason) = skip::reason_to_skip(file, include) else { return true };
        self.skip(reason, file);
        false
    }

    fn text_file(&mut self, file: &SourcePath, content: &mut dyn Read) -> Result<()> {
        let is_special = collection_errors::subject(&file.path).is_some() || AlertFormat::of(&file.path).is_some();
        if !file.is_source() && !is_special && skip::is_named_as_yaml(&file.path) {
            return self.read_yaml(file, content);
        }
        self.take_all_yaml()?;
        if let Some(subject) = collection_errors::subject(&file.path) {
            self.read_collection_errors(subject, file, content);
        } else if let Some(folder) = file.path.strip_suffix("/timestamp").filter(|_| !file.is_source()) {
            self.read_timestamp_file(folder, file, content);
        } else if let Some(format) = AlertFormat::of(&file.path) {
            super::alert_file::read(self, format, file, content)?;
        } else {
            super::file::read(self, file, content)?;
        }
        Ok(())
    }

    fn binary_file(&mut self, file: &SourcePath, _: &mut dyn Read) -> Result<()> {
        self.take_all_yaml()?;
        super::file::skip_binary(self, file)
    }

    fn skip(&mut self, reason: &'static str, file: &SourcePath) {
        self.parsed.summary.skip(reason, 1, &file.path);
    }

    fn problem(&mut self, problem: Problem) -> Result<()> {
        self.take_all_yaml()?;
        self.add_problem(problem)
    }
}
