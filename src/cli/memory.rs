//! The allocator, and how each subcommand trades memory for time.

use std::time::Duration;

use super::commands::Command;

/// Objects are allocated on one thread and freed on another, which is slow with the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// For a subcommand that reads every version of every object once and then ends.
const LARGE_CACHE_BYTES: usize = 64 << 20;
/// How long freed memory waits for reuse before it goes back to the system. The default is a second.
const PURGE_DELAY_MILLIS: std::ffi::c_long = 25;
const IDLE_PURGE_EVERY: Duration = Duration::from_secs(2);

pub fn configure(command: &Command) {
    match command {
        Command::Backtest(_)
        | Command::Changes(_)
        | Command::Replay(_)
        | Command::Report(_)
        | Command::Verify(_)
        | Command::Why(_) => {
            driftlog_blob::set_cache_size(LARGE_CACHE_BYTES);
        }
        Command::Import(_) => purge_soon(),
        Command::Mcp(_) | Command::Run(_) | Command::Serve(_) => {
            purge_soon();
            purge_while_idle();
        }
        _ => {}
    }
}

fn purge_soon() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MILLIS);
}

/// The allocator gives memory back only while it is being called, so an idle process would keep its peak.
fn purge_while_idle() {
    let purge = || {
        loop {
            std::thread::sleep(IDLE_PURGE_EVERY);
            mimalloc::collect(true);
        }
    };
    if let Err(error) = std::thread::Builder::new().name("purge".into()).spawn(purge) {
        tracing::debug!("freed memory may stay with the process: {error}");
    }
}
