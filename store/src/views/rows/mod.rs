//! The materialized views on disk.
//!
//! ```text
//! rows/sled/           one tree for each view, with one key for each row
//! rows/sled-relations/ the same, for the view `relations`
//! rows/position.json   the point in the log that the rows are of, and a checksum of each tree
//! ```
//!
//! The writer saves the rows that changed after a commit, and then the position. A reader uses a tree only if it has
//! the position's checksum, so a crash between the two, or damage to either, makes the reader fold the log instead.

mod position;
mod reader;
mod writer;

use std::path::{Path, PathBuf};

use driftlog_engine::{Kind, ObjectKey, View};
pub(crate) use position::LogEnd;
pub use reader::{StoredView, ViewReader, ViewUnavailable};
pub(crate) use writer::RowWriter;

use super::ViewsError;
use crate::codec::record::{from_bincode, to_bincode};

/// Opening a sled database takes longer the larger it is, and `relations` has a row for nearly every pod. So it has a
/// database of its own, and the other views share one.
fn sled_folder(rows_dir: &Path, view: View) -> PathBuf {
    rows_dir.join(if view == View::Relations { "sled-relations" } else { "sled" })
}

/// The parts are in this order so that sled, which stores a node's common prefix once, stores little of each key.
fn encode_key(key: &ObjectKey) -> Vec<u8> {
    to_bincode(&[&key.kind.group, &key.kind.name, &key.namespace, &key.name].map(|part| part.as_str()))
}

fn decode_key(bytes: &[u8]) -> Result<ObjectKey, ViewsError> {
    let [group, kind, namespace, name]: [&str; 4] = from_bincode(bytes)?;
    Ok(ObjectKey::new(Kind { group: group.into(), name: kind.into() }, namespace, name))
}
