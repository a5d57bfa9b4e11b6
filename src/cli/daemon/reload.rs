//! Follows the configuration file. A version that is wrong is refused, and the one in force stays.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use driftlog_engine::{Mode, Settings};
use tokio::signal::unix::Signal;

use crate::cli::config;

/// Reading the file, rather than asking the kernel for changes, also sees a ConfigMap's link being swapped.
const POLL: Duration = Duration::from_secs(1);

/// Of the configuration and of its rule files, or why the first cannot be read.
type Texts = Result<(String, Vec<String>), String>;

pub struct ConfigFile {
    path: Option<PathBuf>,
    /// From `--mode`, which replaces the file's top-level mode.
    mode: Option<Mode>,
    /// The text that was last taken or refused, or why there was none.
    judged: Texts,
}

impl ConfigFile {
    pub fn load(path: Option<PathBuf>, mode: Option<Mode>) -> Result<(ConfigFile, Settings)> {
        let text = path.as_deref().map(config::read).transpose()?.unwrap_or_default();
        let rules = path.as_deref().map(|path| config::rule_texts(&text, path)).unwrap_or_default();
        let file = ConfigFile { path, mode, judged: Ok((text.clone(), rules)) };
        let settings = file.parse(&text)?;
        Ok((file, settings))
    }

    fn parse(&self, text: &str) -> Result<Settings> {
        let mut settings = self.path.as_deref().map_or(Ok(Settings::default()), |path| config::parse(text, path))?;
        settings.mode = self.mode.unwrap_or(settings.mode);
        Ok(settings)
    }

    pub async fn follow(mut self, mut hangups: Signal, deliver: impl Fn(Settings)) {
        let Some(path) = self.path.clone() else {
            while hangups.recv().await.is_some() {
                tracing::info!("there is no configuration to reload: the daemon was started without --config");
            }
            return;
        };
        let mut previous = self.judged.clone();
        loop {
            let is_asked = tokio::time::timeout(POLL, hangups.recv()).await.is_ok();
            let text = config::read(&path).map_err(|error| format!("{error:#}")).map(|text| {
                let rules = config::rule_texts(&text, &path);
                (text, rules)
            });
            // A file that is being written can be valid and still lack its last lines, so it must first stand still.
            let has_settled = std::mem::replace(&mut previous, text.clone()) == text;
            if is_asked || has_settled && text != self.judged {
                self.judged = text;
                match self.judge() {
                    Ok(settings) => deliver(settings),
                    Err(error) => tracing::error!("the new configuration is refused, and the old one stays: {error:#}"),
                }
            }
        }
    }

    fn judge(&self) -> Result<Settings> {
        let (text, _) = self.judged.clone().map_err(anyhow::Error::msg)?;
        ensure!(!text.trim().is_empty(), "the file is empty; write `{{}}` to go back to the defaults");
        self.parse(&text)
    }
}
