//! Splits text into JSON documents, YAML documents and other lines, so that a broken document does not affect the rest.

use std::io;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::brackets::Brackets;
use super::encoding::NO_BREAK_SPACE;
use super::lines::{Lines, too_long};
use super::pattern;
use crate::capture::formats::cloud_audit::CsvHeader;
use crate::capture::limits::DOCUMENT_BYTES;

/// Matches the lines that a terminal session adds around kubectl's output: prompts, commands, warnings and comments.
static TERMINAL_NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let prompts =
        r"(\([^)]*\) )?(\[[^\]]*\]|[\w.-]+@\S+( \S+)? ?|~\S* ?|(ba|z)?sh-[\d.]+)?[$%#>❯➜]( |$)|(PS |[A-Z]:\\)[^>]*>";
    let command = r"[\w(\[][^\s:]*(:\S+)?( [^\s:]+){0,3} ?[$%#>] (sudo )?(kubectl|oc) ";
    let warnings = r"(Warning|WARNING|warning): |[IWE]\d{4} \d\d:\d\d:|No resources found|Defaulted container|Flag --";
    // `aws logs tail` starts each entry of an EKS control plane's logs with its time and stream.
    let streams = r"\d{4}-\S+ (kube-[a-z-]+|authenticator|cloud-controller-manager)-[0-9a-f]+( |$)";
    pattern(&format!(r"^\s*({prompts}|{command}|{warnings}|{streams}|(\+ )?(sudo )?(kubectl|oc|k) |#|// |$)"))
});
/// Matches kubectl's error messages. They must be reported, and would otherwise pass for a key of a YAML document.
pub(crate) static KUBECTL_ERROR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(error: |Error from server|Unable to connect)"));
static YAML_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^\s*(-[ \xA0]+)?["']?[\w./-]+["']?:([ \xA0]|$)"#));

/// What [`Documents::next`] found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Token {
    Json,
    Yaml,
    /// A line that is not part of a document.
    Text,
    /// A row of a CSV file that does not fit its header.
    BrokenRow,
    /// A Markdown code fence. The text outside of fences is prose.
    Fence,
}

pub(crate) struct Documents<'a> {
    lines: Lines<'a>,
    line: Vec<u8>,
    /// The header of the current rows, if the file is a CSV export from a log service.
    csv_header: Option<CsvHeader>,
    has_documents: bool,
    /// The text of the last token.
    pub text: Vec<u8>,
    /// The line on which the last token starts, or 0 if there was none.
    pub start: u64,
}

fn is_fence(line: &[u8]) -> bool {
    line.starts_with(b"```") || line.starts_with(b"~~~")
}

fn is_separator(line: &[u8]) -> bool {
    line.trim_ascii_end() == b"..." || line.strip_prefix(b"---").is_some_and(|rest| matches!(rest, [] | [b' ', ..]))
}

fn starts_json(line: &[u8]) -> bool {
    match line {
        [b'[', rest @ ..] => matches!(rest.trim_ascii_start(), [] | [b'{' | b']', ..] | [b'"' | b'[', b'{', ..]),
        other => other.starts_with(b"{"),
    }
}

/// The audit event in a line that has a prefix, as the lines of `oc adm node-logs`, `aws logs tail` and `grep` do, or
/// that is a JSON string containing the event.
fn audit_event_in(line: &[u8]) -> Option<&[u8]> {
    let mentions = |text: &[u8], word: &str| memchr::memmem::find(text, word.as_bytes()).is_some();
    if line.starts_with(b"\"{") && mentions(line, r#"\"auditID\""#) {
        return Some(line);
    }
    let event = &line[memchr::memchr(b'{', line)?..];
    if !mentions(event, "\"auditID\"") || matches!(line, [b'-' | b'#', ..]) || YAML_KEY.is_match(line) {
        return None;
    }
    // `aws --output text` puts the entry's time in a last column.
    let end = memchr::memrchr(b'\t', event).filter(|tab| event[tab + 1..].iter().all(u8::is_ascii_digit));
    Some(&event[..end.unwrap_or(event.len())])
}

