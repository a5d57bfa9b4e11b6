//! Goes through an object once to check that it is JSON, to read its header, and to list the values to replace.

mod secrets;

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::Redactor;
use super::cache::{self, NewPart, PREFIX, PartCache, Secret};
use super::text::Arguments;
use crate::Name;
use crate::object::json::scanner::{InvalidJson, Scanner, Token};
use crate::object::{Header, stem};

/// This is `serde_json`'s limit, so every object that is stored can also be parsed.
const MAX_DEPTH: usize = 127;
/// Copying and comparing this many bytes costs about as much as scanning one value. A part with fewer values than that
/// is not worth caching.
const BYTES_PER_VALUE: usize = 256;

/// Sets apart the kinds that keep secrets in fields of their own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum SecretLayout {
    Ordinary,
    Secret,
    OAuthToken,
    OAuthClient,
}

impl SecretLayout {
    fn of(kind: &str) -> SecretLayout {
        match kind {
            "Secret" => SecretLayout::Secret,
            "OAuthClient" => SecretLayout::OAuthClient,
            _ if kind.contains("OAuth") && kind.ends_with("Token") => SecretLayout::OAuthToken,
            _ => SecretLayout::Ordinary,
        }
    }
}

pub(super) struct WalkResult {
    /// The length of the object, which may be followed by other text.
    pub length: usize,
    pub has_line_break: bool,
    /// `None` if one of the header's fields is repeated, redacted or not a string. The caller must then parse it.
    pub header: Option<Header>,
    /// The values to replace, in the order of the text.
    pub secrets: Vec<Secret>,
}

/// Walks the object that `text` starts with.
pub(super) fn walk(redactor: &Redactor, text: &str) -> Result<WalkResult, InvalidJson> {
    let (walked, kind) = walk_as(SecretLayout::Ordinary, redactor, text)?;
    // The kind may be the last field, so an object of a special kind is walked a second time.
    match SecretLayout::of(&kind) {
        SecretLayout::Ordinary => Ok(walked),
        layout => walk_as(layout, redactor, text).map(|(walked, _)| walked),
    }
}

/// Walks JSON that is embedded in a string, starting at the start of `text`. Returns how many bytes it read, and the
/// secrets if the JSON was valid.
pub(super) fn embedded(redactor: &Redactor, text: &str, nesting: usize) -> (usize, Option<Vec<Secret>>) {
    let mut walk = Walk { nesting, ..Walk::new(SecretLayout::Ordinary, redactor, None, text) };
    let is_valid = walk.value(0, Focus::Values).is_ok();
    (walk.scanner.position, is_valid.then(|| in_order(walk.secrets)))
}

/// Sorts the secrets by position. Of several for the same value, it keeps the last.
fn in_order(mut secrets: Vec<Secret>) -> Vec<Secret> {
    secrets.reverse();
    secrets.sort_by_key(|(range, _)| range.start);
    secrets.dedup_by_key(|(range, _)| range.start);
    secrets
}

fn walk_as(layout: SecretLayout, redactor: &Redactor, text: &str) -> Result<(WalkResult, Name), InvalidJson> {
    cache::with(redactor.cache_bytes, |cache| {
        let mut walk = Walk::new(layout, redactor, Some(cache), text);
        walk.map(walk.hasher.hash_one(layout), Focus::Header)?;
        let Walk { scanner, header, is_header_usable, secrets, new_parts, .. } = walk;
        let secrets = in_order(secrets);
        // A cached part is skipped without being scanned, so a line break inside it would go unnoticed.
        if !scanner.has_line_break {
            cache.insert(text.as_bytes(), &new_parts, &secrets);
        }
        let kind = header.kind.clone();
        let header = is_header_usable.then_some(header);
        Ok((WalkResult { length: scanner.position, has_line_break: scanner.has_line_break, header, secrets }, kind))
    })
}

/// What the walk looks for in the current map or list.
#[derive(Clone, Copy, PartialEq)]
enum Focus {
    /// The header's fields as well as secrets. This applies to the object itself and to its `metadata`.
    Header,
    /// Secrets.
    Values,
    /// Only that it is valid JSON. This applies to `fieldsV1`, which has no values and is nearly half of a typical
    /// object.
    Syntax,
}

