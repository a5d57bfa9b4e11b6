//! Reads a small file that a person wrote, in whichever way their editor saved it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use driftlog_replay::{decode_text, restore_yaml_spaces};
use serde::{Deserialize, Serialize};

const MAX_BYTES: u64 = 1 << 20;

/// A configuration, a rule file or a test's expectation, with the path to name in errors.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TextFile {
    pub path: PathBuf,
    /// The content as UTF-8, without a byte-order mark.
    pub text: String,
}

impl TextFile {
    pub fn read(path: &Path) -> Result<TextFile> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| decode_text(file).take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "{} is larger than the limit of 1 MiB", path.display());

        let is_text = |line: &[u8]| str::from_utf8(line).is_ok() && !line.contains(&0);
        if let Some(index) = bytes.split(|byte| *byte == b'\n').position(|line| !is_text(line)) {
            bail!("{}, line {}: the text is not UTF-8; save the file as UTF-8", path.display(), index + 1);
        }
        Ok(TextFile { path: path.into(), text: restore_yaml_spaces(str::from_utf8(&bytes)?).into_owned() })
    }

    /// Returns the start of an error message, such as `config.yaml, line 3`.
    pub(super) fn at_line(&self, line: Option<u64>) -> String {
        match line {
            Some(line) => format!("{}, line {line}", self.path.display()),
            None => self.path.display().to_string(),
        }
    }
}
