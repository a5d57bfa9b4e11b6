//! What reading captures came to: what was read, what was skipped and what was broken.

use std::collections::BTreeMap;
use std::fmt;

use driftlog_engine::{Redactor, Time};
use serde::Serialize;

/// Problems past this many are only counted.
const MAX_PROBLEMS: usize = 100;

#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    pub read: Vec<Part>,
    /// By reason.
    pub skipped: BTreeMap<&'static str, Skip>,
    pub problems: Vec<Problem>,
    pub problem_count: u64,
}

/// One snapshot, stream or audit log.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Part {
    pub path: String,
    pub format: &'static str,
    pub files: u64,
    /// Objects of a snapshot, or events.
    pub records: u64,
    pub is_snapshot: bool,
    pub first: Time,
    pub last: Time,
    /// Where the times come from.
    pub time_from: &'static str,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Skip {
    pub count: u64,
    pub example: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    pub path: String,
    pub line: Option<u64>,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.path)?;
        self.line.iter().try_for_each(|line| write!(f, ", line {line}"))?;
        write!(f, ": {}", self.message)
    }
}

impl Problem {
    pub(crate) fn redacted(self, redactor: &Redactor) -> Problem {
        Problem { path: redactor.text(&self.path).into(), message: redactor.text(&self.message).into(), ..self }
    }
}

impl Summary {
    /// A file that is named after an OAuth token gives the token away.
    pub(crate) fn redacted(mut self, redactor: &Redactor) -> Summary {
        let examples = self.skipped.values_mut().map(|skip| &mut skip.example);
        for path in self.read.iter_mut().map(|part| &mut part.path).chain(examples) {
            *path = redactor.text(path).into();
        }
        Summary { problems: self.problems.into_iter().map(|problem| problem.redacted(redactor)).collect(), ..self }
    }

    pub(crate) fn skip(&mut self, reason: &'static str, count: u64, example: &str) {
        if count > 0 {
            self.skipped.entry(reason).or_insert_with(|| Skip { count: 0, example: example.into() }).count += count;
        }
    }

    pub(crate) fn note(&mut self, problem: Problem) {
        self.problem_count += 1;
        if self.problems.len() < MAX_PROBLEMS {
            self.problems.push(problem);
        }
    }

    pub(crate) fn absorb(&mut self, other: Summary) {
        self.read.extend(other.read);
        other.skipped.into_iter().for_each(|(reason, skip)| self.skip(reason, skip.count, &skip.example));
        self.problem_count += other.problem_count - other.problems.len() as u64;
        other.problems.into_iter().for_each(|problem| self.note(problem));
    }

    /// The time of the last part, if that is a snapshot: it cannot show how long a fault has lasted.
    pub fn ends_in_snapshot(&self) -> bool {
        self.read.iter().max_by_key(|part| (part.last, part.is_snapshot)).is_some_and(|part| part.is_snapshot)
    }
}
