//! Parses one text file, and sorts its documents into a watch stream, an audit log and part of a snapshot.

use std::io::Read;
use std::sync::Arc;

use driftlog_engine::{Change, Object, ObjectError, Time};
use serde_json::value::RawValue;

use super::reader::SourceReader;
use super::snapshot_builder::SnapshotBuilder;
use super::timestamper::{StreamType, Timestamper};
use super::yaml_workers::{ParsedFile, ParsedToken};
use crate::capture::files::layout::Layout;
use crate::capture::files::path::SourcePath;
use crate::capture::files::skip::{NOT_OBJECTS, is_named_as_data};
use crate::capture::files::walk::Visitor;
use crate::capture::formats::audit_event::{self, ParsedAuditEvent};
use crate::capture::formats::cloud_audit::{self, ExportEntry};
use crate::capture::formats::list::ListHeader;
use crate::capture::formats::top_level::{TopLevelFields, describe_error};
use crate::capture::formats::watch;
use crate::capture::limits;
use crate::capture::record::CaptureRecord;
use crate::capture::text::documents::{Documents, KUBECTL_ERROR, Token};
use crate::capture::text::encoding::NO_BREAK_SPACE;
use crate::capture::text::lines::Lines;
use crate::capture::text::yaml::{self, Converted};
use crate::{Problem, Result};

/// A file inside a source is skipped if it starts with this many documents and lines that are not Kubernetes data.
const MAX_UNRECOGNISED: u64 = 200;

pub(super) fn read(source: &mut SourceReader, path: &SourcePath, content: &mut dyn Read) -> Result<()> {
    let mut documents = Documents::new(Lines::new(content));
    let mut file = FileParser::new(source, path);
    loop {
        match documents.next() {
            Ok(Some(token)) => file.token(token, &documents.text, documents.start, None)?,
            Ok(None) => break,
            Err(error) => {
                file.unreadable(documents.line_number(), &error)?;
                break;
            }
        }
        if file.is_given_up() {
            break;
        }
    }
    file.finish(documents.start == 0)
}

/// Like [`read`], for a file that another thread has split and converted.
pub(super) fn read_parsed(source: &mut SourceReader, path: &SourcePath, parsed: ParsedFile) -> Result<()> {
    let mut file = FileParser::new(source, path);
    for ParsedToken { token, text, line, json } in parsed.tokens {
        file.token(token, &text, line, json)?;
        if file.is_given_up() {
            return file.finish(false);
        }
    }
    if let Some((line, error)) = parsed.error {
        file.unreadable(line, &error)?;
    }
    file.finish(parsed.is_empty)
}

/// Skips a binary file. If its name says that it is JSON or YAML, it is reported as broken instead.
pub(super) fn skip_binary(source: &mut SourceReader, path: &SourcePath) -> Result<()> {
    let problem = path.problem(None, "it is not text in UTF-8, or in UTF-16 with a byte order mark");
    if !path.is_source() && is_named_as_data(&path.path) {
        return source.add_problem(problem);
    }
    let mut file = FileParser::new(source, path);
    file.deferred_problems.push(problem);
    file.finish(false)
}

struct FileParser<'a> {
    source: &'a mut SourceReader,
    path: &'a SourcePath,
    layout: Layout,
    snapshot_part: SnapshotBuilder,
    /// The objects that were not inside a list. If one of them appears again, the file is from `kubectl get --watch`.
    unlisted_objects: Vec<Arc<Object>>,
    watch: Timestamper,
    audit: Timestamper,
    /// Whether anything in the file so far is, or was meant to be, Kubernetes data.
    is_recognised: bool,
    /// Problems that are reported only if the file is recognised later. Otherwise the file is skipped.
    deferred_problems: Vec<Problem>,
    unrecognised_count: u64,
    last_text_line: u64,
    /// The number of Markdown fences so far.
    fences: u64,
    list_depth: usize,
}

