//! Finds secrets inside a string: in URLs, key blocks, tokens, flags and embedded configuration.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::Engine as _;
use regex::{Captures, Regex};

use super::names::is_secret_setting;
use super::{MARK, MARK_OPENS, Redactor, pattern};

/// Shapes that are secrets wherever they stand. The one group that takes part in a match is the secret.
static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x)
          ://[^\s/:@"']*: ([^\s/"']+) @
        | ( -----BEGIN[\ A-Z0-9]*PRIVATE\ KEY[\ A-Z]*----- (?s:.*?) (?:-----END[\ A-Z0-9]*-----|\z) )
        | ( eyJ[A-Za-z0-9_-]{8,} \. [A-Za-z0-9_-]{8,} \. [A-Za-z0-9_-]* )
        | ( sha256~[A-Za-z0-9_-]{20,} )
        | (?:Bearer|Authorization:\ Basic) \ ([A-Za-z0-9._~+/=-]{16,})"#,
    )
});

/// Any PEM text in base64 starts like this.
static ENCODED_PEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"LS0tLS1CRUdJTi[A-Za-z0-9+/]+=*"));

/// `name=value` and `name: value`, quoted or not, as flags, query strings, YAML, JSON and properties have them.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x) (?: (?<sentence>[A-Za-z]\ ) | (?<slash>/) )? (?<name> [A-Za-z0-9_.-]* (?i-u:secret|pass|pwd|token|cred|key|auth|dsn) [A-Za-z0-9_.-]* )
        (?: \\?["'] [\ \t]* [:=] [\ \t]* | [\ \t]* = [\ \t]* | (?<colon>:[\ \t]+) | (?<go>:) )
        (?: \\"(?<escaped>[^"\\]*)\\" | "(?<double>(?:[^"\\\n]|\\.)*)" | '(?<single>[^'\n]*)' | (?<bare>[^\s"'&;{|>][^\s"'&;]*) )"#,
    )
});

/// A variable inside embedded JSON or YAML, or in Go's rendering of an object.
static NAMED_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x) (?i-u:name) "?: \s* "?(?<name>[A-Za-z0-9_.-]+)"? ,? \s* "? (?i-u:value) "?: [\ \t]*
        (?: "(?<double>(?:[^"\\\n]|\\.)*)" | '(?<single>[^'\n]*)' | (?<bare>[^\s"']+) )"#,
    )
});

/// Every pattern above needs one of these, and most strings have none.
static HINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"://[^/]*@|-----BEGIN|eyJ|sha256~|Bearer |LS0tLS1CRUdJTi|(?i-u:secret|pass|pwd|token|cred|key|auth|dsn)")
});

/// `field: Invalid value: ...`, as the API server words it.
static ECHO: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x) (?<name>[^\s:]*) :\ (?:Invalid|Unsupported|Duplicate)\ value:\ 
        (?: "(?<double>(?:[^"\\]|\\.)*)" | (?<object> [^\s"{]*(?:\ \{\})?\{ (?s:.*) ) )"#,
    )
});

pub(super) fn redact<'a>(redactor: &Redactor, text: &'a str) -> Cow<'a, str> {
    const SHORTEST: usize = "pwd=x".len();
    let mut text = Cow::Borrowed(text);
    for pattern in redactor.extra.patterns() {
        let found = pattern.captures_iter(&text).filter_map(|found| found.get(1).or(found.get(0)));
        let marks: Vec<_> = MARK.find_iter(&text).map(|mark| mark.range()).collect();
        let is_free = |found: &regex::Match| marks.iter().all(|m| m.end <= found.start() || found.end() <= m.start);
        let ranges: Vec<_> = found.filter(|found| !found.is_empty() && is_free(found)).map(|f| f.range()).collect();
        if let Some(redacted) = with_marks(redactor, &text, &ranges) {
            text = Cow::Owned(redacted);
        }
    }
    if text.len() < SHORTEST || !may_have_hint(text.as_bytes()) || !HINT.is_match(&text) {
        return text;
    }
    let mut replace = |pattern: &Regex, secret_in: for<'t> fn(&Captures<'t>) -> Option<regex::Match<'t>>| {
        let secrets = pattern.captures_iter(&text).filter_map(|found| secret_in(&found));
        let ranges: Vec<_> = secrets.filter(|s| !s.as_str().starts_with(MARK_OPENS)).map(|s| s.range()).collect();
        if let Some(redacted) = with_marks(redactor, &text, &ranges) {
            text = Cow::Owned(redacted);
        }
    };
    replace(&SHAPES, |found| found.iter().skip(1).flatten().next());
    replace(&ENCODED_PEM, |found| found.get(0).filter(|encoded| encodes_private_key(encoded.as_str())));
    replace(&NAMED_VALUE, assigned_secret);
    replace(&ASSIGNMENT, assigned_secret);
    text
}

