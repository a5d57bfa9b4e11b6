//! A node that stopped being ready.

use driftlog_engine::{Change, Kind, Noise, ObjectKey, Span, differences};
use serde_json::json;

use super::SubjectState;
use super::inquiry::{Inquiry, Weight};
use crate::Edit;
use crate::query::fields::text;

pub(super) const NODE: Kind = Kind::fixed("", "Node");

impl Inquiry<'_, '_> {
    /// Whether a node says that it is not ready. One that was not recorded says nothing.
    pub(super) fn is_down(&self, node: &ObjectKey) -> bool {
        let ready = self.past.last_version(node).and_then(|node| node.condition("Ready"));
        ready.is_some_and(|ready| ready["status"] != "True")
    }

    /// Nobody writes a node's failure, but it is recorded, and it explains the failure of what ran there.
    pub(super) fn examine_node(&mut self, node: &ObjectKey) {
        if self.is_down(node) || self.trouble(node).is_some_and(|(state, _)| state == SubjectState::Failing) {
            self.advise("Look at the node's machine, its kubelet and its network.");
        }
        let Some(life) = self.past.history(node).and_then(|history| history.lives.last()) else { return };
        let Some(revision) = life.lost_readiness.as_ref().filter(|_| life.ready_since.is_none()) else { return };
        let [before, after] = [revision.previous.as_ref(), Some(&revision.object)].map(|version| {
            let ready = version.and_then(|version| version.condition("Ready")).unwrap_or_default();
            let fields = json!({"type": "Ready", "status": ready["status"], "reason": ready["reason"]});
            json!({"status": {"conditions": [fields]}})
        });
        let time = life.ready_periods.last().map_or(revision.time, |[_, end]| *end);
        let edit = Edit {
            object: node.clone(),
            change: Change::Modified,
            time,
            seq: Some(revision.seq),
            managers: Vec::new(),
            user: None,
            fields: differences(&before, &after, Noise::Hidden),
            is_answer: false,
            // The node controller reports a silent node only after its grace period.
            earliest: time - Span::minutes(1),
            before: Some(revision.object.clone()),
            after: Some(revision.object.clone()),
        };
        let ready = life.last.condition("Ready").unwrap_or_default();
        let reason = format!("its Ready condition says {:?}", text(&ready["message"]));
        self.blame(&edit, Weight::Strong, format!("{node} stopped being ready"), reason);
    }
}
