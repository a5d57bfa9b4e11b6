//! Damages the files of the cases at random, and checks that reading them never panics.
//!
//! `DRIFTLOG_SEEDS=100000` runs more seeds, and `DRIFTLOG_SEEDS=7..8` runs one.

use std::ops::Range;

use driftlog_engine::health;
use driftlog_replay::{Error, ExportFilter};
use fastrand::Rng;

use crate::cases;
use crate::support::packing::{Files, gzip, tar, xz, zip, zstd};
use crate::support::template::expand;
use crate::support::{Folder, Replayed, captures};

const FRAGMENTS: [&str; 24] = [
    "{",
    "}",
    "[",
    "]",
    "\"",
    "\\",
    ",",
    ": ",
    "\n",
    "\r",
    "\0",
    "\u{feff}",
    "é",
    "\n---\n",
    "\n```\n",
    "\n- ",
    "&a ",
    "*a",
    "!!",
    "|\n",
    "***HIDDEN***",
    "\\ud800",
    "\n==== START logs",
    "\t",
];
const VALUES: [&str; 12] = [
    "null",
    "[]",
    "{}",
    "\"\"",
    "-1",
    "1e999",
    "18446744073709551616",
    "true",
    "[[{}]]",
    "\"List\"",
    "\"9999-12-30T00:00:00Z\"",
    "\"0000-01-01T00:00:00Z\"",
];

fn seeds(quick: u64) -> Range<u64> {
    let Ok(text) = std::env::var("DRIFTLOG_SEEDS") else { return 0..quick };
    let (first, end) = text.split_once("..").unwrap_or(("0", &text));
    first.parse().unwrap()..end.parse().unwrap()
}

fn for_each_seed(quick: u64, check: impl Fn(&mut Rng) + std::panic::RefUnwindSafe) {
    for seed in seeds(quick) {
        assert!(std::panic::catch_unwind(|| check(&mut Rng::with_seed(seed))).is_ok(), "seed {seed}");
    }
}

fn mutate(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let at = rng.usize(..=bytes.len());
    let range = at..rng.usize(at..=bytes.len().min(at + 80));
    let quotes: Vec<usize> = memchr::memchr_iter(b'"', bytes).collect();
    let (range, replacement) = match (rng.u8(..9), rng.choice(quotes.as_chunks().0)) {
        (0, _) => (at..bytes.len(), Vec::new()),
        (1, _) => (range, Vec::new()),
        (2, _) => (at..at, bytes[range].to_vec()),
        (3, _) => (at..bytes.len().min(at + 1), vec![rng.u8(..)]),
        // Keeps the JSON valid, but changes the type of a value.
        (4..7, Some([open, close])) => (*open..close + 1, rng.choice(VALUES).unwrap().into()),
        _ => (at..at, rng.choice(FRAGMENTS).unwrap().into()),
    };
    bytes.splice(range, replacement);
}

/// Reading must give either an error about the input, or objects that can be checked for health and exported.
fn check(folder: &Folder) {
    let replayed = match Replayed::of(captures([folder.path("in")])) {
        Ok(replayed) => replayed,
        Err(Error::Nothing { .. } | Error::Refused(_) | Error::OtherCluster { .. }) => return,
        Err(other) => panic!("{other:?}"),
    };
    health(&replayed.result.state, replayed.result.state.time());
    let again = Replayed::of(folder.export(&captures([folder.path("in")]).into(), &ExportFilter::default())).unwrap();
    assert_eq!(
        (again.problems(folder), again.objects(), again.events),
        (Vec::new(), replayed.objects(), replayed.events)
    );
}

fn corpus() -> Vec<Files> {
    let incident = vec![("incident".into(), expand(&crate::support::incident::template()).into())];
    cases::all().iter().map(cases::Case::files).chain([incident]).collect()
}

#[test]
fn damaged_text_never_panics() {
    let corpus = corpus();
    for_each_seed(600, |rng| {
        let folder = Folder::new();
        let mut files = rng.choice(&corpus).unwrap().clone();
        for _ in 0..rng.usize(1..4) {
            let file = rng.usize(..files.len());
            mutate(rng, &mut files[file].1);
        }
        for (path, content) in files {
            folder.write(&format!("in/{path}"), content);
        }
        check(&folder);
    });
}

#[test]
fn damaged_archives_never_panic() {
    let corpus = corpus();
    for_each_seed(300, |rng| {
        let folder = Folder::new();
        let files = rng.choice(&corpus).unwrap();
        let mut packed = match rng.choice([None, Some(gzip as fn(&[u8]) -> _), Some(zstd), Some(xz)]).unwrap() {
            Some(compress) => compress(&tar(files)),
            None => rng.choice([tar, zip]).unwrap()(files),
        };
        for _ in 0..rng.usize(1..3) {
            mutate(rng, &mut packed);
        }
        folder.write("in", packed);
        check(&folder);
    });
}

#[test]
fn a_damaged_line_is_reported_and_does_not_affect_other_lines() {
    let lines: Vec<String> = (0..5).map(|at| expand(&format!("<09:00 ADDED Pod shop/p{at} {at}>"))).collect();
    for_each_seed(300, |rng| {
        let folder = Folder::new();
        let victim = rng.usize(..lines.len());
        let mut lines: Vec<Vec<u8>> = lines.iter().map(|line| line.clone().into()).collect();
        let length = lines[victim].len();
        let at = rng.usize(1..lines[victim].len());
        // The line loses its start, its end or a part in the middle.
        let losses = [0..at, at..length, at..rng.usize(at..length)];
        lines[victim].drain(rng.choice(losses).unwrap());
        let replayed = Replayed::of(captures([folder.write("in", lines.join(&b'\n'))])).unwrap();
        let is_read = |at: &usize| replayed.events.contains(&format!("09:00 Added Pod shop/p{at} {at}"));
        assert!((0..5).filter(|at| *at != victim).all(|at| is_read(&at)), "{:?}", replayed.events);
        assert!(replayed.events.len() == 5 || replayed.summary().problem_count > 0);
    });
}
