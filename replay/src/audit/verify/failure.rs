//! The reason why a store fails verification.

use serde::Serialize;

/// The first thing that is wrong with a store.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// The number of the first record that is affected, if the failure concerns a record.
    pub record: Option<u64>,
    /// What is wrong, for a person to read.
    pub message: String,
}

impl Failure {
    pub(super) fn at(record: u64, message: impl std::fmt::Display) -> Failure {
        Failure { record: Some(record), message: format!("record {record}: {message}") }
    }
}

/// The outcome of one check.
pub(super) type Verdict = Result<(), Failure>;
