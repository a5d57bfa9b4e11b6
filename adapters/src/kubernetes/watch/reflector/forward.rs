//! Delivers the events and bookmarks of an open watch, and advances the cursor.

use std::time::Duration;

use driftlog_engine::{Bookmark, Event, Kind};
use tokio::time::Instant;

use super::backlog::{Backlog, CAUGHT_UP_AFTER_SILENCE};
use super::{Reflector, Reported};
use crate::kubernetes::plan::cluster_wide;
use crate::kubernetes::watch::stream::{Item, Stream};
use crate::{Error, Observation};

/// The server sends each watch a bookmark every minute. Those of hundreds of quiet kinds would fill the store.
const BACKGROUND_BOOKMARK_EVERY: Duration = Duration::from_secs(30 * 60);

impl Reflector {
    /// Returns `Ok` when the server ends the watch.
    pub(super) async fn forward(&mut self, mut stream: Stream<'_>) -> Result<(), Error> {
        if self.reported != Reported::Watching && !self.catch_up(&mut stream).await? {
            return Ok(());
        }
        loop {
            self.check_deletions(false)?;
            let Some(item) = stream.next().await? else { return self.check_deletions(true) };
            match self.advance(item) {
                Some(event) => {
                    self.shared.deliveries.send(Observation::Event(event)).await;
                    self.announce_if_it_defines_kinds();
                    // The engine credits an event to the cluster-wide scope if there is one, even a forbidden one.
                    if self.stands_in_for_cluster_wide_scope() {
                        self.send_bookmark().await;
                    }
                }
                None if self.may_skip_bookmark() => {}
                None => {
                    self.bookmark_sent_at = Instant::now();
                    self.send_bookmark().await;
                }
            }
        }
    }

    fn stands_in_for_cluster_wide_scope(&self) -> bool {
        cluster_wide(&self.scope).is_some_and(|wide| self.shared.interests.borrow().contains_key(&wide))
    }

    /// For Leases, a bookmark shows that the watch works while no renewal comes.
    fn may_skip_bookmark(&self) -> bool {
        self.is_background()
            && self.scope.kind != Kind::LEASE
            && self.bookmark_sent_at.elapsed() < BACKGROUND_BOOKMARK_EVERY
    }

    pub(super) fn announce_if_it_defines_kinds(&self) {
        if matches!(self.scope.kind.group.as_str(), "apiextensions.k8s.io" | "apiregistration.k8s.io") {
            self.shared.kinds_changed.notify_one();
        }
    }

    /// Delivers what a resumed watch has missed, and reports the scope as watched.
    /// Returns whether the watch is still open.
    async fn catch_up(&mut self, stream: &mut Stream<'_>) -> Result<bool, Error> {
        let mut backlog = Backlog::begin();
        let mut is_open = true;
        while is_open && !self.has_caught_up() && !backlog.is_out_of_time() {
            match tokio::time::timeout(CAUGHT_UP_AFTER_SILENCE, stream.next()).await {
                Err(_silence) => break,
                Ok(Ok(None)) => is_open = false,
                Ok(Ok(Some(item))) => {
                    if let Some(event) = self.advance(item) {
                        self.send_missed(backlog.push(event)).await;
                    }
                }
                Ok(Err(error)) => {
                    // The cursor has passed these events, so the next watch would not send them again.
                    self.send_missed(backlog.take()).await;
                    return Err(error);
                }
            }
        }

        self.report_watching(Observation::Resumed { scope: self.scope.clone(), missed: backlog.take() }).await;
        // A bookmark in the backlog may have moved the cursor past the last event.
        self.send_bookmark().await;
        Ok(is_open)
    }

    /// Moves the cursor past an item. Returns the item if it is an event.
    fn advance(&mut self, item: Item) -> Option<Event> {
        let (version, event) = match item {
            Item::Event(event) => (event.object.resource_version().into(), Some(event)),
            Item::Bookmark(version) => (version, None),
        };
        if let Some(cursor) = &mut self.cursor {
            if !version.is_empty() {
                cursor.version = version;
            }
            if let (Some(inventory), Some(event)) = (&mut cursor.inventory, &event) {
                inventory.apply(event);
            }
        }
        event
    }

    async fn send_missed(&self, events: Vec<Event>) {
        if let Some((cursor, last)) = self.cursor.as_ref().zip(events.last()) {
            let bookmark =
                Bookmark::new(self.scope.clone(), &cursor.api_version, last.object.resource_version(), false);
            self.shared.deliveries.send(Observation::Missed { events, bookmark }).await;
        }
    }

    pub(super) async fn send_bookmark(&self) {
        if let Some(cursor) = &self.cursor {
            let bookmark = Bookmark::new(self.scope.clone(), &cursor.api_version, &cursor.version, false);
            self.shared.deliveries.send(Observation::Bookmark(bookmark)).await;
        }
    }
}
