//! Finds the values that follow a sensitive name in properties, INI, TOML, shell, XML, connection strings, queries,
//! headers, directives and messages. The text before the name shows which syntax it is, and so where the value ends.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::quotes::{end_of_word, quoted};
use super::{Found, STEM, after_blanks, end_of_line, trimmed};
use crate::redact::names::{Sensitivity, is_among};
use crate::redact::values::{is_placeholder, is_sentence, looks_generated};
use crate::redact::{MARK, pattern};

/// A harmless value is read again for each sensitive name inside it. To keep the cost linear, the search stops once it
/// has read this many times the length of the text, and hides the rest.
const MAX_PASSES: usize = 16;
/// How many bytes before and after a name are examined to recognize its syntax.
const CONTEXT: usize = 128;

/// Matches what may come before a setting that is alone on its line, such as `export ` or `# `.
static LINE_PREFIX: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[\ \t]* (?: (?: [\#;-] | export | set | ENV | ARG ) [\ \t]* )? (?: //\S*: )? $"));

/// Matches the text before `X` in `name: X, value: y`, `key="X" value="y"` and `<name>X</name><value>y`.
static PAIR_PREFIX: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?i:name|key) \\?["']? \s*[:=>]\s* \\?["']? $"#));
/// Matches the text after `X` in the same forms, up to the end of the word `value`.
static PAIR_MIDDLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^ \\?["']? (?: , | [^<>\n]*> | </[\w-]+> )? \s* (?: <(?:param-)? | \\?["'] )? (?i:value) \b"#)
});

/// The settings that follow a password in a connection string.
const CONNECTION_SETTINGS: &str =
    "server host port user username uid database dbname db sslmode ssl encrypt data initial";

pub(super) fn find(text: &str, found: &mut Vec<Found>) {
    let bytes = text.as_bytes();
    let is_of_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    let mut budget = MAX_PASSES * text.len();
    let mut line = 0..0;
    let mut at = 0;
    while let Some(stem) = STEM.find_at(bytes, at) {
        let start = stem.start() - bytes[at..stem.start()].iter().rev().take_while(is_of_name).count();
        let name = start..stem.end() + bytes[stem.end()..].iter().take_while(is_of_name).count();
        at = name.end;
        let sensitivity = Sensitivity::of(&text[name.clone()]);
        if sensitivity == Sensitivity::None {
            continue;
        }
        if start >= line.end {
            line = memchr::memrchr2(b'\n', b'\r', &bytes[..start]).map_or(0, |end| end + 1)..end_of_line(text, start);
        }

        let mut setting = Setting { text, line: line.clone(), name, sensitivity, read: 0 };
        let secrets = setting.secrets();
        let Some(left) = budget.checked_sub(setting.read) else {
            found.push(Found { trigger: text.len(), range: start..text.len() });
            return;
        };
        budget = left;
        at = secrets.last().map_or(at, |range| range.end.max(at));
        found.extend(secrets.into_iter().map(|range| Found { trigger: start, range }));
    }
}

/// One sensitive name in a text, and the search for its value.
struct Setting<'a> {
    text: &'a str,
    line: Range<usize>,
    name: Range<usize>,
    sensitivity: Sensitivity,
    /// How many bytes the search has read.
    read: usize,
}

impl<'a> Setting<'a> {
    /// The text before the name on its line, up to [`CONTEXT`] bytes.
    fn prefix(&self) -> &'a str {
        let start = self.text.ceil_char_boundary(self.name.start.saturating_sub(CONTEXT)).max(self.line.start);
        &self.text[start..self.name.start]
    }

    /// Whether the name is the first thing on its line, apart from a [`LINE_PREFIX`].
    fn starts_line(&self) -> bool {
        self.name.start - self.line.start <= CONTEXT && LINE_PREFIX.is_match(self.prefix().as_bytes())
    }

    /// The text from `at` to the end of the line.
    fn rest(&self, at: usize) -> &'a str {
        &self.text[at..self.line.end.max(at)]
    }

    /// The ranges of the secret values of this name. There can be several if the value is a list.
    fn secrets(&mut self) -> Vec<Range<usize>> {
        let text = self.text;
        let is_pair_name = PAIR_PREFIX.is_match(self.prefix().as_bytes());
        let mut at = self.name.end;
        let ahead = &text.as_bytes()[at..text.len().min(at + CONTEXT)];
        if is_pair_name && let Some(middle) = PAIR_MIDDLE.find(ahead) {
            at += middle.end();
            if at > self.line.end {
                self.line.end = end_of_line(text, at);
                self.read += self.line.end - at;
            }
        }

        let tag_prefix = self.prefix().trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == ':');
        let is_element = tag_prefix.ends_with('<') || is_pair_name && self.prefix().contains('<');
        let quote = ["\\\"", "\"", "'"].into_iter().find(|quote| self.rest(at).starts_with(quote));
        at += quote.map_or(0, |quote| quote.len() + usize::from(self.rest(at + quote.len()).starts_with(']')));

        let separator = after_blanks(text, at);
        let rest = self.rest(separator);
        let value = |length: usize| after_blanks(text, separator + length);
        let range = match rest.as_bytes() {
            // A value in properties may start with `=`, but `tiktoken==0.5.1` pins a version.
            [b'=', b'=', ..] if separator == at && self.starts_line() && !rest.contains('.') => {
                Some(self.line_value(at + 1))
            }
            [b'=', b'=', ..] | [] => None,
            [b'>', ..] if is_element => self.element_text(separator),
            [b'=', b'>', ..] | [b':', b'=', ..] => self.after_equals(value(2), true),
            [b'=' | b':', ..] if self.rest(value(1)).starts_with("[\"") || self.rest(value(1)).starts_with("['") => {
                return self.items(value(1) + 1);
            }
            [b'=', ..] => self.after_equals(value(1), separator > at),
            [b':', ..] => self.after_colon(value(1), value(1) > separator + 1, quote.is_some()),
            // This is `define('DB_PASSWORD', 'x')`, or a flag in a list of arguments.
            [b',', ..] if quote.is_some() && self.is_first_of_two() => self.second_of_two(value(1)),
            _ if tag_prefix.ends_with('<') && separator > at && rest.contains("=\"") => self.element_text(separator),
            _ if separator > at && quote.is_none() => self.after_blank(separator),
            _ => None,
        };
        Vec::from_iter(range.filter(|range| self.sensitivity.hides(&text[range.clone()])))
    }

    /// Whether the quoted name is a flag or a function's first argument, so that its value follows after a comma.
    fn is_first_of_two(&self) -> bool {
        let name = &self.text[self.name.clone()];
        let is_argument = self.prefix().trim_end_matches(['"', '\'', ' ']).ends_with('(');
        name.starts_with('-') || is_argument && self.sensitivity > Sensitivity::Likely
    }

    /// The quoted value after that comma. In a call of `get` it is a default or another name, so it is less suspect.
    fn second_of_two(&mut self, at: usize) -> Option<Range<usize>> {
        if self.prefix().contains("get") && !self.text[self.name.start..].starts_with('-') {
            self.limit_to(Sensitivity::Possible);
        }
        self.quoted(at)
    }

    /// Lowers the sensitivity, where the context makes a secret less likely.
    fn limit_to(&mut self, sensitivity: Sensitivity) {
        self.sensitivity = self.sensitivity.min(sensitivity);
    }

    fn quoted(&mut self, at: usize) -> Option<Range<usize>> {
        if !self.rest(at).starts_with(['"', '\'']) && !self.rest(at).starts_with("\\\"") {
            return None;
        }
        let limit = if self.starts_line() { self.text.len() } else { self.line.end };
        let inner = quoted(self.text, at, limit);
        self.read += inner.as_ref().map_or(limit, |inner| inner.end) - at;
        // In `echo "password: " "$x"`, the quote does not open a value. It closes the string that contains the name.
        let inner = inner.filter(|inner| self.starts_line() || !self.text[inner.clone()].starts_with(' '))?;
        // A shell joins what follows the closing quote to the value.
        let after = inner.end + (inner.start - at);
        let is_joined = inner.end < self.line.end && self.rest(after).starts_with(char::is_alphanumeric);
        if !is_joined {
            return Some(inner);
        }
        let end = self.word(after).end;
        let has_open_quote = self.text[after..end].matches(['"', '\'']).count() % 2 == 1;
        Some(at..end + usize::from(has_open_quote && self.rest(end).starts_with(['"', '\''])))
    }

    fn word(&mut self, at: usize) -> Range<usize> {
        let end = end_of_word(self.text, at, self.line.end.max(at));
        self.read += end - at;
        at..end
    }

    /// The word at `at`, without trailing punctuation that belongs to the statement or the structure around it.
    fn word_in_line(&mut self, at: usize) -> Range<usize> {
        let range = self.word(at);
        let word = &self.text[range.clone()];
        let mut kept = word.trim_end_matches([',', ';']);
        for (open, close) in [('{', '}'), ('(', ')'), ('[', ']')] {
            if self.prefix().contains(open) && !kept.contains(open) {
                kept = kept.trim_end_matches(close);
            }
        }
        at..at + kept.len()
    }

    fn rest_of_line(&mut self, at: usize) -> Range<usize> {
        let mut end = self.line.end;
        // In a properties file, a backslash continues the value on the next line.
        while self.text[at..end].ends_with('\\') && end < self.text.len() {
            end = end_of_line(self.text, end + if self.text[end..].starts_with("\r\n") { 2 } else { 1 });
        }
        self.read += end - at;
        trimmed(self.text, at..end)
    }

    /// The quoted items of a list on one line.
    fn items(&mut self, mut at: usize) -> Vec<Range<usize>> {
        if self.sensitivity == Sensitivity::Likely {
            self.limit_to(Sensitivity::Possible);
        }
        let mut items = Vec::new();
        while let Some(item) = self.quoted(at) {
            at = self.text.len() - self.text[item.end..].trim_start_matches(['"', '\'']).len();
            if self.sensitivity.hides(&self.text[item.clone()]) {
                items.push(item);
            }
            if !self.rest(at).starts_with(',') {
                break;
            }
            at = after_blanks(self.text, at + 1);
        }
        items
    }

    /// The text of the XML element whose start tag contains `at`.
    fn element_text(&mut self, at: usize) -> Option<Range<usize>> {
        const CDATA: &str = "<![CDATA[";
        let text = self.text;
        let mut find = |from: usize, wanted: &str| {
            let end = text[from..].find(wanted).map(|length| from + length);
            self.read += end.unwrap_or(text.len()) - from;
            end
        };
        let start = find(at, ">").filter(|end| !text[..*end].ends_with('/'))? + 1;
        let mut child = find(start, "<")?;
        let mut content = start;
        if text[child..].starts_with("<value>") || text[child..].starts_with("<Value>") {
            content = child + "<value>".len();
            child = find(content, "<")?;
        }
        if text[child..].starts_with(CDATA) {
            return Some(child + CDATA.len()..find(child, "]]>")?);
        }
        text[child..].starts_with("</").then(|| trimmed(text, content..child))
    }

    /// The value after `=`. `is_spaced` says that the sign is set apart from the name, as in `name = value`.
    fn after_equals(&mut self, at: usize, is_spaced: bool) -> Option<Range<usize>> {
        if let Some(inner) = self.quoted(at) {
            return Some(inner);
        }
        let prefix = self.prefix();
        let is_apart = !is_spaced && self.text[..at].ends_with([' ', '\t']);
        // `registry/token=mirror/token` maps one image to another, and in `token= user=a` the token is empty.
        if prefix.ends_with('/') || is_apart && !self.starts_line() || self.rest(at).trim_end() == "{" {
            return None;
        }
        if self.starts_line() {
            return Some(self.line_value(at));
        }

        let separators: &[char] = match prefix.trim_end().chars().next_back() {
            Some('?' | '&') => &['&'],
            Some(';') if prefix.ends_with("&amp;") => &['&'],
            Some(';') => &[';'],
            Some(',') => &[','],
            _ => &['&', ';', ','],
        };
        // A connection string's value may have spaces. Its names are capitalised, unlike those of a shell's variables.
        let name = &self.text[self.name.clone()];
        let may_have_spaces =
            separators == [';'] && name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        let mut range = match prefix.chars().next_back() {
            Some(quote @ ('"' | '\'')) => self.until_quote(at, quote),
            _ if may_have_spaces => self.until_quote(at, '"'),
            _ => self.word_in_line(at),
        };
        let value = &self.text[range.clone()];
        let braced = if value.starts_with('{') { value.find("};").unwrap_or(0) } else { 0 };
        let next = next_setting(&value[braced..], separators, |_| true).map(|next| braced + next);
        range.end = at + next.unwrap_or(value.trim_end_matches(';').len());
        Some(range)
    }

    /// The range up to the quote that closes the string around the name, or else to the end of the line.
    fn until_quote(&mut self, at: usize, quote: char) -> Range<usize> {
        let rest = self.rest(at);
        let closes = |end: &usize| !rest[end + 1..].starts_with(char::is_alphanumeric);
        let length = rest.match_indices(quote).map(|(end, _)| end).find(closes).unwrap_or(rest.len());
        self.read += length;
        at..at + rest[..length].trim_end_matches(['\\', ' ']).len()
    }

    /// The value of a setting that starts its line. In a configuration file it is the rest of the line. It ends sooner
    /// if the line is a command or a connection string.
    fn line_value(&mut self, at: usize) -> Range<usize> {
        let word = self.word_in_line(at);
        let after = self.rest(word.end);
        let name = &self.text[self.name.clone()];
        let is_of_shell = name.starts_with('-') || !name.contains(char::is_lowercase);
        let is_command = [" -", " &&", " |", " \\", " /", " ./", "; "].iter().any(|sign| after.contains(sign));
        if is_of_shell && is_command || is_placeholder(&self.text[word.clone()]) {
            return word;
        }

        let range = self.rest_of_line(at);
        let is_of_connection = |name: &str| {
            self.sensitivity < Sensitivity::Credential
                || is_among(&name.split(' ').next().unwrap_or_default().to_ascii_lowercase(), CONNECTION_SETTINGS)
        };
        let next = next_setting(&self.text[range.clone()], &[';', ' ', '&', ','], is_of_connection);
        let has_comment = self.sensitivity < Sensitivity::Credential && after.trim_start().starts_with("# ");
        let length = next.unwrap_or(if has_comment { word.len() } else { range.len() });
        range.start..range.start + length
    }

    /// The value after `:` in flow YAML, headers, Go's structures and messages. [`super::yaml`] handles block YAML.
    fn after_colon(&mut self, at: usize, is_spaced: bool, is_name_quoted: bool) -> Option<Range<usize>> {
        let prefix = self.prefix();
        // A shell expansion contains a value only if it has a literal default, as in `${TOKEN:-abc}`.
        if prefix.ends_with("${") && ["?", "+$", "}", "-}", "-$"].iter().any(|sign| self.rest(at).starts_with(sign)) {
            return None;
        }
        let starts_entry = prefix.trim_end().ends_with(['{', ',', '[']) || prefix.ends_with("name: ");
        let is_in_structure = starts_entry && prefix.contains(['{', '[']);
        if !is_in_structure && !is_name_quoted && !self.starts_line() && self.sensitivity == Sensitivity::Likely {
            self.limit_to(Sensitivity::Possible);
        }
        if let Some(inner) = self.quoted(at) {
            return Some(inner);
        }

        let rest = self.rest(at);
        let is_mark = MARK.find(&rest[..rest.floor_char_boundary(CONTEXT)]).is_some_and(|mark| mark.start() == 0);
        if rest.starts_with(['{', '[', '|', '>', '&', '!', '*', '#', '"', '\'']) && !is_mark {
            return None;
        }
        if let Some(quote) = prefix.chars().next_back().filter(|c| !is_name_quoted && matches!(c, '"' | '\'')) {
            let range = self.until_quote(at, quote);
            if is_spaced && !is_sentence(&self.text[range.clone()]) {
                return Some(range);
            }
        }
        if !is_spaced && !is_name_quoted {
            // `vault-token:v1` is an image, and `secret:name` a part of an identifier.
            let is_setting = self.sensitivity == Sensitivity::Password && !prefix.ends_with(['/', ':']);
            let is_other = prefix.ends_with('/') || rest.starts_with("//");
            self.limit_to(if is_setting { Sensitivity::Password } else { Sensitivity::Possible });
            return (!is_other && (is_setting || is_in_structure)).then(|| self.word_in_line(at));
        }
        if is_in_structure {
            let ends_value =
                |end: &usize| rest[*end..].starts_with('}') || !rest[end + 1..].starts_with(char::is_alphanumeric);
            let length = rest.match_indices([',', '}']).map(|(end, _)| end).find(ends_value).unwrap_or(rest.len());
            self.read += length;
            // Brackets may also enclose a list of error messages, so a sentence is not taken for a value.
            if self.sensitivity == Sensitivity::Password || !is_sentence(&rest[..length]) {
                return Some(trimmed(self.text, at..at + length));
            }
        }
        self.word_in_sentence(at)
    }

    /// The word after a colon in a message. `invalid password: hunter2` reveals a secret, but `failed to get token:
    /// connection refused` does not, so an ordinary word is less suspect.
    fn word_in_sentence(&mut self, at: usize) -> Option<Range<usize>> {
        let mut range = self.word_in_line(at);
        if self.text[self.name.clone()].to_ascii_lowercase().ends_with("authorization")
            && self.rest(range.end).starts_with(' ')
        {
            let credential = self.word_in_line(range.end + 1);
            range = if looks_generated(&self.text[credential.clone()]) { credential } else { range };
        }
        let word = &self.text[range.clone()];
        let is_last = self.rest(range.end).is_empty();
        let is_words = word.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-./'\"".contains(&byte));
        let is_comment = self.starts_line() && is_last;
        if word.ends_with(':') || is_words && !is_comment || word.len() == 3 && word.parse::<u16>().is_ok() {
            self.limit_to(Sensitivity::Possible);
        }
        // A message names the Secret that holds a token as often as it shows a token.
        if self.sensitivity == Sensitivity::Credential && word.contains(['-', '/']) && !is_comment {
            self.limit_to(Sensitivity::Likely);
        }
        Some(range)
    }

    /// The value after a space: `requirepass x` on its own line, SQL's `PASSWORD 'x'`, or a generated token after its
    /// name.
    fn after_blank(&mut self, at: usize) -> Option<Range<usize>> {
        let name = &self.text[self.name.clone()];
        if name.starts_with('-') && name.len() > 1 || self.prefix().ends_with('/') || self.rest(at).starts_with('-') {
            return None;
        }
        if self.rest(at).starts_with("is ") && self.sensitivity >= Sensitivity::Credential {
            self.limit_to(Sensitivity::Possible);
            return Some(self.word_in_line(at + "is ".len()));
        }

        let inner = self.quoted(at);
        let is_quoted = inner.is_some();
        let range = inner.unwrap_or_else(|| self.word_in_line(at));
        let after = self.rest(range.end).trim_start_matches(['"', '\'', ';', ' ', '\t']);
        let is_directive =
            self.starts_line() && !self.prefix().contains('#') && (after.is_empty() || after.starts_with('#'));
        // By itself, `token expired` is a message.
        let is_message = self.line.len() == self.text.len() && is_among(&name.to_ascii_lowercase(), "token password");
        // A word that ends with a full stop is the last line of a wrapped sentence.
        let value = &self.text[range.clone()];
        let is_message = is_message || !is_quoted && value.ends_with('.') && !looks_generated(value);
        let is_header = self.prefix().contains("_header ") || self.prefix().contains("-header ");
        match self.sensitivity {
            Sensitivity::Password if is_quoted => {}
            Sensitivity::Password | Sensitivity::Credential if is_directive && !is_message || is_header => {}
            Sensitivity::Password | Sensitivity::Credential => self.limit_to(Sensitivity::Possible),
            _ if is_directive
                || is_header
                || name == "AUTH"
                || is_quoted && self.rest(range.end).starts_with("\";") =>
            {
                self.limit_to(Sensitivity::Possible)
            }
            _ => return None,
        }
        Some(range)
    }
}

/// The offset of the first separator that is followed by `name=`. Any other separator is part of the value.
fn next_setting(value: &str, separators: &[char], is_wanted: impl Fn(&str) -> bool) -> Option<usize> {
    const LONGEST_NAME: usize = 64;
    value.match_indices(separators).map(|(at, _)| at).find(|at| {
        let rest = &value[at + 1..];
        let rest = rest.strip_prefix("amp;").unwrap_or(rest);
        let is_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.- ".contains(byte);
        let (name, after) = rest.split_at(rest.bytes().take(LONGEST_NAME).take_while(is_of_name).count());
        // Base64 can end in `=` too, so the next setting must have a value.
        let has_value = after.strip_prefix('=').is_some_and(|value| !value.is_empty() && !value.starts_with('='));
        has_value && !name.is_empty() && !looks_generated(name) && is_wanted(name.trim_start())
    })
}
