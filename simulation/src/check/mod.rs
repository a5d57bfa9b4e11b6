//! The checkers. They judge by the server, the disk and the recorded inputs, and never ask the engine what is allowed.
//!
//! Each failure names its checker, such as `durable-intent`. `planted-bugs.sh` shows that each checker can fail.

mod guardrails;
mod history;
mod lease;
mod settled;
mod store;
mod trace;
mod views;
mod writes;

pub use guardrails::guardrails;
pub use history::History;
pub use lease::lease_is_held;
pub use settled::settled;
pub use store::{entry_is_durable, store_is_within_max_size, store_verifies};
pub use trace::EntryTrace;
pub use views::{SavedRows, ViewChecker};
pub use writes::{WriteBasis, WriteChecker};

#[derive(Debug)]
pub struct Violation {
    pub checker: &'static str,
    pub message: String,
}

/// The result of anything that runs a checker.
pub type Checked<T = ()> = Result<T, Violation>;

pub fn fail<T>(checker: &'static str, message: impl Into<String>) -> Checked<T> {
    Err(Violation { checker, message: message.into() })
}

/// Fails the checker with this message unless the condition holds.
macro_rules! require {
    ($checker:literal, $condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return $crate::check::fail($checker, format!($($message)+));
        }
    };
}
use require;
