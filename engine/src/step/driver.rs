//! Numbers batches and fires timers between them. The daemon, a replay and `verify` all step the engine this way,
//! which is why they agree.

use crate::{Batch, Engine, Entry, Input, State, Time};

pub struct Driver {
    engine: Engine,
    next_seq: u64,
    /// The time of the last entry that had anything in it.
    recorded: Time,
}

impl Driver {
    pub fn new(state: State, next_seq: u64) -> Driver {
        Driver { recorded: state.time(), engine: Engine::new(state), next_seq }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn state(&self) -> &State {
        self.engine.state()
    }

    pub fn into_state(self) -> State {
        self.engine.state
    }

    /// The next entry of a timer that is due before a batch with this time and these inputs.
    pub fn timer_before(&mut self, time: Time, inputs: &[Input]) -> Option<Entry> {
        while let Some(due) = self.engine.timer_before(time, inputs) {
            let entry = self.step(Batch { seq: self.next_seq, time: due, inputs: Vec::new() });
            if !entry.is_empty() {
                return Some(entry);
            }
        }
        None
    }

    /// Steps a batch that has its number already. The timers before it must have been taken.
    pub fn step(&mut self, batch: Batch) -> Entry {
        let entry = self.engine.step(batch);
        self.next_seq = entry.end();
        if !entry.is_empty() {
            self.recorded = self.state().time();
        }
        entry
    }

    /// An empty step moves the state's time and leaves no entry. This takes that back, so that the state is exactly
    /// what the entries lead to, as a checkpoint must be.
    pub fn forget_idle_time(&mut self) {
        self.engine.state.ledger.time = self.recorded;
    }

    /// Steps the timers that are due and then the inputs, and hands on each entry with the state after it.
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
}
