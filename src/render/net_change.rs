//! Says how one object differs between two moments, for `diff` and for the web page.

use driftlog_engine::{FieldChange, Noise, ObjectKey, Span, Time, differences};
use driftlog_replay::NetChange;

/// A `creationTimestamp` is rounded to seconds and comes from another machine's clock, so it may be this far off.
const CREATION_TOLERANCE: Span = Span::seconds(2);

pub struct ObjectDiff<'a> {
    pub key: &'a ObjectKey,
    /// A word such as `added` or `modified`.
    pub change: &'static str,
    pub net: &'a NetChange,
    pub fields: Vec<FieldChange>,
}

impl<'a> ObjectDiff<'a> {
    /// `from` is the earlier moment. This returns `None` if the object differs only in noise that is to be hidden.
    pub fn of(key: &'a ObjectKey, net: &'a NetChange, from: Time, noise: Noise) -> Option<ObjectDiff<'a>> {
        let mut fields = Vec::new();
        let change = match (&net.before, &net.after) {
            (None, None) => "came-and-went",
            (Some(_), None) => "deleted",
            (None, Some(after)) => {
                let existed_before = after.created_at().is_some_and(|created| created + CREATION_TOLERANCE < from);
                if existed_before { "first-seen" } else { "added" }
            }
            (Some(before), Some(after)) => {
                fields = differences(&before.value().ok()?, &after.value().ok()?, noise);
                if fields.is_empty() && noise == Noise::Hidden {
                    return None;
                }
                if before.uid() == after.uid() { "modified" } else { "recreated" }
            }
        };
        Some(ObjectDiff { key, change, net, fields })
    }
}
