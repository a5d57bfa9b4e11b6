//! Decides from a file's path whether to skip it, and applies `--include`.

use globset::GlobSet;

use super::path::SourcePath;

pub(crate) const SIDE_FILES: &str = "diagnostic output beside the objects";
pub(crate) const NOT_OBJECTS: &str = "files without Kubernetes objects";

/// The folders of a must-gather that hold only logs, dumps and copies of files on nodes.
const DIAGNOSTIC_FOLDERS: [&str; 6] = [
    "etcd_info",
    "ingress_controllers",
    "machine_config_ondisk",
    "machine_config_termination_logs",
    "network_logs",
    "node_core_dumps",
];

/// Whether `--include` is given and matches the path, or the end of it from any folder on.
pub(crate) fn is_included(include: Option<&GlobSet>, path: &str) -> bool {
    let mut suffixes = std::iter::once(path).chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]));
    include.is_some_and(|globs| suffixes.any(|suffix| globs.is_match(suffix)))
}

/// Whether `--include` matches the file because of this folder's name. A pattern such as `*.yaml` matches the file in
/// any folder, so it does not ask for one that is skipped by default.
fn asks_for(include: Option<&GlobSet>, file: &SourcePath, folder: &str) -> bool {
    is_included(include, file.inner()) && !is_included(include, &file.inner().replacen(folder, "_", 1))
}

/// The folder of a HyperShift dump that holds the hosted cluster, if the file is in it.
pub(crate) fn hosted_cluster_folder(file: &SourcePath) -> Option<&str> {
    let (folders, _) = file.inner().rsplit_once('/')?;
    let mut above_namespaces = folders.split('/').take_while(|folder| *folder != "namespaces");
    above_namespaces.find(|folder| folder.starts_with("hostedcluster-"))
}

/// Whether the file belongs to a hosted cluster that `--include` does not ask for.
pub(crate) fn is_of_another_cluster(file: &SourcePath, include: Option<&GlobSet>) -> bool {
    hosted_cluster_folder(file).is_some_and(|folder| !asks_for(include, file, folder))
}

/// Whether the file's extension, ignoring compression, is that of JSON or YAML.
pub(crate) fn is_named_as_data(path: &str) -> bool {
    [".json", ".jsonl", ".yaml", ".yml"].iter().any(|ending| without_compression(path).ends_with(ending))
}

/// Whether the file's extension, ignoring compression, is that of YAML.
pub(crate) fn is_named_as_yaml(path: &str) -> bool {
    [".yaml", ".yml"].iter().any(|ending| without_compression(path).ends_with(ending))
}

/// Whether the file's extension, ignoring compression, is that of a tar or zip archive.
pub(crate) fn is_named_as_archive(path: &str) -> bool {
    [".tar", ".tgz", ".txz", ".zip"].iter().any(|ending| without_compression(path).ends_with(ending))
}

pub(crate) fn without_compression(path: &str) -> &str {
    [".gz", ".xz", ".zst"].iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path)
}

/// The reason not to open a file that was found inside a source, if there is one.
pub(crate) fn reason_to_skip(file: &SourcePath, include: Option<&GlobSet>) -> Option<&'static str> {
    let parts: Vec<&str> = file.inner().split('/').collect();
    let (name, folders) = parts.split_last()?;
    let is_in = |folder: &str| folders.contains(&folder) && !asks_for(include, file, folder);
    // A pod's audit log is skipped like its other logs: that of a hosted API server describes another cluster.
    let mut below_pods = folders.iter().skip_while(|folder| !matches!(**folder, "pods" | "pod" | "node"));
    let is_log = name.contains(".log") && (below_pods.any(|f| *f == "logs") || folders.contains(&"host_service_logs"))
        || matches!(*name, "must-gather.logs" | "gather.logs");

    if is_of_another_cluster(file, include) {
        Some("files of a hosted cluster, which is another cluster (read it with --include)")
    } else if is_in("insights-data") {
        Some("a must-gather's Insights archives, which are older and masked (read them with --include)")
    } else if name.starts_with("._") || name.ends_with(".html") || ["__MACOSX", ".git"].into_iter().any(is_in) {
        Some(NOT_OBJECTS)
    } else if DIAGNOSTIC_FOLDERS.into_iter().any(is_in) {
        Some(SIDE_FILES)
    } else if is_log && !is_included(include, file.inner()) || *name == "logs.txt" {
        Some("logs")
    } else {
        None
    }
}
