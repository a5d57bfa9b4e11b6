//! Tests the store through its public API, on real files, with entries that the engine made.

#![cfg(test)]

mod archive;
mod damage;
mod format;
mod history;
mod imports;
mod opening;
mod recovery;
mod round_trip;
mod rows;
mod summaries;
