//! Reads the rules that users write. Each mistake is reported with its file, line and column.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use driftlog_engine::{CustomRule, RuleMistake};

use super::spans::{Node, Position};
use super::{TextFile, suggestions};

const MAX_RULES: usize = 200;

/// Reads one file, or the YAML files of a folder in the order of their names.
pub fn read(path: &Path) -> Result<Vec<TextFile>> {
    if !path.is_dir() {
        return Ok(vec![TextFile::read(path)?]);
    }
    let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.with_context(|| format!("cannot read {}", path.display()))?;
    files.retain(|file| {
        let is_hidden = file.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
        !is_hidden && file.extension().is_some_and(|extension| extension == "yaml" || extension == "yml")
    });
    files.sort();
    files.iter().map(|file| TextFile::read(file)).collect()
}

/// Parses and checks the rules in `files`, one in each YAML document, and appends them to `rules`.
pub fn parse(mut rules: Vec<CustomRule>, files: &[TextFile]) -> Result<Vec<CustomRule>> {
    for file in files {
        let parsed: Vec<CustomRule> = serde_saphyr::from_multiple(&file.text).map_err(|error| {
            anyhow!("{}: {}", at(file, error.location().map(Position::from)), suggestions::for_yaml_error(&error))
        })?;
        ensure!(!parsed.is_empty(), "{} holds no rule", file.path.display());

        for (document, rule) in parsed.into_iter().enumerate() {
            check(&rule, &rules, file, document, &[])?;
            rules.push(rule);
        }
    }
    ensure!(rules.len() <= MAX_RULES, "there are {} rules, and the limit is {MAX_RULES}", rules.len());
    Ok(rules)
}

/// Fails if the rule has a mistake, or has the name of an earlier rule.
///
/// The rule stands in `file`, under the keys `path` of the document with the index `document`.
pub fn check(rule: &CustomRule, earlier: &[CustomRule], file: &TextFile, document: usize, path: &[&str]) -> Result<()> {
    if let Some(mistake) = rule.mistake() {
        return Err(locate(mistake, file, document, path));
    }

    let name = rule.info().name;
    if earlier.iter().any(|other| other.info().name == name) {
        let documents = Node::documents(&file.text);
        let position = documents.get(document).map(|root| root.find(&[path, &["name"]].concat()).position());
        bail!("{}: two rules are named `{name}`", at(file, position));
    }
    Ok(())
}

/// The error for a mistake in what stands under the keys `path` of the document with the index `document`.
pub fn locate(mistake: &RuleMistake, file: &TextFile, document: usize, path: &[&str]) -> anyhow::Error {
    let path: Vec<&str> = path.iter().copied().chain(mistake.path.iter().map(String::as_str)).collect();
    let position = Node::documents(&file.text).get(document).map(|root| {
        let field = root.find(&path);
        let in_expression = mistake.offset.and_then(|offset| field.position_in_text(offset, &file.text));
        in_expression.unwrap_or_else(|| field.position())
    });
    let message = suggestions::with_nearest_name(&mistake.message);
    anyhow!("{}: {}: {message}", at(file, position), mistake.keys.join("."))
}

/// Returns the start of an error message, such as `rule.yaml, line 3, column 7`.
fn at(file: &TextFile, position: Option<Position>) -> String {
    let column = position.map(|position| format!(", column {}", position.column)).unwrap_or_default();
    file.at_line(position.map(|position| position.line)) + &column
}

#[cfg(test)]
mod tests {
    use super::*;

    const SUBJECT: &str = "subject: {apiVersion: v1, kind: Pod}";

