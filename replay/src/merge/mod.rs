//! Merges the record streams of several captures into one history, in order of time and without duplicates.
//!
//! The result is a series of batches, the same input that the engine gets from a live cluster. [`rerun`] feeds them to
//! the rules, and [`import`] writes them to a store.

mod cluster_check;
pub(crate) mod import;
mod known_objects;
pub(crate) mod rerun;
mod resolve;
mod store_records;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cluster_check::ClusterCheck;
use driftlog_engine::{Input, Time};
use resolve::Resolver;

use crate::Result;
use crate::capture::record::{CaptureRecord, RecordStream};

/// A stream's position in the list that the [`Merger`] was given.
type StreamIndex = usize;

pub(crate) struct Merger {
    streams: Vec<RecordStream>,
    /// The next record of each stream.
    next_records: Vec<Option<CaptureRecord>>,
    /// The streams that have a next record, earliest first.
    order: BinaryHeap<Reverse<(Time, StreamIndex)>>,
    resolver: Resolver,
    cluster_check: Option<ClusterCheck>,
    /// Whether any batch so far had an object event.
    pub has_objects: bool,
}

impl Merger {
    /// Unless `same_cluster` is set, merging fails if two streams turn out to be from different clusters.
    pub fn new(streams: Vec<RecordStream>, same_cluster: bool) -> Result<Merger> {
        let has_several = streams.len() > 1;
        let labels = streams.iter().map(|stream| stream.label.clone()).collect();
        let mut merger = Merger {
            next_records: streams.iter().map(|_| None).collect(),
            order: BinaryHeap::new(),
            resolver: Resolver::new(has_several),
            cluster_check: (has_several && !same_cluster).then(|| ClusterCheck::new(labels)),
            has_objects: false,
            streams,
        };
        for stream in 0..merger.streams.len() {
            merger.advance(stream, Time::MIN)?;
        }
        Ok(merger)
    }

    fn advance(&mut self, stream: StreamIndex, now: Time) -> Result<()> {
        let Some((time, record)) = self.streams[stream].records.next().transpose()? else { return Ok(()) };
        if let Some(cluster_check) = &mut self.cluster_check {
            cluster_check.check(stream, &record)?;
        }
        self.next_records[stream] = Some(record);
        self.order.push(Reverse((time.max(now), stream)));
        Ok(())
    }

    /// The next time at which any stream has a record, with all inputs of that time. There may be no inputs, if every
    /// record was a duplicate.
    pub fn next_batch(&mut self) -> Result<Option<(Time, Vec<Input>)>> {
        let Some(&Reverse((now, _))) = self.order.peek() else { return Ok(None) };
        while let Some(&Reverse((_, stream))) = self.order.peek().filter(|Reverse((time, _))| *time == now) {
            self.order.pop();
            if let Some(record) = self.next_records[stream].take() {
                self.resolver.add(now, stream, record);
            }
            self.advance(stream, now)?;
        }

        let inputs = self.resolver.end_batch(now);
        self.has_objects |= inputs.iter().any(|input| input.as_event().is_some());
        Ok(Some((now, inputs)))
    }
}
