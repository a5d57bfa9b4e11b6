//! Removes the objects of a kind when its CustomResourceDefinition is deleted.
//!
//! The API server does so, but a capture may not show it: a later snapshot has no list of the kind, an audit log has no
//! request for the objects, and a watch just ends.

use driftlog_engine::{Change, Event, Input, Kind, Object, Scope};

use super::Resolver;

const DEFINITION: Kind = Kind::fixed("apiextensions.k8s.io", "CustomResourceDefinition");

impl Resolver {
    /// Removes the remaining objects of each kind whose definition was deleted in this batch and not recreated.
    pub(super) fn remove_objects_of_deleted_definitions(&mut self) {
        let is_removed = |event: &&Event| {
            matches!(event.change, Change::Deleted | Change::Vanished)
                && event.object.key().kind == DEFINITION
                && self.known.get(event.object.key()).is_none()
        };
        let removed = self.batch.inputs.iter().filter_map(Input::as_event).filter(is_removed);
        let kinds = Vec::from_iter(removed.filter_map(|event| self.kind_defined_by(&event.object)));

        for kind in kinds {
            let scope = Scope::new(kind, None);
            for object in Vec::from_iter(self.known.within(&scope).map(|known| known.object.clone())) {
                let key = object.key().clone();
                self.push(Change::Vanished, object, None, false);
                self.removed_with_definition.insert(key);
            }
        }
    }

    /// Falls back on the definition's name, `PLURAL.GROUP`, which is all that an audit log without bodies has.
    fn kind_defined_by(&self, definition: &Object) -> Option<Kind> {
        let (plural, group) = definition.key().name.split_once('.')?;
        match definition.value().ok()?["spec"]["names"]["kind"].as_str() {
            Some(name) => Some(Kind { group: group.into(), name: name.into() }),
            None => self.known.kind_of(group, plural),
        }
    }
}
