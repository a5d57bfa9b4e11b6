//! Writes the kubeconfig with which kubectl reaches the served API.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::export::private_file;

const FIRST_LINE: &str = "# Written by driftlog serve. It works until that process ends.\n";

/// Writes the file. An existing file is replaced only if it is empty or an earlier `serve` wrote it.
pub fn write(path: &Path, server: &str, authority_pem: &str, token: &str) -> Result<()> {
    let is_foreign =
        path.is_file() && fs::read(path).map_or(true, |old| !old.is_empty() && !old.starts_with(FIRST_LINE.as_bytes()));
    ensure!(!is_foreign, "{} exists and driftlog did not write it; name another file", path.display());

    let authority = STANDARD.encode(authority_pem);
    let text = format!(
        "{FIRST_LINE}apiVersion: v1
kind: Config
current-context: driftlog
clusters:
- name: driftlog
  cluster:
    server: {server}
    certificate-authority-data: {authority}
users:
- name: driftlog
  user:
    token: \"{token}\"
contexts:
- name: driftlog
  context:
    cluster: driftlog
    user: driftlog
"
    );
    private_file::write(path, &text)
}