struct Walk<'a, 'text> {
    redactor: &'a Redactor,
    layout: SecretLayout,
    /// `None` for JSON inside a string, whose secrets depend on more than its path and its bytes.
    cache: Option<&'a PartCache>,
    /// How many levels of strings the text is embedded in.
    nesting: usize,
    scanner: Scanner<'text>,
    hasher: FixedState,
    /// The field names that lead to the current value. An empty name stands for a list item.
    path: Vec<Cow<'text, str>>,
    header: Header,
    /// One bit for each field of the header that has been seen.
    seen_header_fields: u8,
    is_header_usable: bool,
    /// If a value is listed twice, the later replacement wins.
    secrets: Vec<Secret>,
    new_parts: Vec<NewPart>,
    /// A hash of the object's name without its generated suffix, once the name has been seen. It is part of each cache
    /// key, so that unrelated objects do not evict each other's parts.
    name_hash: u64,
    /// The work done so far, counted in values scanned.
    effort: usize,
}

/// The fields of one map that decide whether another field of that map is a secret.
#[derive(Default)]
struct Siblings<'text> {
    kind: Option<Token<'text>>,
    /// The ranges of `data` and `binaryData`.
    data: Vec<Range<usize>>,
    name: Option<Token<'text>>,
    /// The `key` or `path` of a parameter, which is used if it has no `name`.
    key: Option<Token<'text>>,
    values: Vec<Token<'text>>,
}

impl<'a, 'text> Walk<'a, 'text> {
    fn new(layout: SecretLayout, redactor: &'a Redactor, cache: Option<&'a PartCache>, text: &'text str) -> Self {
        Walk {
            redactor,
            layout,
            cache,
            nesting: 0,
            scanner: Scanner::new(text),
            hasher: FixedState::with_seed(redactor.fingerprint),
            path: Vec::with_capacity(16),
            header: Header::default(),
            seen_header_fields: 0,
            is_header_usable: true,
            secrets: Vec::new(),
            new_parts: Vec::with_capacity(16),
            name_hash: 0,
            effort: 0,
        }
    }

    /// The field name `up` steps above the current value, or `""`.
    fn field(&self, up: usize) -> &str {
        self.path.len().checked_sub(up + 1).map_or("", |index| &self.path[index])
    }

