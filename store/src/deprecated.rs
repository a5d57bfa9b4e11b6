//! Old names of public items, kept so that code written for an earlier release still compiles.

use std::path::Path;

use driftlog_engine::Time;

use crate::{Cluster, DigestExtent, Origin, Result, SealedSegment, Selection, StoreLock};

#[deprecated(note = "use `StoreLock`")]
#[doc(hidden)]
pub type Claim = StoreLock;

#[deprecated(note = "use `DigestExtent`")]
#[doc(hidden)]
pub type Extent = DigestExtent;

#[deprecated(note = "use `SealedSegment`")]
#[doc(hidden)]
pub type Sealed = SealedSegment;

impl StoreLock {
    #[deprecated(note = "use `StoreLock::acquire`")]
    #[doc(hidden)]
    pub fn take(dir: &Path, origin: Origin, cluster: Option<Cluster>) -> Result<StoreLock> {
        StoreLock::acquire(dir, origin, cluster)
    }

    #[deprecated(note = "use `StoreLock::is_held`")]
    #[doc(hidden)]
    pub fn stands(&self) -> bool {
        self.is_held()
    }
}

impl Selection {
    #[deprecated(note = "use `Selection::skip_unrelated_segments`")]
    #[doc(hidden)]
    pub fn passing_over(self, until: Option<Time>) -> Selection {
        self.skip_unrelated_segments(until)
    }
}
