//! Gives the daemon its configuration: at the start, after each change, and from the last good copy if it is broken.
//!
//! The copy has the whole text of every file. The log cannot serve as one, because it never holds `redact`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use driftlog_daemon::{ConfigLoader, ConfigRead};
use driftlog_engine::Settings;

use super::{Files, Loader};
use crate::export::private_file;

/// The configuration with which a daemon starts.
pub struct Start {
    pub settings: Settings,
    /// What is wrong with the file, if the settings are those of the last good copy. They then allow no write.
    pub refusal: Option<String>,
    /// `None` if there is no file to read again.
    pub reloader: Option<ConfigLoader>,
}

/// Without a `copy` to fall back on, a mistake in the configuration is an error.
pub fn start(loader: Loader, copy: Option<PathBuf>) -> Result<Start> {
    if loader.file.is_none() {
        return Ok(Start { settings: loader.load()?, refusal: None, reloader: None });
    }
    let existing_copy = copy.as_deref().filter(|copy| copy.exists());
    let files = loader.read().map_err(|error| format!("{error:#}"));
    // On a first start an empty file stands for the defaults. Later it would silently drop `redact`.
    let parsed = parse(&files, existing_copy.is_none());

    let (settings, refusal) = match (&parsed, existing_copy) {
        (Ok(settings), _) => (settings.clone(), None),
        (Err(mistake), None) => anyhow::bail!("{mistake}"),
        (Err(mistake), Some(copy)) => {
            let context =
                || format!("{mistake}. The last good configuration in {} is of no use either", copy.display());
            (read_copy(copy, &loader).with_context(context)?.observing(), Some(mistake.clone()))
        }
    };
    let mut reloader = Reloader { loader, copy, files, parsed, is_copy_current: false };
    reloader.update_copy()?;
    Ok(Start { settings, refusal, reloader: Some(Box::new(move || reloader.read())) })
}

struct Reloader {
    loader: Loader,
    copy: Option<PathBuf>,
    /// The text that was read last, and what it means.
    files: Result<Files, String>,
    parsed: Result<Settings, String>,
    is_copy_current: bool,
}

impl Reloader {
    /// Reads the configuration, and parses it only if its text has changed.
    fn read(&mut self) -> ConfigRead {
        let files = self.loader.read().map_err(|error| format!("{error:#}"));
        let has_text_changed = files != self.files;
        if has_text_changed {
            self.parsed = parse(&files, false);
            self.files = files;
            self.is_copy_current = false;
        } else if let Err(error) = self.update_copy() {
            // An older copy may redact less than is asked for now, so having none is safer.
            self.copy.iter().for_each(|copy| _ = std::fs::remove_file(copy));
            tracing::error!("there is no last good configuration until the next change: {error:#}");
        }
        ConfigRead { settings: self.parsed.clone(), has_text_changed }
    }

    /// Tries once for each version of the text. A version that is read only once may be half written, and is not kept.
    fn update_copy(&mut self) -> Result<()> {
        let was_current = std::mem::replace(&mut self.is_copy_current, true);
        let (Some(copy), Ok(files), Ok(_), false) = (&self.copy, &self.files, &self.parsed, was_current) else {
            return Ok(());
        };
        private_file::write(copy, &serde_json::to_string(files)?).context("--last-good-config")
    }
}

fn parse(files: &Result<Files, String>, may_be_blank: bool) -> Result<Settings, String> {
    let files = files.as_ref()?;
    let settings = if may_be_blank { files.settings() } else { files.settings_for_reload() };
    settings.map_err(|error| format!("{error:#}"))
}

/// The flags of this start apply to the copy as they would to the file.
fn read_copy(copy: &Path, loader: &Loader) -> Result<Settings> {
    let files: Files = serde_json::from_slice(&std::fs::read(copy)?)?;
    ensure!(files.config.is_some(), "it holds no configuration");
    Files { mode: loader.mode, namespaces: loader.namespaces.clone(), ..files }.settings()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use driftlog_engine::Mode;

    use super::*;

    const GOOD: &str = "mode: enforce\nredact: {patterns: ['hunter[0-9]']}\nruleFiles: [mine.yaml]\n";

    struct Folder(tempfile::TempDir);

    impl Folder {
        fn with_good_file() -> Folder {
            let folder = Folder(tempfile::tempdir().unwrap());
            folder.write("c.yaml", GOOD);
            folder.write("mine.yaml", "{name: mine, subject: {apiVersion: v1, kind: Pod}, message: m, when: 'true'}");
            folder
        }

        fn write(&self, name: &str, text: &str) {
            std::fs::write(self.0.path().join(name), text).unwrap();
        }

        fn start(&self) -> Result<Start> {
            let loader = Loader { file: Some(self.0.path().join("c.yaml")), ..Loader::default() };
            start(loader, Some(self.0.path().join("copy")))
        }
    }

    #[test]
    fn the_copy_is_private_and_whole_and_allows_no_write() {
        let folder = Folder::with_good_file();
        let good = folder.start().unwrap().settings;
        assert_eq!(folder.0.path().join("copy").metadata().unwrap().permissions().mode() & 0o777, 0o600);

        std::fs::remove_file(folder.0.path().join("mine.yaml")).unwrap();
        for broken in [GOOD, "mode: enforcing", " \n"] {
            folder.write("c.yaml", broken);
            let start = folder.start().unwrap();
            assert!(start.refusal.is_some(), "{broken}");
            assert_eq!(start.settings.mode, Mode::Observe);
            assert_eq!(start.settings.redact, good.redact);
            assert_eq!(start.settings.custom_rules, good.custom_rules);
        }
    }

    #[test]
    fn the_copy_follows_a_change_once_two_reads_agree() {
        let folder = Folder::with_good_file();
        let mut reload = folder.start().unwrap().reloader.unwrap();
        let copy = || std::fs::read_to_string(folder.0.path().join("copy")).unwrap();

        folder.write("c.yaml", "watch: [pods]");
        assert!(reload().has_text_changed && !copy().contains("pods"));
        assert!(!reload().has_text_changed && copy().contains("pods"));

        folder.write("c.yaml", "wacth: [nodes]");
        assert!(reload().settings.is_err() && reload().settings.is_err() && copy().contains("pods"));
    }

    #[test]
    fn without_a_usable_copy_a_mistake_stops_the_start() {
        let folder = Folder::with_good_file();
        folder.write("c.yaml", "mode: enforcing");
        assert!(folder.start().is_err_and(|error| error.to_string().contains("c.yaml, line 1")));

        for damaged in ["", "{}", r#"{"listed_rules": [], "added_rules": []}"#] {
            folder.write("copy", damaged);
            assert!(folder.start().is_err_and(|error| error.to_string().contains("of no use either")), "{damaged}");
        }
    }
}
