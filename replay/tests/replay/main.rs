//! Tests the crate through its public interface, on files and stores in temporary folders.

// Clippy allows `unwrap` only in `#[test]` functions, not in the functions that they call.
#![allow(clippy::unwrap_used)]

mod backtest;
mod cases;
mod chart;
mod edits;
mod explain;
mod export;
mod health;
mod history;
mod import;
mod insights_masks;
mod limits;
mod mutation;
mod pasted_text;
mod pod_logs;
mod real_captures;
mod retention;
mod secrets;
mod skipping;
mod support;
mod unpacking;
mod verify;
mod why;
