//! The guardrail `unsendable`.
//!
//! Refuses a remedy that would write a redacted value, or that cannot be made conditional on its target's version.

use super::{GuardResult, PendingWrite, hold};
use crate::redact::has_mark;
use crate::{Command, Guard, Verb};

pub(super) fn check(write: &PendingWrite) -> GuardResult {
    match write.remedy.commands.iter().find_map(why_unsendable) {
        Some(why) => Err(hold(Guard::Unsendable, format!("make the change by hand: {why}"))),
        None => Ok(None),
    }
}

fn why_unsendable(command: &Command) -> Option<&'static str> {
    let target = &command.target;
    if has_mark(&command.body.to_string()) || has_mark(&target.key.name) {
        return Some("it has a value that driftlog redacts and so does not know");
    }
    // The API server reads a resourceVersion of "" or "0" as no precondition.
    let lacks_precondition = target.uid.is_empty() || matches!(target.resource_version.as_str(), "" | "0");
    if command.verb != Verb::Create && lacks_precondition {
        return Some("the target has no uid and resourceVersion to make it conditional on");
    }
    None
}
