//! Adds up how much of the log the events of each kind and each object take.

use std::cmp::Reverse;
use std::ops::AddAssign;

use driftlog_engine::{Input, Kind, Notice, ObjectKey, Time};
use foldhash::HashMap;

use super::cursor::last_segment_starting_by;
use super::segment_reader::SegmentReader;
use crate::codec::decoder::{Decoded, EventSizes};
use crate::codec::filter::Filter;
use crate::disk::DiskPath;
use crate::{Error, Result, Store};

/// After each segment, the totals of only this many objects are kept. A day of Events can have millions of names.
const MAX_OBJECTS: usize = 10_000;

/// What the events of one kind or one object take in the log.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Cost {
    /// The bytes on disk. Records are compressed together, so each counts in proportion to its size before that.
    pub bytes: f64,
    /// The number of versions that were recorded.
    pub versions: u64,
    /// The number of versions that were coalesced into later ones.
    pub left_out: u64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        self.bytes += other.bytes;
        self.versions += other.versions;
        self.left_out += other.left_out;
    }
}

/// The costs of the events in a period, largest first. Checkpoints, notices and decisions are not counted.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Costs {
    /// The time of the first entry that was counted.
    pub since: Option<Time>,
    /// Every kind that had an event.
    pub kinds: Vec<(Kind, Cost)>,
    /// The objects that cost most.
    pub objects: Vec<(ObjectKey, Cost)>,
}

#[derive(Default)]
struct Totals {
    first: Option<Time>,
    kinds: HashMap<Kind, Cost>,
    objects: HashMap<ObjectKey, Cost>,
}

impl Store {
    /// Adds up the events from `since` on. It passes over damage, which [`Store::read`] reports. A restricted
    /// store has no costs to show.
    pub fn costs(&self, since: Time) -> Result<Costs> {
        if self.visibility.is_some() {
            return Ok(Costs::default());
        }
        let segments = self.segments()?;
        let mut totals = Totals::default();
        for segment in &segments[last_segment_starting_by(&segments, since)?..] {
            match totals.add_segment(&segment.path, since) {
                Ok(()) | Err(Error::Damaged(_)) => {}
                // The segment has expired since it was listed.
                Err(error) if error.is_not_found() => {}
                Err(error) => return Err(error),
            }
            if totals.objects.len() > MAX_OBJECTS {
                totals.objects = largest_first(totals.objects).into_iter().take(MAX_OBJECTS).collect();
            }
        }
        Ok(Costs { since: totals.first, kinds: largest_first(totals.kinds), objects: largest_first(totals.objects) })
    }
}

impl Totals {
    fn add_segment(&mut self, path: &DiskPath, since: Time) -> Result<()> {
        let mut reader = SegmentReader::open(path, Filter::nothing())?;
        reader.decoder.sizes = Some(EventSizes::default());
        while let Some(decoded) = reader.next()? {
            let ratio = reader.compression_ratio();
            let (Decoded::Entry(entry), Some(sizes)) = (decoded, &mut reader.decoder.sizes) else { continue };
            let events = std::mem::take(&mut sizes.events);
            if entry.batch.time < since {
                continue;
            }

            self.first.get_or_insert(entry.batch.time);
            for (slot, bytes) in events {
                self.add(&sizes.keys[slot], Cost { bytes: bytes as f64 * ratio, versions: 1, left_out: 0 });
            }
            for notice in entry.batch.inputs.iter().filter_map(Input::as_notice) {
                if let Notice::Coalesced { object, versions } = notice {
                    self.add(object, Cost { left_out: *versions, ..Cost::default() });
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, key: &ObjectKey, cost: Cost) {
        *self.kinds.entry(key.kind.clone()).or_default() += cost;
        *self.objects.entry(key.clone()).or_default() += cost;
    }
}

fn largest_first<K: Ord + Clone>(costs: HashMap<K, Cost>) -> Vec<(K, Cost)> {
    let mut costs = Vec::from_iter(costs);
    costs.sort_by_cached_key(|(key, cost)| (Reverse(cost.bytes as u64), key.clone()));
    costs
}
