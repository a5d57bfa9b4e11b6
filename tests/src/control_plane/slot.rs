//! Bounds how many control planes run at once, whatever the number of test threads.

use std::sync::{Condvar, Mutex, PoisonError};

/// Each control plane takes about 300 MB, and a whole core while it starts.
const MAX_RUNNING: usize = 2;

static RUNNING: Mutex<usize> = Mutex::new(0);
static FREED: Condvar = Condvar::new();

/// A permit to run one control plane. Dropping it lets the next test start.
pub(super) struct Slot(());

impl Slot {
    pub fn take() -> Slot {
        let running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        let mut running =
            FREED.wait_while(running, |running| *running >= MAX_RUNNING).unwrap_or_else(PoisonError::into_inner);
        *running += 1;
        Slot(())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        *RUNNING.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        FREED.notify_one();
    }
}
