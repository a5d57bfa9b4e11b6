//! Numbers the batches and fires the timers between them.

use crate::{Batch, Engine, Entry, Input, Notice, State, Time};

/// An [`Engine`] with sequence numbers and timers. The daemon, a replay and `verify` all step the engine through this,
/// which is why they reach the same decisions.
pub struct Driver {
    engine: Engine,
    next_seq: u64,
    /// The time of the last entry that was not empty.
    last_recorded: Time,
}

impl Driver {
    /// A driver that continues from a state. The next record gets the sequence number `next_seq`.
    pub fn new(state: State, next_seq: u64) -> Driver {
        Driver { last_recorded: state.time(), engine: Engine::new(state), next_seq }
    }

    /// The engine that is driven.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The state after the last step.
    pub fn state(&self) -> &State {
        self.engine.state()
    }

    /// Drops the engine and keeps its state.
    pub fn into_state(self) -> State {
        self.engine.state
    }

    /// Steps the timers that are due before `time`, and then the inputs. It calls `each` with every entry that is not
    /// empty and the state after it, and stops at the first error.
    pub fn feed<E>(
        &mut self,
        time: Time,
        inputs: Vec<Input>,
        mut each: impl FnMut(&Entry, &State) -> Result<(), E>,
    ) -> Result<(), E> {
        while let Some(entry) = self.timer_before(time, &inputs) {
            each(&entry, self.state())?;
        }
        let entry = self.step(Batch { seq: self.next_seq, time, inputs });
        if entry.is_empty() { Ok(()) } else { each(&entry, self.state()) }
    }

    /// Steps the timers that are due before a batch with this time and these inputs, and returns the first entry that
    /// has decisions. Call it until it returns `None`.
    ///
    /// No timer fires before a batch that begins with a start of the daemon, because the daemon was not running then.
    pub fn timer_before(&mut self, time: Time, inputs: &[Input]) -> Option<Entry> {
        if matches!(inputs.first().and_then(Input::as_notice), Some(Notice::Started(_))) {
            return None;
        }
        while let Some(due) = self.engine.next_timer().filter(|due| *due < time) {
            let entry = self.step(Batch { seq: self.next_seq, time: due, inputs: Vec::new() });
            if !entry.is_empty() {
                return Some(entry);
            }
        }
        None
    }

    /// Steps a batch that already has its sequence number. Step the earlier timers first, with
    /// [`Driver::timer_before`].
    pub fn step(&mut self, batch: Batch) -> Entry {
        let entry = self.engine.step(batch);
        self.next_seq = entry.end();
        if !entry.is_empty() {
            self.last_recorded = self.state().time();
        }
        entry
    }

    /// Sets the state's time back to that of the last entry. A step with no inputs and no decisions moves the time but
    /// is not recorded, and a checkpoint must be exactly the state that the recorded entries lead to.
    pub fn forget_idle_time(&mut self) {
        self.engine.state.ledger.time = self.last_recorded;
    }
}
