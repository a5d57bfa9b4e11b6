//! Keeps a kind that rules read known while one watch of it replaces another.
//!
//! The old watch ends before the new one lists. Were its objects forgotten in between, rules would judge without them,
//! withdraw their commands and let approvals lapse. So it counts as down until the new one has reported.

use driftlog_adapters::Observation;
use driftlog_engine::{Scope, Settings, Sight, needs};

#[derive(Default)]
pub struct Handovers {
    leaving: Vec<Scope>,
}

impl Handovers {
    /// What to record for an observation, in order.
    pub fn arrange(&mut self, observation: Observation, settings: &Settings) -> Vec<Observation> {
        let successor = match &observation {
            Observation::Sight { scope, sight: Sight::Unwatched }
                if needs(settings).any(|need| need.kind == scope.kind) =>
            {
                self.leaving.push(scope.clone());
                let sight = Sight::Lost { message: "another watch of the kind is taking over".into() };
                return vec![Observation::Sight { scope: scope.clone(), sight }];
            }
            Observation::Sight { sight: Sight::Lost { .. }, .. } => return vec![observation],
            Observation::Sight { scope, .. } | Observation::Listed { scope, .. } => scope.clone(),
            _ => return vec![observation],
        };
        let replaced = self.leaving.extract_if(.., |old| old.kind == successor.kind).filter(|old| *old != successor);
        let ends = replaced.map(|scope| Observation::Sight { scope, sight: Sight::Unwatched });
        std::iter::once(observation).chain(ends).collect()
    }
}
