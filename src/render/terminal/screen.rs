//! Writes to standard output: wrapped and coloured text for people, or JSON and YAML for programs.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::render::text::{controls_terminal, printable, printable_json};

/// Prose is wrapped no wider than this, however wide the terminal.
const MAX_WIDTH: usize = 120;
const MIN_WIDTH: usize = 40;
const LABEL_WIDTH: usize = 12;
/// The indent for lines that belong under the value of a [`Screen::field`].
pub const FIELD_DETAIL_INDENT: usize = LABEL_WIDTH + 2;

/// How text is highlighted on a terminal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    /// Bold.
    Strong,
    /// Green.
    Good,
    /// Yellow.
    Warning,
    /// Red.
    Bad,
}

pub fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && std::env::var("TERM").as_deref() != Ok("dumb")
}

/// The terminal that shows standard output.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Terminal {
    columns: usize,
    colour: bool,
}

static TERMINAL: OnceLock<Option<Terminal>> = OnceLock::new();

impl Terminal {
    /// `None` for a pipe or a file.
    pub fn current() -> Option<Terminal> {
        *TERMINAL.get_or_init(|| {
            let columns = terminal_size::terminal_size_of(io::stdout()).map_or(MAX_WIDTH, |(width, _)| width.0.into());
            io::stdout().is_terminal().then(|| Terminal { columns, colour: wants_colour() })
        })
    }

    /// Writes for the terminal of someone on another machine. Call it before anything is printed.
    pub fn assume(terminal: Option<Terminal>) {
        TERMINAL.get_or_init(|| terminal);
    }
}

/// Standard output. Printing never fails: the first error is kept for [`Screen::finish`], and ends all writing.
pub struct Screen {
    out: BufWriter<io::Stdout>,
    failure: Option<io::Error>,
    /// The width to wrap at. It is `None` for a pipe or a file, where each message stays on one line for grep.
    width: Option<usize>,
    has_colour: bool,
}

impl Screen {
    pub fn stdout() -> Screen {
        let terminal = Terminal::current();
        Screen {
            out: BufWriter::with_capacity(64 << 10, io::stdout()),
            failure: None,
            width: terminal.map(|terminal| terminal.columns.clamp(MIN_WIDTH, MAX_WIDTH)),
            has_colour: terminal.is_some_and(|terminal| terminal.colour),
        }
    }

    /// Writes a line that is already free of control characters, apart from our own colours.
    pub(super) fn emit(&mut self, line: &str) {
        if self.failure.is_none() {
            self.failure = writeln!(self.out, "{line}").err();
        }
    }

    pub(super) fn paint<'a>(&self, tone: Tone, text: &'a str) -> Cow<'a, str> {
        let code = match tone {
            Tone::Strong if self.has_colour => 1,
            Tone::Bad if self.has_colour => 31,
            Tone::Good if self.has_colour => 32,
            Tone::Warning if self.has_colour => 33,
            _ => return text.into(),
        };
        format!("\x1b[{code}m{text}\x1b[0m").into()
    }

    /// Writes what another driftlog process has made ready for this terminal.
    pub fn relay(&mut self, text: &str) {
        if self.failure.is_none() {
            self.failure = self.out.write_all(text.as_bytes()).err();
        }
        self.flush();
    }

    pub fn blank(&mut self) {
        self.emit("");
    }

    /// Prints one line without wrapping it, so that it can be copied.
    pub fn line(&mut self, text: impl Display) {
        self.emit(&printable(&text.to_string()));
    }

    /// Prints a whole document, line by line, without wrapping.
    pub fn lines(&mut self, text: &str) {
        for line in text.lines() {
            self.line(line);
        }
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

    /// Prints a value beside its label. With an empty label, the value continues the field above.
    pub fn field(&mut self, label: &str, text: impl Display) {
        self.hanging(&format!("{label:LABEL_WIDTH$}"), Tone::Plain, text);
    }

    /// Prints several values under each other, with the label beside the first.
    pub fn fields(&mut self, label: &str, values: impl IntoIterator<Item = String>) {
        for (index, value) in values.into_iter().enumerate() {
            self.field(if index == 0 { label } else { "" }, value);
        }
    }

    /// Prints text after a prefix. When the text wraps, its later lines are indented by the prefix's width.
    pub fn hanging(&mut self, prefix: &str, tone: Tone, text: impl Display) {
        let text = text.to_string();
        let text = printable(&text);
        let mut lead = printable(prefix).into_owned();
        let indent = textwrap::core::display_width(&lead);

        let lines = match self.width {
            Some(width) => {
                let options = textwrap::Options::new(width.saturating_sub(indent).max(MIN_WIDTH / 2));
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

    pub fn json_line(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        self.emit(&printable_json(&serde_json::to_string(value)?));
        Ok(())
    }

    /// Prints JSON with the four spaces of indentation that kubectl uses.
    pub fn kubectl_json(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        let mut bytes = Vec::new();
        let formatter = serde_json::ser::PrettyFormatter::with_indent(b"    ");
        value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))?;
        self.emit(&printable_json(&String::from_utf8(bytes)?));
        Ok(())
    }

    pub fn yaml(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        let yaml = serde_saphyr::to_string(value)?;
        // The YAML emitter does not escape the characters that reorder text. JSON is valid YAML and can escape them.
        if yaml.contains(|c| controls_terminal(c) && c != '\n' && c != '\t') {
            return self.json(value);
        }
        for line in yaml.lines() {
            self.emit(line);
        }
        Ok(())
    }

    pub fn flush(&mut self) {
        if self.failure.is_none() {
            self.failure = self.out.flush().err();
        }
    }

    /// Whether a write has failed, as it does once the reader of a pipe is gone.
    pub fn is_closed(&self) -> bool {
        self.failure.is_some()
    }

    /// Flushes, and returns the first error. A reader that stopped early, as `head` does, is not an error.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush();
        match self.failure {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => Ok(()),
        }
    }
}

/// Returns standard output for JSON lines. A pipe or a file gets the bytes unchanged, and a terminal gets them escaped.
pub fn json_lines() -> Box<dyn Write> {
    let out = BufWriter::with_capacity(256 << 10, io::stdout().lock());
    if Terminal::current().is_some() { Box::new(EscapingWriter { out, line: Vec::new() }) } else { Box::new(out) }
}

/// Escapes the control characters in JSON lines.
struct EscapingWriter<W> {
    out: W,
    /// The unfinished line. Only whole lines are escaped, since one write may end inside a character.
    line: Vec<u8>,
}

impl<W: Write> Write for EscapingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.line.extend(bytes);
        if bytes.ends_with(b"\n") {
            let line = std::mem::take(&mut self.line);
            self.out.write_all(printable_json(&String::from_utf8_lossy(&line)).as_bytes())?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
