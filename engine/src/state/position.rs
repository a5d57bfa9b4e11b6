//! The resourceVersion that a watch has reached.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Name, Object};

/// The resourceVersion that a watch has reached. It dereferences to `str`.
///
/// Every event advances it and few callers read it, so it holds the event's object and parses that only when it is
/// read.
#[derive(Clone)]
pub struct WatchPosition(Source);

#[derive(Clone)]
enum Source {
    Version(Name),
    Event(Arc<Object>),
}

impl WatchPosition {
    pub(crate) fn at_version(version: &Name) -> WatchPosition {
        WatchPosition(Source::Version(version.clone()))
    }

    pub(crate) fn after(object: &Arc<Object>) -> WatchPosition {
        WatchPosition(Source::Event(object.clone()))
    }
}

impl Default for WatchPosition {
    fn default() -> WatchPosition {
        WatchPosition::at_version(&Name::default())
    }
}

impl Deref for WatchPosition {
    type Target = str;

    fn deref(&self) -> &str {
        match &self.0 {
            Source::Version(version) => version,
            Source::Event(object) => object.resource_version(),
        }
    }
}

impl PartialEq for WatchPosition {
    fn eq(&self, other: &WatchPosition) -> bool {
        **self == **other
    }
}

impl Eq for WatchPosition {}

impl fmt::Debug for WatchPosition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl Serialize for WatchPosition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for WatchPosition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<WatchPosition, D::Error> {
        Name::deserialize(deserializer).map(|version| WatchPosition(Source::Version(version)))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use super::*;
    use crate::{Batch, Change, CoverageChange, Entry, Event, Kind, LazyJson, Notice, ObjectKey, Scope, State, Time};

    const POD: &[u8] = br#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web","resourceVersion":"7"}}"#;

    struct WasRead(AtomicBool);

    impl LazyJson for WasRead {
        fn size(&self) -> usize {
            POD.len()
        }

        fn bytes(&self) -> &[u8] {
            self.0.store(true, Relaxed);
            POD
        }
    }

    #[test]
    fn an_event_moves_the_cursor_without_being_read() {
        let kind = Kind::of("v1", "Pod");
        let json = Arc::new(WasRead(AtomicBool::new(false)));
        let pod = Object::from_store_lazily(ObjectKey::new(kind.clone(), "", "web"), json.clone());
        let scope = Scope::new(kind, None);
        let mut state = State::default();
        let listed = CoverageChange::Listed { api_version: "v1".into(), version: "5".into() };
        let inputs =
            vec![Notice::Sight { scope: scope.clone(), sight: listed }.into(), Event::new(Change::Added, pod).into()];
        state.apply(&Entry { batch: Batch { seq: 1, time: Time::default(), inputs }, decisions: Vec::new() });
        assert!(!json.0.load(Relaxed));
        assert_eq!(serde_json::json!(state.ledger().coverage_of(&scope))["cursor"], "7");
    }
}
