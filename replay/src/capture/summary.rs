//! The report on reading captures: what was read, what was skipped and what was broken.

use std::collections::BTreeMap;
use std::fmt;

use driftlog_engine::{Redactor, Time};
use serde::Serialize;

use super::AlertSnapshot;

/// Problems beyond this number are counted but not listed.
const MAX_PROBLEMS: usize = 100;

/// The [`Part::format`] of an audit log.
pub(super) const AUDIT_LOG: &str = "audit log";

/// What was read from a set of captures, what was skipped and what was broken.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// The snapshots, watch streams and audit logs that were found, oldest first.
    pub read: Vec<Part>,
    /// The files and events that were skipped on purpose, by reason.
    pub skipped: BTreeMap<&'static str, Skip>,
    /// The first hundred broken files and lines.
    pub problems: Vec<Problem>,
    /// The number of broken files and lines, including those that `problems` has no room for.
    pub problem_count: u64,
    /// Data that is absent although nothing is broken: a source without objects, or a kind that a support bundle could
    /// not collect.
    pub missing: Vec<Problem>,
    /// The alerts of each snapshot that has a file of them, oldest first.
    #[serde(skip)]
    pub(crate) alerts: Vec<AlertSnapshot>,
}

/// One snapshot, watch stream or audit log that was found in the captures.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Part {
    /// Its file or folder. For several loose files, the start of their paths followed by `*`.
    pub path: String,
    /// What it is, such as `watch stream` or `support bundle`.
    pub format: &'static str,
    /// The number of files that it was read from.
    pub files: u64,
    /// The number of objects in a snapshot, or of events in a stream or an audit log.
    pub records: u64,
    /// Whether it shows the cluster at one moment rather than over a period.
    pub is_snapshot: bool,
    /// The time of its first record.
    pub first: Time,
    /// The time of its last record. For a snapshot this equals `first`.
    pub last: Time,
    /// Where those times come from, such as `its timestamp file`.
    pub time_from: &'static str,
}

/// The files or events that were skipped for one reason.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Skip {
    /// How many were skipped.
    pub count: u64,
    /// The path of the first.
    pub example: String,
}

/// Something that is wrong with a file of a capture.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// The file. Inside an archive, the archive's path comes first: `mg.tar/namespaces/shop/pods.yaml`.
    pub path: String,
    /// The line, counted from 1, if the problem has one.
    pub line: Option<u64>,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.path)?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        write!(f, ": {}", self.message)
    }
}

impl Problem {
    pub(crate) fn redacted(self, redactor: &Redactor) -> Problem {
        Problem { path: redactor.text(&self.path).into(), message: redactor.text(&self.message).into(), ..self }
    }
}

impl Summary {
    /// Redacts paths and messages. The name of a file can be a secret, as that of an OAuth token's is.
    pub(crate) fn redacted(mut self, redactor: &Redactor) -> Summary {
        let examples = self.skipped.values_mut().map(|skip| &mut skip.example);
        for path in self.read.iter_mut().map(|part| &mut part.path).chain(examples) {
            *path = redactor.text(path).into();
        }
        let redact = |problems: Vec<Problem>| problems.into_iter().map(|problem| problem.redacted(redactor)).collect();
        Summary { problems: redact(self.problems), missing: redact(self.missing), ..self }
    }

    pub(crate) fn skip(&mut self, reason: &'static str, count: u64, example: &str) {
        if count > 0 {
            self.skipped.entry(reason).or_insert_with(|| Skip { count: 0, example: example.into() }).count += count;
        }
    }

    pub(crate) fn add_problem(&mut self, problem: Problem) {
        self.problem_count += 1;
        if self.problems.len() < MAX_PROBLEMS {
            self.problems.push(problem);
        }
    }

    pub(crate) fn merge(&mut self, other: Summary) {
        self.read.extend(other.read);
        self.missing.extend(other.missing);
        for (reason, skip) in other.skipped {
            self.skip(reason, skip.count, &skip.example);
        }
        self.problem_count += other.problem_count - other.problems.len() as u64;
        for problem in other.problems {
            self.add_problem(problem);
        }
    }

    /// The rest of a sentence that starts "X holds no Kubernetes objects". `skip_cause` says what was wrong with the
    /// first file that was skipped.
    pub(crate) fn why_no_objects(&self, skip_cause: Option<&Problem>) -> String {
        const NEEDS_LEVEL: &str = "audit log contains objects only for writes logged at level RequestResponse";

        if let Some(problem) = self.problems.first() {
            return format!(" that can be read: {problem}");
        }
        if self.read.iter().any(|part| part.format == AUDIT_LOG) {
            return format!(": an {NEEDS_LEVEL}. Read it together with another capture to see who made each change");
        }
        if let Some(missing) = self.missing.first() {
            return format!(": {missing}");
        }
        let skipped_count: u64 = self.skipped.values().map(|skip| skip.count).sum();
        if let Some(cause) = skip_cause.filter(|_| skipped_count == 1) {
            return format!(": {cause}");
        }
        if self.skipped.is_empty() {
            return String::new();
        }

        let skipped: Vec<_> = self.skipped.iter().map(|(reason, skip)| format!("{reason} ({})", skip.count)).collect();
        let mut why = format!("; skipped: {}", skipped.join(", "));
        if self.skipped.keys().any(|reason| reason.starts_with("audit events")) {
            why += &format!(". An {NEEDS_LEVEL}");
        }
        why
    }

    /// Whether the latest part is a snapshot. If so, the captures cannot show how long a fault lasted after it.
    pub fn ends_in_snapshot(&self) -> bool {
        self.read.iter().max_by_key(|part| (part.last, part.is_snapshot)).is_some_and(|part| part.is_snapshot)
    }
}
