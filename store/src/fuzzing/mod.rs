//! The checks that the targets in `fuzz/` run. Each panics when it finds a bug.
//!
//! This module is compiled only for fuzzing and for this crate's tests.

mod delta;
mod mutate;
mod segment;

pub use delta::check_delta;
pub use mutate::mutate_segment;
pub use segment::check_segment;
