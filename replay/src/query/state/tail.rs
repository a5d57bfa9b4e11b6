//! Follows a store that is still growing, as `tail -f` follows a file.

use driftlog_engine::Time;

use crate::{Recording, ReplayResult, ReplayStep, Result, Scan};

/// Remembers where the last replay ended, so that the next one visits only new entries. The default starts at the
/// beginning of the recording.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tail {
    /// The time of the last entry that was visited, and how many entries with that time were visited.
    position: Option<(Time, usize)>,
}

impl Tail {
    /// A tail that starts with the first entry after `time`.
    pub fn after(time: Time) -> Tail {
        Tail { position: Some((time, usize::MAX)) }
    }

    /// Like [`Recording::read`], but leaves out the steps that earlier calls have visited.
    pub fn read(
        &mut self,
        recording: &Recording,
        scan: Scan,
        mut visit: impl FnMut(ReplayStep) -> Result<()>,
    ) -> Result<ReplayResult> {
        let (start, mut to_skip) = self.position.unwrap_or((Time::MIN, 0));
        let is_resumed = self.position.is_some();
        let scan = if is_resumed { scan.after(Time::from_micros(start.micros() - 1)) } else { scan };

        recording.read(scan, |step| match step {
            ReplayStep::Entry(entry, _) if entry.batch.time < start => Ok(()),
            ReplayStep::Entry(entry, _) if entry.batch.time == start && to_skip > 0 => {
                to_skip -= 1;
                Ok(())
            }
            ReplayStep::Entry(entry, _) => {
                let earlier =
                    self.position.filter(|(time, _)| *time == entry.batch.time).map_or(0, |(_, visited)| visited);
                self.position = Some((entry.batch.time, earlier + 1));
                visit(step)
            }
            ReplayStep::Start(state, _) if !is_resumed || state.time() > start => visit(step),
            _ => Ok(()),
        })
    }
}
