//! driftlog's storage: an append-only, hash-chained log of every input and decision, and what is derived from it.
//!
//! A store is a folder. `docs/store-format.md` describes its bytes.
//!
//! ```text
//! store.json   the format, id, origin and cluster
//! key          the redaction key, which only the owner can read
//! lock         locked by the one writer
//! log/*.seg    segments: each has a header, a checkpoint of the state, entries, and an index once it is sealed
//! audit/       a digest of each expired segment, with its decisions and their evidence
//! rows/        the materialized views, in sled; they are derived from the log
//! views/       the restart checkpoint, in sled; it is derived from the log too
//! ```
//!
//! A [`Writer`] appends to a store, usually through a [`Recorder`], which also runs the engine. An import replaces the
//! whole log with a [`Rewrite`]. A [`Store`] reads without a lock, from a folder or from an [`archive`].
//!
//! # Example
//!
//! Record a ConfigMap, and read it back:
//!
//! ```
//! use driftlog_engine::{Change, Event};
//! use driftlog_store::{Item, Origin, Recorder, Selection, Store, Tuning, Writer};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let dir = tempfile::tempdir()?;
//! let (writer, recovery) = Writer::open(dir.path(), Origin::Live, None, Tuning::default())?;
//! let json = br#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": "settings"}}"#;
//! let event = Event::new(Change::Added, writer.redactor().object(json)?);
//!
//! let mut recorder = Recorder::new(writer, recovery.state);
//! recorder.record("2026-03-02T09:00:00Z".parse()?, vec![event.into()], |_entry| {})?;
//! let head = recorder.close()?;
//!
//! let mut cursor = Store::open(dir.path())?.read(Selection::default())?;
//! let mut names = Vec::new();
//! for item in &mut cursor {
//!     if let Item::Entry(entry) = item? {
//!         let events = entry.batch.inputs.iter().filter_map(|input| input.as_event());
//!         names.extend(events.map(|event| event.object.key().name.clone()));
//!     }
//! }
//! assert_eq!(names, ["settings"]);
//! assert_eq!(cursor.head(), Some(head));
//! # Ok(())
//! # }
//! ```

#![deny(missing_docs)]

pub mod archive;
mod codec;
mod deprecated;
mod disk;
mod error;
mod folder;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod log;
mod reader;
mod recorder;
mod retention;
mod views;
mod writer;

pub use codec::head::Head;
#[allow(deprecated)]
pub use deprecated::{Claim, Extent, Sealed};
pub use disk::{Disk, DiskFile};
pub use error::{Damage, Error};
pub use folder::lock::StoreLock;
pub use folder::manifest::{Cluster, FORMAT, Manifest, Origin};
pub use folder::redaction_key::random_key;
pub use log::costs::{Cost, Costs};
pub use log::cursor::{Checkpoint, Cursor, Item};
pub use log::recovery::Recovery;
pub use log::rewrite::Rewrite;
pub use log::selection::Selection;
pub use log::summary::{Decided, SegmentSummary};
pub use log::tuning::Tuning;
pub use reader::{SealedSegment, Store};
pub use recorder::Recorder;
pub use retention::digest::DigestExtent;
pub use views::rows::{StoredView, ViewReader, ViewUnavailable};
pub use writer::Writer;

/// The result of an operation on a store.
pub type Result<T> = std::result::Result<T, Error>;
