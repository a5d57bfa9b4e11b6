//! Side files: the logs and command output that gathering tools put beside the objects.
//!
//! They often quote an object and then fail to parse, which should not be reported as a broken capture. Whether a file
//! is inside a tool's tree is known only at the end of the source, so its problems are deferred until then.

use std::collections::{BTreeMap, BTreeSet};

use crate::capture::files::skip::is_named_as_data;
use crate::{Problem, Summary};

/// The deferred problems of possible side files, by path.
#[derive(Default)]
pub(super) struct SideFiles(BTreeMap<String, Summary>);

impl SideFiles {
    /// Whether the file's name allows it to be a side file: it is neither JSON, YAML nor an audit log.
    pub fn could_include(path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or_default();
        !is_named_as_data(name) && !name.contains("audit")
    }

    pub fn defer(&mut self, problem: Problem) {
        self.0.entry(problem.path.clone()).or_default().add_problem(problem);
    }

    /// Returns the paths of the side files, which are those inside one of `trees`, and the problems of all other files.
    /// `captures` are the streams and archives that turned out to hold Kubernetes data, and so are not side files.
    pub fn resolve(self, trees: &BTreeSet<&str>, captures: &BTreeSet<&str>) -> (BTreeSet<String>, Summary) {
        let mut side_files = BTreeSet::new();
        let mut broken = Summary::default();
        for (path, problems) in self.0 {
            let is_in_tree = path.match_indices('/').any(|(end, _)| trees.contains(&path[..end]));
            if is_in_tree && !captures.contains(path.as_str()) {
                side_files.insert(path);
            } else {
                broken.merge(problems);
            }
        }
        (side_files, broken)
    }
}
