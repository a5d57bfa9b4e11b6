//! Hands on what an open watch brings, and moves the cursor along.

use driftlog_engine::{Bookmark, Event};

use super::{Follower, Reported};
use crate::watch::catch_up::CatchUp;
use crate::watch::stream::{Item, Stream};
use crate::{Error, Observation};

impl Follower {
    pub(super) async fn relay(&mut self, mut stream: Stream<'_>) -> Result<(), Error> {
        if self.reported != Reported::Watching && !self.catch_up(&mut stream).await? {
            return Ok(());
        }
        while let Some(item) = stream.next().await? {
            match self.advance(item) {
                Some(event) => self.shared.outlet.send(Observation::Event(event)).await,
                None => self.send_bookmark().await,
            }
        }
        Ok(())
    }

    /// Returns whether the watch is still open.
    async fn catch_up(&mut self, stream: &mut Stream<'_>) -> Result<bool, Error> {
        let (mut gathered, mut is_open) = (CatchUp::begin(), true);
        while is_open && let Some(patience) = gathered.patience() {
            match tokio::time::timeout(patience, stream.next()).await {
                Err(_quiet) => break,
                Ok(Ok(None)) => is_open = false,
                Ok(Ok(Some(item))) => {
                    let overflow = self.advance(item).map(|event| gathered.push(event));
                    self.send_events(overflow.unwrap_or_default()).await;
                }
                Ok(Err(error)) => {
                    // The cursor is past them, so they would not come again.
                    self.send_events(gathered.take()).await;
                    return Err(error);
                }
            }
        }
        self.report_watching(Observation::Resumed { scope: self.scope.clone(), missed: gathered.take() }).await;
        // Events that came while the scope counted as down have not moved its stored cursor.
        self.send_bookmark().await;
        Ok(is_open)
    }

    fn advance(&mut self, item: Item) -> Option<Event> {
        let (version, event) = match item {
            Item::Event(event) => (event.object.resource_version().into(), Some(event)),
            Item::Bookmark(version) => (version, None),
        };
        if let Some(cursor) = self.cursor.as_mut().filter(|_| !version.is_empty()) {
            cursor.version = version;
        }
        event
    }

    async fn send_events(&self, events: Vec<Event>) {
        for event in events {
            self.shared.outlet.send(Observation::Event(event)).await;
        }
    }

    async fn send_bookmark(&self) {
        if let Some(cursor) = &self.cursor {
            let bookmark = Bookmark::new(self.scope.clone(), &cursor.api_version, &cursor.version, false);
            self.shared.outlet.send(Observation::Bookmark(bookmark)).await;
        }
    }
}
