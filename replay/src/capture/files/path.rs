//! The path of a file within a source, which may lead through tar and zip archives.

use std::path::Path;

use driftlog_engine::Time;

use crate::Problem;

#[derive(Debug, Clone)]
pub(crate) struct SourcePath {
    /// The source as the user named it, followed by the path inside it: `case/mg.tar.gz/namespaces/shop/pods.yaml`.
    pub path: String,
    /// The file's modification time, if it has one.
    pub modified: Option<Time>,
    /// How many archives and compression formats enclose the file.
    pub layers: usize,
    /// The length of the part of `path` that names the source.
    source_length: usize,
    /// The length of the part of `path` that names the innermost archive.
    enclosing_length: usize,
}

/// How messages refer to a source.
pub(crate) fn source_name(source: &Path) -> String {
    if source == Path::new("-") { "standard input".into() } else { source.display().to_string() }
}

impl SourcePath {
    /// The path of the source itself.
    pub fn root(source: &Path) -> SourcePath {
        let path = source_name(source).trim_end_matches('/').to_owned();
        SourcePath { source_length: path.len(), enclosing_length: path.len(), path, layers: 0, modified: None }
    }

    /// The part of the path inside the source. It is empty for the source itself.
    pub fn inner(&self) -> &str {
        self.path[self.source_length..].trim_start_matches('/')
    }

    /// Whether the user named this very file, rather than a folder or an archive that contains it.
    pub fn is_source(&self) -> bool {
        self.inner().is_empty()
    }

    /// The path of the innermost tar or zip archive around the file, or of the source if there is none.
    pub fn enclosing(&self) -> &str {
        &self.path[..self.enclosing_length]
    }

    /// The path of an entry of this folder.
    pub fn child(&self, name: &str) -> SourcePath {
        SourcePath { path: format!("{}/{}", self.path, name.trim_start_matches("./")), ..self.clone() }
    }

    /// The path of a member of this tar or zip archive.
    pub fn member(&self, name: &str) -> SourcePath {
        SourcePath { enclosing_length: self.path.len(), ..self.child(name) }
    }

    /// The same path, for the content inside one more layer of packing.
    pub fn unpacked(&self) -> SourcePath {
        SourcePath { layers: self.layers + 1, ..self.clone() }
    }

    pub fn problem(&self, line: Option<u64>, message: impl Into<String>) -> Problem {
        Problem { path: self.path.clone(), line, message: message.into() }
    }
}
