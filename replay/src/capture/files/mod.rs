//! Finds the files of a capture, and works out what their paths say about them.

mod expansion;
pub(super) mod layout;
pub(super) mod path;
pub(super) mod skip;
pub(super) mod walk;
