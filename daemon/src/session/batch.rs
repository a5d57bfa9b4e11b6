//! Turns queued events into a batch, has the engine decide on it, and turns the decisions into effects.

use driftlog_adapters::Observation;
use driftlog_engine::{Decision, Entry, Notice};

use super::commit::Commit;
use super::orders::OrderProgress;
use super::{Effect, Event, PendingWrite, Session, SessionError, inputs, replica, start};

impl Session {
    /// Records the next batch of events. With no events, it only fires the timers that are due.
    pub(super) fn record_next_batch(&mut self, on_entry: &mut dyn FnMut(&Entry)) -> Result<Vec<Effect>, SessionError> {
        self.fill_batch()?;
        let mut effects = self.record(on_entry)?;
        self.thinning.review(&mut self.recorder, self.clock.steady(), self.queue.is_empty(), &mut self.batch);

        if matches!(self.queue.front(), Some(Event::Observed(Observation::Surveyed))) {
            self.queue.pop();
            start::log_ready(self.state());
            effects.push(Effect::Ready);
        }
        Ok(effects)
    }

    /// Moves events from the queue into the batch, until the batch is full or an event must not be part of it.
    fn fill_batch(&mut self) -> Result<(), SessionError> {
        let start = self.queue.length();
        while !self.queue.has_given_a_batch_since(start)
            && let Some(event) = self.pop_event_for_batch()
        {
            match event {
                Event::Observed(Observation::OtherCluster { uid }) => {
                    // The batch is dropped, because a write that it led to would go to the other cluster.
                    self.commit(Commit::Sync)?;
                    return Err(SessionError::OtherCluster { uid });
                }
                Event::Observed(observation) => {
                    self.thinning.append(observation, self.recorder.state(), self.clock.steady(), &mut self.batch);
                }
                Event::Reading(reading) => self.batch.push(Notice::Reading(reading).into()),
                Event::Answer { remedy, command, answer } => {
                    self.writes_in_flight = self.writes_in_flight.saturating_sub(1);
                    self.batch.push(Notice::Answer { remedy, command, answer }.into());
                }
                Event::Predecessor(predecessor) => self.batch.push(Notice::Continues(predecessor).into()),
                Event::Audited(writes) => self.thinning.append_audited(writes, self.recorder.state(), &mut self.batch),
                // The events behind a stop are not decided, unless a write is still waiting for its answer.
                Event::Stop => {
                    self.begin_stopping();
                    break;
                }
                // Orders are checked against the state after this batch, so they end it.
                Event::Orders(orders) => {
                    self.orders = OrderProgress::Taken(orders);
                    break;
                }
                Event::Reload(_) | Event::Lease(_) => {
                    unreachable!("reloads have their own step, and Leases skip the queue")
                }
            }
        }
        Ok(())
    }

    /// Takes the next event, unless the batch must be recorded first.
    fn pop_event_for_batch(&mut self) -> Option<Event> {
        let must_wait = match self.queue.front()? {
            Event::Reload(_) | Event::Observed(Observation::Surveyed) => true,
            Event::Observed(observation) if inputs::depends_on_state(observation) => {
                if self.batch.is_empty() {
                    self.thinning.release_before(observation, self.recorder.state(), &mut self.batch);
                }
                !self.batch.is_empty()
            }
            _ => false,
        };
        if must_wait { None } else { self.queue.pop() }
    }

    /// Runs the engine on the batch and appends the result to the log.
    pub(super) fn record(&mut self, on_entry: &mut dyn FnMut(&Entry)) -> Result<Vec<Effect>, SessionError> {
        self.add_clock_offset();

        let mut effects = Vec::new();
        let requests = self.recorder.record(self.clock.now(), std::mem::take(&mut self.batch), |entry| {
            on_entry(entry);
            self.is_handover_stale |= replica::changes_handover(entry);
            self.commits.note_append(self.clock.steady());
            effects.extend(self.logger.lines_for(entry).into_iter().map(Effect::Log));
            for decision in &entry.decisions {
                if let Decision::Finding(finding) = decision {
                    effects.push(Effect::Notify(finding.clone()));
                }
            }
        })?;
        if self.recorder.writer().has_uncommitted() {
            self.commits.note_append(self.clock.steady());
        }

        if requests.iter().any(|request| matches!(request, Decision::Write(_))) {
            // The recorder has synced the log for these writes.
            self.offer_handover();
        }
        for request in requests {
            match request {
                Decision::Read(read) => effects.push(Effect::Read(read)),
                Decision::Write(write) => {
                    self.writes_in_flight += 1;
                    let replica = self.lease.replica().cloned();
                    effects.push(Effect::Write(PendingWrite::new(
                        *write,
                        self.lease.deadline(),
                        self.pauses.clone(),
                        replica,
                    )));
                }
                _ => {}
            }
        }
        Ok(effects)
    }

    /// Tells the engine how far recorded time is from the time of day, which a maintenance window depends on.
    fn add_clock_offset(&mut self) {
        let now = self.clock.now();
        let recorded = self.state().ledger().time_of_day(now).micros() - now.micros();
        if let Some(micros) = self.clock.offset_to_replace(recorded) {
            self.batch.push(Notice::ClockOffset { micros }.into());
        }
    }
}
