//! Notices when two sources are of different clusters.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{Name, Object, ObjectKey};

use crate::capture::piece::Piece;
use crate::{Error, Result};

/// Objects that a cluster has from its start to its end, so that their uid names it.
const LIFELONG: [(&str, &str, &str); 7] = [
    ("ClusterVersion", "", "version"),
    ("Infrastructure", "", "cluster"),
    ("ClusterOperator", "", "kube-apiserver"),
    ("MachineConfigPool", "", "master"),
    ("Namespace", "", "kube-system"),
    ("Namespace", "", "default"),
    ("Service", "default", "kubernetes"),
];

pub(super) struct Identity {
    labels: Vec<String>,
    uids: BTreeMap<ObjectKey, (Name, usize)>,
    /// Lanes that share one of those uids, and so are of one cluster whatever their nodes.
    proven: BTreeSet<usize>,
    nodes: Option<(BTreeSet<Name>, usize)>,
}

impl Identity {
    pub fn new(labels: Vec<String>) -> Identity {
        Identity { labels, uids: BTreeMap::new(), proven: BTreeSet::new(), nodes: None }
    }

    pub fn check(&mut self, lane: usize, piece: &Piece) -> Result<()> {
        match piece {
            Piece::Event { object, .. } => self.check_object(lane, &object.0),
            Piece::Snapshot(snapshot) => {
                snapshot.objects.values().try_for_each(|object| self.check_object(lane, object))?;
                self.check_nodes(lane, snapshot.nodes().cloned().collect())
            }
            _ => Ok(()),
        }
    }

    fn check_object(&mut self, lane: usize, object: &Object) -> Result<()> {
        let key = object.key();
        if !LIFELONG.contains(&(&key.kind.name, &key.namespace, &key.name)) || object.uid().is_empty() {
            return Ok(());
        }
        match self.uids.insert(key.clone(), (object.uid().into(), lane)) {
            Some((_, other)) if other == lane => Ok(()),
            Some((uid, other)) if uid != object.uid() => {
                Err(self.mismatch(other, lane, format!("{key} has uid {uid} in one and {} in the other", object.uid())))
            }
            Some((_, other)) => {
                self.proven.extend([lane, other]);
                Ok(())
            }
            None => Ok(()),
        }
    }

    fn check_nodes(&mut self, lane: usize, nodes: BTreeSet<Name>) -> Result<()> {
        match &self.nodes {
            _ if nodes.is_empty() => return Ok(()),
            Some((known, other)) if *other != lane && !self.proven.contains(&lane) && known.is_disjoint(&nodes) => {
                return Err(self.mismatch(*other, lane, "they have no node in common".into()));
            }
            _ => self.nodes = Some((nodes, lane)),
        }
        Ok(())
    }

    fn mismatch(&self, first: usize, second: usize, difference: String) -> Error {
        let globs =
            self.labels.iter().filter(|label| label.ends_with('*')).filter_map(|label| label.rsplit('/').next());
        let globs: Vec<String> =
            globs.filter(|glob| glob.len() > 1).take(5).map(|glob| format!("--include '{glob}'")).collect();
        let hint = if globs.is_empty() { String::new() } else { format!(" ({})", globs.join(" or ")) };
        Error::OtherCluster { first: self.labels[first].clone(), second: self.labels[second].clone(), difference, hint }
    }
}
