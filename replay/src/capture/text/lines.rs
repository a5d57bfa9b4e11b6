//! Reads a text file line by line, with line numbers and a limit on the length of a line.

use std::io::{self, BufRead, BufReader, Read};

use super::encoding::decode_text;
use crate::capture::limits::DOCUMENT_BYTES;

const BOM: &[u8] = b"\xef\xbb\xbf";

pub(crate) struct Lines<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    /// Lines to return again, with their numbers. The last one is returned first.
    pushed_back: Vec<(u64, Vec<u8>)>,
    lines_read: u64,
    /// The number of the line that was returned last.
    pub number: u64,
}

pub(crate) fn too_long() -> io::Error {
    io::Error::other(format!("a line or document has more than {} MiB", DOCUMENT_BYTES >> 20))
}

impl<'a> Lines<'a> {
    pub fn new(content: &'a mut dyn Read) -> Lines<'a> {
        let text: Box<dyn Read> = Box::new(decode_text(content));
        Lines { input: BufReader::with_capacity(256 << 10, text), pushed_back: Vec::new(), lines_read: 0, number: 0 }
    }

    /// Replaces `line` with the next one, without its line ending. Returns false at the end of the file.
    pub fn next(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        if let Some((number, text)) = self.pushed_back.pop() {
            self.number = number;
            *line = text;
            return Ok(true);
        }

        line.clear();
        self.number = self.lines_read + 1;
        let mut ended = false;
        while !ended {
            let available = self.input.fill_buf()?;
            if available.is_empty() {
                break;
            }
            let end = memchr::memchr(b'\n', available);
            let taken = end.unwrap_or(available.len());
            if line.len() + taken > DOCUMENT_BYTES {
                return Err(too_long());
            }
            line.extend_from_slice(&available[..taken]);
            ended = end.is_some();
            self.input.consume(end.map_or(taken, |end| end + 1));
        }

        let exists = ended || !line.is_empty();
        self.lines_read += 1;
        while line.last() == Some(&b'\r') {
            line.pop();
        }
        // Files that were joined with `cat` have a byte order mark at the start of each.
        if line.starts_with(BOM) {
            line.drain(..BOM.len());
        }
        Ok(exists)
    }

    /// Makes `line` the next one to be returned.
    pub fn push_back(&mut self, number: u64, line: Vec<u8>) {
        self.pushed_back.push((number, line));
    }
}
