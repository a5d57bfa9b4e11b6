//! The changes that can leave a pod without a node. Each is tried against the pod's constraints, before and after.

use std::sync::LazyLock;

use driftlog_engine::{Object, ObjectKey};
use regex::Regex;
use serde_json::Value;

use super::pods::Pod;
use super::{Case, template_of};
use crate::query::why::Link;
use crate::query::why::inquiry::{Inquiry, ROUNDING, Weight};
use crate::query::why::other::{NODE, SOON};
use crate::query::why::selectors::obstacle;

static SHORTAGE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"Insufficient ([\w./-]*\w)|Too many (pods)").expect("the pattern is a constant"));

/// Each section of a template, with words of the scheduler's message that it can be the reason for.
const CONSTRAINTS: [(&str, &str); 6] = [
    ("affinity", "pod affinity"),
    ("affinity", "anti-affinity"),
    ("topologySpreadConstraints", "topology spread"),
    ("ports", "free ports"),
    ("hostNetwork", "free ports"),
    ("volumes", "volume"),
];

fn was_scheduled(pod: &Pod) -> bool {
    !pod.node().is_empty()
}

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn weigh_scheduling(&mut self, case: &Case<'a, '_>) {
        let Some(pod) = case.pod else { return };
        self.advise("The scheduler's message says what each node lacks. Add a node that fits, or ask for less.");
        if case.messages().has_any(&["persistentvolumeclaim"]) {
            self.check_references(case, true);
            let edits = case.unproven_edits(|field| field.section == "volumes", was_scheduled);
            return self
                .blame_template(case, &edits, "the pods wait for a volume that it asks for", |_| Weight::Likely);
        }

        let has_nodes = self.require(&NODE, "");
        let open = self.open_nodes(pod.spec());
        self.blame_lost_nodes(case, pod, open.is_empty());
        if open.is_empty() {
            self.blame_node_constraints(case, has_nodes);
            return;
        }

        for (section, words) in CONSTRAINTS.into_iter().filter(|(_, words)| case.messages().has_any(&[words])) {
            let is_constraint = |field: &super::template::TemplateField| {
                field.section == section && !field.path.contains("nodeAffinity")
            };
            // The first few pods fit such a constraint, so that they were scheduled clears it only if that was earlier.
            let edits =
                case.unproven_edits(is_constraint, |pod| was_scheduled(pod) && pod.life.started + SOON < case.onset());
            self.blame_template(case, &edits, &format!("the scheduler's message speaks of {words}"), |_| {
                Weight::Strong
            });
        }
        let shortage = SHORTAGE.captures(&case.messages().text).and_then(|found| found.get(1).or(found.get(2)));
        if shortage.is_some() {
            self.blame_default_limits(case, "default", "it set the default request that no node has room for");
        }
        let is_counted = case.messages().has_any(&["anti-affinity", "topology spread", "free ports"]);
        if let Some(resource) = shortage.map(|found| found.as_str()).or(is_counted.then_some("pods")) {
            self.blame_growth(case, resource, Some(&open), "the nodes have no room");
        }
    }

    /// The nodes that are ready, and that a pod with this spec may be placed on.
    fn open_nodes(&self, spec: &Value) -> Vec<&'a ObjectKey> {
        let mut nodes = self.past.of_kind(&NODE, None);
        nodes.retain(|node| {
            self.past.exists(node)
                && self.is_ready(node)
                && obstacle(spec, &node.name, self.past.intent(node)).is_none()
        });
        nodes
    }

    fn is_ready(&self, node: &ObjectKey) -> bool {
        let ready = self.past.last_version(node).and_then(|node| node.condition("Ready"));
        ready.is_none_or(|ready| ready["status"] == "True")
    }

    /// Blames the changes by which a node stopped taking the pod.
    fn blame_lost_nodes(&mut self, case: &Case, pod: &Pod, is_none_left: bool) {
        let mut has_described_one = false;
        for node in self.past.of_kind(&NODE, None) {
            let has_hosted = case.pods.iter().any(|pod| pod.node() == node.name);
            let (weight, reason) = match (is_none_left, has_hosted) {
                (true, true) => (Weight::Proven, "its pods ran there, and no other node takes them"),
                (true, false) => (Weight::Strong, "it took such pods until then, and no other node does"),
                (false, true) => (Weight::Strong, "its pods ran there, and the other nodes have no room"),
                (false, false) => (Weight::Weak, "it took such pods until then, and the other nodes have no room"),
            };
            let takes_pod = |version: &Object| obstacle(pod.spec(), &node.name, &version.intent()).is_none();
            let loss = self.breaking_edit(node, takes_pod);
            let loss = loss.filter(|edit| is_none_left || has_hosted || edit.time + SOON >= case.onset());
            let obstacle = obstacle(pod.spec(), &node.name, self.past.intent(node));

            if let Some(edit) = loss.filter(|edit| edit.earliest <= case.onset() + ROUNDING) {
                let state = obstacle.filter(|_| edit.after.is_some()).unwrap_or("is gone".into());
                let link = Link::new(pod.key, "could run on", node).noting(format!("which {state}"));
                self.follow(link, |inquiry| inquiry.blame(edit, weight, format!("{node} {state}"), reason));
            } else if obstacle.is_none() && self.past.exists(node) && !self.is_ready(node) {
                let link = Link::new(pod.key, "could run on", node).noting("which is not ready");
                self.follow_loosely(link, weight, case.onset());
            } else if let Some(obstacle) =
                obstacle.filter(|it| is_none_left && !has_described_one && !it.contains("label"))
                && !obstacle.contains("affinity")
                && self.past.exists(node)
            {
                has_described_one = true;
                self.follow(Link::new(pod.key, "would fit", node).noting(format!("which {obstacle}")), |_| {});
            }
        }
    }

    /// Blames the change of the template before which some node would take the pod.
    fn blame_node_constraints(&mut self, case: &Case, has_nodes: bool) {
        let sections = ["nodeSelector", "affinity", "tolerations", "runtimeClassName"];
        let link = "no node matches what it asks of one";
        for edit in case.unproven_edits(|field| sections.contains(&field.section), |_| false) {
            let fits = |version: &Option<std::sync::Arc<Object>>| {
                version.as_ref().is_some_and(|version| !self.open_nodes(&template_of(version)["spec"]).is_empty())
            };
            if fits(&edit.before) && !fits(&edit.after) {
                self.blame(&edit, Weight::Proven, link, "a node would take the pods as they were before it");
            } else if !has_nodes && case.pods.iter().all(|pod| !was_scheduled(pod) || pod.life.started < edit.time) {
                self.blame(&edit, Weight::Likely, link, "no pod has been scheduled since");
            }
        }
    }
}
