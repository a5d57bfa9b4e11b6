//! What a rule says of the goal of a remedy that has begun.

use super::Plan;

pub(crate) enum Progress {
    /// The goal is seen. The text says how, and becomes the finding's resolution.
    Reached(String),
    /// Someone has taken away what the goal was about, so it can no longer come.
    Abandoned(String),
    Missing(Shortfall),
}

pub(crate) struct Shortfall {
    pub missing: String,
    pub advice: String,
    /// Waiting will not help, so it is reported at once.
    pub is_final: bool,
    /// It waits for a person to follow the advice.
    pub needs_person: bool,
    /// A safe way on. It is proposed once the goal is overdue, and always needs approval.
    pub recovery: Option<Plan>,
}

impl Shortfall {
    pub fn new(missing: impl Into<String>, advice: impl Into<String>) -> Shortfall {
        Shortfall {
            missing: missing.into(),
            advice: advice.into(),
            is_final: false,
            needs_person: false,
            recovery: None,
        }
    }

    pub fn for_good(self) -> Shortfall {
        Shortfall { is_final: true, ..self }
    }

    pub fn needing_a_person(self) -> Shortfall {
        Shortfall { needs_person: true, ..self }
    }

    pub fn recovered_by(self, recovery: Option<Plan>) -> Shortfall {
        Shortfall { recovery, ..self }
    }
}
