//! Parses each type of JSON document that a capture can hold: lists, watch events, audit events and tools' own files.

pub(super) mod alerts;
pub(super) mod audit_event;
pub(super) mod cloud_audit;
pub(super) mod collection_errors;
pub(super) mod list;
pub(super) mod timestamps;
pub(super) mod top_level;
pub(super) mod watch;
