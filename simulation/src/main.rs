//! Runs one seed or a range of them, and prints the failures and how often each fault occurred.

use std::ops::Range;
use std::process::ExitCode;
use std::time::Instant;

use driftlog_simulation::{Tally, run};

const USAGE: &str = "usage: driftlog-simulation SEED|FIRST..END [--trace] [--stop-at CHECKER]";
/// One bug can fail thousands of seeds, so the run ends after this many.
const MAX_FAILURES: usize = 20;

struct Arguments {
    seeds: Range<u64>,
    trace: bool,
    /// Ends the run at the first seed that fails this checker, and at no other failure.
    stop_at: Option<String>,
}

fn parse_arguments(mut words: impl Iterator<Item = String>) -> Option<Arguments> {
    let seeds = parse_seeds(&words.next()?).filter(|seeds| !seeds.is_empty())?;
    let mut arguments = Arguments { seeds, trace: false, stop_at: None };
    while let Some(flag) = words.next() {
        match flag.as_str() {
            "--trace" => arguments.trace = true,
            "--stop-at" => arguments.stop_at = Some(words.next()?),
            _ => return None,
        }
    }
    Some(arguments)
}

fn parse_seeds(text: &str) -> Option<Range<u64>> {
    if let Some((first, end)) = text.split_once("..") {
        return Some(first.parse().ok()?..end.parse().ok()?);
    }
    let seed: u64 = text.parse().ok()?;
    Some(seed..seed.checked_add(1)?)
}

fn main() -> ExitCode {
    let Some(Arguments { seeds, trace, stop_at }) = parse_arguments(std::env::args().skip(1)) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };

    let started = Instant::now();
    let mut tally = Tally::default();
    let mut passed = 0;
    let mut failed = 0;
    for seed in seeds {
        match run(seed, trace) {
            Ok(run) => {
                tally.add(&run.tally);
                passed += 1;
            }
            Err(failure) => {
                println!("{failure}");
                failed += 1;
                let is_enough = match &stop_at {
                    Some(checker) => failure.checker() == checker,
                    None => failed == MAX_FAILURES,
                };
                if is_enough {
                    break;
                }
            }
        }
    }

    for (label, count) in &tally.0 {
        println!("{count:>10}  {label}");
    }
    println!("{passed} seeds passed and {failed} failed in {:.1?}", started.elapsed());
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
