//! Measures driftlog beside a baseline for each of its targets, in one run.
//!
//! `cargo bench --bench compare -- [CAPTURE…] [PART…]`. `docs/performance.md` lists the parts and what they need.
//!
//! `DRIFTLOG` names another build to measure, and `DRIFTLOG_EARLIER` one to measure beside it.

// Any error should end the run, so `unwrap` is enough here.
#![allow(clippy::unwrap_used)]

mod cluster;
mod extremes;
mod growth;
mod incident;
mod kinds;
mod live;
mod measure;
mod offline;
mod page;
mod table;
mod traffic;
mod yaml;

use std::cell::LazyCell;
use std::path::Path;

use table::for_each_build;

/// These run if no part is named.
const USUAL_PARTS: [&str; 5] = ["offline", "growth", "fleet", "extremes", "live"];
const OTHER_PARTS: [&str; 9] =
    ["sizes", "yaml", "large", "incident", "cluster", "churn", "large-churn", "kinds", "page"];

fn main() {
    let arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let is_part = |word: &String| USUAL_PARTS.iter().chain(&OTHER_PARTS).any(|part| part == word);
    let (mut parts, captures): (Vec<String>, Vec<String>) = arguments.partition(is_part);
    if parts.is_empty() {
        parts = USUAL_PARTS.map(String::from).into();
    }
    let capture = captures.first().map(Path::new);

    table::print_header();
    let mut large_cluster = LazyCell::new(cluster::Cluster::large);
    for part in parts {
        // Avoid the system's temporary folder, which may be in memory, where an fsync costs nothing.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let work = folder.path();
        match part.as_str() {
            "offline" => offline::run(work, capture),
            "sizes" => captures.iter().for_each(|capture| offline::sizes(work, Path::new(capture))),
            "yaml" => yaml::run(work, capture.expect("`yaml` needs a folder of YAML files")),
            "growth" => growth::history(work),
            "fleet" => growth::fleet(work),
            "large" => growth::large(work),
            "extremes" => extremes::run(work),
            "live" => for_each_build(|| live::run(work)),
            "incident" => incident::run(work),
            "cluster" => large_cluster.iter_mut().for_each(|large| cluster::lists(work, large)),
            "churn" => cluster::Cluster::with_pods(5000).iter_mut().for_each(|it| cluster::churn(work, it, 50)),
            "large-churn" => large_cluster.iter_mut().for_each(|large| cluster::churn(work, large, 200)),
            "kinds" => kinds::run(work),
            _ => page::run(work, capture.expect("`page` needs a CAPTURE")),
        }
    }
}
