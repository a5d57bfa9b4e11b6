//! Runs one seed or a range of them, and prints the failures and what occurred.

use std::ops::Range;
use std::process::ExitCode;
use std::time::Instant;

use driftlog_simulation::{Tally, run};

/// One bug can fail thousands of seeds.
const MOST_FAILURES: usize = 20;

fn seeds(text: &str) -> Option<Range<u64>> {
    match text.split_once("..") {
        Some((first, end)) => Some(first.parse().ok()?..end.parse().ok()?),
        None => text.parse().ok().and_then(|seed: u64| Some(seed..seed.checked_add(1)?)),
    }
}

fn main() -> ExitCode {
    let mut arguments: Vec<String> = std::env::args().skip(1).collect();
    let trace = arguments.pop_if(|last| last == "--trace").is_some();
    let Some(seeds) = seeds(&arguments.join(" ")).filter(|seeds| !seeds.is_empty()) else {
        eprintln!("usage: driftlog-simulation SEED|FIRST..END [--trace]");
        return ExitCode::from(2);
    };
    let (began, mut tally, mut passed, mut failed) = (Instant::now(), Tally::default(), 0, 0);
    for seed in seeds {
        match run(seed, trace) {
            Ok(run) => {
                tally.add(&run.tally);
                passed += 1;
            }
            Err(failure) => {
                println!("{failure}");
                failed += 1;
            }
        }
        if failed == MOST_FAILURES {
            break;
        }
    }
    tally.0.iter().for_each(|(what, count)| println!("{count:>10}  {what}"));
    println!("{passed} seeds passed and {failed} failed in {:.1?}", began.elapsed());
    ExitCode::from(u8::from(failed > 0))
}
