//! Reading on from where the last read ended, in a store that grows.

use driftlog_engine::Time;

use crate::{Recording, ReplayResult, ReplayStep, Result, Scan};

#[derive(Debug, Clone, Copy, Default)]
pub struct Tail {
    /// The time of the last entry shown, and how many entries of that time were shown.
    position: Option<(Time, usize)>,
}

impl Tail {
    /// Begins with what follows `time`.
    pub fn after(time: Time) -> Tail {
        Tail { position: Some((time, usize::MAX)) }
    }

    /// Shows what no earlier call has shown.
    pub fn read(
        &mut self,
        recording: &Recording,
        scan: Scan,
        mut visit: impl FnMut(ReplayStep) -> Result<()>,
    ) -> Result<ReplayResult> {
        let (start, mut to_skip) = self.position.unwrap_or((Time::MIN, 0));
        let is_resumed = self.position.is_some();
        let scan = if is_resumed { scan.after(Time::from_micros(start.micros() - 1)) } else { scan };
        recording.read(scan, |moment| match moment {
            ReplayStep::Entry(entry, _) if entry.batch.time < start => Ok(()),
            ReplayStep::Entry(entry, _) if entry.batch.time == start && to_skip > 0 => {
                to_skip -= 1;
                Ok(())
            }
            ReplayStep::Entry(entry, _) => {
                let earlier = self.position.filter(|(time, _)| *time == entry.batch.time).map_or(0, |(_, shown)| shown);
                self.position = Some((entry.batch.time, earlier + 1));
                visit(moment)
            }
            ReplayStep::Start(state, _) if !is_resumed || state.time() > start => visit(moment),
            _ => Ok(()),
        })
    }
}