/// Every pattern needs a sign, which a plain name lacks, and a letter or a mark that a time lacks. The loop has no early
/// end, so that it runs on many bytes at once.
fn may_have_hint(text: &[u8]) -> bool {
    let is_sign = |byte: u8| (byte == b':') | (byte == b'=') | (byte == b'~') | (byte == b' ') | (byte == b'J');
    let is_of_time = |byte: u8| (b'-'..=b':').contains(&byte) | (byte == b'T') | (byte == b'Z');
    let (has_sign, is_time) =
        text.iter().fold((false, true), |(sign, time), byte| (sign | is_sign(*byte), time & is_of_time(*byte)));
    has_sign && !is_time
}

fn with_marks(redactor: &Redactor, text: &str, secrets: &[std::ops::Range<usize>]) -> Option<String> {
    let (mut redacted, mut end) = (String::new(), 0);
    for secret in secrets {
        redacted.extend([&text[end..secret.start], &redactor.mark(&text[secret.clone()])]);
        end = secret.end;
    }
    (!secrets.is_empty()).then(|| redacted + &text[end..])
}

fn assigned_secret<'t>(found: &Captures<'t>) -> Option<regex::Match<'t>> {
    // With no space after the colon, only a quoted value is one: `token-minter:v1` is an image.
    let forms: &[&str] =
        if found.name("go").is_some() { &["double"] } else { &["escaped", "double", "single", "bare"] };
    let value = forms.iter().find_map(|form| found.name(form))?;
    // `failed to get token: connection refused` is an explanation rather than a token.
    let is_word = value.as_str().trim_end_matches([':', ',', '.']).bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_prose =
        found.name("sentence").is_some() && found.name("colon").is_some() && found.name("bare").is_some() && is_word;
    // `registry/token=mirror/token` maps one image path to another.
    let is_path = found.name("slash").is_some();
    (!is_prose && !is_path && is_secret_setting(&found["name"], value.as_str())).then_some(value)
}

fn encodes_private_key(encoded: &str) -> bool {
    let whole_groups = &encoded.trim_end_matches('=').as_bytes()[..encoded.trim_end_matches('=').len() / 4 * 4];
    let decoded = base64::engine::general_purpose::STANDARD.decode(whole_groups);
    decoded.is_ok_and(|pem| String::from_utf8_lossy(&pem).contains("PRIVATE KEY"))
}

/// Leaves out an object that an error echoes, and marks an echoed value whose field may be a secret.
pub(super) fn without_echo<'a>(redactor: &Redactor, message: &'a str) -> Cow<'a, str> {
    ECHO.replace_all(message, |found: &Captures| {
        let (whole, name) = (found.get_match(), &found["name"]);
        let lead = |value: regex::Match| &message[whole.start()..value.start()];
        match (found.name("object"), found.name("double")) {
            (Some(object), _) => {
                let explanation = object.as_str().rsplit_once('}').map_or("", |(_, rest)| rest);
                format!("{}{{…}}{}", lead(object), without_echo(redactor, explanation))
            }
            (_, Some(value))
                if name.ends_with(".value")
                    || value.as_str().contains('{')
                    || is_secret_setting(name, value.as_str()) =>
            {
                format!("{}{}\"", lead(value), redactor.mark(value.as_str()))
            }
            _ => whole.as_str().into(),
        }
    })
}
