//! Finds the logs of crashed containers in the captures, for one run of `why`.

use std::cell::Cell;

use anyhow::Result;
use driftlog_engine::ObjectKey;
use driftlog_replay::Captures;

/// Each log is a search through the captures, so only the first few crashes have theirs quoted.
const MAX_SEARCHES: usize = 6;

pub struct CrashLogs<'a> {
    captures: Option<&'a Captures>,
    searches: Cell<usize>,
}

impl<'a> CrashLogs<'a> {
    pub fn new(captures: Option<&'a Captures>) -> CrashLogs<'a> {
        CrashLogs { captures, searches: Cell::new(0) }
    }

    pub fn read(&self, pod: &ObjectKey, container: &str, is_previous: bool) -> Result<Option<String>> {
        let earlier_searches = self.searches.replace(self.searches.get() + 1);
        match self.captures {
            Some(captures) if earlier_searches < MAX_SEARCHES => {
                Ok(captures.log(&pod.namespace, &pod.name, container, is_previous)?)
            }
            _ => Ok(None),
        }
    }
}
