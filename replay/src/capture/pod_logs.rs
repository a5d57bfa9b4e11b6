//! Finds a container's log in the captures. Logs are not imported, so each request searches the files again.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use globset::GlobSet;

use super::files::path::SourcePath;
use super::files::skip::{hosted_cluster_folder, is_named_as_archive, is_of_another_cluster, without_compression};
use super::files::walk::{Visitor, walk};
use super::{Captures, Problem, Progress};
use crate::{Error, Result};

const MAX_LOG_BYTES: u64 = 256 << 20;

impl Captures {
    /// A container's log, redacted, from the last capture that contains it. `is_previous` asks for the log of the
    /// container's previous run, as `kubectl logs --previous` does.
    pub fn log(&self, namespace: &str, pod: &str, container: &str, is_previous: bool) -> Result<Option<String>> {
        let include = self.options.include.as_ref();
        let mut search =
            LogSearch { namespace, pod, container, is_previous, include, found: None, is_from_hosted_cluster: false };
        let no_progress: Progress = Arc::new(|_| {});
        for source in self.sources.iter().filter(|source| *source != Path::new("-")) {
            walk(source, &no_progress, &mut search)?;
        }
        Ok(search.found.map(|text| self.options.redactor.text(&text).into()))
    }
}

struct LogSearch<'a> {
    namespace: &'a str,
    pod: &'a str,
    container: &'a str,
    is_previous: bool,
    include: Option<&'a GlobSet>,
    found: Option<String>,
    /// The log in `found` is from a hosted cluster that `--include` asked for. It takes precedence over that of a pod
    /// with the same name in the management cluster.
    is_from_hosted_cluster: bool,
}

enum LogFormat {
    OneContainer,
    /// `kubectl cluster-info dump` joins a pod's logs in one file.
    Sections,
}

impl LogSearch<'_> {
    /// The file's format, if its path says that it holds the wanted log.
    fn format_of(&self, file: &SourcePath) -> Option<LogFormat> {
        let LogSearch { namespace, pod, container, is_previous, .. } = *self;
        if is_of_another_cluster(file, self.include)
            || self.is_from_hosted_cluster && hosted_cluster_folder(file).is_none()
        {
            return None;
        }

        let path = without_compression(&file.path);
        let run = if is_previous { "previous" } else { "current" };
        let suffix = if is_previous { "-previous" } else { "" };
        let log_folder = if is_previous { "logs-previous" } else { "logs" };
        let endings = [
            format!("/{namespace}/pods/{pod}/{container}/{container}/logs/{run}.log"),
            format!("/{namespace}/pods/{pod}/{container}/{container}/logs/{run}.insecure.log"),
            format!("/namespaces/{namespace}/core/pods/logs/{pod}-{container}{suffix}.log"),
            format!("/logs/{namespace}/{pod}/{container}{suffix}.log"),
            format!("/{namespace}/logs/{pod}/{container}_{run}.log"),
        ];
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        if endings.iter().any(|ending| path.ends_with(ending))
            || folder.ends_with(&format!("/{namespace}/pods/{pod}/containers/{container}/{log_folder}"))
        {
            return Some(LogFormat::OneContainer);
        }
        (!is_previous && path.ends_with(&format!("/{namespace}/{pod}/logs.txt"))).then_some(LogFormat::Sections)
    }

    fn section(&self, text: &str) -> Option<String> {
        let title = format!("logs for container {} of pod {}/{} ====\n", self.container, self.namespace, self.pod);
        let (_, rest) = text.split_once(&format!("==== START {title}"))?;
        Some(rest.split_once(&format!("==== END {title}")).map_or(rest, |(section, _)| section).into())
    }
}

impl Visitor for LogSearch<'_> {
    fn should_open(&mut self, file: &SourcePath) -> bool {
        self.format_of(file).is_some() || is_named_as_archive(&file.path)
    }

    fn text_file(&mut self, file: &SourcePath, content: &mut dyn Read) -> Result<()> {
        let Some(format) = self.format_of(file) else { return Ok(()) };
        let mut bytes = Vec::new();
        let read = content.take(MAX_LOG_BYTES + 1).read_to_end(&mut bytes);
        if read.map_err(|source| Error::Unreadable { path: (&file.path).into(), source })? as u64 > MAX_LOG_BYTES {
            return Err(Error::Refused(file.problem(None, "the log is larger than 256 MiB; open the file directly")));
        }

        let text = String::from_utf8_lossy(&bytes);
        let found = match format {
            LogFormat::OneContainer => Some(text.into()),
            LogFormat::Sections => self.section(&text),
        };
        // `oc adm inspect` leaves an empty `current.log` beside the `current.insecure.log` that it fell back to.
        if found.as_ref().is_some_and(|log| !log.is_empty() || self.found.is_none()) {
            self.found = found;
            self.is_from_hosted_cluster = hosted_cluster_folder(file).is_some();
        }
        Ok(())
    }

    fn skip(&mut self, _: &'static str, _: &SourcePath) {}

    /// Broken files were reported when the objects were read.
    fn problem(&mut self, _: Problem) -> Result<()> {
        Ok(())
    }
}
