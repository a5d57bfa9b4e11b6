//! Which of a workload's pods fail, what they say, and with which of them the failure began.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use driftlog_engine::{ObjectKey, Span, UnhealthyResource};

use super::pods::{Fault, POD, Pod};
use crate::query::why::evidence::Messages;

/// A controller replaces a deleted pod at once, so a longer pause means that the failure was over.
const REPLACEMENT_TIME: Span = Span::seconds(10);
/// The kubelet's messages for these reasons have only names, which could be taken for quotes of a change.
const EMPTY_REASONS: [&str; 3] = ["CrashLoopBackOff", "BackOff", "ContainersNotReady"];

/// The live pods that health lists. If it lists none, as for a workload that is only short of pods, the unready ones.
pub(super) fn failing_pods<'a, 'b>(
    pods: &'b [Pod<'a>],
    resource: &UnhealthyResource,
    asked: &ObjectKey,
) -> Vec<&'b Pod<'a>> {
    let listed = BTreeSet::from_iter(resource.symptoms.iter().map(|(key, _)| key).filter(|key| key.kind == POD));
    let is_failing = |pod: &&Pod| if listed.is_empty() { !pod.faults().is_empty() } else { listed.contains(pod.key) };
    let is_asked = |pod: &&Pod| asked.kind != POD || pod.key == asked;
    pods.iter().filter(|pod| pod.is_live()).filter(is_asked).filter(is_failing).collect()
}

/// A restart does not begin a new failure, so this goes back through the deleted pods that had the same fault.
pub(super) fn first_to_fail<'a, 'b>(pods: &'b [Pod<'a>], failing: &[&'b Pod<'a>], fault: Fault) -> Option<&'b Pod<'a>> {
    let mut first = failing.iter().copied().min_by_key(|pod| pod.failing_since())?;
    // Every pod has these two faults while it starts, so a deleted one counts only if it had been running well.
    let is_normal_at_start = matches!(fault, Fault::Setup | Fault::Unready);
    let has_failed = |pod: &&Pod| pod.has_fault(fault) && (!is_normal_at_start || pod.ran_well());
    let mut replaced = Vec::from_iter(pods.iter().filter(|pod| !pod.is_live()).filter(has_failed));
    replaced.sort_by_key(|pod| Reverse(pod.life.ended));
    for earlier in replaced {
        let was_replaced_by_first = earlier.life.ended.is_some_and(|it| it + REPLACEMENT_TIME >= first.failing_since());
        if was_replaced_by_first && earlier.failing_since() < first.failing_since() {
            first = earlier;
        }
    }
    Some(first)
}

/// The messages of these pods' symptoms and Events.
pub(super) fn messages_of(pods: &[&Pod], resource: &UnhealthyResource) -> Messages {
    let names = BTreeSet::from_iter(pods.iter().map(|pod| &pod.key.name));
    let symptoms = resource.symptoms.iter().map(|(object, it)| (object, &it.reason, &it.message));
    let events = resource.events.iter().map(|it| (&it.object, &it.reason, &it.message));
    let mut distinct = BTreeSet::new();
    for (object, reason, message) in symptoms.chain(events) {
        if names.contains(&object.name) && !EMPTY_REASONS.contains(&reason.as_str()) {
            distinct.insert(message);
        }
    }
    Messages::from_iter(distinct)
}
