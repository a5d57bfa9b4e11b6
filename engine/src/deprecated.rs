//! The old names of released items. They are kept so that programs written against a release still compile.

// This is a re-export because `use Sight::*` does not work through a type alias.
#[deprecated(note = "use `CoverageChange`")]
#[doc(hidden)]
pub use crate::CoverageChange as Sight;

#[deprecated(note = "use `AuditedWrite`")]
#[doc(hidden)]
pub type Wrote = crate::AuditedWrite;

#[deprecated(note = "use `CarriedState`")]
#[doc(hidden)]
pub type Carried = crate::CarriedState;

#[deprecated(note = "use `ReadResponse`")]
#[doc(hidden)]
pub type Reading = crate::ReadResponse;

#[deprecated(note = "use `CitedVersion`")]
#[doc(hidden)]
pub type Cited = crate::CitedVersion;

#[deprecated(note = "use `ListedVersion`")]
#[doc(hidden)]
pub type Listed = crate::ListedVersion;

#[deprecated(note = "use `WatchPosition`")]
#[doc(hidden)]
pub type Position = crate::WatchPosition;
