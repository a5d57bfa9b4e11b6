//! The materialized views on disk.
//!
//! ```text
//! rows/sled/           one tree for each view, with one key for each row
//! rows/position.json   the point in the log that the rows are of, and a checksum of each tree
//! ```
//!
//! The writer saves the rows that changed after a commit, and then the position. A reader uses a tree only if it has
//! the position's checksum, so a crash between the two, or damage to either, makes the reader fold the log instead.

mod position;
mod reader;
mod writer;

use driftlog_engine::{Kind, ObjectKey};
pub(crate) use position::LogEnd;
pub use reader::{StoredView, ViewReader, ViewUnavailable};
pub(crate) use writer::RowWriter;

use super::ViewsError;
use crate::codec::record::{from_bincode, to_bincode};

const SLED_FOLDER: &str = "sled";

/// The parts are in this order so that sled, which stores a node's common prefix once, stores little of each key.
fn encode_key(key: &ObjectKey) -> Vec<u8> {
    to_bincode(&[&key.kind.group, &key.kind.name, &key.namespace, &key.name].map(|part| part.as_str()))
}

fn decode_key(bytes: &[u8]) -> Result<ObjectKey, ViewsError> {
    let [group, kind, namespace, name]: [&str; 4] = from_bincode(bytes)?;
    Ok(ObjectKey::new(Kind { group: group.into(), name: kind.into() }, namespace, name))
}
