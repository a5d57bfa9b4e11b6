//! The fields whose changes say nothing about what a person or a controller did to an object.

use serde_json::Value;

use super::{Purpose, Segment};
use crate::{Noise, Time};

/// Where in an object a field counts as noise.
#[derive(Clone, Copy)]
enum Location {
    Nowhere,
    Anywhere,
    /// Directly in the map at this path.
    In(&'static [&'static str]),
    /// At any depth under this path.
    Under(&'static [&'static str]),
}

use Location::{Anywhere, In, Nowhere, Under};

const METADATA: &[&str] = &["metadata"];
const ANNOTATIONS: &[&str] = &["metadata", "annotations"];

/// Each row has a field's name, where it is hidden from people, and where the search for write fights ignores it.
/// The last column decides recorded findings, so a change to it needs a new version of the `write-fight` rule.
const NOISY_FIELDS: [(&str, Location, Location); 16] = [
    // The API server writes these.
    ("resourceVersion", In(METADATA), Under(METADATA)),
    ("generation", In(METADATA), Under(METADATA)),
    ("managedFields", In(METADATA), Under(METADATA)),
    ("deletionGracePeriodSeconds", Nowhere, Under(METADATA)),
    // Tools and controllers write these beside the real change.
    ("kubectl.kubernetes.io/last-applied-configuration", In(ANNOTATIONS), Under(METADATA)),
    ("deployment.kubernetes.io/revision", Nowhere, Under(METADATA)),
    ("endpoints.kubernetes.io/last-change-trigger-time", In(ANNOTATIONS), Nowhere),
    ("observedGeneration", In(&["status"]), Nowhere),
    ("observedGeneration", Under(&["status", "conditions"]), Nowhere),
    // These are heartbeats. The search for write fights ignores every time by its value: see `is_noisy_value`.
    ("control-plane.alpha.kubernetes.io/leader", In(ANNOTATIONS), Under(METADATA)),
    ("lastHeartbeatTime", Anywhere, Nowhere),
    ("lastProbeTime", Anywhere, Nowhere),
    ("lastUpdateTime", Anywhere, Nowhere),
    ("lastUpdated", Anywhere, Nowhere),
    ("lastTransitionTime", Anywhere, Nowhere),
    ("renewTime", Anywhere, Nowhere),
];

impl Location {
    fn contains(self, path: &[Segment]) -> bool {
        match self {
            Nowhere => false,
            Anywhere => true,
            In(keys) => path.len() == keys.len() && starts_with(path, keys),
            Under(keys) => starts_with(path, keys),
        }
    }
}

fn starts_with(path: &[Segment], keys: &[&str]) -> bool {
    path.len() >= keys.len() && path.iter().zip(keys).all(|(segment, key)| segment.is_key(key))
}

impl Purpose {
    /// Whether to ignore the field `name` of the map at `parent`.
    pub(super) fn is_noisy_field(self, parent: &[Segment], name: &str) -> bool {
        let mut rows = NOISY_FIELDS.iter().filter(|(noisy, ..)| *noisy == name);
        match self {
            Purpose::Display(Noise::Shown) => false,
            Purpose::Display(Noise::Hidden) => rows.any(|(_, hidden, _)| hidden.contains(parent)),
            Purpose::Overwrites => rows.any(|(.., ignored)| ignored.contains(parent)),
        }
    }

    /// Whether to ignore a change from or to this value. A time never returns to an earlier value, so two writers
    /// cannot flip it.
    pub(super) fn is_noisy_value(self, value: &Value) -> bool {
        self == Purpose::Overwrites && value.as_str().is_some_and(|text| text.parse::<Time>().is_ok())
    }

    /// Whether to ignore a new order of the list at `path`. The order of containers or of environment variables
    /// matters, but that of the conditions in a status does not.
    pub(super) fn is_noisy_order(self, path: &[Segment]) -> bool {
        self == Purpose::Display(Noise::Hidden) && starts_with(path, &["status"])
    }
}
