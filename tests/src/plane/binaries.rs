//! Finds the servers, or installs them.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const REQUIRED: [&str; 2] = ["etcd", "kube-apiserver"];
const PACKAGES: [&str; 3] = ["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd"];
const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];
const ADVICE: &str = "Put etcd, kube-apiserver, kube-controller-manager and kubectl on PATH, \
                      or their folder in KUBEBUILDER_ASSETS, \
                      or install micromamba, mamba or conda so that the tests can fetch them.";

static AVAILABLE: LazyLock<Result<(), String>> = LazyLock::new(ensure_installed);

/// Whether the running test can have its servers and `others`. If not it is told so, and under `CI=true` it fails.
pub(crate) fn are_available(others: &[&str]) -> bool {
    let lacking = || others.iter().find(|program| find(program).is_none());
    let reason = AVAILABLE.clone().err().or_else(|| lacking().map(|program| format!("{program} is not installed")));
    reason.is_none_or(|reason| skip(&format!("{reason}. {ADVICE}")))
}

/// As [`are_available`], for a program that needs no control plane.
pub(crate) fn is_installed(program: &str) -> bool {
    find(program).is_some() || skip(&format!("{program} is not installed"))
}

fn skip(reason: &str) -> bool {
    let thread = std::thread::current();
    let message = format!("{}: {reason}", thread.name().unwrap_or("a test"));
    assert!(!std::env::var("CI").is_ok_and(|ci| ci == "true"), "under CI no test may be skipped: {message}");
    announce(&format!("SKIPPED {message}"));
    false
}

pub(crate) fn find(program: &str) -> Option<PathBuf> {
    let assets = std::env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders =
        assets.into_iter().chain(std::env::split_paths(&path)).chain(prefix().map(|prefix| prefix.join("bin")));
    folders.map(|folder| folder.join(program)).find(|candidate| candidate.is_file())
}

fn prefix() -> Option<PathBuf> {
    dirs::cache_dir().map(|cache| cache.join("k8s-1.34"))
}

fn has_servers() -> bool {
    REQUIRED.iter().all(|program| find(program).is_some())
}

fn ensure_installed() -> Result<(), String> {
    let prefix = prefix();
    // Locked before looking, so that another run's half-finished install is not taken for a whole one.
    let lock = prefix.as_deref().map(lock);
    if has_servers() {
        return Ok(());
    }
    let installer = INSTALLERS.into_iter().find_map(find).ok_or("etcd and kube-apiserver are not installed")?;
    let (prefix, lock) = prefix.zip(lock).ok_or("there is no cache folder to install the servers in")?;
    let _lock = lock.map_err(|error| format!("cannot write beside {}: {error}", prefix.display()))?;
    announce(&format!("Installing etcd and kube-apiserver from conda-forge into {}", prefix.display()));
    let output = Command::new(&installer)
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(&prefix)
        .args(PACKAGES)
        .output()
        .map_err(|error| format!("cannot run {}: {error}", installer.display()))?;
    if output.status.success() && has_servers() {
        return Ok(());
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    let last_words = errors.trim().lines().last().unwrap_or("it did not say why");
    Err(format!("{} could not install etcd and kube-apiserver ({last_words})", installer.display()))
}

fn lock(prefix: &Path) -> std::io::Result<File> {
    std::fs::create_dir_all(prefix.parent().unwrap_or(prefix))?;
    let file = File::create(prefix.with_added_extension("lock"))?;
    file.lock()?;
    Ok(file)
}

/// The test runner captures `eprintln!`, and would hide this for a test that passes.
fn announce(message: &str) {
    _ = std::io::stderr().write_all(format!("{message}\n").as_bytes());
}
