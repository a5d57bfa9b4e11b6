//! Numbered lines of a text file in any of the encodings that people save, of bounded length.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::limits::DOCUMENT_BYTES;

const BOM: &[u8] = b"\xef\xbb\xbf";

pub(super) struct Lines<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    /// Lines to give again, last first.
    returned: Vec<(u64, Vec<u8>)>,
    read: u64,
    /// The number of the line that was given last.
    pub number: u64,
}

pub(super) fn too_long() -> io::Error {
    io::Error::other(format!("a line or document has more than {} MiB", DOCUMENT_BYTES >> 20))
}

impl<'a> Lines<'a> {
    /// `None` for a file that is not text.
    pub fn open(content: &'a mut dyn Read) -> io::Result<Option<Lines<'a>>> {
        let mut head = Vec::new();
        content.take(256).read_to_end(&mut head)?;
        let mark: Option<&[u8]> = match head.as_slice() {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some(b""),
            [1..=127, 0, 1..=127, 0, 1..=127, 0, ..] => Some(b"\xff\xfe"),
            [0, 1..=127, 0, 1..=127, 0, 1..=127, ..] => Some(b"\xfe\xff"),
            _ if head.contains(&0) => return Ok(None),
            _ => None,
        };
        let whole = io::Cursor::new(head).chain(content);
        let text: Box<dyn Read> = match mark {
            Some(mark) => Box::new(DecodeReaderBytesBuilder::new().build(mark.chain(whole))),
            None => Box::new(whole),
        };
        Ok(Some(Lines { input: BufReader::with_capacity(256 << 10, text), returned: Vec::new(), read: 0, number: 0 }))
    }

    /// Replaces `line` with the next one, without its ending. False at the end of the file.
    pub fn next(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        if let Some(returned) = self.returned.pop() {
            (self.number, *line) = returned;
            return Ok(true);
        }
        line.clear();
        self.number = self.read + 1;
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
        self.read += 1;
        while line.last() == Some(&b'\r') {
            line.pop();
        }
        // Files that were joined with `cat` have a mark at the start of each.
        if line.starts_with(BOM) {
            line.drain(..BOM.len());
        }
        Ok(exists)
    }

    pub fn give_back(&mut self, number: u64, line: Vec<u8>) {
        self.returned.push((number, line));
    }
}
