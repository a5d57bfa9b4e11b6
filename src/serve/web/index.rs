//! What the web page's server keeps of a recording. It reads each record once, also while a daemon appends.

use std::sync::Arc;

use anyhow::Result;
use driftlog_engine::{State, Time};
use driftlog_replay::{Chart, Past, ReplayResult, ReplayStep, Scan};

use super::feed::Feed;
use crate::analysis::{Moment, Source};

pub struct Index {
    pub source: Arc<Source>,
    pub chart: Chart,
    pub feed: Feed,
    /// What could not be read.
    pub warnings: Vec<String>,
    /// The size of the log when it was last read, or `None` before the first read.
    pub log_size: Option<u64>,
    /// Events before this time are left out.
    pub since: Option<Time>,
    pub latest: Moment,
    /// The earlier moment that was last asked for.
    earlier: Option<Moment>,
}

impl Index {
    /// An index that has read nothing but the state at `since`.
    pub fn new(source: &Arc<Source>, since: Option<Time>) -> Result<Index> {
        let mut chart = Chart::default();
        let mut feed = Feed::new();
        let mut past = Past::new(&source.recording);
        if let Some(since) = since {
            chart = Chart::after(&source.recording, since)?;
            let state = source.recording.state(Scan::state_at(Some(since)))?.state;
            feed.apply(ReplayStep::Start(&state, 0));
            past.apply(ReplayStep::Start(&state, 0));
        }
        Ok(Index {
            source: source.clone(),
            chart,
            feed,
            warnings: source.warnings.clone(),
            log_size: None,
            since,
            latest: Moment::at_end(source, ReplayResult::at_end(State::default()), past),
            earlier: None,
        })
    }

    /// Adds what has been appended to the log, which now has this size.
    pub fn catch_up(&mut self, log_size: u64) -> Result<()> {
        if self.log_size == Some(log_size) {
            return Ok(());
        }
        let result = self.chart.extend_visiting(&self.source.recording, None, |step| {
            self.feed.apply(step);
            self.latest.past_mut().into_iter().for_each(|past| past.apply(step));
        })?;
        self.feed.finish_reading(&self.chart);
        for warning in result.damage_warnings() {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        self.latest.move_to_end(result);
        self.log_size = Some(log_size);
        Ok(())
    }

    /// The index together with one of its moments. `None`, and any time from its last record on, is the latest.
    pub fn at(&mut self, time: Option<Time>) -> Result<(&Index, &Moment)> {
        let Some(time) = time.filter(|time| *time < self.latest.time) else { return Ok((self, &self.latest)) };
        if self.earlier.as_ref().is_none_or(|moment| moment.time != time) {
            self.earlier = Some(Moment::read(&self.source, time, self.since)?);
        }
        Ok((self, self.earlier.as_ref().unwrap_or(&self.latest)))
    }
}
