//! The resourceVersion from which a watch resumes, and the checks that the server's history still leads to it.

use driftlog_engine::{Coverage, Name};

use super::{Reflector, Reported};
use crate::kubernetes::resource::Resource;
use crate::{Error, VersionInventory};

/// Where a watch resumes.
pub(in crate::kubernetes::watch) struct Cursor {
    /// The cursor is dropped if the scope is served at another API version, where `version` may mean nothing.
    pub(super) api_version: Name,
    pub(super) version: Name,
    /// The objects at `version`, if they are known.
    pub(super) inventory: Option<VersionInventory>,
}

impl Cursor {
    /// The cursor that the store recorded for a scope, if it has one.
    pub fn stored(coverage: &Coverage, inventory: Option<VersionInventory>) -> Option<Cursor> {
        let Coverage { api_version, cursor, .. } = coverage;
        (!cursor.is_empty()).then(|| Cursor { api_version: api_version.clone(), version: (**cursor).into(), inventory })
    }
}

impl Reflector {
    /// Fails with 410 if the server's history differs from the recorded one, as after a restore of etcd. A watch does
    /// not show that: one from a version that the server has not reached just stays silent.
    pub(super) async fn check_cursor(&mut self, resource: &Resource) -> Result<(), Error> {
        let Some(cursor) = &mut self.cursor else { return Ok(()) };
        let Ok(recorded) = cursor.version.parse::<u128>() else { return Ok(()) };
        let connection = &self.shared.connection;

        // If the watch was never reported lost, the server was not down for a restore, so no list is needed.
        let inventory = cursor.inventory.as_mut().filter(|_| self.reported != Reported::Watching);
        let (current, listed) = if inventory.is_some() {
            connection.list_metadata(resource, &(&self.scope).into()).await?
        } else {
            (connection.current_version(resource, &(&self.scope).into()).await?, Vec::new())
        };

        let Ok(current) = current.parse::<u128>() else { return Ok(()) };
        if current < recorded {
            return Err(self.history_differs(&format!("it is at version {current}, before the recorded {recorded}")));
        }
        if inventory.is_some_and(|inventory| !inventory.agrees_with(&listed, current, recorded)) {
            return Err(self.history_differs(&format!("its objects at version {recorded} are not the recorded ones")));
        }
        Ok(())
    }

    pub(super) fn has_caught_up(&mut self) -> bool {
        let Some(Cursor { version, inventory: Some(inventory), .. }) = &mut self.cursor else { return false };
        inventory.take_caught_up(version)
    }

    pub(super) fn awaits_a_deletion(&self) -> bool {
        let inventory = self.cursor.as_ref().and_then(|cursor| cursor.inventory.as_ref());
        inventory.is_some_and(|inventory| inventory.lacks_a_deletion(None))
    }

    /// Fails with 410 if the watch lacks the deletion of an object that is gone. `has_ended` says that the server has
    /// ended the watch normally, and so has sent every event that it had.
    pub(super) fn check_deletions(&self, has_ended: bool) -> Result<(), Error> {
        let Some(Cursor { version, inventory: Some(inventory), .. }) = &self.cursor else { return Ok(()) };
        if inventory.lacks_a_deletion((!has_ended).then_some(version)) {
            return Err(self.history_differs("a recorded object is gone and was never deleted"));
        }
        Ok(())
    }

    fn history_differs(&self, evidence: &str) -> Error {
        let error = self.shared.connection.status_error(410, &format!("{evidence}, as after a restore"), None);
        // A scope that is already reported lost logs no further failure, but this one explains the list that follows.
        if self.reported == Reported::Lost && !self.interest().is_only_matched {
            tracing::info!("listing {} again: {error}", self.scope);
        }
        error
    }
}
