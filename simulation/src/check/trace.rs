//! Prints an entry for `--trace` and for the message of a failure.

use std::fmt;

use driftlog_engine::{Decision, Entry, Input};
use serde_json::json;

/// Shows each input after `<` and each decision after `>`, one to a line.
pub struct EntryTrace<'a>(pub &'a Entry);

impl fmt::Display for EntryTrace<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Entry { batch, decisions } = self.0;
        write!(f, "record {} at {}", batch.seq, batch.time)?;
        for input in &batch.inputs {
            match input {
                Input::Event(event) => {
                    write!(f, "\n  < {:?} {} {}", event.change, event.object.key(), event.object.resource_version())?
                }
                other => write!(f, "\n  < {}", json!(other.as_notice()))?,
            }
        }
        for decision in decisions {
            match decision {
                Decision::Finding(finding) => {
                    write!(f, "\n  > {} {} {} {}", finding.id, finding.state, finding.reason, finding.subject.key)?
                }
                Decision::Remedy(remedy) => {
                    write!(f, "\n  > {} {}: {}, {:?}", remedy.id, remedy.state(), remedy.summary, remedy.hold)?
                }
                other => write!(f, "\n  > {}", json!(other))?,
            }
        }
        Ok(())
    }
}
