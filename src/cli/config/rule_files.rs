//! Reads the rules that users write. Every mistake is reported with its file, line and column.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use driftlog_engine::{CustomRule, RuleMistake, Settings};

use super::{explain, read};

const MOST_RULES: usize = 200;

/// The file itself, or a folder's YAML files by name.
pub fn files_of(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.with_context(|| format!("cannot read {}", path.display()))?;
    files.retain(|file| {
        let is_hidden = file.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
        !is_hidden && file.extension().is_some_and(|ending| ending == "yaml" || ending == "yml")
    });
    files.sort();
    Ok(files)
}

pub fn load(paths: &[PathBuf]) -> Result<Vec<CustomRule>> {
    let mut rules = Vec::new();
    for path in paths {
        for file in files_of(path)? {
            rules.extend(parse(&read(&file)?, &file)?);
        }
    }
    check_names_differ(&rules)?;
    Ok(rules)
}

/// A rule replaces one of its name, so that a new version can be tried on a store that recorded the old one.
pub fn add(paths: &[PathBuf], settings: &mut Settings) -> Result<()> {
    let rules = load(paths)?;
    ensure!(paths.is_empty() || !rules.is_empty(), "--rules names no rule: a folder's must end in .yaml or .yml");
    settings.custom_rules.retain(|old| rules.iter().all(|new| new.info().name != old.info().name));
    settings.custom_rules.extend(rules);
    Ok(())
}

fn parse(text: &str, path: &Path) -> Result<Vec<CustomRule>> {
    let rules: Vec<CustomRule> = serde_saphyr::from_multiple(text).map_err(|error| {
        let place = error.location().map(|at| format!(", line {}, column {}", at.line(), at.column()));
        anyhow!("{}{}: {}", path.display(), place.unwrap_or_default(), explain(&error.without_snippet().to_string()))
    })?;
    ensure!(!rules.is_empty(), "{} holds no rule", path.display());
    check(&rules, text, path)?;
    Ok(rules)
}

pub(super) fn check(rules: &[CustomRule], text: &str, path: &Path) -> Result<()> {
    let Some((name, mistake)) = rules.iter().find_map(|rule| Some((rule.info().name, rule.mistake()?))) else {
        return Ok(());
    };
    let place = locate(text, name, mistake).map(|(line, column)| format!(", line {line}, column {column}"));
    bail!("{}{}: {}: {}", path.display(), place.unwrap_or_default(), mistake.keys.join("."), explain(&mistake.message))
}

pub(super) fn check_names_differ(rules: &[CustomRule]) -> Result<()> {
    ensure!(rules.len() <= MOST_RULES, "there are {} rules, and the limit is {MOST_RULES}", rules.len());
    let mut names = BTreeSet::new();
    match rules.iter().map(|rule| rule.info().name).find(|name| !names.insert(*name)) {
        Some(name) => bail!("two rules are named `{name}`"),
        None => Ok(()),
    }
}

/// Follows the keys from the start of the rule's document, then looks for the line of the expression.
fn locate(text: &str, rule: &str, mistake: &RuleMistake) -> Option<(usize, usize)> {
    let lines: Vec<&str> =
        text.lines().map(|line| if line.trim_start().starts_with('#') { "" } else { line }).collect();
    let word_in = |line: &str, word: &str| {
        let is_letter = |c: char| c.is_alphanumeric() || c == '-';
        let is_whole =
            |at: &usize| !line[..*at].ends_with(is_letter) && !line[at + word.len()..].starts_with(is_letter);
        line.match_indices(word).map(|(at, _)| at).find(is_whole)
    };
    let named = lines.iter().position(|line| line.contains("name") && word_in(line, rule).is_some())?;
    let start = lines[..named].iter().rposition(|line| line.starts_with("---")).unwrap_or_default();
    let find = |from: usize, test: &dyn Fn(&str) -> Option<usize>| {
        (from..lines.len()).find_map(|at| Some((at, test(lines[at])?)))
    };
    let (mut line, mut byte) = (start, 0);
    for key in &mistake.keys {
        let as_key = |text: &str| word_in(text, key).filter(|at| text[at + key.len()..].starts_with(':'));
        (line, byte) = find(line, &as_key).or_else(|| find(line, &|text| word_in(text, key)))?;
    }
    let column = |line: usize, byte: usize| lines[line][..byte].chars().count() + 1;
    // YAML may have folded several lines into the expression's one, so what is sought is the longest run that matches.
    let in_expression = mistake.spot.as_ref().and_then(|(source, at)| {
        let letters: Vec<char> = source.trim_end().chars().collect();
        let at = (*at).min(letters.len().checked_sub(1)?);
        [40, 16, 4, 0].into_iter().flat_map(|reach| [(reach, reach), (reach, 0), (0, reach)]).find_map(|(back, on)| {
            let from = at.saturating_sub(back);
            let run: String = letters[from..letters.len().min(at + on + 1)].iter().collect();
            let (line, byte) = find(line, &|text| text.find(&run).filter(|_| run.len() > 3))?;
            Some((line + 1, column(line, byte) + at - from))
        })
    });
    Some(in_expression.unwrap_or((line + 1, column(line, byte))))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "name: mine\nsubject: {apiVersion: v1, kind: Pod}\nmessage: text\n";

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
            (
                "when: 'true'\nvariables: [{name: object, expression: '1'}]",
                "line 5, column 20: variables.object: this name is taken",
            ),
            ("when: object.a.join(object.b) == ''", "must be a literal"),
            (
                "when: 'true'\n---\nname: next\nsubject: {apiVersion: v1, kind: Pod}\nmessage: m\nwhen: nope",
                "line 9, column 7",
            ),
            ("grace: 1m", "missing field `when`"),
            (&chain, "line 4, column"),
            (&nest, "line 4, column"),
        ] {
            let message = parse(&format!("{HEAD}{rest}\n"), Path::new("r.yaml")).unwrap_err().to_string();
            assert!(message.starts_with("r.yaml, line") && message.contains(expected), "{rest:.60} gave {message}");
        }
    }
}
