//! Keeps a live store within its limits of age and size.
//!
//! A segment expires in three steps, and a crash between any two of them is harmless:
//!
//! 1. Its [`digest`] is written to `audit/`.
//! 2. The log records an [`Expiry`](driftlog_engine::Expiry) with the digest's hash, so that `verify` can tell expiry
//!    from tampering.
//! 3. The segment is deleted.
//!
//! The [`inventory`] of the store's files decides what expires next, within the shares that the [`budget`] sets.

pub(crate) mod budget;
pub(crate) mod digest;
mod evidence;
pub(crate) mod inventory;
