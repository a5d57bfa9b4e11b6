//! Counts what `view health` lists as failing, from the same stored rows.
//!
//! The count runs on the thread of a scrape, so it costs the session nothing, and nothing at all without a scraper.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Instant;

use driftlog_engine::{Health, Kind, View};

use super::{CountTiming, REFRESH_EVERY, TIME_SHARE, lock};
use crate::shell::view_server::ViewServer;

/// Kinds that have recovered are forgotten once there are more series than this.
const MAX_REMEMBERED_KINDS: usize = 1000;

pub(in crate::shell) struct FailingObjects {
    views: ViewServer,
    latest: Mutex<LatestCount>,
}

#[derive(Default)]
struct LatestCount {
    /// A kind that has recovered stays with a zero, which tells Prometheus its recovery from a failed read.
    by_kind: BTreeMap<String, i64>,
    were_rows_read: bool,
    timing: Option<CountTiming>,
}

impl FailingObjects {
    pub fn new(views: ViewServer) -> FailingObjects {
        FailingObjects { views, latest: Mutex::default() }
    }

    /// Returns the counts by kind, such as `Deployment.apps`, or `None` if the rows cannot be read.
    ///
    /// Scrapes in quick succession share one count, so that a fast scraper cannot keep a core busy.
    pub fn by_kind(&self) -> Option<BTreeMap<String, i64>> {
        let mut latest = lock(&self.latest);
        if latest.timing.is_none_or(|last| last.ended.elapsed() >= REFRESH_EVERY.max(TIME_SHARE * last.took)) {
            let began = Instant::now();
            let stored = self.views.reader().read(View::Health);
            latest.were_rows_read = stored.is_ok();
            match stored {
                Ok(stored) => latest.count(&Health::from_rows(&stored.rows, &stored.summary)),
                Err(error) => tracing::debug!("cannot count the failing objects: {error}"),
            }
            latest.timing = Some(CountTiming { ended: Instant::now(), took: began.elapsed() });
        }
        latest.were_rows_read.then(|| latest.by_kind.clone())
    }
}

impl LatestCount {
    fn count(&mut self, health: &Health) {
        if self.by_kind.len() > MAX_REMEMBERED_KINDS {
            self.by_kind.clear();
        }
        self.by_kind.values_mut().for_each(|count| *count = 0);
        for resource in &health.ailments {
            *self.by_kind.entry(label(&resource.owner.kind)).or_default() += 1;
        }
    }
}

/// An owner's kind can come from an owner reference, which is free text. A quote in it would break the whole response.
fn label(kind: &Kind) -> String {
    kind.to_string().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '-', "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_cannot_be_read_give_no_count() {
        assert_eq!(FailingObjects::new(ViewServer::new()).by_kind(), None);
    }

    #[test]
    fn a_label_needs_no_escaping() {
        let kind = Kind { group: "cert-manager.io".into(), name: "A\"}\n\\".into() };
        assert_eq!(label(&kind), "A____.cert-manager.io");
    }
}
