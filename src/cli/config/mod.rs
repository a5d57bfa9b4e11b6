//! Loads the settings from the configuration file, the rule files and `--mode`.
//!
//! Every subcommand and the daemon's reload go through [`Loader`]. Each mistake is reported with its file and line.

mod reload;
mod rule_files;
mod spans;
mod suggestions;
mod text_file;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use driftlog_engine::{Mode, Settings};
pub use reload::{Start, start};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_saphyr::Spanned;
use spans::Node;
pub use text_file::TextFile;

/// Says where the settings come from.
#[derive(Clone, Default)]
pub struct Loader {
    /// The configuration file, from `--config`.
    pub file: Option<PathBuf>,
    /// Files and folders of rules, from `--rules`.
    pub rules: Vec<PathBuf>,
    /// Replaces the file's top-level mode, from `--mode`.
    pub mode: Option<Mode>,
    /// If there are any, they replace the file's namespaces. From `--namespaces`.
    pub namespaces: Vec<String>,
}

/// The text of every file that a [`Loader`] names, read at one moment.
///
/// The daemon compares two of these to notice a change, and then parses exactly the text that it compared.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Files {
    config: Option<TextFile>,
    /// The files that the configuration's `ruleFiles` names.
    listed_rules: Vec<TextFile>,
    /// The files that `--rules` names.
    added_rules: Vec<TextFile>,
    #[serde(skip)]
    mode: Option<Mode>,
    #[serde(skip)]
    namespaces: Vec<String>,
}

impl Loader {
    /// Reads and parses the files. Without a configuration file, the settings are the defaults.
    pub fn load(&self) -> Result<Settings> {
        self.read()?.settings()
    }

    /// Reads the files, and parses only as much as it takes to find the rule files.
    pub fn read(&self) -> Result<Files> {
        let config = self.file.as_deref().map(TextFile::read).transpose()?;
        let listed_rules = config.as_ref().map(read_listed_rules).transpose()?.unwrap_or_default();

        let mut added_rules = Vec::new();
        for path in &self.rules {
            added_rules.extend(rule_files::read(path)?);
        }
        ensure!(
            self.rules.is_empty() || !added_rules.is_empty(),
            "--rules names no rule file: in a folder, only files that end in .yaml or .yml are read"
        );
        Ok(Files { config, listed_rules, added_rules, mode: self.mode, namespaces: self.namespaces.clone() })
    }
}

impl Files {
    /// Also refuses a configuration file of only white space, as it is for a moment while an editor saves it.
    pub fn settings_for_reload(&self) -> Result<Settings> {
        let is_blank = self.config.as_ref().is_some_and(|file| file.text.trim().is_empty());
        ensure!(!is_blank, "the file is empty; write `{{}}` to go back to the defaults");
        self.settings()
    }

    /// Parses and checks the files. Without a configuration file, the settings are the defaults.
    pub fn settings(&self) -> Result<Settings> {
        self.settings_or(Settings::default())
    }

    /// Parses and checks the files. Without a configuration file, the rules and the mode are applied to `fallback`.
    pub fn settings_or(&self, fallback: Settings) -> Result<Settings> {
        let mut settings = match &self.config {
            Some(file) => parse_config(file, &self.listed_rules)?,
            None => fallback,
        };
        settings.mode = self.mode.unwrap_or(settings.mode);
        if !self.namespaces.is_empty() {
            settings.namespaces = self.namespaces.clone();
            if let Some((keys, message)) = settings.first_mistake() {
                bail!("--{}: {message}", keys.join(" "));
            }
        }
        settings.namespaces.sort();
        settings.namespaces.dedup();

        // A rule replaces one of the same name, so that a new version can be tried on a store that recorded the old.
        let added = rule_files::parse(Vec::new(), &self.added_rules)?;
        settings.custom_rules.retain(|old| added.iter().all(|new| new.info().name != old.info().name));
        settings.custom_rules.extend(added);
        Ok(settings)
    }
}

/// Returns an error message that suggests the nearest name, if no rule has this name.
pub fn unknown_rule(name: &str, settings: &Settings) -> Option<String> {
    let known: Vec<&str> = settings.all_rules().map(|rule| rule.name).collect();
    (!known.contains(&name)).then(|| suggestions::unknown("rule", name, &known))
}

