//! Detects that two sources are from different clusters, so that their objects are not merged into one history.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{Name, Object, ObjectKey};

use super::StreamIndex;
use crate::capture::record::CaptureRecord;
use crate::{Error, Result};

/// The kind, namespace and name of objects that last as long as their cluster, so that their uid identifies it.
const PERMANENT_OBJECTS: [(&str, &str, &str); 7] = [
    ("ClusterVersion", "", "version"),
    ("Infrastructure", "", "cluster"),
    ("ClusterOperator", "", "kube-apiserver"),
    ("MachineConfigPool", "", "master"),
    ("Namespace", "", "kube-system"),
    ("Namespace", "", "default"),
    ("Service", "default", "kubernetes"),
];

pub(super) struct ClusterCheck {
    /// The label of each stream.
    labels: Vec<String>,
    /// The uid of each permanent object, and the stream that last showed it.
    uids: BTreeMap<ObjectKey, (Name, StreamIndex)>,
    /// The streams that agree with another on such a uid. They are from one cluster even if no Node is in both.
    matched_by_uid: BTreeSet<StreamIndex>,
    /// The last complete list of Nodes, and the stream that it came from.
    nodes: Option<(BTreeSet<Name>, StreamIndex)>,
}

impl ClusterCheck {
    pub fn new(labels: Vec<String>) -> ClusterCheck {
        ClusterCheck { labels, uids: BTreeMap::new(), matched_by_uid: BTreeSet::new(), nodes: None }
    }

    pub fn check(&mut self, stream: StreamIndex, record: &CaptureRecord) -> Result<()> {
        match record {
            CaptureRecord::Event { object, .. } => self.check_object(stream, object),
            CaptureRecord::Snapshot(snapshot) => {
                snapshot.objects.values().try_for_each(|object| self.check_object(stream, object))?;
                self.check_nodes(stream, snapshot.nodes().cloned().collect())
            }
            _ => Ok(()),
        }
    }

    fn check_object(&mut self, stream: StreamIndex, object: &Object) -> Result<()> {
        let key = object.key();
        if !PERMANENT_OBJECTS.contains(&(&key.kind.name, &key.namespace, &key.name)) || object.uid().is_empty() {
            return Ok(());
        }
        match self.uids.insert(key.clone(), (object.uid().into(), stream)) {
            Some((_, other)) if other == stream => Ok(()),
            Some((uid, other)) if uid != object.uid() => Err(self.mismatch(
                other,
                stream,
                format!("{key} has uid {uid} in one and {} in the other", object.uid()),
            )),
            Some((_, other)) => {
                self.matched_by_uid.extend([stream, other]);
                Ok(())
            }
            None => Ok(()),
        }
    }

    fn check_nodes(&mut self, stream: StreamIndex, nodes: BTreeSet<Name>) -> Result<()> {
        if nodes.is_empty() {
            return Ok(());
        }
        if let Some((known, other)) = &self.nodes
            && *other != stream
            && !self.matched_by_uid.contains(&stream)
            && known.is_disjoint(&nodes)
        {
            return Err(self.mismatch(*other, stream, "they have no node in common".into()));
        }
        self.nodes = Some((nodes, stream));
        Ok(())
    }

    fn mismatch(&self, first: StreamIndex, second: StreamIndex, difference: String) -> Error {
        let globs =
            self.labels.iter().filter(|label| label.ends_with('*')).filter_map(|label| label.rsplit('/').next());
        let globs: Vec<String> =
            globs.filter(|glob| glob.len() > 1).take(5).map(|glob| format!("--include '{glob}'")).collect();
        let hint = if globs.is_empty() { String::new() } else { format!(" ({})", globs.join(" or ")) };
        Error::OtherCluster { first: self.labels[first].clone(), second: self.labels[second].clone(), difference, hint }
    }
}
