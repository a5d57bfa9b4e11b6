//! Where a watch goes on from, and whether the server still has the history that led there.

use driftlog_engine::{Coverage, Name};

use super::{Follower, Reported};
use crate::resource::Resource;
use crate::{Census, Error};

/// A version means nothing for another resource.
pub(in crate::watch) struct Cursor {
    pub(super) api_version: Name,
    pub(super) version: Name,
    pub(super) census: Option<Census>,
}

impl Cursor {
    pub fn stored(coverage: &Coverage, census: Option<Census>) -> Option<Cursor> {
        let Coverage { api_version, cursor, .. } = coverage;
        (!cursor.is_empty()).then(|| Cursor { api_version: api_version.clone(), version: (**cursor).into(), census })
    }
}

impl Follower {
    /// A watch from a version that the server has not reached, as after a restore of etcd, would hang in silence.
    pub(super) async fn check_cursor(&mut self, resource: &Resource) -> Result<(), Error> {
        let Some(cursor) = &mut self.cursor else { return Ok(()) };
        let Ok(ours) = cursor.version.parse::<u128>() else { return Ok(()) };
        let connection = &self.shared.connection;
        // A watch that is reopened at the first try has seen no restore, and is spared the list.
        let census = cursor.census.as_mut().filter(|_| self.reported != Reported::Watching);
        let (theirs, listed) = if census.is_some() {
            connection.list_metadata(resource, &(&self.scope).into()).await?
        } else {
            (connection.current_version(resource, &(&self.scope).into()).await?, Vec::new())
        };
        let Ok(theirs) = theirs.parse::<u128>() else { return Ok(()) };
        if theirs < ours {
            return Err(self.diverged(&format!("it is at version {theirs}, before the recorded {ours}")));
        }
        if census.is_some_and(|census| !census.agrees_with(&listed, theirs, ours)) {
            return Err(self.diverged(&format!("its objects at version {ours} are not the recorded ones")));
        }
        Ok(())
    }

    pub(super) fn has_caught_up(&mut self) -> bool {
        let Some(Cursor { version, census: Some(census), .. }) = &mut self.cursor else { return false };
        census.is_reached(version)
    }

    /// `has_ended`: the watch has run its course, and so has brought all that it had.
    pub(super) fn check_deletions(&self, has_ended: bool) -> Result<(), Error> {
        let Some(Cursor { version, census: Some(census), .. }) = &self.cursor else { return Ok(()) };
        if census.lacks_a_deletion((!has_ended).then_some(version)) {
            return Err(self.diverged("a recorded object is gone and was never deleted"));
        }
        Ok(())
    }

    fn diverged(&self, sign: &str) -> Error {
        let error = self.shared.connection.refusal(410, &format!("{sign}, as after a restore"), None);
        // A scope that is lost already reports no further failure, and this one explains what follows.
        if self.reported == Reported::Lost {
            tracing::info!("listing {} again: {error}", self.scope);
        }
        error
    }
}
