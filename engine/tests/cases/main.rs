//! Tests of the rules, guardrails and views, and of how findings and commands progress, written as cases in YAML.
//!
//! Every YAML file in this folder is run, except the two in `NOT_CASES`. `runner/step.rs` says what a step of a case can
//! do and expect.
//!
//! `CASE=words cargo test -p driftlog-engine --test cases` runs only the cases that have those words in their own name
//! or in their file's.

#![cfg(test)]

mod runner;

use std::path::{Path, PathBuf};
use std::{fs, thread};

/// The objects that cases start from, and the steps of the random walks.
const NOT_CASES: [&str; 2] = ["objects.yaml", "moves.yaml"];

fn case_files() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut files: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "yaml"));
    files.retain(|file| !NOT_CASES.iter().any(|name| file.ends_with(name)));
    files.sort();
    files
}

#[test]
fn every_case_passes() {
    let filter = std::env::var("CASE").unwrap_or_default();
    let files = case_files();
    let outcomes: Vec<Result<(), String>> = thread::scope(|scope| {
        let threads: Vec<_> = files.iter().map(|file| scope.spawn(|| runner::run_file(file, &filter))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });

    let total = outcomes.len();
    let failures: Vec<String> = outcomes.into_iter().filter_map(Result::err).collect();
    assert!(total > 0, "no case has {filter:?} in its name");
    assert!(failures.is_empty(), "{} of {total} cases fail:\n{}", failures.len(), failures.join("\n"));
}
