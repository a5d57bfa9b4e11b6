//! Filters a cursor's items for a reader who may see only a part of the cluster.

use std::sync::Arc;

use driftlog_engine::{Change, Input, Visibility, VisibilityFilter};

use super::cursor::Item;

/// The log's own counts would tell of what is hidden, so this counts what it lets through.
pub(super) struct Restriction {
    filter: VisibilityFilter,
    events: u64,
    objects: u64,
}

impl Restriction {
    pub fn new(visibility: Arc<Visibility>) -> Restriction {
        Restriction { filter: VisibilityFilter::new(visibility), events: 0, objects: 0 }
    }

    pub fn counts(&self) -> [u64; 2] {
        [self.events, self.objects]
    }

    pub fn apply(&mut self, item: Item) -> Item {
        match item {
            Item::Checkpoint(mut checkpoint) => {
                *checkpoint.state = self.filter.state(&checkpoint.state);
                self.objects = checkpoint.state.objects().count() as u64;
                Item::Checkpoint(checkpoint)
            }
            Item::Entry(entry) => {
                let entry = self.filter.entry(entry);
                for event in entry.batch.inputs.iter().filter_map(Input::as_event) {
                    self.events += 1;
                    self.objects += u64::from(event.change == Change::Added);
                    self.objects = self.objects.saturating_sub(event.change.removes().into());
                }
                Item::Entry(entry)
            }
            Item::Damage(damage) => Item::Damage(damage),
        }
    }
}
