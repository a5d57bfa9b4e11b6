//! Standard output, as lines for people or as a document for programs.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use serde::Serialize;

use super::text::{printable, printable_json, steers};
use crate::cli::exit::Environment;

/// Prose is wrapped no wider than this, however wide the terminal.
const WIDEST: usize = 120;
const NARROWEST: usize = 40;
const LABEL_WIDTH: usize = 12;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Good,
    Doubtful,
    Bad,
}

pub fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && std::env::var("TERM").as_deref() != Ok("dumb")
}

/// Keeps the first write error for [`Screen::finish`], and writes nothing after it.
pub struct Screen {
    out: BufWriter<io::Stdout>,
    failure: Option<io::Error>,
    /// `None` for a pipe or a file, where a message stays on one line so that grep finds it.
    width: Option<usize>,
    has_colour: bool,
}

impl Screen {
    pub fn stdout() -> Screen {
        let is_terminal = io::stdout().is_terminal();
        let columns = terminal_size::terminal_size_of(io::stdout()).map_or(WIDEST, |(width, _)| width.0.into());
        Screen {
            out: BufWriter::with_capacity(64 << 10, io::stdout()),
            failure: None,
            width: is_terminal.then_some(columns.clamp(NARROWEST, WIDEST)),
            has_colour: is_terminal && wants_colour(),
        }
    }

    /// For text that is safe already.
    pub(super) fn emit(&mut self, line: &str) {
        if self.failure.is_none() {
            self.failure = writeln!(self.out, "{line}").err();
        }
    }

    pub(super) fn paint(&self, tone: Tone, text: &str) -> String {
        let code = match tone {
            Tone::Strong if self.has_colour => 1,
            Tone::Bad if self.has_colour => 31,
            Tone::Good if self.has_colour => 32,
            Tone::Doubtful if self.has_colour => 33,
            _ => return text.into(),
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }

    pub fn blank(&mut self) {
        self.emit("");
    }

    /// Never wrapped, so that it can be copied.
    pub fn line(&mut self, text: impl Display) {
        self.emit(&printable(&text.to_string()));
    }

    pub fn heading(&mut self, text: impl Display) {
        self.hanging("", Tone::Strong, text);
    }

    pub fn prose(&mut self, text: impl Display) {
        self.hanging("", Tone::Plain, text);
    }

    pub fn indented(&mut self, indent: usize, text: impl Display) {
        self.hanging(&" ".repeat(indent), Tone::Plain, text);
    }

    /// A value beside its label. An empty label goes on with the one above.
    pub fn field(&mut self, label: &str, text: impl Display) {
        self.hanging(&format!("{label:LABEL_WIDTH$}"), Tone::Plain, text);
    }

    /// Text after a prefix, with its further lines indented as far.
    pub fn hanging(&mut self, prefix: &str, tone: Tone, text: impl Display) {
        let (text, mut lead) = (text.to_string(), printable(prefix).into_owned());
        let (text, indent) = (printable(&text), textwrap::core::display_width(&lead));
        let lines = match self.width {
            Some(width) => {
                let options = textwrap::Options::new(width.saturating_sub(indent).max(NARROWEST / 2));
                // Names, ids and URLs stay whole, so that they can be copied.
                textwrap::wrap(&text, options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation))
            }
            None => vec![text.as_ref().into()],
        };
        for line in lines {
            self.emit(format!("{lead}{}", self.paint(tone, &line)).trim_end());
            lead = " ".repeat(indent);
        }
    }

    pub fn json(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        self.emit(&printable_json(&serde_json::to_string_pretty(value)?));
        Ok(())
    }

    /// JSON as kubectl indents it.
    pub fn kubectl_json(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        let (mut bytes, formatter) = (Vec::new(), serde_json::ser::PrettyFormatter::with_indent(b"    "));
        value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))?;
        self.emit(&printable_json(&String::from_utf8(bytes)?));
        Ok(())
    }

    pub fn yaml(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        let yaml = serde_saphyr::to_string(value)?;
        // The emitter leaves marks that reorder text unescaped. JSON is YAML too, and can escape them.
        if yaml.contains(|c| steers(c) && c != '\n' && c != '\t') {
            return self.json(value);
        }
        yaml.lines().for_each(|line| self.emit(line));
        Ok(())
    }

    pub fn flush(&mut self) {
        if self.failure.is_none() {
            self.failure = self.out.flush().err();
        }
    }

    /// A reader that has left, as `head` does, is no failure.
    pub fn finish(mut self) -> Result<(), Environment> {
        self.flush();
        let failure = self.failure.filter(|error| error.kind() != io::ErrorKind::BrokenPipe);
        failure.map_or(Ok(()), |error| Err(Environment(format!("cannot write the output: {error}"))))
    }
}

/// Standard output for lines of JSON: the bytes as they are, except that a terminal gets them escaped.
pub fn json_lines() -> Box<dyn Write> {
    let out = BufWriter::with_capacity(256 << 10, io::stdout().lock());
    if io::stdout().is_terminal() { Box::new(JsonLines(out, Vec::new())) } else { Box::new(out) }
}

/// A writer, and the line that it has not finished.
struct JsonLines<W>(W, Vec<u8>);

impl<W: Write> Write for JsonLines<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let JsonLines(out, unfinished) = self;
        unfinished.extend(bytes);
        if bytes.ends_with(b"\n") {
            out.write_all(printable_json(&String::from_utf8_lossy(&std::mem::take(unfinished))).as_bytes())?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