/// Reads the files that `ruleFiles` names. Their paths are relative to the configuration's folder.
fn read_listed_rules(config: &TextFile) -> Result<Vec<TextFile>> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Listed {
        rule_files: Option<Vec<Spanned<String>>>,
    }

    let folder = config.path.parent().unwrap_or(Path::new(""));
    let mut files = Vec::new();
    for name in deserialize::<Listed>(config)?.rule_files.unwrap_or_default() {
        let context = || format!("{}: ruleFiles", config.at_line(Some(name.defined.line())));
        files.extend(rule_files::read(&folder.join(&name.value)).with_context(context)?);
    }
    Ok(files)
}

fn parse_config(config: &TextFile, listed_rules: &[TextFile]) -> Result<Settings> {
    let mut settings: Settings = deserialize(config)?;
    let at_key = |keys: &[&str]| {
        let documents = Node::documents(&config.text);
        config.at_line(documents.first().map(|document| document.find(keys).position().line))
    };

    for (index, rule) in settings.custom_rules.iter().enumerate() {
        let earlier = &settings.custom_rules[..index];
        rule_files::check(rule, earlier, config, 0, &["customRules", &index.to_string()])?;
    }
    if let Some(mistake) = settings.health.mistake() {
        return Err(rule_files::locate(&mistake, config, 0, &["health"]));
    }
    settings.custom_rules = rule_files::parse(settings.custom_rules, listed_rules)?;
    // The log records the rules themselves, and the paths would mean nothing on another machine.
    settings.rule_files.clear();

    for name in settings.rules.keys().map(ToString::to_string) {
        if let Some(message) = unknown_rule(&name, &settings) {
            bail!("{}: {message}", at_key(&["rules", &name]));
        }
    }
    for (index, silence) in settings.silences.iter().enumerate() {
        let unknown = silence.rule.as_ref().and_then(|rule| unknown_rule(rule, &settings));
        if let Some((key, message)) = silence.mistake().or(unknown.as_deref().map(|message| ("rule", message))) {
            bail!("{}: silences: {message}", at_key(&["silences", &index.to_string(), key]));
        }
    }
    if let Some((keys, message)) = settings.first_mistake() {
        bail!("{}: {}: {message}", at_key(&keys), keys.join("."));
    }
    Ok(settings)
}