/// Replaces the no-break spaces that indent a line of JSON with plain ones.
/// A JSON string cannot span lines, so no-break spaces that indent a line are never part of a value.
fn restore_json_indentation(line: &mut [u8]) {
    let mut start = 0;
    loop {
        start = line.len() - line[start..].trim_ascii_start().len();
        if !line[start..].starts_with(NO_BREAK_SPACE.as_bytes()) {
            return;
        }
        line[start..start + NO_BREAK_SPACE.len()].fill(b' ');
    }
}

impl<'a> Documents<'a> {
    pub fn new(lines: Lines<'a>) -> Documents<'a> {
        Documents { lines, line: Vec::new(), csv_header: None, has_documents: false, text: Vec::new(), start: 0 }
    }

    pub fn line_number(&self) -> u64 {
        self.lines.number
    }

    /// Reads the next token into `self.text`. Returns `None` at the end of the file.
    pub fn next(&mut self) -> io::Result<Option<Token>> {
        while self.lines.next(&mut self.text)? {
            self.start = self.lines.number;
            let line = self.text.trim_ascii();
            let token = match line {
                [] => continue,
                _ if self.csv_header.is_some() => match self.finish_row()? {
                    Some(token) => token,
                    None => continue,
                },
                [b'{', .., b'}'] => Token::Json,
                _ if starts_json(line) => self.finish_json().map(|()| Token::Json)?,
                // A document may start on the same line as its separator.
                [b'-', b'-', b'-', b' ', rest @ ..] if !rest.trim_ascii().is_empty() => {
                    let mut rest = rest;
                    while let Some(shorter) = rest.trim_ascii_start().strip_prefix(b"--- ") {
                        rest = shorter;
                    }
                    self.lines.push_back(self.start, rest.into());
                    continue;
                }
                // `kubectl cluster-info dump` puts containers' logs between the lists.
                _ if line.starts_with(b"==== START logs") => {
                    while self.lines.next(&mut self.line)?
                        && memchr::memmem::find(&self.line, b"==== END logs").is_none()
                    {}
                    continue;
                }
                _ if is_separator(line) || line.starts_with(b"%YAML") => continue,
                _ if is_fence(line) => Token::Fence,
                _ if let Some(event) = audit_event_in(line) => {
                    self.text = event.to_vec();
                    Token::Json
                }
                _ if TERMINAL_NOISE.is_match(line) => continue,
                _ if KUBECTL_ERROR.is_match(line) => Token::Text,
                _ if YAML_KEY.is_match(line) || line == b"-" => self.finish_yaml().map(|()| Token::Yaml)?,
                _ if !self.has_documents
                    && let Some(csv_header) = CsvHeader::parse(line) =>
                {
                    self.csv_header = Some(csv_header);
                    continue;
                }
                _ => Token::Text,
            };
            self.has_documents |= matches!(token, Token::Json | Token::Yaml);
            return Ok(Some(token));
        }
        Ok(None)
    }

    fn append_line(&mut self) -> io::Result<()> {
        if self.text.len() + self.line.len() > DOCUMENT_BYTES {
            return Err(too_long());
        }
        self.text.push(b'\n');
        self.text.extend_from_slice(&self.line);
        Ok(())
    }

    fn push_back_line(&mut self) {
        self.lines.push_back(self.lines.number, std::mem::take(&mut self.line));
    }

    /// Reads on until the row's quotes close, and converts the row to JSON. Returns `None` for an empty row or a
    /// header.
    fn finish_row(&mut self) -> io::Result<Option<Token>> {
        let count_quotes = |text: &[u8]| memchr::memchr_iter(b'"', text).count();
        let mut quotes = count_quotes(&self.text);
        if quotes.is_multiple_of(2)
            && !self.text.contains(&b'{')
            && let Some(csv_header) = CsvHeader::parse(&self.text)
        {
            self.csv_header = Some(csv_header);
            return Ok(None);
        }

        while !quotes.is_multiple_of(2) && self.lines.next(&mut self.line)? {
            quotes += count_quotes(&self.line);
            self.append_line()?;
        }
        if !self.text.iter().any(u8::is_ascii_alphanumeric) {
            return Ok(None);
        }
        let Some(json) = self.csv_header.as_ref().and_then(|csv_header| csv_header.to_json(&self.text)) else {
            return Ok(Some(Token::BrokenRow));
        };
        self.text = json;
        Ok(Some(Token::Json))
    }

    /// Reads on until the brackets close. If the document was cut off, stops at the line that starts the next one.
    fn finish_json(&mut self) -> io::Result<()> {
        let mut brackets = Brackets::default();
        let mut line_start = 0;
        let mut number = self.start;
        loop {
            if let Some(end) = brackets.scan_line(&self.text[line_start..]) {
                let rest = self.text.split_off(line_start + end);
                self.lines.push_back(number, rest);
                return Ok(());
            }

            let has_more = self.lines.next(&mut self.line)?;
            let starts_another = self.line.starts_with(b"{") && !brackets.expects_value();
            if !has_more || starts_another || is_fence(&self.line) || self.line.starts_with(b"==== START") {
                self.push_back_line();
                // If a line was cut off at a comma, the complete line after it was mistaken for its next value.
                if line_start > 0 && matches!(&self.text[line_start..], [b'{', .., b'}']) {
                    self.lines.push_back(number, self.text.split_off(line_start));
                }
                return Ok(());
            }

            line_start = self.text.len() + 1;
            number = self.lines.number;
            restore_json_indentation(&mut self.line);
            self.append_line()?;
        }
    }

    /// Reads to the end of a YAML document. Outputs that were appended to one file have no `---` between them, so a
    /// repeat of the first key also starts a new document.
    fn finish_yaml(&mut self) -> io::Result<()> {
        let key_end =
            self.text.iter().position(|byte| *byte == b':').filter(|_| !self.text.trim_ascii().starts_with(b"-"));
        let first_key = key_end.map(|end| self.text[..=end].to_vec());
        let indent = self.text.len() - self.text.trim_ascii_start().len();

        while self.lines.next(&mut self.line)? {
            let line = self.line.as_slice();
            let outer =
                line.get(..indent).filter(|margin| margin.trim_ascii().is_empty()).map_or(line, |_| &line[indent..]);
            let ends = match outer {
                [] | [b' ' | b'\t' | b'#', ..] => false,
                _ if outer.starts_with(NO_BREAK_SPACE.as_bytes()) => false,
                _ if first_key.as_ref().is_some_and(|key| line.starts_with(key)) => true,
                _ => {
                    is_separator(outer)
                        || is_fence(outer)
                        || starts_json(outer)
                        || outer.starts_with(b"==== START")
                        || TERMINAL_NOISE.is_match(outer)
                        || KUBECTL_ERROR.is_match(outer)
                }
            };
            if ends {
                self.push_back_line();
                break;
            }
            self.append_line()?;
        }
        self.text.push(b'\n');
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> Vec<(Token, u64, String)> {
        let mut bytes = text.as_bytes();
        let mut documents = Documents::new(Lines::new(&mut bytes));
        std::iter::from_fn(|| {
            let token = documents.next().unwrap()?;
            Some((token, documents.start, String::from_utf8_lossy(&documents.text).trim().to_owned()))
        })
        .collect()
    }

    #[test]
    fn a_line_cut_off_anywhere_does_not_affect_the_next_lines() {
        let whole = r#"{"a":[{"b":"c\"}"},2],"d":{"e":null}}"#;
        for cut in 1..whole.len() {
            for after in [1, 2] {
                let found = split(&format!("{}\n{}", &whole[..cut], format!("{whole}\n").repeat(after)));
                let intact: Vec<u64> = found.iter().filter(|(.., text)| text == whole).map(|found| found.1).collect();
                assert_eq!(intact, [2, 3][..after], "cut at {cut}: {found:?}");
            }
        }
    }

    #[test]
    fn prompts_warnings_and_pod_logs_are_not_documents() {
        let text = "[me@box ~]$ oc get pods\nWarning: v1 is old\nPS C:\\Users\\me> kubectl get\n{\n \"a\": 1\n}{\n}\n\
                    ==== START logs for a ====\n{\"log\":1}\n==== END logs for a ====\nkind: A\nx: 1\nkind: B\nme@box:~$ \n";
        let found: Vec<_> = split(text).into_iter().map(|(token, line, _)| (token, line)).collect();
        assert_eq!(found, [(Token::Json, 4), (Token::Json, 6), (Token::Yaml, 11), (Token::Yaml, 13)]);
    }
}
