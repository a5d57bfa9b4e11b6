//! Unpacks Debian's packages of the programs that conda-forge lacks. Installing them would need root, and would
//! start Prometheus and Alertmanager as services.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{conda, run};

/// Debian's Alertmanager reads its templates from this folder, and has no flag to change that.
const TEMPLATES: &[u8] = b"/usr/share/prometheus/alertmanager";
/// A path of the same length that is relative to the working folder.
const RELATIVE_TEMPLATES: &[u8] = b"usr//share/prometheus/alertmanager";
/// The lines of a launcher that let its program find the unpacked libraries.
const USE_LIBRARIES: &str = r#"for folder in "$root"/lib/*-linux-gnu "$root"/usr/lib/*-linux-gnu "$root"/usr/lib/*-linux-gnu/pulseaudio; do
  export LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
done
"#;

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

pub(super) fn install_pdftotext(dir: &Path) -> Result<(), String> {
    unpack(dir, &["poppler-utils"])?;
    write_launcher(dir, "pdftotext", &format!(r#"{USE_LIBRARIES}exec "$root/usr/bin/pdftotext" "$@""#))
}

/// It gets the fonts that the page prefers, for the screenshots.
pub(super) fn install_chromium(dir: &Path) -> Result<(), String> {
    let fonts = ["fonts-dejavu-core", "fonts-inter", "fonts-jetbrains-mono"];
    unpack(dir, &[&["chromium", "chromium-driver"], &fonts[..]].concat())?;
    write_browser_launcher(dir, "chromedriver", r#"PATH="$root/usr/lib/chromium:$PATH" exec chromedriver "$@""#)
}

/// It gets only DejaVu, which is wide, so the tests also see the page with a fallback font. Debian lacks geckodriver.
pub(super) fn install_firefox(dir: &Path) -> Result<(), String> {
    let root = unpack(dir, &["firefox-esr", "fonts-dejavu-core"])?;
    conda::install(&root.join("driver"), &["geckodriver"])?;
    // Firefox's sandbox lets a page read fonts only in the system's folders and in XDG_DATA_DIRS.
    let script = r#"export XDG_DATA_DIRS="$root/usr/share"
exec "$root/driver/bin/geckodriver" --binary "$root/usr/lib/firefox-esr/firefox-esr" "$@""#;
    write_browser_launcher(dir, "geckodriver", script)
}

fn write_browser_launcher(dir: &Path, program: &str, script: &str) -> Result<(), String> {
    let fonts = r#"<fontconfig><dir prefix="relative">usr/share/fonts</dir><cachedir prefix="xdg">fontconfig</cachedir></fontconfig>"#;
    fs::write(dir.join("root/fonts.conf"), fonts).map_err(|error| error.to_string())?;
    write_launcher(dir, program, &format!("{USE_LIBRARIES}export FONTCONFIG_FILE=\"$root/fonts.conf\"\n{script}"))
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
        fs::write(&path, format!("#!/bin/sh\nroot=$(cd \"$(dirname \"$0\")/../root\" && pwd)\n{script}\n"))?;
        fs::set_permissions(path, fs::Permissions::from_mode(0o755))
    };
    write().map_err(|error| error.to_string())
}
