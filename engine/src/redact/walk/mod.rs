//! Goes through an object once: checks that it is JSON, finds its identity, and lists the strings to replace.

mod secrets;

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::Redactor;
use super::memo::{self, Memo, Novel, PREFIX, Secret};
use super::text::Arguments;
use crate::Name;
use crate::object::json::scanner::{InvalidJson, Scanner, Token};
use crate::object::{Header, stem};

/// `serde_json`'s limit, so that every stored object can be parsed.
const MAX_DEPTH: usize = 127;
/// Copying and comparing this many bytes costs about as much as reading one value.
const BYTES_PER_VALUE: usize = 256;

/// The kinds that have secrets in places of their own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Class {
    Ordinary,
    Secret,
    OAuthToken,
    OAuthClient,
}

impl Class {
    fn of(kind: &str) -> Class {
        match kind {
            "Secret" => Class::Secret,
            "OAuthClient" => Class::OAuthClient,
            _ if kind.contains("OAuth") && kind.ends_with("Token") => Class::OAuthToken,
            _ => Class::Ordinary,
        }
    }
}

pub(super) struct Walked {
    /// How much of the text the object takes.
    pub length: usize,
    pub has_line_break: bool,
    /// `None` if one of its fields comes twice or is not a string.
    pub head: Option<Header>,
    /// In the order of their places.
    pub secrets: Vec<Secret>,
}

/// Walks the object that `text` starts with.
pub(super) fn walk(redactor: &Redactor, text: &str) -> Result<Walked, InvalidJson> {
    let (walked, kind) = walk_as(Class::Ordinary, redactor, text)?;
    // The kind may come last.
    match Class::of(&kind) {
        Class::Ordinary => Ok(walked),
        class => walk_as(class, redactor, text).map(|(walked, _)| walked),
    }
}

/// Walks the JSON value that a part of a string starts with. Gives how far it read, and the secrets if it was valid.
pub(super) fn embedded(redactor: &Redactor, text: &str, nesting: usize) -> (usize, Option<Vec<Secret>>) {
    let mut walk = Walk { nesting, ..Walk::new(Class::Ordinary, redactor, None, text) };
    let is_valid = walk.value(0, Reading::Values).is_ok();
    (walk.scanner.position, is_valid.then(|| in_order(walk.secrets)))
}

/// Of several for one place, keeps the last.
fn in_order(mut secrets: Vec<Secret>) -> Vec<Secret> {
    secrets.reverse();
    secrets.sort_by_key(|(range, _)| range.start);
    secrets.dedup_by_key(|(range, _)| range.start);
    secrets
}