    #[track_caller]
    fn assert_mistake(text: &str, expected: &str) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("r.yaml"), text).unwrap();
        let message = parse(Vec::new(), &read(folder.path()).unwrap()).unwrap_err().to_string();
        assert!(message.contains("r.yaml, line") && message.contains(expected), "{text:.200} gave {message}");
    }

    #[test]
    fn each_mistake_names_its_line_and_column() {
        let chain = format!("when: 1{}", " + 1".repeat(900));
        let nest = format!("when: {}true{}", "(".repeat(900), ")".repeat(900));
        for (rest, expected) in [
            ("when: object.a == objetc.b", "line 4, column 19: when: unknown name `objetc`; did you mean `object`?"),
            ("when: >\n  object.a == 1 &&\n  object.b === 2", "line 6, column 14: when: Syntax error"),
            ("when: |\n  true &&\n  object.a.sizee() > 1", "line 6, column 12: when: there is no function `sizee`"),
            (
                "when: 'true'\nfix:\n  summary: was {{ old }}\n  patch: '{}'",
                "line 6, column 19: fix.summary: unknown name `old`",
            ),
            ("when: 'true'\nseverty: info", "line 5, column 1: unknown key `severty`; did you mean `severity`?"),
            (
                "when: 'true'\nrelated:\n  node: {apiVersion: v1, kind: Node}",
                "line 6, column 3: related.node: give exactly one",
            ),
            (
                "when: 'true'\nrelated:\n  node: {apiVersion: v1, kind: nodes, owner: true}",
                "line 6, column 26: related.node.kind",
            ),
            ("when: 'true'\nvariables: [{name: object, expression: '1'}]", "line 5, column 14: variables.object"),
            ("when: object.a.join(object.b) == ''", "must be a literal"),
            ("grace: 1m", "missing field `when`"),
            (&chain, "line 4, column"),
            (&nest, "line 4, column"),
        ] {
            assert_mistake(&format!("name: mine\n{SUBJECT}\nmessage: text\n{rest}\n"), expected);
        }
    }

    #[test]
    fn a_mistake_is_found_by_its_path_and_not_by_its_words() {
        for (rest, expected) in [
            // The same key comes earlier under another parent.
            ("fix: {summary: s, patch: '{}', when: 'true'}\nmessage: m\nwhen: ab", "line 5, column 7: when"),
            // The key and the expression come earlier in a comment, and in a string.
            ("message: m # when: nope\nwhen: nope", "line 4, column 7: when"),
            ("message: 'when: nope'\nwhen: nope", "line 4, column 7: when"),
            // Another field on the same line has the same word.
            ("message: m\nwhen: 'true'\nfix: {summary: nope, patch: nope}", "line 5, column 29: fix.patch"),
            // The wrong name is also a word in the text before the expression.
            ("when: 'true'\nmessage: the old one is {{ old }}", "line 4, column 28: message"),
            // Two variables have the same name.
            (
                "when: a\nmessage: m\nvariables:\n- {name: a, expression: '1'}\n- {name: a, expression: '2'}",
                "line 7, column 4",
            ),
            // Quotes are doubled before the mistake.
            ("message: m\nwhen: '''a'' + ''b'' == x'", "line 4, column 25: when"),
        ] {
            assert_mistake(&format!("name: mine\n{SUBJECT}\n{rest}\n"), expected);
        }
    }

    #[test]
    fn a_mistake_is_located_in_its_own_document_however_the_file_was_saved() {
        // The first rule mentions the name of the second, and an empty document lies between them.
        let first = format!("name: first\nsummary: the name of the next\n{SUBJECT}\nmessage: m\nwhen: 'true'");
        let text = format!("{first}\n---\n---\nwhen: >\n  true &&\n  nope\nname: next\n{SUBJECT}\nmessage: m\n");
        for start in ["", "\u{feff}"] {
            for ending in ["\n", "\r\n"] {
                assert_mistake(&format!("{start}{}", text.replace('\n', ending)), "line 10, column 3: when");
            }
        }
        assert_mistake(&format!("\u{feff}{{when: nope, name: a, message: m, {SUBJECT}}}"), "line 1, column 8: when");
        assert_mistake(&format!("{first}\n---\n{first}\n"), "line 7, column 1: two rules are named `first`");
    }
}