    /// Walks one value. A string or a number is returned, because whether it is a secret can depend on its neighbours.
    #[inline(always)]
    fn value(&mut self, parent: u64, focus: Focus) -> Result<Option<Token<'text>>, InvalidJson> {
        self.effort += 1;
        match self.scanner.peek() {
            b'"' => {
                let text = self.scanner.string()?;
                if focus != Focus::Syntax {
                    self.check(&text);
                }
                Ok(Some(text))
            }
            b'{' | b'[' if self.path.len() >= MAX_DEPTH => Err(InvalidJson),
            b'{' if self.scanner.rest().starts_with(b"{}") => {
                self.scanner.position += 2;
                Ok(None)
            }
            b'{' | b'[' => self.container(parent, focus).map(|()| None),
            b'0'..=b'9' if focus != Focus::Syntax => self.number().map(Some),
            _ => self.scanner.scalar().map(|()| None),
        }
    }

    fn number(&mut self) -> Result<Token<'text>, InvalidJson> {
        let start = self.scanner.position;
        self.scanner.scalar()?;
        let range = start..self.scanner.position;
        let number = Token { value: self.scanner.slice(range.clone()).into(), range };
        self.check_number(&number);
        Ok(number)
    }

    /// Walks a map or a list, or skips it if the cache has the same bytes at the same path.
    fn container(&mut self, parent: u64, focus: Focus) -> Result<(), InvalidJson> {
        let text = self.scanner.bytes();
        let start = self.scanner.position;
        let effort_before = self.effort;
        let path = self.hasher.hash_one((parent, self.field(0), text[start]));
        let prefix = text[start..].first_chunk::<PREFIX>().filter(|_| focus != Focus::Header);
        let key = prefix.map(|prefix| self.hasher.hash_one((path, self.name_hash, prefix)));
        if let Some(length) = key.and_then(|key| self.cache?.lookup(key, text, start, &mut self.secrets)) {
            self.scanner.position += length;
            return Ok(());
        }

        if text[start] == b'{' {
            self.map(path, focus)?;
        } else {
            self.list(path, focus)?;
        }

        let range = start..self.scanner.position;
        let longest_worth_caching = (self.effort - effort_before) * BYTES_PER_VALUE;
        if let Some(key) = key
            && (PREFIX..longest_worth_caching).contains(&range.len())
        {
            self.new_parts.push(NewPart { key, range });
        }
        Ok(())
    }

    /// Walks a list. It reads the items as a command's arguments, so that `--password` makes the next item a secret.
    fn list(&mut self, path: u64, focus: Focus) -> Result<(), InvalidJson> {
        self.scanner.expect(b'[')?;
        if self.scanner.take(b']') {
            return Ok(());
        }
        self.path.push(Cow::Borrowed(""));
        let mut arguments = Arguments::default();
        loop {
            match self.value(path, focus)?.filter(|_| focus == Focus::Values) {
                Some(item) => self.check_argument(&mut arguments, &item),
                None => arguments = Arguments::default(),
            }
            if !self.scanner.take(b',') {
                self.path.pop();
                return self.scanner.expect(b']');
            }
        }
    }

    fn map(&mut self, path: u64, focus: Focus) -> Result<(), InvalidJson> {
        self.scanner.expect(b'{')?;
        let mut siblings = Siblings::default();
        let mut has_more = self.scanner.peek() != b'}';
        while has_more {
            let key = self.scanner.string()?.value;
            self.scanner.expect(b':')?;
            let inner = match (focus, &*key) {
                (Focus::Syntax, _) => Focus::Syntax,
                (Focus::Header, "metadata") if self.path.is_empty() && self.scanner.peek() == b'{' => Focus::Header,
                (_, "fieldsV1") if self.field(1) == "managedFields" => Focus::Syntax,
                _ => Focus::Values,
            };
            // All objects of a kind have a similar status, so they share its cache entries.
            if self.path.is_empty() && key == "status" {
                self.name_hash = 0;
            }

            self.path.push(key);
            let start = self.scanner.position;
            let text = self.value(path, inner)?;
            if focus == Focus::Header {
                self.read_header_field(text.as_ref().filter(|text| self.is_string(text)), inner);
            }
            match self.path.pop().as_deref() {
                _ if focus == Focus::Syntax => {}
                Some("kind") => siblings.kind = text,
                Some("data" | "binaryData") => siblings.data.push(start..self.scanner.position),
                Some("name") => siblings.name = text,
                Some("key" | "path") => siblings.key = text,
                Some("value" | "default") => siblings.values.extend(text),
                _ => {}
            }
            has_more = self.scanner.take(b',');
        }

        if !siblings.values.is_empty() {
            self.check_pair(&siblings);
        }
        if !siblings.data.is_empty() {
            self.check_data(&siblings);
        }
        self.scanner.expect(b'}')
    }

    /// Copies the current field into the header if it belongs there.
    fn read_header_field(&mut self, text: Option<&Token>, inner: Focus) {
        const NAME_BIT: u8 = 4;
        let header = &mut self.header;
        let depth = self.path.len();
        let (bit, field) = match (depth, &*self.path[depth - 1]) {
            (1, "metadata") => (0, None),
            (1, "apiVersion") => (1, Some(&mut header.api_version)),
            (1, "kind") => (2, Some(&mut header.kind)),
            (2, "namespace") => (3, Some(&mut header.metadata.namespace)),
            (2, "name") => (NAME_BIT, Some(&mut header.metadata.name)),
            (2, "uid") => (5, Some(&mut header.metadata.uid)),
            (2, "resourceVersion") => (6, Some(&mut header.metadata.resource_version)),
            _ => return,
        };

        let has_expected_type = if field.is_some() { text.is_some() } else { inner == Focus::Header };
        let is_redacted = text.zip(self.secrets.last()).is_some_and(|(text, (range, _))| text.range == *range);
        self.is_header_usable &= has_expected_type && !is_redacted && self.seen_header_fields & (1 << bit) == 0;
        self.seen_header_fields |= 1 << bit;
        if let Some((field, text)) = field.zip(text) {
            *field = Name::new(&text.value);
        }
        if let Some(name) = text
            && bit == NAME_BIT
        {
            self.name_hash = self.hasher.hash_one(stem(&name.value));
        }
    }

    fn is_string(&self, text: &Token) -> bool {
        self.scanner.bytes()[text.range.start] == b'"'
    }
}
