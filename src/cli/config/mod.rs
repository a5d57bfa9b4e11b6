//! Reads the configuration file. Every mistake is reported with its line.

pub mod rule_files;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use driftlog_engine::Settings;
use driftlog_replay::{decode_text, restore_yaml_spaces};

const MAX_BYTES: u64 = 1 << 20;

pub fn load(path: &Path) -> Result<Settings> {
    parse(&read(path)?, path)
}

pub fn load_optional(path: Option<&Path>) -> Result<Option<Settings>> {
    path.map(load).transpose()
}

/// The text of a configuration or a rule file.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| decode_text(file).take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "{} is larger than the limit of 1 MiB", path.display());
    let is_text = |line: &[u8]| str::from_utf8(line).is_ok() && !line.contains(&0);
    if let Some(index) = bytes.split(|byte| *byte == b'\n').position(|line| !is_text(line)) {
        bail!("{}, line {}: the text is not UTF-8; save the file as UTF-8", path.display(), index + 1);
    }
    Ok(restore_yaml_spaces(str::from_utf8(&bytes)?).into_owned())
}

pub fn parse(text: &str, path: &Path) -> Result<Settings> {
    let place = |line: Option<u64>| match line {
        Some(line) => format!("{}, line {line}", path.display()),
        None => path.display().to_string(),
    };
    let settings: Option<Settings> = serde_saphyr::from_str(text).map_err(|error| {
        let line = error.location().map(|location| location.line());
        anyhow!("{}: {}", place(line), explain(&error.without_snippet().to_string()))
    })?;
    let mut settings = settings.unwrap_or_default();
    rule_files::check(&settings.custom_rules, text, path)?;
    let folder = path.parent().unwrap_or(Path::new(""));
    let files: Vec<_> = settings.rule_files.drain(..).map(|name| folder.join(name)).collect();
    let from_files =
        rule_files::load(&files).with_context(|| format!("{}: ruleFiles", place(line_of(text, &["ruleFiles"]))))?;
    settings.custom_rules.extend(from_files);
    rule_files::check_names_differ(&settings.custom_rules)?;
    for name in settings.rules.keys().map(ToString::to_string) {
        let mistake = unknown_rule(&name, &settings).map(|words| (place(line_of(text, &["rules", &name])), words));
        mistake.map_or(Ok(()), |(place, words)| Err(anyhow!("{place}: {words}")))?;
    }
    if let Some((keys, mistake)) = settings.first_mistake() {
        bail!("{}: {}: {mistake}", place(line_of(text, &keys)), keys.join("."));
    }
    Ok(settings)
}

/// What to say if no rule has this name.
pub fn unknown_rule(name: &str, settings: &Settings) -> Option<String> {
    let known: Vec<&str> = settings.all_rules().map(|rule| rule.name).collect();
    (!known.contains(&name)).then(|| explain(&format!("unknown rule `{name}`, expected one of {}", known.join(", "))))
}

/// The text of the rule files that a configuration names, to tell when one has changed.
pub fn rule_texts(text: &str, path: &Path) -> Vec<String> {
    #[derive(serde::Deserialize)]
    struct Names {
        #[serde(rename = "ruleFiles")]
        files: Vec<String>,
    }
    let names = serde_saphyr::from_str::<Names>(text).map(|names| names.files).unwrap_or_default();
    let folder = path.parent().unwrap_or(Path::new(""));
    let files = names.iter().flat_map(|name| rule_files::files_of(&folder.join(name)).unwrap_or_default());
    files.map(|file| read(&file).unwrap_or_default()).collect()
}

/// Puts the nearest valid key in place of serde's list of them all.
fn explain(message: &str) -> String {
    let message = message.rsplit_once(" at line ").map_or(message, |(words, _)| words);
    let suggestion = || {
        let (what, rest) = message.split_once("unknown ")?.1.split_once(" `")?;
        let (found, expected) = rest.split_once("`, expected ")?;
        let expected = expected.trim_start_matches("one of ").replace('`', "").replace(" or ", ", ");
        let likeness = |key: &str| strsim::jaro_winkler(&key.to_lowercase(), &found.to_lowercase());
        let nearest = expected.split(", ").max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
        let what = if what == "field" { "key" } else { what };
        Some(format!("unknown {what} `{found}`; did you mean `{nearest}`? Valid here: {expected}"))
    };
    suggestion().unwrap_or_else(|| match message {
        _ if message.starts_with("cannot deserialize null") => "this key has no value".into(),
        "expected mapping start" => "expected `key: value`, with a plain space after the colon".into(),
        _ => message.into(),
    })
}

/// The line of the last key of a path, each key found after the one before it.
fn line_of(text: &str, keys: &[&str]) -> Option<u64> {
    let lines: Vec<&str> = text.lines().map(|line| line.split('#').next().unwrap_or_default()).collect();
    let find = |from: usize, key: &&str| Some(from + lines[from..].iter().position(|line| line.contains(key))?);
    keys.iter().try_fold(0, find).map(|index| index as u64 + 1)
}

#[cfg(test)]
mod tests {
    use driftlog_engine::Mode;

    use super::*;

    fn parsed(text: &str) -> Result<Settings> {
        parse(text, Path::new("c.yaml"))
    }

    #[test]
    fn each_mistake_names_its_line_and_the_way_out() {
        for (text, expected) in [
            ("mode: enforce\nwacth: []\n", "c.yaml, line 2: unknown key `wacth`; did you mean `watch`?"),
            ("rules:\n  storage-endpoint:\n    grase: 1m\n", "line 3: unknown key `grase`; did you mean `grace`?"),
            (
                "rules:\n  storage-endpont: {}\n",
                "line 2: unknown rule `storage-endpont`; did you mean `storage-endpoint`?",
            ),
            ("retention:\n  maxsize: 1Gi\n", "line 2: unknown key `maxsize`; did you mean `maxSize`?"),
            ("\nmode: enforcing\n", "line 2: \"enforcing\" is not one of off, observe, approve, enforce"),
            ("# attempts\nguardrails:\n  attempts: 0\n", "line 3: guardrails.attempts: must be at least 1"),
            ("mode: observe\nmode: enforce\n", "line 2: duplicate"),
            ("mode: observe\n---\nmode: enforce\n", "document"),
            ("mode:\n", "line 1: this key has no value"),
            ("mode:enforce\n", "line 1: expected `key: value`"),
            ("rules: [\n", "c.yaml, line "),
        ] {
            let message = parsed(text).unwrap_err().to_string();
            assert!(message.contains(expected), "{text:?} gave {message}");
        }
    }

    #[test]
    fn an_empty_file_is_the_default_and_off_is_a_mode() {
        assert_eq!(parsed("# nothing yet\n").unwrap(), Settings::default());
        assert_eq!(parsed("mode: off").unwrap().mode, Mode::Off);
    }
}
