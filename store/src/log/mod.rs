//! The log: a sequence of segment files, each of which starts with a checkpoint of the whole state.
//!
//! [`segment_writer`] appends to the newest segment, and [`recovery`] finds the state that the log ends with.
//! [`segment_reader`] reads one segment, and the [`cursor`] reads a [`selection`] of them in order.

pub(crate) mod costs;
pub(crate) mod cursor;
pub(crate) mod extract;
pub(crate) mod header;
pub(crate) mod index;
pub(crate) mod recovery;
pub(crate) mod replacement;
mod restriction;
pub(crate) mod rewrite;
mod segment_file;
pub(crate) mod segment_reader;
pub(crate) mod segment_writer;
pub(crate) mod selection;
pub(crate) mod summary;
pub(crate) mod tuning;
