//! Installs packages from conda-forge.

use std::path::Path;
use std::process::Command;

use super::{on_path, run};

const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

pub(super) fn install(dir: &Path, packages: &[&str]) -> Result<(), String> {
    let installer = INSTALLERS.into_iter().find_map(on_path).ok_or("that needs micromamba, mamba or conda on PATH")?;
    let mut command = Command::new(installer);
    command.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
    run(command.arg(dir).args(packages))
}