/// Deserializes a configuration file. One that holds only comments gives the default.
fn deserialize<T: DeserializeOwned + Default>(config: &TextFile) -> Result<T> {
    let parsed: Option<T> = serde_saphyr::from_str(&config.text).map_err(|error| {
        let line = error.location().map(|location| location.line());
        let message = suggestions::for_unquoted_pattern(&config.text, line);
        anyhow!("{}: {}", config.at_line(line), message.unwrap_or_else(|| suggestions::for_yaml_error(&error)))
    })?;
    Ok(parsed.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULE: &str = "{name: mine, subject: {apiVersion: v1, kind: Pod}, message: m, when: 'true'}";

    /// Writes the files into a new folder, and loads the first of them as the configuration.
    fn load(files: &[(&str, &str)]) -> Result<Settings> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        Loader { file: Some(folder.path().join(files[0].0)), ..Loader::default() }.load()
    }

    #[track_caller]
    fn assert_mistakes(cases: &[(&str, &str)]) {
        for (text, expected) in cases {
            let message = format!("{:#}", load(&[("c.yaml", text), ("mine.yaml", RULE)]).unwrap_err());
            assert!(message.contains(expected), "{text:?} gave {message}");
        }
    }

    #[test]
    fn each_mistake_names_its_line_and_how_to_correct_it() {
        assert_mistakes(&[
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
            ("watch:\n- pods\n- 'cert*'\n", "line 3: watch.cert*: a pattern is `*` or `*.GROUP`"),
            ("watch:\n- *.cert-manager.io\n", "line 2: write a pattern or an exclusion in quotes"),
            ("watch: [*]\n", "line 1: write a pattern or an exclusion in quotes"),
            ("watch:\n- '*'\n- !events\n", "in quotes"),
            ("watch: ['*', !events]\n", "in quotes"),
            ("rules: [\n", "c.yaml, line "),
            ("rules:\n  hot-loop:\n    severity: low\n", "line 3: \"low\" is not one of"),
            ("silences:\n- rule: hot-loop\n- reason: all\n", "line 3: silences: a silence needs a rule"),
            ("silences:\n- name: a\n  rule: hot-lop\n", "line 3: silences: unknown rule `hot-lop`; did you mean"),
            ("silences:\n- name: '*-canary'\n", "line 2: silences: a `*` may stand only at the end"),
            ("silences:\n- rule: hot-loop\n  namespace:\n", "line 3: this key has no value"),
            ("silences:\n- rule: hot-loop\n  until:\n", "line 3: this key has no value"),
            ("silences:\n- namspace: a\n", "line 2: unknown key `namspace`; did you mean `namespace`?"),
            ("ruleFiles:\n- mine.yaml\n- absent.yaml\n", "line 3: ruleFiles: cannot read"),
            ("ruleFiles: [mine.yaml, mine.yaml]\n", "mine.yaml, line 1, column 2: two rules are named `mine`"),
        ]);
    }

    #[test]
    fn a_mistake_is_found_by_its_path_and_not_by_its_words() {
        assert_mistakes(&[
            // The wrong name is also the start of a right one.
            ("rules:\n  write-fight: {}\n  write: {}\n", "line 3: unknown rule `write`"),
            // The key is also a word in an earlier value.
            ("rules:\n  write-fight:\n    selector: team=operator\n    operator: a/b\n", "line 4: rules.write-fight."),
            // The same key comes earlier under another parent.
            (
                "watch: [guardrails.example.com]\nrules:\n  write-fight: {writesPerMinute: 5}\n\
                 guardrails:\n  writesPerMinute: 0\n",
                "line 5: guardrails.writesPerMinute",
            ),
            // A `#` in a string starts no comment.
            ("{redact: {patterns: ['#[0-9]+']}, guardrails: {\n  attempts: 0}}\n", "line 2: guardrails.attempts"),
            // The key is spelled with an escape.
            ("guardrails:\n  \"\\x61ttempts\": 0\n", "line 2: guardrails.attempts"),
            // The value comes from an anchor.
            ("rules:\n  mirror-overrides: &m\n    operator: a/b\n  write-fight: *m\n", "line 3: rules.write-fight."),
        ]);
    }

    #[test]
    fn line_endings_and_a_byte_order_mark_move_no_mistake() {
        for start in ["", "\u{feff}"] {
            for ending in ["\n", "\r\n", "\r"] {
                let text = start.to_owned() + &["guardrails:", "  # attempts", "  attempts: 0", ""].join(ending);
                assert_mistakes(&[(&text, "line 3: guardrails.attempts")]);
            }
        }
    }

    #[test]
    fn a_mistake_in_an_inline_rule_is_located_in_that_rule() {
        let broken = RULE.replace("mine", "other").replace("'true'", "nope");
        assert_mistakes(&[(&format!("customRules:\n- {RULE}\n- {broken}\n"), "line 3, column 73: when: unknown name")]);
    }

    #[test]
    fn an_empty_file_is_the_default_and_off_is_a_mode() {
        assert_eq!(load(&[("c.yaml", "# nothing yet\n")]).unwrap(), Settings::default());
        assert_eq!(load(&[("c.yaml", "mode: off")]).unwrap().mode, Mode::Off);
    }

    #[test]
    fn flags_override_the_file_and_a_changed_rule_file_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            std::fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name)
        };
        write("listed.yaml", RULE);
        let loader = Loader {
            file: Some(write("c.yaml", "mode: enforce\nruleFiles: [listed.yaml]")),
            rules: vec![write("added.yaml", &RULE.replace("message: m", "message: m, summary: newer"))],
            mode: Some(Mode::Approve),
            ..Loader::default()
        };

        let before = loader.read().unwrap();
        let settings = before.settings().unwrap();
        assert_eq!(settings.mode, Mode::Approve);
        assert_eq!(Vec::from_iter(settings.custom_rules.iter().map(|rule| rule.info().summary)), ["newer"]);

        assert!(loader.read().unwrap() == before);
        write("listed.yaml", &RULE.replace("true", "false"));
        assert!(loader.read().unwrap() != before);
    }
}
