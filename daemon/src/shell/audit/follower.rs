//! Follows an audit log as `tail -F` does, across its rotations.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Weak;
use std::time::{Duration, Instant};

use super::{Intake, MAX_BYTES, MAX_CHUNK_WRITES, Reading, Writes};
use crate::Error;
use crate::shell::flag_file::FlagFile;

const POLL_EVERY: Duration = Duration::from_millis(200);
/// A file that is not an audit log has a problem in every line.
const WARN_EVERY: Duration = Duration::from_secs(60);

struct Follower {
    path: PathBuf,
    file: BufReader<File>,
    /// The part of the next line that has been written so far.
    line: Vec<u8>,
    line_number: u64,
    /// Whether the rest of the current line is dropped, because it is too long.
    is_skipping: bool,
    warned_at: Option<Instant>,
}

/// The thread ends when the intake is dropped.
pub(super) fn start(path: &Path, intake: Weak<Intake>) -> Result<(), Error> {
    let log = FlagFile { flag: "audit-log", path };
    // Opening a named pipe would wait for its writer.
    if !path.metadata().map_err(|error| log.invalid(error))?.is_file() {
        return Err(log.invalid("it is not a regular file"));
    }
    let file = BufReader::new(File::open(path).map_err(|error| log.invalid(error))?);
    let mut follower =
        Follower { path: path.into(), file, line: Vec::new(), line_number: 1, is_skipping: false, warned_at: None };
    let work = move || {
        while let Some(intake) = intake.upgrade() {
            let outcome = intake.reading().map_or(Ok(()), |reading| follower.catch_up(&intake, &reading));
            outcome.unwrap_or_else(|error| follower.warn(&error.to_string()));
            drop(intake);
            std::thread::sleep(POLL_EVERY);
        }
    };
    std::thread::Builder::new().name("audit log".into()).spawn(work).map_err(Error::cannot("start a thread"))?;
    Ok(())
}

impl Follower {
    fn catch_up(&mut self, intake: &Intake, reading: &Reading) -> io::Result<()> {
        // The path is looked at first, so that the old file's last lines are read after its rotation.
        let at_path = self.path.metadata();
        self.read_to_end(intake, reading)?;

        let at_path = at_path?;
        let open = self.file.get_ref().metadata()?;
        let is_rotated = (at_path.dev(), at_path.ino()) != (open.dev(), open.ino());
        if is_rotated || open.len() < self.file.stream_position()? {
            self.file = BufReader::new(File::open(&self.path)?);
            self.line.clear();
            self.line_number = 1;
            self.is_skipping = false;
        }
        Ok(())
    }

    fn read_to_end(&mut self, intake: &Intake, reading: &Reading) -> io::Result<()> {
        let mut writes = Writes::new();
        // Sending waits while the session is behind, and the rest stays in the file meanwhile.
        let send = |writes: &mut Writes| _ = intake.sender.send(std::mem::take(writes));
        while (&mut self.file).take((MAX_BYTES + 1 - self.line.len()) as u64).read_until(b'\n', &mut self.line)? > 0 {
            if self.line.ends_with(b"\n") {
                if !std::mem::take(&mut self.is_skipping) && !self.line.trim_ascii().is_empty() {
                    let (found, problem) = intake.writes_in(&self.line, reading);
                    writes.extend(found);
                    problem.iter().for_each(|problem| self.warn(problem));
                }
                self.line_number += 1;
                self.line.clear();
            } else if self.line.len() > MAX_BYTES {
                self.warn(&format!("the line is longer than {} MiB", MAX_BYTES >> 20));
                self.is_skipping = true;
                self.line = Vec::new();
            }
            if writes.len() >= MAX_CHUNK_WRITES {
                send(&mut writes);
            }
        }
        if !writes.is_empty() {
            send(&mut writes);
        }
        Ok(())
    }

    fn warn(&mut self, problem: &str) {
        if self.warned_at.is_none_or(|time| time.elapsed() >= WARN_EVERY) {
            self.warned_at = Some(Instant::now());
            let place = format!("{}, line {}", self.path.display(), self.line_number);
            tracing::warn!(
                "some changes will lack their user, because the audit log cannot be read: {place}: {problem}"
            );
        }
    }
}
