//! What the web page's server keeps of a recording. While a daemon appends, it adds only the new records.

use std::sync::Arc;

use anyhow::Result;
use driftlog_engine::Time;
use driftlog_replay::Chart;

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
        let chart = since.map(|since| Chart::after(&source.recording, since)).transpose()?;
        Ok(Index {
            source: source.clone(),
            chart: chart.unwrap_or_default(),
            feed: Feed::new(since),
            warnings: source.warnings.clone(),
            log_size: None,
            since,
            latest: Moment::at_start(source, since),
            earlier: None,
        })
    }

    /// Adds what has been appended to the log, which now has this size.
    pub fn catch_up(&mut self, log_size: u64) -> Result<()> {
        if self.log_size == Some(log_size) {
            return Ok(());
        }
        // Each of the two looks at every event, so they read on a core each.
        let recording = &self.source.recording;
        let result = std::thread::scope(|scope| {
            let feeding = scope.spawn(|| self.feed.read_on(recording));
            let result = self.chart.extend(recording, None)?;
            feeding.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| result)
        })?;
        for warning in result.damage_warnings() {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        self.latest.move_to_end(result)?;
        self.feed.add_earlier_rollouts(&self.chart, &self.latest)?;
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