impl<'a> FileParser<'a> {
    fn new(source: &'a mut SourceReader, path: &'a SourcePath) -> FileParser<'a> {
        FileParser {
            source,
            path,
            layout: Layout::of(path),
            snapshot_part: SnapshotBuilder::default(),
            unlisted_objects: Vec::new(),
            watch: Timestamper::new(path, StreamType::Watch),
            audit: Timestamper::new(path, StreamType::AuditLog),
            is_recognised: false,
            deferred_problems: Vec::new(),
            unrecognised_count: 0,
            last_text_line: 0,
            fences: 0,
            list_depth: 0,
        }
    }

    fn problem(&mut self, line: u64, message: impl Into<String>) -> Result<()> {
        let problem = self.path.problem(Some(line), message);
        if self.is_recognised {
            return self.source.add_problem(problem);
        }
        self.unrecognised_count += 1;
        if self.unrecognised_count <= MAX_UNRECOGNISED {
            self.deferred_problems.push(problem);
        }
        Ok(())
    }

    /// Marks the file as Kubernetes data, and reports the problems that were deferred.
    fn recognise(&mut self) -> Result<()> {
        self.is_recognised = true;
        std::mem::take(&mut self.deferred_problems).into_iter().try_for_each(|problem| self.source.add_problem(problem))
    }

    /// Reports a document that cannot be parsed. The file is recognised if the document looks like Kubernetes data.
    fn invalid_document(&mut self, text: &[u8], line: u64, message: &str) -> Result<()> {
        let has = |word: &str| memchr::memmem::find(text, word.as_bytes()).is_some();
        let keywords = ["apiVersion", "\"metadata\"", "auditID", "AuditId", "protoPayload"];
        if keywords.into_iter().any(has) || self.layout.kind.is_some() {
            self.recognise()?;
        }
        let mut message = self.source.options.redactor.error(message);
        if has(NO_BREAK_SPACE) {
            message += "; the document has no-break spaces, which may be the cause";
        }
        self.problem(line, message)
    }

    fn unreadable(&mut self, line: u64, error: &std::io::Error) -> Result<()> {
        self.is_recognised = true;
        self.problem(line, format!("cannot be read to its end: {error}"))
    }

    fn is_given_up(&self) -> bool {
        !self.is_recognised && self.unrecognised_count > MAX_UNRECOGNISED && !self.path.is_source()
    }

    /// `converted` is the JSON of a YAML token, if another thread has made it.
    fn token(&mut self, token: Token, text: &[u8], line: u64, converted: Option<Converted>) -> Result<()> {
        let is_prose = self.fences > 0 && self.fences.is_multiple_of(2);
        match token {
            Token::Fence => {
                self.fences += 1;
                self.deferred_problems.clear();
                Ok(())
            }
            Token::Text | Token::Yaml if is_prose && memchr::memmem::find(text, b"apiVersion: ").is_none() => Ok(()),
            Token::Text => self.stray_text(text, line),
            Token::BrokenRow => {
                self.invalid_document(text, line, "this row is cut off, or has the wrong number of cells")
            }
            Token::Yaml => match converted.unwrap_or_else(|| yaml::to_json(text)) {
                Ok(json) => self.json(&json, line),
                Err(error) => self.invalid_document(text, line + error.line - 1, &error.message),
            },
            Token::Json => self.json(text, line),
        }
    }

    /// Reports a line that is not part of a document. Of several such lines in a row, only the first is reported.
    fn stray_text(&mut self, text: &[u8], line: u64) -> Result<()> {
        let follows_text = line > 1 && self.last_text_line + 1 == line;
        self.last_text_line = line;
        if follows_text && self.is_recognised {
            return Ok(());
        }

        let message = if memchr::memmem::find(text, NO_BREAK_SPACE.as_bytes()).is_some() {
            "this text has no-break spaces, as if copied from a web page; replace them"
        } else if KUBECTL_ERROR.is_match(text) {
            "this is an error that kubectl printed, so objects may be missing"
        } else {
            "this text is neither JSON nor YAML"
        };
        self.problem(line, message)
    }

    /// Parses JSON text, which may hold several values.
    fn json(&mut self, text: &[u8], line: u64) -> Result<()> {
        // Watch events are the most common input by far, so they are parsed and redacted in one pass.
        if let Some((object, rest)) = self.source.options.redactor.watch_event(text)
            && let Some(fields) = TopLevelFields::parse(&rest).ok().filter(watch::is_about_an_object)
        {
            return self.watch_event(&fields, Some(object), line);
        }
        if !text.trim_ascii_start().starts_with(b"[")
            && let Ok(fields) = TopLevelFields::parse(text)
        {
            return self.document(&fields, text, line);
        }

        for value in serde_json::Deserializer::from_slice(text).into_iter::<&RawValue>() {
            match value.and_then(|json| Ok((TopLevelFields::parse(json.get().as_bytes())?, json.get()))) {
                Ok((_, json)) if json.starts_with('[') => {
                    let items = serde_json::from_str(json).unwrap_or_default();
                    self.list(&TopLevelFields::default(), items, json.as_bytes(), line)?;
                }
                Ok((fields, json)) => self.document(&fields, json.as_bytes(), line)?,
                Err(error) => {
                    let message = if error.is_eof() {
                        "the JSON is cut off".into()
                    } else {
                        format!("invalid JSON at column {}: {}", error.column(), describe_error(&error))
                    };
                    let last = memchr::memchr_iter(b'\n', text.trim_ascii_end()).count() + 1;
                    return self.invalid_document(text, line + error.line().clamp(1, last) as u64 - 1, &message);
                }
            }
        }
        Ok(())
    }

    fn watch_event(&mut self, fields: &TopLevelFields, object: Option<Object>, line: u64) -> Result<()> {
        self.recognise()?;
        let redactor = &self.source.options.redactor;
        let parsed = watch::time_of(fields).and_then(|time| Ok((time, watch::parse(fields, object, redactor)?)));
        match parsed {
            Ok((time, record)) => {
                self.flush_lists(time)?;
                self.watch.push(self.source, time, record, line)
            }
            Err(message) => self.problem(line, message),
        }
    }

    fn document(&mut self, fields: &TopLevelFields, json: &[u8], line: u64) -> Result<()> {
        if fields.is_watch_event() {
            self.watch_event(fields, None, line)
        } else if fields.audit_id.is_some() {
            self.audit_event(json, line)
        } else if fields.is_list() {
            match fields.items() {
                Ok(items) => self.list(fields, items, json, line),
                Err(message) => self.invalid_document(json, line, &message),
            }
        } else if fields.is_object() && fields.kind() != "Status" {
            self.object(json, line)
        } else {
            self.audit_export(json, line, "this is not a Kubernetes object, list, watch event or audit event")
        }
    }

    /// Parses JSON as a log service's export of an audit log. If it is not one, reports the message `otherwise`.
    fn audit_export(&mut self, json: &[u8], line: u64, otherwise: &str) -> Result<()> {
        let Ok(json) = str::from_utf8(json) else { return self.invalid_document(json, line, "the text is not UTF-8") };
        let entries = cloud_audit::entries(json);
        if entries.is_empty() {
            return self.problem(line, otherwise);
        }

        let has_several = entries.len() > 1;
        for (index, entry) in entries.into_iter().enumerate() {
            match entry {
                ExportEntry::Event { json, cluster } => {
                    self.source.check_cluster(cluster, self.path, line)?;
                    self.audit_event(json.as_bytes(), line)?;
                }
                ExportEntry::OtherLog => self.source.skip("entries of the control plane's other logs", self.path),
                ExportEntry::Broken(message) => {
                    self.recognise()?;
                    let which = format!("entry {} of the export that starts here: ", index + 1);
                    self.problem(line, if has_several { which + &message } else { message })?;
                }
            }
        }
        Ok(())
    }

    /// Moves the lists read so far into the watch stream, as a snapshot no later than the event that follows them.
    fn flush_lists(&mut self, next: Option<Time>) -> Result<()> {
        if self.snapshot_part.is_empty() {
            return Ok(());
        }
        let SnapshotBuilder { snapshot, latest } = std::mem::take(&mut self.snapshot_part);
        self.unlisted_objects.clear();
        let time = latest.map(|latest| latest.min(next.unwrap_or(latest)));
        self.watch.push_inferred(self.source, time, CaptureRecord::Snapshot(Box::new(snapshot)))
    }

    fn audit_event(&mut self, json: &[u8], line: u64) -> Result<()> {
        self.recognise()?;
        match audit_event::parse(json, &self.source.options.redactor) {
            Ok(ParsedAuditEvent::Ignored(reason)) => {
                self.source.skip(reason, self.path);
                Ok(())
            }
            Ok(ParsedAuditEvent::Writes { time, writes }) => writes
                .into_iter()
                .try_for_each(|write| self.audit.push(self.source, time, CaptureRecord::Write(Box::new(write)), line)),
            Err(message) => self.problem(line, message),
        }
    }

    fn list(&mut self, list: &TopLevelFields, items: Vec<&RawValue>, json: &[u8], line: u64) -> Result<()> {
        let first =
            items.first().and_then(|item| TopLevelFields::parse(item.get().as_bytes()).ok()).unwrap_or_default();
        if first.audit_id.is_some() || first.is_watch_event() || first.is_list() && first.kind().ends_with("List") {
            return self.list_of_documents(&items, line);
        }
        if matches!(&*list.kind(), "APIResourceList" | "APIGroupList" | "APIGroupDiscoveryList") {
            return self.problem(line, "this is a list of the server's APIs, not of objects");
        }
        let has_list_kind = list.kind().ends_with("List");
        if !(has_list_kind || first.is_object() || items.is_empty() && self.layout.kind.is_some()) {
            return self.audit_export(json, line, "this is not a list of Kubernetes objects");
        }
        self.list_of_objects(list, &items, line)
    }

    /// Parses a list whose items are events or further lists.
    fn list_of_documents(&mut self, items: &[&RawValue], line: u64) -> Result<()> {
        if self.list_depth == limits::LIST_NESTING {
            self.recognise()?;
            return self.problem(line, format!("lists are nested more than {} deep", limits::LIST_NESTING));
        }
        self.list_depth += 1;
        for item in items {
            self.json(item.get().as_bytes(), line)?;
        }
        self.list_depth -= 1;
        Ok(())
    }

    fn list_of_objects(&mut self, list: &TopLevelFields, items: &[&RawValue], line: u64) -> Result<()> {
        self.recognise()?;
        let header = ListHeader::of(list, &self.layout);
        let mut objects = Vec::with_capacity(items.len());
        for (index, item) in items.iter().enumerate() {
            match header.object(item.get().as_bytes(), &self.source.options.redactor) {
                Ok(object) => objects.push(Arc::new(object)),
                Err(error) => {
                    self.problem(line, format!("item {} of the list that starts here: {error}", index + 1))?
                }
            }
        }

        // YAML that was cut off is still valid, but lacks the kind, which kubectl writes below the items.
        let is_cut = !list.api_version().is_empty() && !list.kind().ends_with("List");
        if is_cut {
            self.problem(line, "the list that starts here has no kind, so it seems to be cut off")?;
        }

        // A list with a broken or missing item is not complete, or that item would count as deleted.
        let mut listed = SnapshotBuilder::default();
        if objects.len() == items.len() && !is_cut {
            listed.snapshot.complete_lists = header.complete_scopes(&objects, &self.layout);
        }
        for object in objects {
            listed.add(object);
        }

        // If the same objects are listed again, as by a loop around `kubectl get`, a new snapshot begins.
        if listed.snapshot.shares_an_object_with(&self.snapshot_part.snapshot) {
            self.source.add_snapshot_file(self.path, &self.layout, std::mem::take(&mut self.snapshot_part));
        }
        self.snapshot_part.merge(listed);
        Ok(())
    }

    /// Parses an object that is not inside a list or an event.
    fn object(&mut self, json: &[u8], line: u64) -> Result<()> {
        let header = ListHeader::of(&TopLevelFields::default(), &self.layout);
        let object = match header.object(json, &self.source.options.redactor) {
            Ok(object) => Arc::new(object),
            Err(ObjectError::Missing(_)) if self.layout.is_insights() => {
                return self.problem(line, "the object's kind is unknown");
            }
            Err(error) => return self.recognise().and_then(|()| self.problem(line, error.to_string())),
        };
        self.recognise()?;

        let event = |change, object| CaptureRecord::Event { change, object, actor: None, is_from_full_watch: true };
        if self.watch.has_records() {
            self.flush_lists(None)?;
            return self.watch.push(self.source, None, event(Change::Modified, object), line);
        }

        let earlier = self.snapshot_part.snapshot.objects.get(object.key());
        if !self.unlisted_objects.is_empty() && earlier.is_some_and(|earlier| !earlier.has_same_content(&object)) {
            // The file is a watch, and the objects so far are its initial list. They all get the same time.
            let start = std::mem::take(&mut self.snapshot_part);
            self.unlisted_objects.clear();
            for object in start.snapshot.objects.into_values() {
                self.watch.push_inferred(self.source, start.latest, event(Change::Added, object))?;
            }
            return self.watch.push(self.source, None, event(Change::Modified, object), line);
        }

        self.unlisted_objects.push(object.clone());
        self.snapshot_part.add(object);
        Ok(())
    }

    fn finish(mut self, is_empty: bool) -> Result<()> {
        if is_empty {
            self.deferred_problems.push(self.path.problem(None, "it is empty"));
        }
        if !self.is_recognised {
            let cause = self.deferred_problems.into_iter().next();
            // Every file in a folder with one file for each object should hold an object.
            if self.layout.is_in_complete_folder {
                return self.source.add_problem(cause.unwrap_or(self.path.problem(None, "it holds no object")));
            }
            let first_cause = &mut self.source.parsed.first_skip_cause;
            *first_cause = first_cause.take().or(cause);
            self.source.skip(NOT_OBJECTS, self.path);
            return Ok(());
        }

        if self.layout.is_in_complete_folder {
            for object in &self.unlisted_objects {
                self.snapshot_part.mark_scope_complete(object);
            }
        }
        if self.watch.has_records() {
            self.flush_lists(None)?;
        }
        self.source.add_snapshot_file(self.path, &self.layout, self.snapshot_part);
        self.watch.finish(self.source)?;
        self.audit.finish(self.source)
    }
}
