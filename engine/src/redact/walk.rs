//! Visits every string of an object once, without building a tree, and lists those to replace.

use std::borrow::Cow;
use std::fmt::{self, Write};

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::Redactor;
use super::names::{is_copy_of_object, is_secret_field, is_secret_setting};

/// JSON pointers, each with the string to put there.
type Replacements = Vec<(String, String)>;

pub(super) fn find_secrets(redactor: &Redactor, kind: &str, json: &[u8]) -> serde_json::Result<Replacements> {
    let text = std::str::from_utf8(json)
        .map_err(|error| serde_json::Error::custom(format!("invalid UTF-8 at byte {}", error.valid_up_to())))?;
    let mut walk = Walk { redactor, kind, path: Vec::with_capacity(16), found: Vec::new() };
    (&mut walk).deserialize(&mut serde_json::Deserializer::from_str(text))?;
    Ok(walk.found)
}

enum Part<'de> {
    Field(Cow<'de, str>),
    Index(usize),
}

struct Walk<'a, 'de> {
    redactor: &'a Redactor,
    kind: &'a str,
    path: Vec<Part<'de>>,
    found: Replacements,
}

impl<'de> Walk<'_, 'de> {
    /// The field name `up` steps above the current value, or `""`.
    fn field(&self, up: usize) -> &str {
        match self.path.len().checked_sub(up + 1).map(|index| &self.path[index]) {
            Some(Part::Field(name)) => name,
            _ => "",
        }
    }

    fn replace(&mut self, original: &str, replacement: String) {
        if replacement == original {
            return;
        }
        let mut pointer = String::new();
        for part in &self.path {
            let _ = match part {
                Part::Field(name) => write!(pointer, "/{}", name.replace('~', "~0").replace('/', "~1")),
                Part::Index(index) => write!(pointer, "/{index}"),
            };
        }
        self.found.push((pointer, replacement));
    }

    fn mark_at(&mut self, part: Part<'de>, secret: &str) {
        self.path.push(part);
        self.replace(secret, self.redactor.mark(secret));
        self.path.pop();
    }

    fn is_secret(&self, value: &str) -> bool {
        let (name, parent, depth) = (self.field(0), self.field(1), self.path.len());
        let by_place = match (parent, name) {
            ("data" | "stringData", _) if self.kind == "Secret" => true,
            ("data" | "binaryData", _) if depth == 2 => is_secret_setting(name, value),
            ("annotations", _) => is_copy_of_object(name),
            // The files and units of a MachineConfig, and Ignition wherever it is embedded.
            ("contents", "source" | "inline") => true,
            (_, "source") if self.field(2) == "append" => true,
            ("metadata", "name" | "selfLink") => self.kind.contains("OAuth") && self.kind.ends_with("Token"),
            _ if self.kind == "OAuthClient" => name == "secret" || parent == "additionalSecrets",
            ("generic" | "github" | "gitlab" | "bitbucket", "secret") => true,
            _ => false,
        };
        !value.is_empty() && (by_place || is_secret_field(name, value))
    }

    fn check(&mut self, value: &str) {
        if self.is_secret(value) {
            self.replace(value, self.redactor.mark(value));
        } else if let Cow::Owned(redacted) = self.redactor.text(value) {
            self.replace(value, redacted);
        }
    }
}

/// Yields the value if it is a string, since whether it is a secret can depend on its neighbours.
impl<'de> DeserializeSeed<'de> for &mut Walk<'_, 'de> {
    type Value = Option<Cow<'de, str>>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Walk<'_, 'de> {
    type Value = Option<Cow<'de, str>>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_borrowed_str<E>(self, value: &'de str) -> Result<Self::Value, E> {
        self.check(value);
        Ok(Some(value.into()))
    }

    fn visit_str<E>(self, value: &str) -> Result<Self::Value, E> {
        self.check(value);
        Ok(Some(value.to_owned().into()))
    }

    /// In a list of arguments, `--password` makes the next item a secret.
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut previous: Option<Cow<str>> = None;
        for index in 0.. {
            self.path.push(Part::Index(index));
            let item = items.next_element_seed(&mut *self)?;
            self.path.pop();
            let Some(item) = item else { break };
            if let (Some(flag), Some(value)) = (&previous, &item)
                && flag.starts_with('-')
                && !flag.contains('=')
                && !value.starts_with('-')
                && is_secret_setting(flag, value)
            {
                self.mark_at(Part::Index(index), value);
            }
            previous = item;
        }
        Ok(None)
    }

    /// In a variable, a header or a parameter, `name` decides about `value`.
    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let (mut name, mut value) = (None, None);
        while let Some(Key(key)) = fields.next_key()? {
            // Field names only, and nearly half of a typical object.
            if key == "fieldsV1" && self.field(1) == "managedFields" {
                fields.next_value::<IgnoredAny>()?;
                continue;
            }
            self.path.push(Part::Field(key));
            let text = fields.next_value_seed(&mut *self)?;
            match self.field(0) {
                "name" => name = text,
                "value" => value = text,
                _ => {}
            }
            self.path.pop();
        }
        if let (Some(name), Some(value)) = (name, value)
            && (name.eq_ignore_ascii_case("authorization") || is_secret_setting(&name, &value))
        {
            self.mark_at(Part::Field("value".into()), &value);
        }
        Ok(None)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);
