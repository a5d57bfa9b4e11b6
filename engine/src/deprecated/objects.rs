//! Old names from the modules for objects, records, state and redaction.

#[deprecated(note = "use `CoverageChange`")]
#[doc(hidden)]
pub type Sight = crate::CoverageChange;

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
