//! Decides which values of an object are secrets: by their path, by their name, or by the fields beside them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{SecretLayout, Siblings, Walk};
use crate::object::json::scanner::{Scanner, Token};
use crate::redact::names::{Sensitivity, holds_only_secrets, is_among, is_copy_of_object, words};
use crate::redact::text::{self, Arguments};
use crate::redact::{HASHED_PREFIX, pattern};
use crate::rules::openshift::facts::{UNHASHED_KEYS, UNHASHED_NAMESPACE, UNHASHED_VARIABLE};

/// Searching this many bytes of a string costs about as much as reading one value.
const SEARCHED_BYTES_PER_VALUE: usize = 128;

impl Walk<'_, '_> {
    /// The name of the field that holds the map or list around the current value.
    fn parent(&self) -> &str {
        if self.field(1).is_empty() { self.field(2) } else { self.field(1) }
    }

    fn sensitivity(&self) -> Sensitivity {
        match (self.parent(), self.field(0)) {
            // An ExternalSecret lists the keys of the Secret that it makes.
            ("data", "secretKey") if self.field(1).is_empty() => Sensitivity::Possible,
            (parent, name) => Sensitivity::of_field(parent, name),
        }
    }

    /// Whether the current path always holds a secret, whatever the value looks like.
    fn is_secret_path(&self) -> bool {
        let name = self.field(0);
        match (self.field(1), name) {
            ("data", _) if self.layout == SecretLayout::Secret => true,
            ("annotations", _) => is_copy_of_object(name),
            // These are the files, units and disk keys of a MachineConfig, and of Ignition wherever it is embedded.
            ("contents" | "keyFile", "source" | "inline") => true,
            (_, "source") if self.field(2) == "append" => true,
            ("metadata", "name" | "selfLink") => self.layout == SecretLayout::OAuthToken,
            (parent, _) if self.layout == SecretLayout::OAuthClient => {
                name == "secret" || parent == "additionalSecrets"
            }
            // These are the webhook triggers of a BuildConfig.
            ("generic" | "github" | "gitlab" | "bitbucket", "secret") => true,
            (parent, _) => holds_only_secrets(parent),
        }
    }

    fn hashes_values(&self) -> bool {
        self.redactor.settings.hashes_values() && self.nesting == 0
    }

    /// Whether the current value is an environment variable in one of the forms that charts use: `env: {A: x}`, `env:
    /// {A: {value: x}}` or `env: {secret: {A: x}}`. [`Self::check_pair`] handles a list of names and values.
    fn is_in_environment(&self) -> bool {
        // Under `properties`, a CRD's schema only describes such a field.
        let holds_variables = |up: usize| is_environment(self.field(up)) && self.field(up + 1) != "properties";
        holds_variables(1) || !self.field(1).is_empty() && holds_variables(2)
    }

    /// Whether a string contains environment variables or a ConfigMap. A patch, a manifest or a chart's values may be a
    /// template that no parser accepts, so such a string is hashed as a whole.
    fn is_text_with_values(&self, text: &str) -> bool {
        static VARIABLES: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?m: ^ | [{,-] ) [\ "]* (?: env | \w+Env ) (?: s | ironment )? _? (?i: vars | variables )? "? : \ * [\[{|\r\n]"#,
            )
        });
        static CONFIG_MAP: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\bkind "? : \ * ["']? ConfigMap\b"#));
        is_environment(self.field(0)) && text.contains('\n')
            || VARIABLES.is_match(text.as_bytes())
            || CONFIG_MAP.is_match(text.as_bytes())
                && ["data:", "Data:", "data\"", "Data\""].iter().any(|key| text.contains(key))
    }

    /// Redacts a string as a whole, or else the secrets inside it.
    pub(super) fn check(&mut self, text: &Token) {
        if text.value.is_empty() {
            return;
        }
        self.effort += text.value.len() / SEARCHED_BYTES_PER_VALUE;
        if self.hashes_values() && (self.is_in_environment() || self.is_text_with_values(&text.value)) {
            self.hash(text);
        } else if self.is_secret_path() {
            self.mark(text);
        } else if !self.mark_if_hidden(self.sensitivity(), text)
            && let Cow::Owned(redacted) = text::redact(self.redactor, &text.value, self.nesting)
        {
            self.replace(text, redacted);
        }
    }

    pub(super) fn check_number(&mut self, number: &Token) {
        /// Shorter numbers are switches and counts, and a mark would turn them into strings.
        const SHORTEST_SECRET: usize = 4;
        if self.hashes_values() && self.is_in_environment() {
            self.hash(number);
        } else if number.value.len() >= SHORTEST_SECRET && self.sensitivity() >= Sensitivity::Likely {
            self.mark_if_hidden(self.sensitivity(), number);
        }
    }

