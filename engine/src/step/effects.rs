//! Paces a remedy of several steps. The server's answer says that it took a request, not that the cluster has
//! acted on it, so each step waits until the watch shows the effect of the one before.

use super::Step;
use super::evaluate::Draft;
use super::guards::hold;
use crate::{Command, CommandState, Guard, Hold, Query, Remedy, Verb};

use crate::rules::framework::SETTLING_TIME;

impl Step<'_> {
    /// Stamps the applied steps whose effect has now been seen. Returns whether there were any.
    pub(super) fn note_effects(&self, remedy: &mut Remedy, draft: &mut Draft) -> bool {
        let mut has_seen_any = false;
        for command in remedy.commands.iter_mut().filter(|command| command.awaits_effect()) {
            draft.reads.queries.insert(Query::one(&command.target.key));
            if self.shows_effect(command) {
                command.effect_seen_at = Some(self.now);
                has_seen_any = true;
            }
        }
        has_seen_any
    }

    fn shows_effect(&self, command: &Command) -> bool {
        let key = &command.target.key;
        let object = self.state.get(key).map(|version| &version.object);
        let same = object.filter(|object| object.uid() == command.target.uid);
        self.state.ledger.knows(&key.kind, Some(&key.namespace))
            && match command.verb {
                Verb::Delete => same.is_none(),
                Verb::Create => object.is_some(),
                Verb::Patch => same.is_none_or(|object| object.resource_version() != command.target.resource_version),
            }
    }

    /// Passes once the step before `index` has taken effect.
    pub(super) fn await_previous_step(&self, remedy: &Remedy, index: usize) -> Result<(), Hold> {
        let Some(previous) = remedy.commands[..index].last() else { return Ok(()) };
        let Some(seen_at) = previous.effect_seen_at else {
            return Err(hold(Guard::Deletion, format!("until {}", self.awaited_effect(previous)), None));
        };
        let settled_at = seen_at + SETTLING_TIME;
        if previous.verb == Verb::Delete && remedy.commands[index].verb == Verb::Create && self.now < settled_at {
            let message = "controllers may still be acting on what was deleted";
            return Err(hold(Guard::Deletion, message, Some(settled_at)));
        }
        Ok(())
    }

    /// Such as `Subscription ops/numa is gone`.
    pub(super) fn awaited_effect(&self, command: &Command) -> String {
        let key = &command.target.key;
        match command.verb {
            Verb::Delete => format!("{key} is gone"),
            Verb::Create => format!("the watch shows the new {key}"),
            Verb::Patch => format!("the watch shows the change to {key}"),
        }
    }
}

impl Command {
    pub(super) fn awaits_effect(&self) -> bool {
        self.state == CommandState::Applied && self.effect_seen_at.is_none()
    }
}
