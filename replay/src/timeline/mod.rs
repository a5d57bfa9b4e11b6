//! Merges lanes into one series of batches.

mod identity;
mod known;
mod resolve;
pub(crate) mod stored;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use driftlog_engine::{Input, Time};
use identity::Identity;
use resolve::Resolver;

use crate::Result;
use crate::capture::piece::{Lane, Piece};

pub(crate) struct Timeline {
    lanes: Vec<Lane>,
    /// Each lane's next piece, and their order.
    heads: Vec<Option<Piece>>,
    order: BinaryHeap<Reverse<(Time, usize)>>,
    resolver: Resolver,
    identity: Option<Identity>,
    pub has_objects: bool,
}

impl Timeline {
    pub fn new(lanes: Vec<Lane>, same_cluster: bool) -> Result<Timeline> {
        let is_merging = lanes.len() > 1;
        let labels = lanes.iter().map(|lane| lane.label.clone()).collect();
        let mut timeline = Timeline {
            heads: lanes.iter().map(|_| None).collect(),
            order: BinaryHeap::new(),
            resolver: Resolver::new(is_merging),
            identity: (is_merging && !same_cluster).then(|| Identity::new(labels)),
            has_objects: false,
            lanes,
        };
        (0..timeline.lanes.len()).try_for_each(|lane| timeline.advance(lane, Time::MIN))?;
        Ok(timeline)
    }

    fn advance(&mut self, lane: usize, now: Time) -> Result<()> {
        if let Some((time, piece)) = self.lanes[lane].pieces.next().transpose()? {
            self.identity.as_mut().map_or(Ok(()), |identity| identity.check(lane, &piece))?;
            self.heads[lane] = Some(piece);
            self.order.push(Reverse((time.max(now), lane)));
        }
        Ok(())
    }

    /// All that happened at the next moment. It is empty if that moment had only repeats.
    pub fn next(&mut self) -> Result<Option<(Time, Vec<Input>)>> {
        let Some(&Reverse((now, _))) = self.order.peek() else { return Ok(None) };
        while let Some(&Reverse((_, lane))) = self.order.peek().filter(|Reverse((time, _))| *time == now) {
            self.order.pop();
            if let Some(piece) = self.heads[lane].take() {
                self.resolver.take(now, lane, piece);
            }
            self.advance(lane, now)?;
        }
        let inputs = self.resolver.end_batch(now);
        self.has_objects |= inputs.iter().any(|input| input.as_event().is_some());
        Ok(Some((now, inputs)))
    }
}