    pub(super) fn check_argument(&mut self, arguments: &mut Arguments, item: &Token) {
        match arguments.secret_in(&item.value) {
            Some(0) => self.mark(item),
            Some(start) => {
                let marked = format!("{}{}", &item.value[..start], self.redactor.mark(&item.value[start..]));
                self.replace(item, text::redact(self.redactor, &marked, self.nesting).into_owned());
            }
            None => {}
        }
    }

    /// Checks a `name` and `value` pair, such as a variable, a header or a parameter. The name decides about the value.
    pub(super) fn check_pair(&mut self, Siblings { name, key, values, .. }: &Siblings) {
        let Some(name) = name.as_ref().or(key.as_ref()) else { return };
        let list = if self.field(0).is_empty() { self.field(1) } else { self.field(0) };
        let is_hashed = self.hashes_values() && is_environment(list) && name.value != UNHASHED_VARIABLE;
        let sensitivity = Sensitivity::of_field(list, &name.value);
        for value in values {
            if is_hashed {
                self.hash(value);
            } else {
                self.mark_if_hidden(sensitivity, value);
            }
        }
    }

    /// Checks the data of a Secret or a ConfigMap. One may be embedded anywhere in another object, and its kind may
    /// come after its data, so this runs at the end of each map that has `data`.
    pub(super) fn check_data(&mut self, Siblings { kind, data, .. }: &Siblings) {
        let kind = kind.as_ref().map_or("", |kind| &kind.value);
        if kind != "Secret" && !(kind == "ConfigMap" && self.hashes_values()) {
            return;
        }
        let is_read_by_rules = self.path.is_empty() && self.header.metadata.namespace == UNHASHED_NAMESPACE;
        // Whether the data is secret depends on the `kind` beside it, so the data must not be cached by itself.
        let outside = self.new_parts.partition_point(|part| part.range.end <= data[0].start);
        self.new_parts.truncate(outside);
        for range in data {
            for (key, value) in self.strings_of_map(range.clone()) {
                if kind == "Secret" {
                    self.mark(&value);
                } else if !(is_read_by_rules && UNHASHED_KEYS.contains(&&*key)) {
                    self.hash(&value);
                }
            }
        }
    }

    /// Marks the whole value if its name and its content make it a secret, and returns whether it did.
    ///
    /// Redacting twice must change nothing, so the value is also tested with the secrets inside it already replaced.
    #[inline]
    fn mark_if_hidden(&mut self, sensitivity: Sensitivity, text: &Token) -> bool {
        if sensitivity == Sensitivity::None {
            return false;
        }
        let is_hidden = sensitivity.hides(&text.value)
            || sensitivity > Sensitivity::Possible
                && matches!(text::redact(self.redactor, &text.value, self.nesting), Cow::Owned(it) if sensitivity.hides(&it));
        if is_hidden {
            self.mark(text);
        }
        is_hidden
    }

    fn mark(&mut self, text: &Token) {
        // In embedded JSON, the hash covers the characters as they are written there, including escapes.
        let secret = if self.nesting > 0 && self.is_string(text) {
            self.scanner.slice(text.range.start + 1..text.range.end - 1)
        } else {
            &text.value
        };
        self.replace(text, self.redactor.mark(secret));
    }

    fn hash(&mut self, text: &Token) {
        self.replace(text, self.redactor.mark_as(HASHED_PREFIX, &text.value));
    }

    fn replace(&mut self, text: &Token, replacement: String) {
        if replacement != text.value && !text.value.is_empty() {
            self.secrets.push((text.range.clone(), replacement));
        }
    }
}

impl<'text> Walk<'_, 'text> {
    /// The keys and string values of a map that was already walked. It stops at the first value that is a map or a
    /// list.
    fn strings_of_map(&self, range: Range<usize>) -> Vec<(Cow<'text, str>, Token<'text>)> {
        let mut scanner = Scanner::new(self.scanner.slice(0..range.end));
        scanner.position = range.start;
        let mut strings = Vec::new();
        let mut has_more = scanner.take(b'{');
        while has_more
            && let Ok(key) = scanner.string()
            && scanner.take(b':')
        {
            match scanner.peek() {
                b'"' => strings.extend(scanner.string().ok().map(|value| (key.value, value))),
                b'{' | b'[' => break,
                _ => _ = scanner.scalar(),
            }
            has_more = scanner.take(b',');
        }
        strings
    }
}

/// Whether a field holds environment variables: `env`, or a name such as `extraEnv` or `env_vars`.
fn is_environment(field: &str) -> bool {
    let last = words(field).map(str::to_ascii_lowercase).filter(|word| !is_among(word, "vars variables")).last();
    last.is_some_and(|word| is_among(&word, "env envs environment envvars"))
}
