//! What a rule reports about the goal of a remedy of several steps, once the remedy has begun.

use super::Plan;

pub(crate) enum Progress {
    /// The cluster shows the goal. The text says how, and becomes the finding's resolution.
    Reached(String),
    /// The goal can never be reached, because someone removed the object that it was about. The text says so.
    Abandoned(String),
    /// The goal is not reached yet.
    Missing(Shortfall),
}

/// Why a goal is not reached yet.
pub(crate) struct Shortfall {
    /// What is missing.
    pub missing: String,
    /// What a person can do about it.
    pub advice: String,
    /// Waiting will not help, so the finding becomes critical at once.
    pub is_permanent: bool,
    /// Nothing will happen until a person follows the advice.
    pub needs_person: bool,
    /// A safe way to continue. It is proposed once the goal is overdue, and always needs approval.
    pub recovery: Option<Plan>,
}

impl Shortfall {
    pub fn new(missing: impl Into<String>, advice: impl Into<String>) -> Shortfall {
        Shortfall {
            missing: missing.into(),
            advice: advice.into(),
            is_permanent: false,
            needs_person: false,
            recovery: None,
        }
    }

    pub fn permanent(self) -> Shortfall {
        Shortfall { is_permanent: true, ..self }
    }

    pub fn needing_a_person(self) -> Shortfall {
        Shortfall { needs_person: true, ..self }
    }

    pub fn recovered_by(self, recovery: Option<Plan>) -> Shortfall {
        Shortfall { recovery, ..self }
    }
}
