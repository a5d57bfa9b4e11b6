//! Polls for a condition, so that tests need no fixed sleeps.

use std::fmt::Debug;
use std::time::{Duration, Instant};

/// How long a test waits for a condition. It allows for a busy machine, and only a failing test waits this long.
pub const DEADLINE: Duration = Duration::from_secs(90);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Polls until `is_done` accepts the value, and returns that value. At the deadline it fails and shows the last value.
#[track_caller]
pub fn wait_for<T: Debug>(what: &str, mut poll: impl FnMut() -> T, is_done: impl Fn(&T) -> bool) -> T {
    let start = Instant::now();
    let mut interval = Duration::from_millis(10);
    loop {
        let value = poll();
        if is_done(&value) {
            return value;
        }
        assert!(start.elapsed() < DEADLINE, "waited {DEADLINE:?} for {what}; last saw {value:?}");
        std::thread::sleep(interval);
        interval = (interval * 2).min(MAX_POLL_INTERVAL);
    }
}

#[track_caller]
pub fn wait_until(what: &str, is_done: impl FnMut() -> bool) {
    wait_for(what, is_done, |done| *done);
}
