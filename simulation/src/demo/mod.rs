//! Plays `driftlog demo`: six incidents and an outage in a fake cluster, on a fast clock, with the real session and a
//! real store.
//!
//! `script.yaml` plays the people and the operators. All that driftlog does comes from its own rules.

mod player;
mod script;

use std::path::{Path, PathBuf};

use driftlog_daemon::{DecisionLine, SessionError};
use driftlog_engine::{Span, Time};
use driftlog_store::{Origin, Recovery, Store, Tuning, Writer};
use player::Player;
use script::Script;

/// The script takes less time than this, so a store that starts this long ago also ends in the past.
const LENGTH: Span = Span::minutes(50);

/// A demo whose store is open, and that is ready to run.
pub struct Demo {
    writer: Writer,
    recovery: Recovery,
}

/// One thing to show while the demo runs.
#[derive(Debug)]
#[non_exhaustive]
pub enum Line<'a> {
    /// The incident with this number, counted from 1, and this title begins.
    Incident(usize, &'a str),
    /// The outage with this title begins. It is the last thing that happens.
    Outage(&'a str),
    /// At this time, someone in the cluster does what the text says.
    Cluster(Time, &'a str),
    /// At this time, the daemon logs a decision.
    Decision(Time, &'a DecisionLine),
}

/// What a finished demo did, and what to look up in its store.
#[derive(Debug)]
#[non_exhaustive]
pub struct Summary {
    /// How many faults were found.
    pub found: usize,
    /// How many of them were resolved.
    pub resolved: usize,
    /// How many commands were applied.
    pub applied: usize,
    /// The id of the finding about the unlabelled node.
    pub node_finding: String,
    /// When the stale mirrors were found.
    pub mirrors_found_at: Time,
}

/// Why a demo did not finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store could not be opened or written. That includes a store that is not a demo's.
    #[error(transparent)]
    Store(#[from] driftlog_store::Error),
    /// A folder of an earlier demo could not be removed.
    #[error("cannot clear {}", .0.display())]
    Clear(PathBuf, #[source] std::io::Error),
    /// driftlog did not do what the script relies on, which is a bug in one of the two.
    #[error("the demo went off its script: {0}")]
    OffScript(String),
}

impl From<SessionError> for Error {
    fn from(error: SessionError) -> Error {
        match error {
            SessionError::Store(error) => Error::Store(error),
            other => Error::OffScript(other.to_string()),
        }
    }
}

impl Demo {
    /// Opens an empty store in `dir`. It replaces the store of an earlier demo, and refuses any other store.
    pub fn open(dir: &Path) -> Result<Demo, Error> {
        if Store::open(dir).is_ok_and(|store| store.manifest().origin == Origin::Demo) {
            for folder in ["rows", "views", "log"].map(|name| dir.join(name)) {
                if folder.exists() {
                    std::fs::remove_dir_all(&folder).map_err(|error| Error::Clear(folder, error))?;
                }
            }
        }
        let (writer, recovery) = Writer::open(dir, Origin::Demo, None, Tuning::default())?;
        Ok(Demo { writer, recovery })
    }

    /// Plays the incidents as if they had happened just before `now`, and calls `show` as they unfold.
    pub fn run(self, now: Time, mut show: impl FnMut(Line)) -> Result<Summary, Error> {
        let script = Script::load();
        let mut player = Player::new(self.writer, self.recovery, whole_minutes(now - LENGTH), &mut show);
        player.install(&script.cluster)?;
        for (number, incident) in (1..).zip(&script.incidents) {
            player.play(number, incident)?;
        }
        player.play_outage(&script.outage)?;
        summarize(&player.finish()?)
    }
}

/// `hot-loop` samples writes by the second of the clock, so a start at any other second could change the record count.
fn whole_minutes(time: Time) -> Time {
    Time::from_micros(time.micros() - time.micros() % Span::minutes(1).micros())
}

fn summarize(decisions: &[(Time, DecisionLine)]) -> Result<Summary, Error> {
    let with_event = |event: &'static str| decisions.iter().filter(move |(_, line)| line.event == event);
    let found_by = |rule: &str| {
        let found = with_event("found").find(|(_, line)| line.rule == rule);
        found.ok_or_else(|| Error::OffScript(format!("{rule} found nothing")))
    };
    Ok(Summary {
        found: with_event("found").count(),
        resolved: with_event("resolved").count(),
        applied: with_event("applied").count(),
        node_finding: found_by("request-serving-nodes")?.1.id.clone(),
        mirrors_found_at: found_by("mirror-overrides")?.0,
    })
}
