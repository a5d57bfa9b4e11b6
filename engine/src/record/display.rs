//! How orders and the parts of a remedy read in the daemon's log messages and in the output of subcommands.

use std::fmt;

use crate::{Action, Attempt, Command, Hold};

/// Writes what the order is to do, such as `approve command 3db25b42a1c0`.
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Action::Approve { remedy } => write!(f, "approve command {remedy}"),
            Action::Reject { remedy } => write!(f, "reject command {remedy}"),
            Action::Pause { rule, until } => {
                write!(f, "pause {}", rule.as_deref().unwrap_or("every rule"))?;
                until.iter().try_for_each(|until| write!(f, " until {}", until.whole_seconds()))
            }
            Action::Resume { rule } => write!(f, "resume {}", rule.as_deref().unwrap_or("every rule")),
            Action::Trust { takeover } => write!(f, "let enforce mode write without approval again ({takeover})"),
            Action::Silence { finding, until } => {
                write!(f, "silence finding {finding} until {}", until.whole_seconds())
            }
            Action::SilenceAll { silence } => write!(f, "silence {silence} until {}", silence.end().whole_seconds()),
            Action::Unsilence { id } => write!(f, "lift silence {id}"),
            Action::Dismiss { expectation } => write!(f, "dismiss expectation {expectation}"),
            Action::Reinstate { expectation } => write!(f, "take back the dismissal of expectation {expectation}"),
        }
    }
}

/// Writes the request, such as `patch Config cluster (status)`.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.target.key)?;
        if let Some(subresource) = &self.subresource {
            write!(f, " ({subresource})")?;
        }
        Ok(())
    }
}

/// Writes a sentence that starts like `Held by the budget guardrail`.
impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Held by the {} guardrail", self.guard)?;
        if let Some(until) = self.until {
            write!(f, ", until {}", until.whole_seconds())?;
        }
        write!(f, ": {}", self.message)
    }
}

/// Writes the result, such as `applied (HTTP 200)` or `no answer yet`.
impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(answer) = &self.answer else { return f.write_str("no answer yet") };
        write!(f, "{}", answer.outcome)?;
        if let Some(code) = answer.code {
            write!(f, " (HTTP {code})")?;
        }
        if !answer.message.is_empty() {
            write!(f, ": {}", answer.message)?;
        }
        match self.took_effect {
            Some(true) => f.write_str("; the cluster then showed the change"),
            Some(false) => f.write_str("; the cluster then showed no change"),
            None => Ok(()),
        }
    }
}
