//! The guardrail `deletion`.
//!
//! Holds each step of a remedy until the watch shows the effect of the step before it.
//!
//! The server's answer only says that it accepted a request. A deleted object, for example, stays until its finalizers
//! are removed.

use super::{hold, hold_until};
use crate::rules::framework::SETTLING_TIME;
use crate::{Command, CommandState, Guard, Hold, Remedy, State, Time, Verb};

/// Passes once the command before `step` has taken effect.
pub(crate) fn check(remedy: &Remedy, step: usize, now: Time) -> Result<(), Hold> {
    let Some(previous) = remedy.commands[..step].last() else { return Ok(()) };
    let Some(seen_at) = previous.effect_seen_at else {
        return Err(hold(Guard::Deletion, format!("until {}", describe_effect(previous))));
    };

    let settled_at = seen_at + SETTLING_TIME;
    if previous.verb == Verb::Delete && remedy.commands[step].verb == Verb::Create && now < settled_at {
        return Err(hold_until(Guard::Deletion, "controllers may still be acting on what was deleted", settled_at));
    }
    Ok(())
}

/// Whether the server has accepted the command, and its effect has not been seen yet.
pub(crate) fn awaits_effect(command: &Command) -> bool {
    command.state == CommandState::Applied && command.effect_seen_at.is_none()
}

pub(crate) fn has_taken_effect(state: &State, command: &Command) -> bool {
    let target = &command.target;
    if !state.ledger.knows(&target.key.kind, Some(&target.key.namespace)) {
        return false;
    }
    let current = state.get(&target.key).map(|version| &version.object);
    let same = current.filter(|object| object.uid() == target.uid);
    match command.verb {
        Verb::Delete => same.is_none(),
        Verb::Create => current.is_some(),
        Verb::Patch => same.is_none_or(|object| object.resource_version() != target.resource_version),
    }
}

/// The effect of a command in words, such as `Subscription ops/numa is gone`.
pub(crate) fn describe_effect(command: &Command) -> String {
    let key = &command.target.key;
    match command.verb {
        Verb::Delete => format!("{key} is gone"),
        Verb::Create => format!("the watch shows the new {key}"),
        Verb::Patch => format!("the watch shows the change to {key}"),
    }
}
