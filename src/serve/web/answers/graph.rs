//! The small graph that leads from an incident's subject to its cause.

use driftlog_engine::{ObjectKey, Time};
use driftlog_replay::Chart;
use serde_json::{Value, json};

use crate::render::text::printable;
use crate::serve::web::summaries::name;

const MAX_NODES: usize = 10;

/// A tree, in which an object hangs from the first one that leads to it.
pub struct Graph<'a> {
    /// The subject comes first.
    nodes: Vec<Node<'a>>,
    omitted: Vec<&'a ObjectKey>,
}

struct Node<'a> {
    key: &'a ObjectKey,
    parent: Option<usize>,
    relation: String,
    note: String,
    is_cause: bool,
}

impl<'a> Graph<'a> {
    pub fn new(subject: &'a ObjectKey) -> Graph<'a> {
        let root = Node { key: subject, parent: None, relation: String::new(), note: String::new(), is_cause: false };
        Graph { nodes: vec![root], omitted: Vec::new() }
    }

    fn position(&self, key: &ObjectKey) -> Option<usize> {
        self.nodes.iter().position(|node| node.key == key)
    }

    /// Adds `to`, unless it is there already or the graph is full.
    pub fn link(&mut self, from: &ObjectKey, relation: &str, to: &'a ObjectKey, note: &str) {
        if self.nodes.len() < MAX_NODES {
            self.add(from, relation, to, note);
        } else if self.position(to).is_none() && !self.omitted.contains(&to) {
            self.omitted.push(to);
        }
    }

    /// Marks an object as a cause. If no link has led to it, it hangs from the subject, even in a full graph.
    pub fn add_cause(&mut self, relation: &str, key: &'a ObjectKey, note: &str) {
        let index = self.add(self.nodes[0].key, relation, key, note);
        self.nodes[index].is_cause = true;
        self.nodes[index].note = note.into();
        self.omitted.retain(|omitted| *omitted != key);
    }

    fn add(&mut self, from: &ObjectKey, relation: &str, to: &'a ObjectKey, note: &str) -> usize {
        self.position(to).unwrap_or_else(|| {
            let parent = self.position(from).or(Some(0));
            self.nodes.push(Node { key: to, parent, relation: relation.into(), note: note.into(), is_cause: false });
            self.nodes.len() - 1
        })
    }

    /// Each node gets the status that its object had at `time`.
    pub fn json(&self, chart: &Chart, time: Time) -> Value {
        let nodes = self.nodes.iter().map(|node| {
            json!({
                "object": name(node.key),
                "parent": node.parent,
                "relation": printable(&node.relation),
                "note": printable(&node.note),
                "isCause": node.is_cause,
                "status": chart.lanes().get(node.key).and_then(|lane| lane.status_mark(time)?.standing),
            })
        });
        json!({"nodes": Vec::from_iter(nodes), "omitted": self.omitted.len()})
    }
}
