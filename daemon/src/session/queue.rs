//! The events that wait for a step, and the limits on how many of them make one batch.

use std::collections::VecDeque;

use driftlog_engine::Settings;

use super::Event;

const MAX_BATCH_EVENTS: usize = 1024;
const MAX_BATCH_BYTES: u64 = 4 << 20;
/// Retention acts only between batches, so one batch must fit in the share of the store that retention keeps free.
const MIN_BATCHES_PER_STORE: u64 = 32;

pub(super) struct EventQueue {
    events: VecDeque<Event>,
    /// The size of the objects in `events`, as JSON.
    bytes: u64,
    max_batch_bytes: u64,
}

/// The length of the queue at one moment, from which to measure a batch.
#[derive(Clone, Copy)]
pub(super) struct QueueLength {
    events: usize,
    bytes: u64,
}

impl EventQueue {
    pub fn new(settings: &Settings) -> EventQueue {
        EventQueue { events: VecDeque::new(), bytes: 0, max_batch_bytes: max_batch_bytes(settings) }
    }

    pub fn apply_settings(&mut self, settings: &Settings) {
        self.max_batch_bytes = max_batch_bytes(settings);
    }

    /// A stop or a reload goes ahead of all other events, which must not be decided under settings that a person has
    /// already replaced. Stops and reloads keep their own order.
    pub fn push(&mut self, event: Event) {
        self.bytes += bytes_of(&event);
        if is_instruction(&event) {
            let earlier_instructions = self.events.iter().take_while(|event| is_instruction(event)).count();
            self.events.insert(earlier_instructions, event);
        } else {
            self.events.push_back(event);
        }
    }

    pub fn front(&self) -> Option<&Event> {
        self.events.front()
    }

    pub fn pop(&mut self) -> Option<Event> {
        let event = self.events.pop_front()?;
        self.bytes -= bytes_of(&event);
        Some(event)
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    pub fn length(&self) -> QueueLength {
        QueueLength { events: self.events.len(), bytes: self.bytes }
    }

    /// Whether the queue holds less than one batch.
    pub fn has_room(&self) -> bool {
        !self.fills_a_batch(self.events.len(), self.bytes)
    }

    /// Whether the events that were popped since the queue had this length make a full batch.
    pub fn has_given_a_batch_since(&self, start: QueueLength) -> bool {
        self.fills_a_batch(start.events - self.events.len(), start.bytes - self.bytes)
    }

    fn fills_a_batch(&self, events: usize, bytes: u64) -> bool {
        events >= MAX_BATCH_EVENTS || bytes > self.max_batch_bytes
    }
}

fn is_instruction(event: &Event) -> bool {
    matches!(event, Event::Stop | Event::Reload(_))
}

fn max_batch_bytes(settings: &Settings) -> u64 {
    let store_bytes = settings.retention.clone().unwrap_or_default().size().0;
    MAX_BATCH_BYTES.min(store_bytes / MIN_BATCHES_PER_STORE)
}

fn bytes_of(event: &Event) -> u64 {
    match event {
        Event::Observed(observation) => observation.bytes() as u64,
        _ => 0,
    }
}
