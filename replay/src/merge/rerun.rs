//! Runs this version's rules over recorded inputs, in observe mode.

use driftlog_engine::{Batch, Driver, Entry, Input, Notice, Settings, Skipped, Started, State, Time};

use crate::Result;

/// Receives each entry, with the state after it.
type EntryVisitor<'a> = &'a mut dyn FnMut(&Entry, &State) -> Result<()>;

pub(crate) struct Rerun {
    pub driver: Driver,
    /// If set, these replace all recorded settings.
    settings: Option<Settings>,
    /// The rules that were skipped just before the daemon stopped. It is cleared when recording resumes.
    skipped_before_stop: Option<Vec<Skipped>>,
}

impl Rerun {
    pub fn new(settings: Option<Settings>) -> Rerun {
        Rerun {
            driver: Driver::new(State::default(), 1),
            settings: settings.map(Settings::observing),
            skipped_before_stop: None,
        }
    }

    /// The rules that could not run because a kind that they need was not recorded.
    ///
    /// Stopping the daemon ends every watch. That does not count, since the rules ran until the end of the recording.
    pub fn skipped(&self) -> Vec<Skipped> {
        self.skipped_before_stop.clone().unwrap_or_else(|| self.driver.engine().skipped())
    }

    /// Produces the first entry of a history made from captures, which records the versions and the settings.
    pub fn start(&mut self, time: Time, visit: EntryVisitor) -> Result<()> {
        let settings = self.settings.clone().unwrap_or_default();
        self.driver.feed(
            time,
            vec![Notice::Started(Started::current()).into(), Notice::Settings(settings).into()],
            visit,
        )
    }

    /// Continues from a checkpoint. `seq` is the number of the next record.
    pub fn restart(&mut self, state: State, seq: u64, visit: EntryVisitor) -> Result<()> {
        let time = state.time();
        let recorded = state.ledger().settings().clone();
        self.driver = Driver::new(state, seq);
        if seq == 1 {
            return Ok(());
        }
        // Feeding the checkpoint's settings again switches them to observe mode, or replaces them.
        self.feed(time, vec![Notice::Settings(recorded).into()], visit)
    }

    pub fn feed(&mut self, time: Time, mut inputs: Vec<Input>, visit: EntryVisitor) -> Result<()> {
        self.make_current(&mut inputs);
        self.track_stop(&inputs);
        self.driver.feed(time, inputs, visit)
    }

    /// Like [`Rerun::feed`], but keeps the batch's record numbers, so that evidence cites the records of the store.
    pub fn feed_stored(&mut self, mut batch: Batch, visit: EntryVisitor) -> Result<()> {
        self.make_current(&mut batch.inputs);
        self.track_stop(&batch.inputs);
        while let Some(entry) = self.driver.timer_before(batch.time, &batch.inputs) {
            visit(&entry, self.driver.state())?;
        }
        let entry = self.driver.step(batch);
        visit(&entry, self.driver.state())
    }

    fn track_stop(&mut self, inputs: &[Input]) {
        for notice in inputs.iter().filter_map(Input::as_notice) {
            match notice {
                Notice::Stopped => self.skipped_before_stop = Some(self.skipped()),
                Notice::Sight { .. } | Notice::Settings(_) => self.skipped_before_stop = None,
                _ => {}
            }
        }
    }

    /// Replaces the recorded versions and settings with those of this run.
    fn make_current(&self, inputs: &mut [Input]) {
        for input in inputs {
            let Input::Notice(notice) = input else { continue };
            match &mut **notice {
                Notice::Started(started) => *started = Started::current(),
                Notice::Settings(recorded) => *recorded = self.settings.clone().unwrap_or(recorded.clone().observing()),
                _ => {}
            }
        }
    }
}
