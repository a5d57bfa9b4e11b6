//! Converts the YAML files of a folder or an archive to JSON on other threads, which is most of the work of reading a
//! must-gather. The results are taken in the order of the files, so that nothing depends on which thread is first.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::num::NonZero;
use std::thread;

use crossbeam_channel::{Receiver, Sender};

use super::reader::STACK_BYTES;
use crate::capture::files::path::SourcePath;
use crate::capture::text::documents::{Documents, Token};
use crate::capture::text::lines::Lines;
use crate::capture::text::yaml::{self, Converted};

/// A larger file is parsed while it is read, so that it is never in memory as a whole.
pub(super) const MAX_FILE_BYTES: u64 = 8 << 20;
/// The oldest file is taken once more than so many files or bytes wait.
const MAX_WAITING_FILES: usize = 64;
const MAX_WAITING_BYTES: usize = 16 << 20;
/// The thread that takes the results keeps up with no more than these.
const MAX_THREADS: usize = 3;

/// A file that was split into its tokens.
#[derive(Default)]
pub(super) struct ParsedFile {
    pub tokens: Vec<ParsedToken>,
    /// Why the rest could not be read, and at which line.
    pub error: Option<(u64, io::Error)>,
    pub is_empty: bool,
}

pub(super) struct ParsedToken {
    pub token: Token,
    pub text: Vec<u8>,
    pub line: u64,
    /// Set for YAML.
    pub json: Option<Converted>,
}

struct Job {
    content: Box<dyn Read + Send>,
    result: Sender<ParsedFile>,
}

struct WaitingFile {
    path: SourcePath,
    bytes: usize,
    result: Receiver<ParsedFile>,
}

#[derive(Default)]
pub(super) struct YamlWorkers {
    /// The threads start with the first file, and end when this is dropped.
    jobs: Option<Sender<Job>>,
    waiting: VecDeque<WaitingFile>,
}

impl YamlWorkers {
    /// `error` is what ended the reading of `content`, if that was not the end of the file.
    pub fn add(&mut self, path: &SourcePath, content: Vec<u8>, error: Option<io::Error>) -> io::Result<()> {
        let jobs = match &self.jobs {
            Some(jobs) => jobs,
            None => self.jobs.insert(start_threads()?),
        };
        let (sender, result) = crossbeam_channel::bounded(1);
        self.waiting.push_back(WaitingFile { path: path.clone(), bytes: content.len(), result });
        // If the threads have failed, taking the file says so.
        _ = jobs.send(Job { content: Box::new(io::Cursor::new(content).chain(End(error))), result: sender });
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        self.waiting.len() > MAX_WAITING_FILES
            || self.waiting.iter().map(|file| file.bytes).sum::<usize>() > MAX_WAITING_BYTES
    }

    /// Waits for the oldest file.
    pub fn take(&mut self) -> Option<(SourcePath, ParsedFile)> {
        let WaitingFile { path, result, .. } = self.waiting.pop_front()?;
        let failed = || ParsedFile {
            error: Some((1, io::Error::other("the thread that was parsing it failed"))),
            ..ParsedFile::default()
        };
        Some((path, result.recv().unwrap_or_else(|_| failed())))
    }
}

fn start_threads() -> io::Result<Sender<Job>> {
    let (sender, jobs) = crossbeam_channel::unbounded::<Job>();
    for _ in 0..thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS) {
        let jobs = jobs.clone();
        thread::Builder::new().name("yaml".into()).stack_size(STACK_BYTES).spawn(move || {
            for Job { mut content, result } in jobs {
                _ = result.send(parse(&mut content));
            }
        })?;
    }
    Ok(sender)
}

fn parse(content: &mut dyn Read) -> ParsedFile {
    let mut documents = Documents::new(Lines::new(content));
    let mut tokens = Vec::new();
    let error = loop {
        match documents.next() {
            Ok(Some(token)) => {
                let text = std::mem::take(&mut documents.text);
                let json = (token == Token::Yaml).then(|| yaml::to_json(&text));
                tokens.push(ParsedToken { token, text, line: documents.start, json });
            }
            Ok(None) => break None,
            Err(error) => break Some((documents.line_number(), error)),
        }
    };
    ParsedFile { tokens, error, is_empty: documents.start == 0 }
}

/// Ends a file as it ended when it was first read.
struct End(Option<io::Error>);

impl Read for End {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
