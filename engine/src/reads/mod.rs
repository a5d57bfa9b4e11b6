//! Tracks what each rule and each row of a view has read, so that a change wakes only those that it affects.

mod index;
mod query_set;
mod reader;

pub(crate) use index::{ChangeKind, ReadIndex, queries_for_key};
pub(crate) use reader::{Reader, Reads, Typed};
