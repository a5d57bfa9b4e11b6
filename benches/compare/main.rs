//! Measures driftlog beside a baseline for each of its targets, in one run.
//!
//! `cargo bench --bench compare -- [CAPTURE] [offline] [growth] [fleet] [live] [large] [kinds] [page]`
//!
//! With no part named, all but the last three run. `page` needs a CAPTURE.
//! CAPTURE is a watch stream, plain or `.zst`; without one, traffic is generated. It needs the `zstd` program.

// Any error should end the run, so `unwrap` is enough here.
#![allow(clippy::unwrap_used)]

mod growth;
mod kinds;
mod live;
mod measure;
mod offline;
mod page;
mod traffic;

use std::path::{Path, PathBuf};

const PARTS: [&str; 7] = ["offline", "growth", "fleet", "live", "large", "kinds", "page"];

fn main() {
    let arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let (parts, captures): (Vec<String>, Vec<String>) = arguments.partition(|word| PARTS.contains(&word.as_str()));
    let is_wanted = |part: &str| {
        if parts.is_empty() {
            !matches!(part, "large" | "kinds" | "page")
        } else {
            parts.iter().any(|asked| asked == part)
        }
    };

    // Avoid the system's temporary folder, which may be in memory, where an fsync costs nothing.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let work = folder.path();

    println!("| Work | driftlog | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|");
    if is_wanted("offline") {
        offline::run(work, captures.first().map(Path::new));
    }
    if is_wanted("growth") {
        growth::history(work);
    }
    if is_wanted("fleet") {
        growth::fleet(work);
    }
    if is_wanted("live") {
        live::run(work);
    }
    if is_wanted("large") {
        growth::large(work);
    }
    if is_wanted("kinds") {
        kinds::run(work);
    }
    if is_wanted("page") {
        page::run(work, Path::new(captures.first().expect("`page` needs a CAPTURE")));
    }
}

/// The binary to measure. Set `DRIFTLOG` to measure another build.
fn binary() -> PathBuf {
    std::env::var_os("DRIFTLOG").map_or(env!("CARGO_BIN_EXE_driftlog").into(), PathBuf::from)
}
