//! Unpacks Debian's packages of the programs that conda-forge lacks. Installing them would need root, and would
//! start Prometheus and Alertmanager as services.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::run;

/// Debian's Alertmanager reads its templates from this folder, and has no flag to change that.
const TEMPLATES: &[u8] = b"/usr/share/prometheus/alertmanager";
/// A path of the same length that is relative to the working folder.
const RELATIVE_TEMPLATES: &[u8] = b"usr//share/prometheus/alertmanager";

pub(super) fn install_alertmanager(dir: &Path) -> Result<(), String> {
    let root = unpack(dir, &["prometheus-alertmanager"])?;
    let program = root.join("usr/bin/prometheus-alertmanager");
    let mut bytes = fs::read(&program).map_err(|error| error.to_string())?;
    for start in Vec::from_iter(memchr::memmem::find_iter(&bytes, TEMPLATES)) {
        bytes[start..][..TEMPLATES.len()].copy_from_slice(RELATIVE_TEMPLATES);
    }
    fs::write(&program, bytes).map_err(|error| error.to_string())?;

    write_launcher(dir, "prometheus-alertmanager", r#"cd "$root" && exec usr/bin/prometheus-alertmanager "$@""#)
}

pub(super) fn install_promtool(dir: &Path) -> Result<(), String> {
    unpack(dir, &["prometheus"])?;
    write_launcher(dir, "promtool", r#"exec "$root/usr/bin/promtool" "$@""#)
}

pub(super) fn install_chromium(dir: &Path) -> Result<(), String> {
    let root = unpack(dir, &["chromium", "chromium-driver", "fonts-dejavu-core"])?;
    let fonts = r#"<fontconfig><dir prefix="relative">usr/share/fonts</dir><cachedir prefix="xdg">fontconfig</cachedir></fontconfig>"#;
    fs::write(root.join("fonts.conf"), fonts).map_err(|error| error.to_string())?;

    let script = r#"for folder in "$root"/lib/*-linux-gnu "$root"/usr/lib/*-linux-gnu "$root"/usr/lib/*-linux-gnu/pulseaudio; do
  LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
done
export LD_LIBRARY_PATH FONTCONFIG_FILE="$root/fonts.conf" PATH="$root/usr/lib/chromium:$PATH"
exec "$root/usr/lib/chromium/chromedriver" "$@""#;
    write_launcher(dir, "chromedriver", script)
}

/// Downloads the packages and those that they need and the system lacks, and returns the folder with their files.
fn unpack(dir: &Path, packages: &[&str]) -> Result<PathBuf, String> {
    let apt = dir.join("apt");
    for folder in ["lists/partial", "archives/partial"] {
        fs::create_dir_all(apt.join(folder)).map_err(|error| error.to_string())?;
    }
    let apt_get = || {
        let mut command = Command::new("apt-get");
        command.args(["-qq", "-o", "Debug::NoLocking=true"]);
        command.arg("-o").arg(format!("Dir::State::Lists={}", apt.join("lists").display()));
        command.arg("-o").arg(format!("Dir::Cache={}", apt.display()));
        command
    };
    run(apt_get().arg("update"))?;
    run(apt_get().args(["install", "--download-only", "--reinstall", "--no-install-recommends"]).args(packages))?;

    let root = dir.join("root");
    for file in fs::read_dir(apt.join("archives")).map_err(|error| error.to_string())?.flatten() {
        if file.path().extension().is_some_and(|extension| extension == "deb") {
            run(Command::new("dpkg-deb").arg("--extract").arg(file.path()).arg(&root))?;
        }
    }
    _ = fs::remove_dir_all(apt);
    Ok(root)
}

/// Writes `bin/PROGRAM`, a shell script in which `$root` is the folder of the unpacked files.
fn write_launcher(dir: &Path, program: &str, script: &str) -> Result<(), String> {
    let write = || {
        let path = dir.join("bin").join(program);
        fs::create_dir_all(dir.join("bin"))?;
        fs::write(&path, format!("#!/bin/sh\nroot=$(dirname \"$0\")/../root\n{script}\n"))?;
        fs::set_permissions(path, fs::Permissions::from_mode(0o755))
    };
    write().map_err(|error| error.to_string())
}
