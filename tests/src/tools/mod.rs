//! Finds the programs that tests need, and installs the missing ones into the user's cache folder.
//!
//! A program is taken from `KUBEBUILDER_ASSETS` or `PATH` if it is there. Nothing needs root or changes the system.

mod conda;
mod debian;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

/// Some programs that are installed together, into one folder of the cache.
struct Bundle {
    folder: &'static str,
    programs: &'static [&'static str],
    /// Leaves the programs in `bin/` of the given folder.
    install: fn(&Path) -> Result<(), String>,
}

const BUNDLES: &[Bundle] = &[
    Bundle {
        folder: "k8s-1.34",
        programs: &["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"],
        install: |dir| conda::install(dir, &["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd"]),
    },
    Bundle {
        folder: "driftlog-tests/oc",
        programs: &["oc"],
        install: |dir| conda::install(dir, &["openshift-cli=4.20"]),
    },
    Bundle {
        folder: "driftlog-tests/helm",
        programs: &["helm"],
        install: |dir| conda::install(dir, &["kubernetes-helm=4"]),
    },
    Bundle {
        folder: "driftlog-tests/oauth2-proxy",
        programs: &["oauth2-proxy"],
        install: |dir| conda::install(dir, &["oauth2-proxy=7"]),
    },
    Bundle {
        folder: "driftlog-tests/duckdb",
        programs: &["duckdb"],
        install: |dir| conda::install(dir, &["duckdb-cli=1"]),
    },
    Bundle { folder: "driftlog-tests/weed", programs: &["weed"], install: |dir| conda::install(dir, &["seaweedfs=4"]) },
    Bundle { folder: "driftlog-tests/promtool", programs: &["promtool"], install: debian::install_promtool },
    Bundle {
        folder: "driftlog-tests/alertmanager",
        programs: &["prometheus-alertmanager"],
        install: debian::install_alertmanager,
    },
    Bundle { folder: "driftlog-tests/chromedriver", programs: &["chromedriver"], install: debian::install_chromium },
    Bundle { folder: "driftlog-tests/geckodriver", programs: &["geckodriver"], install: debian::install_firefox },
    Bundle { folder: "driftlog-tests/pdftotext", programs: &["pdftotext"], install: debian::install_pdftotext },
];

/// Why each bundle could not be installed, so that one run does not try again for every test.
static FAILURES: Mutex<BTreeMap<&str, String>> = Mutex::new(BTreeMap::new());

/// Whether the running test can have a control plane and these other programs.
pub(crate) fn has_control_plane_and(others: &[&str]) -> bool {
    ["etcd", "kube-apiserver"].iter().chain(others).all(|program| require(program).is_some())
}

/// Finds or installs a program. If it cannot, it prints that the test is skipped, or under `CI=true` fails the test.
pub(crate) fn require(program: &str) -> Option<PathBuf> {
    let reason = match find_or_install(program) {
        Ok(path) => return Some(path),
        Err(reason) => reason,
    };
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    let message = format!("{test}: {program} is not on PATH, and installing it failed: {reason}");
    assert!(!std::env::var("CI").is_ok_and(|ci| ci == "true"), "under CI no test may be skipped: {message}");
    announce(&format!("SKIPPED {message}"));
    None
}

fn find_or_install(program: &str) -> Result<PathBuf, String> {
    if let Some(path) = on_path(program) {
        return Ok(path);
    }
    let bundle =
        BUNDLES.iter().find(|bundle| bundle.programs.contains(&program)).ok_or("no package is known for it")?;
    let dir = dirs::cache_dir().ok_or("there is no cache folder")?.join(bundle.folder);

    // The lock comes first, so that an install that another test has begun is not taken for a finished one.
    let _lock = lock(&dir).map_err(|error| format!("cannot write beside {}: {error}", dir.display()))?;
    let path = dir.join("bin").join(program);
    if path.is_file() {
        return Ok(path);
    }
    let failures = || FAILURES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(reason) = failures().get(bundle.folder) {
        return Err(reason.clone());
    }

    announce(&format!("Installing {} into {}", bundle.programs.join(", "), dir.display()));
    // An install that was interrupted may have left part of the folder.
    _ = std::fs::remove_dir_all(&dir);
    let outcome = (bundle.install)(&dir).and_then(|()| match path.is_file() {
        true => Ok(path),
        false => Err("its package does not have it".into()),
    });
    outcome.inspect_err(|reason| _ = failures().insert(bundle.folder, reason.clone()))
}

fn on_path(program: &str) -> Option<PathBuf> {
    let assets = std::env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = assets.into_iter().chain(std::env::split_paths(&path));
    folders.map(|folder| folder.join(program)).find(|candidate| candidate.is_file())
}

fn lock(dir: &Path) -> std::io::Result<File> {
    std::fs::create_dir_all(dir.parent().unwrap_or(dir))?;
    let file = File::create(dir.with_added_extension("lock"))?;
    file.lock()?;
    Ok(file)
}

/// Runs one step of an install. The error has the last line that the step printed.
fn run(command: &mut Command) -> Result<(), String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("cannot run {program}: {error}"))?;
    if output.status.success() {
        return Ok(());
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    Err(format!("{program} failed: {}", errors.trim().lines().last().unwrap_or("it did not say why")))
}

/// The test runner captures `eprintln!`, and would hide this for a test that passes.
fn announce(message: &str) {
    _ = std::io::stderr().write_all(format!("{message}\n").as_bytes());
}
