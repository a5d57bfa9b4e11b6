//! A recording that is read many times, and the names under which people know it.

use std::path::Path;

use driftlog_engine::{Kind, ObjectKey, State, Visibility};
use driftlog_replay::{Captures, Recording, Summary};
use driftlog_store::{Origin, Store};

/// Where an object names its cluster, best first: its API group, its kind, its name, the field, and what that is.
const CLUSTER_NAMES: [(&str, &str, &str, &str, &str); 3] = [
    ("config.openshift.io", "Infrastructure", "cluster", "/status/apiServerURL", ""),
    ("config.openshift.io", "ClusterVersion", "version", "/spec/clusterID", "cluster ID "),
    ("", "Namespace", "kube-system", "/metadata/uid", "kube-system uid "),
];

pub struct Source {
    /// The user's store, or a temporary one into which the captures were imported.
    pub store: Store,
    /// The same store.
    pub recording: Recording,
    /// They also hold the logs of containers.
    pub captures: Option<Captures>,
    /// What the import read.
    pub summary: Option<Summary>,
    /// What the import could not read.
    pub warnings: Vec<String>,
    /// A phrase for the files that `--include` chose.
    pub included_files: Option<String>,
    /// The flags that make another subcommand read the same recording, each with a space before it.
    pub flags: String,
    /// Whether it is read on the daemon's TLS port, which also takes orders.
    pub takes_orders: bool,
}

impl Source {
    /// The daemon's own store, as one caller may see it.
    pub fn of_daemon(store: Store) -> Source {
        Source {
            recording: store.clone().into(),
            captures: None,
            summary: None,
            warnings: Vec::from_iter(store.visibility().and_then(Visibility::caveat)),
            included_files: None,
            flags: String::new(),
            takes_orders: true,
            store,
        }
    }

    /// Whether a daemon may be adding to it.
    pub fn is_live(&self) -> bool {
        self.store.manifest().origin == Origin::Live
    }

    /// `Capture` or `Store`.
    pub fn noun(&self) -> &'static str {
        if self.captures.is_some() { "Capture" } else { "Store" }
    }

    /// The names of the captures or of the store's folder. Their paths are left out, because reports are passed on.
    pub fn name(&self) -> String {
        match &self.captures {
            Some(captures) => Vec::from_iter(captures.sources.iter().map(|path| file_name(path))).join(", "),
            None => file_name(self.store.dir()),
        }
    }

    /// The cluster as the store or one of its objects names it.
    pub fn cluster(&self, state: &State) -> Option<String> {
        let from_objects = CLUSTER_NAMES.into_iter().filter_map(|(group, kind, name, field, label)| {
            let object = state.get(&ObjectKey::new(Kind::fixed(group, kind), "", name))?.object.value().ok()?;
            Some(format!("{label}{}", object.pointer(field)?.as_str()?))
        });
        let manifest = self.store.manifest();
        let from_store = manifest.cluster.as_ref().map(|cluster| cluster.server.clone());
        let of_demo = (manifest.origin == Origin::Demo).then(|| "the demo's simulated cluster".into());
        of_demo.into_iter().chain(from_store).chain(from_objects).next()
    }
}

fn file_name(path: &Path) -> String {
    if path == Path::new("-") {
        return "standard input".into();
    }
    let whole = std::path::absolute(path).unwrap_or(path.into());
    whole.file_name().unwrap_or(whole.as_os_str()).to_string_lossy().into()
}
