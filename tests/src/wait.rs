//! Waiting for a state rather than for a time.

use std::fmt::Debug;
use std::time::{Duration, Instant};

/// Long enough for a busy machine. A test that passes never waits it out.
pub const DEADLINE: Duration = Duration::from_secs(90);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Looks until `is_done` accepts what was seen, and returns that. At the deadline it fails with the last thing seen.
#[track_caller]
pub fn wait_for<T: Debug>(what: &str, mut look: impl FnMut() -> T, is_done: impl Fn(&T) -> bool) -> T {
    let start = Instant::now();
    let mut pause = Duration::from_millis(10);
    loop {
        let seen = look();
        if is_done(&seen) {
            return seen;
        }
        assert!(start.elapsed() < DEADLINE, "waited {DEADLINE:?} for {what}; last saw {seen:?}");
        std::thread::sleep(pause);
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

#[track_caller]
pub fn wait_until(what: &str, is_done: impl FnMut() -> bool) {
    wait_for(what, is_done, |done| *done);
}
