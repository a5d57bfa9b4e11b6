//! Walks through folders, tar and zip archives and compression down to plain files.
//!
//! Each format is recognised by its first bytes, not by its name. Nothing is extracted to disk.

use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;

use driftlog_engine::Time;

use super::expansion::ExpansionLimit;
use super::path::SourcePath;
use crate::capture::{Progress, limits};
use crate::{Error, Problem, Result, decode_text};

/// How much of a file's start is read to recognise its format.
const SNIFF_BYTES: u64 = 512;
const NOT_REGULAR: &str = "links and special files";

/// Receives the files that [`walk`] finds.
pub(crate) trait Visitor {
    /// Whether to open a file that was found inside the source.
    fn should_open(&mut self, file: &SourcePath) -> bool;
    fn text_file(&mut self, file: &SourcePath, content: &mut dyn Read) -> Result<()>;
    /// Receives a file with a zero byte near its start, such as a core dump or a database.
    fn binary_file(&mut self, file: &SourcePath, content: &mut dyn Read) -> Result<()> {
        self.text_file(file, content)
    }
    fn skip(&mut self, reason: &'static str, file: &SourcePath);
    /// Receives a file or archive that is broken. Returning an error ends the walk.
    fn problem(&mut self, problem: Problem) -> Result<()>;
}

pub(crate) fn walk(source: &Path, progress: &Progress, visitor: &mut dyn Visitor) -> Result<()> {
    let root = SourcePath::root(source);
    let mut walk = Walk { visitor, progress, expansion: ExpansionLimit::default() };
    if source == Path::new("-") {
        let mut input = walk.counted(io::stdin().lock());
        return walk.stream(&root, &mut input);
    }

    let unreadable = |error| Error::Unreadable { path: source.into(), source: error };
    if fs::metadata(source).map_err(unreadable)?.is_dir() {
        fs::read_dir(source).map_err(unreadable)?;
        walk.folder(&root, source)
    } else {
        walk.open_file(root, File::open(source).map_err(unreadable)?)
    }
}

/// The size of a file, or of all files in a folder. Links within a folder are not followed.
pub(crate) fn size(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => {
            let real = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
            real.map(|entry| size(&entry.path())).sum()
        }
        Err(_) => fs::metadata(path).map_or(0, |metadata| metadata.len()),
    }
}

fn is_binary(head: &[u8]) -> bool {
    let mut text = Vec::new();
    decode_text(head).read_to_end(&mut text).is_ok() && text.contains(&0)
}

struct Walk<'a> {
    visitor: &'a mut dyn Visitor,
    progress: &'a Progress,
    expansion: ExpansionLimit,
}

