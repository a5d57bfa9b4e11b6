//! The reasons for the end of a finding that say nothing of any object but its subject.

pub(super) const CLEARED: &str = "the fault cleared";
pub(super) const DELETED: &str = "the subject was deleted";
pub(super) const BEING_DELETED: &str = "the subject is being deleted";
pub(super) const REPLACED: &str = "the subject was replaced";

/// Whoever may see a finding may see these. Others can describe the goal of a remedy, or another subject's finding.
pub(crate) const PLAIN_RESOLUTIONS: [&str; 4] = [CLEARED, DELETED, BEING_DELETED, REPLACED];
