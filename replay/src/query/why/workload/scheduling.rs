//! The changes that can leave a pod without a node. Each is tried against the pod's constraints, before and after.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use driftlog_engine::{Object, ObjectKey};
use regex::Regex;
use serde_json::Value;

use super::dependencies::Waiting;
use super::pods::Pod;
use super::template::TemplateField;
use super::{Case, template_of};
use crate::query::why::Link;
use crate::query::why::evidence::SOON;
use crate::query::why::inquiry::{Inquiry, Weight};
use crate::query::why::node::NODE;
use crate::query::why::selectors::{obstacle, unmet_selector};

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

impl<'a> Inquiry<'_, 'a> {
    pub(super) fn weigh_scheduling(&mut self, case: &Case<'a, '_>) {
        let Some(pod) = case.pod else { return };
        self.advise("The scheduler's message says what each node lacks. Add a node that fits, or ask for less.");
        if case.messages().has_any(&["persistentvolumeclaim"]) {
            self.check_references(case, Waiting::Certain);
            let edits = case.unproven_edits(|field| field.section == "volumes", Pod::was_scheduled);
            return self
                .blame_template(case, &edits, "the pods wait for a volume that it asks for", |_| Weight::Likely);
        }

        let has_nodes = self.require(&NODE, "");
        let open = self.open_nodes(pod.spec());
        self.blame_lost_nodes(case, pod, open.is_empty());
        if open.is_empty() {
            self.blame_node_constraints(case, has_nodes);
            if self.suspects.is_empty() {
                self.note_nearest_node(pod);
            }
            return;
        }

        for (section, words) in CONSTRAINTS.into_iter().filter(|(_, words)| case.messages().has_any(&[words])) {
            let is_constraint =
                |field: &TemplateField| field.section == section && !field.path.contains("nodeAffinity");
            // The first few pods fit such a constraint, so that they were scheduled clears it only if that was earlier.
            let edits =
                case.unproven_edits(is_constraint, |pod| pod.was_scheduled() && pod.life.started + SOON < case.onset());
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
                && !self.is_down(node)
                && obstacle(spec, &node.name, self.past.intent(node)).is_none()
        });
        nodes
    }

    /// Blames the changes by which a node stopped taking the pod.
    fn blame_lost_nodes(&mut self, case: &Case, pod: &Pod, is_none_left: bool) {
        let hosts = BTreeSet::from_iter(case.pods.iter().map(Pod::node));
        for node in self.past.of_kind(&NODE, None) {
            let has_hosted = hosts.contains(node.name.as_str());
            let (weight, reason) = match (is_none_left, has_hosted) {
                (true, true) => (Weight::Proven, "its pods ran there, and no other node takes them"),
                (true, false) => (Weight::Strong, "it took such pods until then, and no other node does"),
                (false, true) => (Weight::Strong, "its pods ran there, and the other nodes have no room"),
                (false, false) => (Weight::Weak, "it took such pods until then, and the other nodes have no room"),
            };
            let present_obstacle = match self.past.exists(node) {
                true => obstacle(pod.spec(), &node.name, self.past.intent(node)),
                false => Some("is gone".into()),
            };
            let link = Link::new(pod.key, "could run on", node);
            let Some(state) = present_obstacle else {
                if self.is_down(node) {
                    self.follow_loosely(link.noting("which is not ready"), weight, case.onset());
                }
                continue;
            };

            let takes_pod = |version: &Object| obstacle(pod.spec(), &node.name, &version.intent()).is_none();
            let Some(edit) = self.past.breaking_edit(node, takes_pod) else { continue };
            let is_recent = case.complaint.is_recent(edit);
            if case.complaint.could_follow(edit) && (is_recent || is_none_left || has_hosted) {
                let effect = format!("{node} {state}");
                self.follow(link.noting(format!("which {state}")), |it| it.blame(edit, weight, effect, reason));
            }
        }
    }

    /// Adds a node to the chain that has the labels which the pod asks for, and says what keeps the pod off it.
    fn note_nearest_node(&mut self, pod: &Pod) {
        let nodes = self.past.of_kind(&NODE, None).into_iter().filter(|node| self.past.exists(node));
        let mut selected =
            nodes.filter(|node| unmet_selector(pod.spec(), &node.name, self.past.intent(node)).is_none());
        let nearest = selected.find_map(|node| Some((node, obstacle(pod.spec(), &node.name, self.past.intent(node))?)));
        if let Some((node, state)) = nearest {
            self.follow(Link::new(pod.key, "could run on", node).noting(format!("which {state}")), |_| {});
        }
    }

    /// Blames the change of the template before which some node would take the pod.
    fn blame_node_constraints(&mut self, case: &Case, has_nodes: bool) {
        let sections = ["nodeSelector", "affinity", "tolerations", "runtimeClassName"];
        let link = "no node matches what it asks of one";
        for edit in case.unproven_edits(|field| sections.contains(&field.section), |_| false) {
            let fits = |version: &Option<Arc<Object>>| {
                version.as_ref().is_some_and(|version| !self.open_nodes(&template_of(version)["spec"]).is_empty())
            };
            if fits(&edit.before) && !fits(&edit.after) {
                self.blame(&edit, Weight::Proven, link, "a node would take the pods as they were before it");
            } else if !has_nodes && case.pods.iter().all(|pod| !pod.was_scheduled() || pod.life.started < edit.time) {
                self.blame(&edit, Weight::Likely, link, "no pod has been scheduled since");
            }
        }
    }
}
