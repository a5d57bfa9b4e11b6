//! The `guardrails` section of the configuration.

use serde::{Deserialize, Serialize};

use crate::{Span, Window};

const DEFAULT_STEP_TIMEOUT: Span = Span::minutes(5);

/// The limits on writes to the cluster. They apply to every rule.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Guardrails {
    /// How many writes are sent for one finding before a person must approve more. Conflicts do not count.
    pub attempts: usize,
    /// The wait before the second attempt. It doubles with each further attempt.
    pub backoff: Span,
    /// The most writes in one minute, for all rules together.
    pub writes_per_minute: usize,
    /// The most writes in one minute for one rule, unless that rule has a limit of its own.
    pub rule_writes_per_minute: usize,
    /// When a rule wants to change so many subjects that it must ask first.
    pub breaker: Breaker,
    /// When disruptive commands may be sent. `None` means at any time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maintenance_window: Option<Window>,
    /// How long a remedy of several steps may make no progress before its finding becomes critical. `None` means five
    /// minutes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step_timeout: Option<Span>,
}

impl Default for Guardrails {
    fn default() -> Guardrails {
        Guardrails {
            attempts: 3,
            backoff: Span::seconds(10),
            writes_per_minute: 30,
            rule_writes_per_minute: 10,
            breaker: Breaker::default(),
            maintenance_window: None,
            step_timeout: None,
        }
    }
}

impl Guardrails {
    pub(crate) fn step_timeout_or_default(&self) -> Span {
        self.step_timeout.unwrap_or(DEFAULT_STEP_TIMEOUT)
    }
}

/// The circuit breaker. The commands of a rule that exceeds both limits wait for approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Breaker {
    /// The number of subjects that a rule may change at once.
    pub subjects: usize,
    /// The percentage of its subjects that a rule may change at once.
    pub percent: usize,
}

impl Default for Breaker {
    fn default() -> Breaker {
        Breaker { subjects: 5, percent: 50 }
    }
}
