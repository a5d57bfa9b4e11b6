//! Applies a [`Visibility`] to the checkpoints and entries of a log, in order.

use std::sync::Arc;

use foldhash::HashSet;

use super::Visibility;
use crate::{Decision, Entry, Finding, Id, Input, State};

/// Removes from a log all that one person may not see. It must be given the log's items in order.
#[derive(Debug, Clone)]
pub struct VisibilityFilter {
    visibility: Arc<Visibility>,
    /// The unresolved findings whose words may be seen. When a finding resolves it keeps its words and gets other
    /// evidence, so its last version alone does not say what the words can quote.
    readable: HashSet<Id>,
}

impl VisibilityFilter {
    /// A filter that has seen nothing of the log yet.
    pub fn new(visibility: Arc<Visibility>) -> VisibilityFilter {
        VisibilityFilter { visibility, readable: HashSet::default() }
    }

    /// The part of a checkpoint that may be seen.
    pub fn state(&mut self, state: &State) -> State {
        self.readable.clear();
        state.ledger().findings().for_each(|finding| _ = self.follow(finding));
        let objects = state.objects().filter(|version| self.visibility.sees_object(&version.object));
        State::restore(self.visibility.of_ledger(state.ledger()), objects.cloned())
    }

    /// The part of an entry that may be seen. Its events keep their sequence numbers.
    pub fn entry(&mut self, mut entry: Entry) -> Entry {
        let time = entry.batch.time;
        // A notice about a watch of all namespaces becomes one for each visible namespace. Such notices move to the end
        // of the batch, where their number shifts no event.
        let mut about_watches = Vec::new();
        for input in &mut entry.batch.inputs {
            *input = match std::mem::replace(input, Input::Omitted) {
                Input::Event(event) if self.visibility.sees_object(&event.object) => event.into(),
                Input::Notice(notice) => match self.visibility.of_watch_notice(&notice) {
                    Some(narrowed) => {
                        about_watches.extend(narrowed.into_iter().map(Input::from));
                        Input::Omitted
                    }
                    None => self.visibility.of_notice(*notice, time).map_or(Input::Omitted, Input::from),
                },
                _ => Input::Omitted,
            };
        }
        entry.batch.inputs.extend(about_watches);

        let visible = std::mem::take(&mut entry.decisions).into_iter().filter_map(|decision| match decision {
            Decision::Finding(finding) => {
                let is_readable = self.follow(&finding);
                Some(Decision::Finding(Box::new(self.visibility.of_finding(*finding, is_readable)?)))
            }
            other => {
                if let Decision::Dropped { finding, .. } = &other {
                    self.readable.remove(finding);
                }
                self.visibility.of_other_decision(other, time)
            }
        });
        entry.decisions = visible.collect();
        entry
    }

    /// Takes note of a version of a finding, and returns whether its words may be seen.
    fn follow(&mut self, finding: &Finding) -> bool {
        let was_readable = self.readable.remove(&finding.id);
        if finding.resolved_at.is_some() {
            return was_readable;
        }
        self.visibility.sees_words_of(finding) && self.readable.insert(finding.id.clone())
    }
}
