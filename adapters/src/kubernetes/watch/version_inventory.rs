//! Detects that the server's history is not the one that was recorded, as after a restore of etcd.
//!
//! A restored etcd hands out the same resourceVersions a second time. Once it has passed the recorded cursor again, a
//! watch from that cursor succeeds, and nothing in the watch shows that the objects differ. So before a watch resumes,
//! a list of the objects' metadata is compared with what was recorded.

use std::collections::{HashMap, HashSet};

use driftlog_engine::{Event, Name, Object};

use crate::kubernetes::list::metadata::Metadata;

/// The recorded resourceVersion of each object in a scope, by uid.
#[derive(Debug, Clone, Default)]
pub struct VersionInventory {
    versions: HashMap<Name, Name>,
    /// The uids of recorded objects that the last list lacked. The watch must bring their deletions.
    missing: HashSet<Name>,
    /// The resourceVersion of that list, by which the watch must have brought them.
    list_version: u128,
    /// The newest resourceVersion of an object in that list, until the watch has reached it.
    newest: Option<u128>,
}

impl VersionInventory {
    /// The inventory of these objects. Those without a uid are left out.
    pub fn of<'a>(objects: impl Iterator<Item = &'a Object>) -> VersionInventory {
        let identified = objects.filter(|object| !object.uid().is_empty());
        let versions = identified.map(|object| (object.uid().into(), object.resource_version().into())).collect();
        VersionInventory { versions, ..VersionInventory::default() }
    }

    pub(crate) fn apply(&mut self, Event { change, object, .. }: &Event) {
        if change.removes() {
            self.versions.remove(object.uid());
            self.missing.remove(object.uid());
        } else if !object.uid().is_empty() {
            self.versions.insert(object.uid().into(), object.resource_version().into());
        }
    }

    /// Whether each listed object that has not changed since `cursor` has its recorded version. This also notes what
    /// the list shows of later changes, which the watch from `cursor` must then bring.
    pub(crate) fn agrees_with(&mut self, listed: &[Metadata], list_version: u128, cursor: u128) -> bool {
        let present: HashSet<&Name> = listed.iter().map(|item| &item.uid).collect();
        self.missing = self.versions.keys().filter(|uid| !present.contains(uid)).cloned().collect();
        self.list_version = list_version;
        self.newest =
            listed.iter().try_fold(0, |newest: u128, item| Some(newest.max(item.resource_version.parse().ok()?)));

        let is_old = |version: &Name| version.parse().is_ok_and(|version: u128| version <= cursor);
        listed.iter().all(|Metadata { uid, resource_version: version, .. }| {
            uid.is_empty() || !is_old(version) || self.versions.get(uid) == Some(version)
        })
    }

    /// Whether a list holds exactly the recorded objects, each at its recorded version.
    pub(crate) fn equals(&self, listed: &[Metadata]) -> bool {
        listed.len() == self.versions.len()
            && listed.iter().all(|item| self.versions.get(&item.uid) == Some(&item.resource_version))
    }

    /// Whether a watch at this version has brought every change that the last list showed. This is true only once for
    /// each list.
    pub(crate) fn take_caught_up(&mut self, version: &str) -> bool {
        let has_all = |newest: &mut u128| version.parse().is_ok_and(|at: u128| at >= *newest);
        self.missing.is_empty() && self.newest.take_if(has_all).is_some()
    }

    /// Whether a recorded object is gone although the watch should have brought its deletion by now. `reached` is the
    /// watch's resourceVersion, or `None` if the server has ended the watch normally.
    pub(crate) fn lacks_a_deletion(&self, reached: Option<&str>) -> bool {
        !self.missing.is_empty()
            && reached.is_none_or(|reached| reached.parse().is_ok_and(|at: u128| at >= self.list_version))
    }
}
