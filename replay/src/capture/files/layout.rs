//! The folder layouts of gathering tools: must-gather, support bundles, Insights and `kubectl cluster-info dump`.
//!
//! A path such as `namespaces/shop/apps/deployments.yaml` gives the kind and the namespace of a list that names
//! neither.

use driftlog_engine::KnownKind;

use super::path::SourcePath;
use crate::capture::formats::timestamps;

pub(crate) const MUST_GATHER: &str = "must-gather or inspect tree";
pub(crate) const SUPPORT_BUNDLE: &str = "support bundle";
pub(crate) const INSIGHTS: &str = "Insights archive";

/// The tree of files that one run of a gathering tool wrote.
#[derive(Debug, Clone)]
pub(crate) struct ToolTree {
    pub format: &'static str,
    /// The folder that the tree starts in.
    pub root: String,
}

/// What a file's path says about its content.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub tree: Option<ToolTree>,
    /// The kind to assume for objects and lists that do not name theirs.
    pub kind: Option<&'static KnownKind>,
    /// The namespace to assume for an empty list.
    pub namespace: Option<String>,
    /// The file's folder has one file for every object of its kind, so the folder counts as a complete list.
    pub is_in_complete_folder: bool,
}

impl Layout {
    pub fn of(file: &SourcePath) -> Layout {
        let path = [".gz", ".yaml", ".yml", ".json"].iter().fold(&*file.path, |path, end| path.trim_end_matches(end));
        let parts: Vec<&str> = path.split('/').collect();
        let insights = parts.iter().rposition(|part| timestamps::from_insights_name(part).is_some());
        let tree = |format, end: usize| Some(ToolTree { format, root: parts[..end].join("/") });

        let mut layout = (0..parts.len()).rev().find_map(|at| {
            let layout = match parts[at..] {
                ["cluster-resources", ref rest @ ..] => {
                    Layout { tree: tree(SUPPORT_BUNDLE, at), ..support_bundle(rest) }
                }
                ["cluster-scoped-resources", group, plural, ref rest @ ..] => {
                    Layout { tree: tree(MUST_GATHER, at), ..must_gather(None, group, plural, rest) }
                }
                ["namespaces", namespace, group, plural, ref rest @ ..] => {
                    Layout { tree: tree(MUST_GATHER, at), ..must_gather(Some(namespace), group, plural, rest) }
                }
                ["namespaces", namespace, name] if namespace == name => {
                    Layout { tree: tree(MUST_GATHER, at), ..Layout::default() }
                }
                ["config", ref rest @ ..] if file.path.ends_with(".json") => {
                    let layout = insights_config(rest)?;
                    Layout { tree: tree(INSIGHTS, at), ..layout }
                }
                _ => return None,
            };
            Some(layout)
        });

        if let Some(at) = insights.filter(|at| at + 1 < parts.len()) {
            layout.get_or_insert_default().tree = tree(INSIGHTS, at + 1);
        }
        let mut layout = layout.unwrap_or_else(|| cluster_info_dump(&parts));
        // A file that the user named directly is read without the rest of its folder.
        layout.is_in_complete_folder &= !file.is_source() && path != file.path;
        layout
    }

    pub fn is_insights(&self) -> bool {
        self.tree.as_ref().is_some_and(|tree| tree.format == INSIGHTS)
    }
}

fn must_gather(namespace: Option<&str>, group: &str, plural: &str, rest: &[&str]) -> Layout {
    // Of these kinds, a must-gather has only the objects that an operator lists as related to it.
    const PARTLY_GATHERED: [&str; 9] = [
        "apiservices",
        "clusterrolebindings",
        "clusterroles",
        "configmaps",
        "customresourcedefinitions",
        "rolebindings",
        "roles",
        "secrets",
        "serviceaccounts",
    ];
    let kind = match (group, rest) {
        ("core", _) => KnownKind::for_file_name(plural, Some("")),
        ("pods", [name]) if *name == plural => KnownKind::for_file_name(group, Some("")),
        _ => KnownKind::for_file_name(plural, Some(group)),
    };
    let is_in_complete_folder = rest.len() == 1 && group != "pods" && !PARTLY_GATHERED.contains(&plural);
    Layout { tree: None, kind, namespace: namespace.map(String::from), is_in_complete_folder }
}

fn support_bundle(parts: &[&str]) -> Layout {
    let (kind, rest) = match parts {
        ["custom-resources", resource, rest @ ..] => {
            (resource.split_once('.').and_then(|(plural, group)| KnownKind::for_file_name(plural, Some(group))), rest)
        }
        [plural, rest @ ..] => (KnownKind::for_file_name(plural, None), rest),
        [] => (None, parts),
    };
    match rest {
        [] => Layout { kind, ..Layout::default() },
        [namespace] => Layout { kind, namespace: Some((*namespace).into()), ..Layout::default() },
        _ => Layout::default(),
    }
}

/// Insights keeps only the namespaced objects that look unhealthy, so none of their folders is a complete list.
fn insights_config(parts: &[&str]) -> Option<Layout> {
    const FULLY_GATHERED: [&str; 3] = ["Node", "ClusterOperator", "MachineConfigPool"];
    let kind = match *parts {
        ["version"] => KnownKind::for_file_name("clusterversion", None),
        [setting] => KnownKind::for_file_name(setting, Some("config.openshift.io")),
        ["clusteroperator", group, kind, ..] => KnownKind::for_file_name(kind, Some(group)),
        ["storage", plural, _] => KnownKind::for_file_name(plural, None),
        [plural, _] | [plural, _, _] => KnownKind::for_file_name(plural, None),
        _ => None,
    }?;
    let is_in_complete_folder = parts.len() == 2 && FULLY_GATHERED.contains(&kind.kind.name.as_str());
    Some(Layout { kind: Some(kind), is_in_complete_folder, ..Layout::default() })
}

/// `kubectl cluster-info dump` writes these into a folder for each namespace.
fn cluster_info_dump(parts: &[&str]) -> Layout {
    const LISTS: [&str; 7] =
        ["daemonsets", "deployments", "events", "pods", "replicasets", "replication-controllers", "services"];
    match parts {
        [_, .., namespace, list] if LISTS.contains(list) => {
            Layout { namespace: Some((*namespace).into()), ..Layout::default() }
        }
        _ => Layout::default(),
    }
}