fn walk_as(class: Class, redactor: &Redactor, text: &str) -> Result<(Walked, Name), InvalidJson> {
    memo::with(redactor.memo_bytes, |memo| {
        let mut walk = Walk::new(class, redactor, Some(memo), text);
        walk.map(walk.hasher.hash_one(class), Reading::Identity)?;
        let Walk { scanner, head, is_head_plain, secrets, novel, .. } = walk;
        let secrets = in_order(secrets);
        // With a line break in it, a part could not be passed over unseen.
        if !scanner.has_line_break {
            memo.remember(text.as_bytes(), &novel, &secrets);
        }
        let (kind, head) = (head.kind.clone(), is_head_plain.then_some(head));
        Ok((Walked { length: scanner.position, has_line_break: scanner.has_line_break, head, secrets }, kind))
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    /// The object itself, and its `metadata`.
    Identity,
    Values,
    /// `fieldsV1` has field names only, and is nearly half of a typical object.
    Syntax,
}

struct Walk<'a, 'text> {
    redactor: &'a Redactor,
    class: Class,
    /// `None` inside a string, where the path does not say all that the secrets depend on.
    memo: Option<&'a Memo>,
    /// How many strings the text is inside.
    nesting: usize,
    scanner: Scanner<'text>,
    hasher: FixedState,
    /// Field names, and an empty one for a place in a list.
    path: Vec<Cow<'text, str>>,
    head: Header,
    /// A bit for each field of the head that has come.
    head_fields: u8,
    is_head_plain: bool,
    /// A later one for a place wins.
    secrets: Vec<Secret>,
    novel: Vec<Novel>,
    /// A hash of the start of the object's name, once that has come. It keeps the parts of unlike objects apart.
    family: u64,
    /// How many values have been read.
    effort: usize,
}

/// The fields of one map that decide about each other.
#[derive(Default)]
struct Siblings<'text> {
    kind: Option<Token<'text>>,
    /// The places of `data` and `binaryData`.
    data: Vec<Range<usize>>,
    name: Option<Token<'text>>,
    /// Stands for the name in a parameter that has none.
    key: Option<Token<'text>>,
    values: Vec<Token<'text>>,
}

impl<'a, 'text> Walk<'a, 'text> {
    fn new(class: Class, redactor: &'a Redactor, memo: Option<&'a Memo>, text: &'text str) -> Self {
        Walk {
            redactor,
            class,
            memo,
            nesting: 0,
            scanner: Scanner::new(text),
            hasher: FixedState::with_seed(redactor.fingerprint),
            path: Vec::with_capacity(16),
            head: Header::default(),
            head_fields: 0,
            is_head_plain: true,
            secrets: Vec::new(),
            novel: Vec::with_capacity(16),
            family: 0,
            effort: 0,
        }
    }

    /// The field name `up` steps above the current value, or `""`.
    fn field(&self, up: usize) -> &str {
        self.path.len().checked_sub(up + 1).map_or("", |index| &self.path[index])
    }

    /// Returns the value if it is a string or a number, since whether it is a secret can depend on its neighbours.
    #[inline(always)]
    fn value(&mut self, parent: u64, reading: Reading) -> Result<Option<Token<'text>>, InvalidJson> {
        self.effort += 1;
        match self.scanner.peek() {
            b'"' => {
                let text = self.scanner.string()?;
                if reading != Reading::Syntax {
                    self.check(&text);
                }
                Ok(Some(text))
            }
            b'{' | b'[' if self.path.len() >= MAX_DEPTH => Err(InvalidJson),
            b'{' if self.scanner.rest().starts_with(b"{}") => {
                self.scanner.position += 2;
                Ok(None)
            }
            b'{' | b'[' => self.container(parent, reading).map(|()| None),
            b'0'..=b'9' if reading != Reading::Syntax => self.number().map(Some),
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

    fn container(&mut self, parent: u64, reading: Reading) -> Result<(), InvalidJson> {
        let (text, start, effort) = (self.scanner.bytes(), self.scanner.position, self.effort);
        let path = self.hasher.hash_one((parent, self.field(0), text[start]));
        let prefix = text[start..].first_chunk::<PREFIX>().filter(|_| reading != Reading::Identity);
        let key = prefix.map(|prefix| self.hasher.hash_one((path, self.family, prefix)));
        if let Some(length) = key.and_then(|key| self.memo?.recall(key, text, start, &mut self.secrets)) {
            self.scanner.position += length;
            return Ok(());
        }
        if text[start] == b'{' { self.map(path, reading) } else { self.list(path, reading) }?;
        let range = start..self.scanner.position;
        if let Some(key) = key.filter(|_| (PREFIX..(self.effort - effort) * BYTES_PER_VALUE).contains(&range.len())) {
            self.novel.push(Novel { key, range });
        }
        Ok(())
    }

    /// In a list of arguments, `--password` makes the next item a secret.
    fn list(&mut self, path: u64, reading: Reading) -> Result<(), InvalidJson> {
        self.scanner.expect(b'[')?;
        if self.scanner.take(b']') {
            return Ok(());
        }
        self.path.push(Cow::Borrowed(""));
        let mut arguments = Arguments::default();
        loop {
            match self.value(path, reading)?.filter(|_| reading == Reading::Values) {
                Some(item) => self.check_argument(&mut arguments, &item),
                None => arguments = Arguments::default(),
            }
            if !self.scanner.take(b',') {
                self.path.pop();
                return self.scanner.expect(b']');
            }
        }
    }

    fn map(&mut self, path: u64, reading: Reading) -> Result<(), InvalidJson> {
        self.scanner.expect(b'{')?;
        let mut siblings = Siblings::default();
        let mut has_more = self.scanner.peek() != b'}';
        while has_more {
            let key = self.scanner.string()?.value;
            self.scanner.expect(b':')?;
            let inner = match (reading, &*key) {
                (Reading::Syntax, _) => Reading::Syntax,
                (Reading::Identity, "metadata") if self.path.is_empty() && self.scanner.peek() == b'{' => {
                    Reading::Identity
                }
                (_, "fieldsV1") if self.field(1) == "managedFields" => Reading::Syntax,
                _ => Reading::Values,
            };
            // A status is much the same in all objects of a kind.
            if self.path.is_empty() && key == "status" {
                self.family = 0;
            }
            self.path.push(key);
            let start = self.scanner.position;
            let text = self.value(path, inner)?;
            if reading == Reading::Identity {
                self.note_identity(text.as_ref().filter(|text| self.is_string(text)), inner);
            }
            match self.path.pop().as_deref() {
                _ if reading == Reading::Syntax => {}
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

    fn note_identity(&mut self, text: Option<&Token>, inner: Reading) {
        let (head, depth) = (&mut self.head, self.path.len());
        let (bit, field) = match (depth, &*self.path[depth - 1]) {
            (1, "metadata") => (0, None),
            (1, "apiVersion") => (1, Some(&mut head.api_version)),
            (1, "kind") => (2, Some(&mut head.kind)),
            (2, "namespace") => (3, Some(&mut head.metadata.namespace)),
            (2, "name") => (4, Some(&mut head.metadata.name)),
            (2, "uid") => (5, Some(&mut head.metadata.uid)),
            (2, "resourceVersion") => (6, Some(&mut head.metadata.resource_version)),
            _ => return,
        };
        let is_as_usual = if field.is_some() { text.is_some() } else { inner == Reading::Identity };
        let is_redacted = text.zip(self.secrets.last()).is_some_and(|(text, (range, _))| text.range == *range);
        self.is_head_plain &= is_as_usual && !is_redacted && self.head_fields & (1 << bit) == 0;
        self.head_fields |= 1 << bit;
        if let Some((field, text)) = field.zip(text) {
            *field = Name::new(&text.value);
        }
        if let (4, Some(name)) = (bit, text) {
            self.family = self.hasher.hash_one(stem(&name.value));
        }
    }

    fn is_string(&self, text: &Token) -> bool {
        self.scanner.bytes()[text.range.start] == b'"'
    }
}