impl Walk<'_> {
    fn counted<R>(&self, inner: R) -> CountingReader<R> {
        CountingReader { inner, progress: self.progress.clone(), expansion: self.expansion.clone() }
    }

    fn report_unreadable(&mut self, path: &SourcePath, error: impl std::fmt::Display) -> Result<()> {
        self.check_expansion(path)?;
        self.visitor.problem(path.problem(None, format!("cannot be read to its end: {error}")))
    }

    fn check_expansion(&self, path: &SourcePath) -> Result<()> {
        self.expansion.check().map_err(|error| Error::Refused(path.problem(None, error.to_string())))
    }

    fn folder(&mut self, path: &SourcePath, on_disk: &Path) -> Result<()> {
        let mut entries = match fs::read_dir(on_disk).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Ok(entries) => entries,
            Err(error) => return self.report_unreadable(path, error),
        };
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let path = path.child(&entry.file_name().to_string_lossy());
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => self.folder(&path, &entry.path())?,
                Ok(kind) if !kind.is_file() => self.visitor.skip(NOT_REGULAR, &path),
                _ if !self.visitor.should_open(&path) => (self.progress)(size(&entry.path())),
                _ => match File::open(entry.path()) {
                    Ok(file) => self.open_file(path, file)?,
                    Err(error) => self.report_unreadable(&path, error)?,
                },
            }
        }
        Ok(())
    }

    fn open_file(&mut self, mut path: SourcePath, file: File) -> Result<()> {
        let metadata = file.metadata().ok().filter(fs::Metadata::is_file);
        let modified = metadata.as_ref().and_then(|metadata| jiff::Timestamp::try_from(metadata.modified().ok()?).ok());
        path.modified = modified.map(|stamp| Time::from_micros(stamp.as_microsecond()).whole_seconds());

        // A zip file on disk is read by seeking, so it need not be held in memory.
        let mut magic = [0; 4];
        let is_zip = metadata.is_some()
            && std::os::unix::fs::FileExt::read_exact_at(&file, &mut magic, 0).is_ok()
            && magic == *b"PK\x03\x04";
        let before = self.expansion.packed();
        let mut file = self.counted(file);
        if is_zip {
            self.zip(&path, file)?;
        } else {
            self.stream(&path, &mut file)?;
        }

        // The part of the file that was not read counts as progress too.
        let size = metadata.map_or(0, |metadata| metadata.len());
        (self.progress)(size.saturating_sub(self.expansion.packed() - before));
        Ok(())
    }

    /// Removes one layer of packing, or passes the content to the visitor if there is none.
    fn stream(&mut self, path: &SourcePath, content: &mut dyn Read) -> Result<()> {
        let mut head = Vec::new();
        if let Err(error) = content.take(SNIFF_BYTES).read_to_end(&mut head) {
            return self.report_unreadable(path, error);
        }
        if path.layers > limits::LAYERS {
            let message = format!("it has more than {} layers of archives and compression", limits::LAYERS);
            return Err(Error::Refused(path.problem(None, message)));
        }

        let inner = path.unpacked();
        let mut content = head.as_slice().chain(content);
        let expansion = self.expansion.clone();
        match head.as_slice() {
            // gzip
            [0x1f, 0x8b, ..] => self.stream(&inner, &mut expansion.guard(flate2::read::MultiGzDecoder::new(content))),
            // zstd, which may start with a skippable frame
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                let decoder = zstd::Decoder::new(content)
                    .and_then(|mut decoder| decoder.window_log_max(limits::WINDOW_LOG).map(|()| decoder));
                match decoder {
                    Ok(decoder) => self.stream(&inner, &mut expansion.guard(decoder)),
                    Err(error) => self.report_unreadable(path, error),
                }
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                let kibibytes = 1 << (limits::WINDOW_LOG - 10);
                let decoder = lzma_rust2::XzReader::new_mem_limit(io::BufReader::new(content), true, kibibytes);
                self.stream(&inner, &mut expansion.guard(decoder))
            }
            [b'P', b'K', 3, 4, ..] => self.piped_zip(&inner, &mut content),
            [b'B', b'Z', b'h', _, 0x31, 0x41, ..]
            | [b'7', b'z', 0xbc, 0xaf, ..]
            | [b'R', b'a', b'r', b'!', 0x1a, ..] => {
                self.visitor.problem(path.problem(None, "bzip2, 7z and rar are not supported; unpack it first"))
            }
            _ if head.get(257..262) == Some(b"ustar") => self.tar(&inner, &mut content),
            _ if is_binary(&head) => self.visitor.binary_file(path, &mut content),
            _ => self.visitor.text_file(path, &mut content),
        }?;
        self.check_expansion(path)
    }

    fn tar(&mut self, path: &SourcePath, content: &mut dyn Read) -> Result<()> {
        let mut archive = tar::Archive::new(content);
        let entries = match archive.entries() {
            Ok(entries) => entries,
            Err(error) => return self.report_unreadable(path, error),
        };
        for entry in entries {
            let mut entry = match entry {
                Ok(entry) => entry,
                Err(error) => return self.report_unreadable(path, error),
            };
            let mut member = path.member(&String::from_utf8_lossy(&entry.path_bytes()));
            let seconds = entry.header().mtime().ok().and_then(|seconds| i64::try_from(seconds).ok());
            member.modified = seconds.map(|seconds| Time::from_micros(seconds.saturating_mul(1_000_000)));
            match entry.header().entry_type() {
                tar::EntryType::Directory | tar::EntryType::XGlobalHeader => {}
                kind if !kind.is_file() => self.visitor.skip(NOT_REGULAR, &member),
                _ if self.visitor.should_open(&member) => self.stream(&member, &mut entry)?,
                _ => {}
            }
        }
        // The checksum of a compressed archive comes after its last file.
        match io::copy(&mut archive.into_inner(), &mut io::sink()) {
            Ok(0) => self.report_unreadable(path, "the tar archive has no end marker, so it may be cut off"),
            Ok(_) => Ok(()),
            Err(error) => self.report_unreadable(path, error),
        }
    }

    /// Reads a zip file from a pipe or another archive. Its index is at its end, so it must be held in memory.
    fn piped_zip(&mut self, path: &SourcePath, content: &mut dyn Read) -> Result<()> {
        let mut bytes = Vec::new();
        match content.take(limits::DOCUMENT_BYTES as u64).read_to_end(&mut bytes) {
            Ok(limits::DOCUMENT_BYTES) => {
                let limit = limits::DOCUMENT_BYTES >> 20;
                let message = format!(
                    "a zip file in a pipe or in another archive is limited to {limit} MiB; \
                     save it to a file and pass that"
                );
                Err(Error::Refused(path.problem(None, message)))
            }
            Ok(_) => self.zip(path, Cursor::new(bytes)),
            Err(error) => self.report_unreadable(path, error),
        }
    }

    fn zip(&mut self, path: &SourcePath, content: impl Read + Seek) -> Result<()> {
        let mut archive = match zip::ZipArchive::new(content) {
            Ok(archive) => archive,
            Err(error) => return self.report_unreadable(path, error),
        };
        let expansion = self.expansion.clone();
        for index in 0..archive.len() {
            let entry = match archive.by_index(index) {
                Ok(entry) => entry,
                Err(error) => {
                    let message = format!("file {} of the zip archive cannot be read: {error}", index + 1);
                    self.visitor.problem(path.problem(None, message))?;
                    continue;
                }
            };
            let member = path.member(&String::from_utf8_lossy(entry.name_raw()).replace('\\', "/"));
            if entry.is_symlink() {
                self.visitor.skip(NOT_REGULAR, &member);
            } else if !member.path.ends_with('/') && self.visitor.should_open(&member) {
                self.stream(&member, &mut expansion.guard(entry))?;
            }
        }
        Ok(())
    }
}

/// Reports the bytes read from the source to the progress callback and to the expansion limit.
struct CountingReader<R> {
    inner: R,
    progress: Progress,
    expansion: ExpansionLimit,
}

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.expansion.count_packed(count as u64);
        (self.progress)(count as u64);
        Ok(count)
    }
}

impl<R: Seek> Seek for CountingReader<R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}
