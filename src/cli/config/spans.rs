//! Finds the line and column of a field in YAML text, from the spans that the parser reports.
//!
//! The engine checks settings and rules after they are deserialized, so it knows a mistake only by its path, such as
//! `guardrails.attempts`. To report it, the text is parsed once more into a tree in which every node has its span.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

/// A place in a file. Both numbers count from 1, and the column counts characters.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Position {
    pub line: u64,
    pub column: u64,
}

impl From<Location> for Position {
    fn from(location: Location) -> Position {
        Position { line: location.line(), column: location.column() }
    }
}

/// A YAML node with its span. For a node that is reached through an alias, that is the span under the anchor.
pub struct Node(Spanned<Content>);

enum Content {
    Text(String),
    /// A number, a boolean or null.
    OtherScalar,
    Sequence(Vec<Node>),
    Mapping(Vec<(Spanned<String>, Node)>),
}

/// The node that a path leads to.
pub struct Field<'a> {
    /// Where its key stands. An item of a sequence has no key.
    key: Option<Location>,
    value: &'a Node,
}

impl Node {
    /// Returns the documents of a file, without the empty ones. Text that does not parse has none.
    pub fn documents(text: &str) -> Vec<Node> {
        serde_saphyr::from_multiple(text).unwrap_or_default()
    }

    /// Follows a path as far as it leads, so that a missing field is reported at its parent.
    ///
    /// In a sequence, a step is the index of an item, or its text.
    pub fn find(&self, path: &[&str]) -> Field<'_> {
        let mut field = Field { key: None, value: self };
        for step in path {
            match field.value.child(step) {
                Some(child) => field = child,
                None => break,
            }
        }
        field
    }

    fn child(&self, step: &str) -> Option<Field<'_>> {
        match &self.0.value {
            Content::Mapping(entries) => {
                let (key, value) = entries.iter().find(|(key, _)| key.value == step)?;
                Some(Field { key: Some(key.defined), value })
            }
            Content::Sequence(items) => {
                let by_text = || items.iter().find(|item| matches!(&item.0.value, Content::Text(text) if text == step));
                let value = step.parse::<usize>().ok().and_then(|index| items.get(index)).or_else(by_text)?;
                Some(Field { key: None, value })
            }
            Content::Text(_) | Content::OtherScalar => None,
        }
    }
}

impl<'a> Field<'a> {
    /// Where the field begins: at its key, if it has one.
    pub fn position(&self) -> Position {
        self.key.unwrap_or(self.value.0.defined).into()
    }

    /// The field's value, if that is a string.
    fn text(&self) -> Option<&'a str> {
        match &self.value.0.value {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Where the character at `offset` of the field's string stands in `source`, the text that was parsed.
    ///
    /// YAML folds lines and strips indentation, which changes only white space. So the nth visible character of the
    /// value is the nth visible character within its span, once quotes and escapes are accounted for.
    pub fn position_in_text(&self, offset: usize, source: &str) -> Option<Position> {
        let location = self.value.0.defined;
        let start = usize::try_from(location.span().offset()).ok()?;
        let length = usize::try_from(location.span().len()).ok()?;
        let written: Vec<char> = source.chars().skip(start).take(length).collect();

        let value = self.text()?;
        let visible = visible_characters(&written, value);
        let before = value.chars().take(offset).filter(|c| !c.is_whitespace()).count();
        // A mistake such as a missing bracket lies after the last character.
        let index = *visible.get(before).or(visible.last())?;

        let mut position = Position::from(location);
        for (at, character) in written[..index].iter().enumerate() {
            if *character == '\n' || *character == '\r' && written[at + 1] != '\n' {
                position = Position { line: position.line + 1, column: 1 };
            } else {
                position.column += 1;
            }
        }
        Some(position)
    }
}

/// Returns, for each character of `value` that is not white space, the index in `written` at which it is spelled.
fn visible_characters(written: &[char], value: &str) -> Vec<usize> {
    let verbatim: Vec<usize> = (0..written.len()).filter(|at| !written[*at].is_whitespace()).collect();
    if verbatim.len() == value.chars().filter(|c| !c.is_whitespace()).count() {
        return verbatim;
    }

    // The scalar is longer than its value, so it is quoted.
    let mut indexes = Vec::new();
    let mut at = 1;
    while at + 1 < written.len() {
        let (width, is_visible) = match (written[0], written[at], written[at + 1]) {
            ('\'', '\'', _) => (2, true),
            ('"', '\\', 'x') => (4, true),
            ('"', '\\', 'u') => (6, true),
            ('"', '\\', 'U') => (10, true),
            ('"', '\\', escaped) => (2, !escaped.is_whitespace() && !"tnvfrN_LP".contains(escaped)),
            (_, character, _) => (1, !character.is_whitespace()),
        };
        if is_visible {
            indexes.push(at);
        }
        at += width;
    }
    indexes
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Node, D::Error> {
        Spanned::deserialize(deserializer).map(Node)
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Content, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

/// Written by hand because `#[serde(untagged)]` buffers its input, which loses the spans.
struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a YAML node")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Content, E> {
        Ok(Content::Text(text.into()))
    }

    fn visit_bool<E: Error>(self, _: bool) -> Result<Content, E> {
        Ok(Content::OtherScalar)
    }

    fn visit_i64<E: Error>(self, _: i64) -> Result<Content, E> {
        Ok(Content::OtherScalar)
    }

    fn visit_u64<E: Error>(self, _: u64) -> Result<Content, E> {
        Ok(Content::OtherScalar)
    }

    fn visit_f64<E: Error>(self, _: f64) -> Result<Content, E> {
        Ok(Content::OtherScalar)
    }

    fn visit_unit<E: Error>(self) -> Result<Content, E> {
        Ok(Content::OtherScalar)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Content, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element()? {
            items.push(item);
        }
        Ok(Content::Sequence(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut mapping: A) -> Result<Content, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = mapping.next_entry()? {
            entries.push(entry);
        }
        Ok(Content::Mapping(entries))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_of_a_string_is_found_in_every_style_of_scalar() {
        for (source, line, column) in [
            ("a: x + X", 1, 8),
            ("a: x +\n  X", 2, 3),
            ("é: é\na: é + X # X", 2, 8),
            ("a: 'x == ''y'' + X'", 1, 18),
            (r#"a: "\"y\"\n\u00e9 + X""#, 1, 21),
            ("a: \"x \\\n  + X\"", 2, 5),
            ("a: > # X\n  'x' +\n\n  X\n", 4, 3),
            ("a: |-\r\n    \"x\" +\r\n      X\r\nb: X\r\n", 3, 7),
            ("a: !!str x + X", 1, 14),
            ("b: &text x + X\na: *text", 1, 14),
        ] {
            let documents = Node::documents(source);
            let field = documents[0].find(&["a"]);
            let offset = field.text().unwrap().chars().position(|c| c == 'X').unwrap();
            assert_eq!(field.position_in_text(offset, source), Some(Position { line, column }), "{source:?}");
        }
    }

    #[test]
    fn a_path_is_followed_as_far_as_it_leads() {
        let documents = Node::documents("list:\n- {name: a, on: ~}\n- name: b\n  size: 1.5\n");
        for (path, line, column) in [
            (&["list", "0", "on"][..], 2, 13),
            (&["list", "1", "size"], 4, 3),
            (&["list", "1", "absent"], 3, 3),
            (&["list", "7"], 1, 1),
        ] {
            assert_eq!(documents[0].find(path).position(), Position { line, column }, "{path:?}");
        }
    }
}
