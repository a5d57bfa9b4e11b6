//! The checkers. They judge by the server, the disk and the recorded inputs, and never ask the engine what is allowed.

mod guardrails;
mod history;
mod settled;
mod store;
mod wire;

pub use guardrails::guardrails;
pub use history::{Described, History};
pub use settled::settled;
pub use store::{intent_is_durable, store_is_within, store_verifies};
pub use wire::Wire;

#[derive(Debug)]
pub struct Violation {
    pub checker: &'static str,
    pub message: String,
}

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
