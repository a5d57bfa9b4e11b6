//! Makes a pause take hold at once, however long the engine's thread is busy with one batch.
//!
//! Until the log has the pause, a list in memory keeps writes from leaving, and a file in the store's folder keeps
//! the pause through a crash.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use driftlog_engine::{Action, Name, Order, Settings};

use super::control::Mailbox;

const FILE_PREFIX: &str = "pause-";
/// An engine that is not busy records a pause sooner than this, and then no file is needed.
const USUAL_ANSWER: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Pauses(Arc<Mutex<Shared>>);

#[derive(Default)]
struct Shared {
    settings: Settings,
    /// The rule of each pause that the log does not have yet. `None` is every rule.
    unrecorded: Vec<Option<Name>>,
}

/// Stops a rule's writes until it is dropped.
struct Stop {
    pauses: Pauses,
    rule: Option<Name>,
}

impl Drop for Stop {
    fn drop(&mut self) {
        let unrecorded = &mut self.pauses.lock().unrecorded;
        unrecorded.extract_if(.., |rule| *rule == self.rule).next();
    }
}

impl Pauses {
    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The settings say which rules there are to pause.
    pub fn follow(&self, settings: &Settings) {
        self.lock().settings = settings.clone();
    }

    /// Whether a pause that the engine has not seen yet covers this rule.
    pub fn stop_writes_of(&self, rule: &str) -> bool {
        self.lock().unrecorded.iter().any(|paused| paused.as_ref().is_none_or(|paused| paused == rule))
    }

    fn stop(&self, order: &Order) -> Stop {
        let rule = if let Action::Pause { rule, .. } = &order.action { rule.clone() } else { None };
        self.lock().unrecorded.push(rule.clone());
        Stop { pauses: self.clone(), rule }
    }

    /// Returns once the pause is on disk, in the log or beside it.
    pub async fn give(&self, order: Order, dir: &Path, engine: &Mailbox) -> Result<(), String> {
        if let Action::Pause { rule: Some(rule), .. } = &order.action
            && let Some(words) = crate::cli::config::unknown_rule(rule, &self.lock().settings)
        {
            return Err(format!("--rule: {words}"));
        }
        let stop = self.stop(&order);
        let mut recorded = Box::pin(engine.submit_one(&order));
        if let Ok(outcome) = tokio::time::timeout(USUAL_ANSWER, &mut recorded).await {
            return outcome;
        }
        let saving = tokio::task::spawn_blocking({
            let dir = dir.to_owned();
            // The reason is left out, since only the engine's thread can redact it.
            let order = Order { reason: String::new(), ..order.clone() };
            move || save(&order, &dir)
        });
        let Ok(Ok(file)) = saving.await else { return recorded.await };
        tokio::spawn(see_recorded(recorded, order, engine.clone(), file, stop));
        Ok(())
    }

    /// Gives again the pauses that an earlier run took and did not record.
    pub fn recover(&self, dir: &Path, engine: &Mailbox) -> io::Result<()> {
        let mut files = Vec::new();
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(FILE_PREFIX) {
                files.push(entry.path());
            }
        }
        files.sort();
        for file in files {
            let unreadable = |error| io::Error::other(format!("{}: {error}", file.display()));
            let order: Order = serde_json::from_slice(&fs::read(&file)?).map_err(unreadable)?;
            let stop = self.stop(&order);
            tokio::spawn(see_recorded(engine.submit_one(&order), order, engine.clone(), file, stop));
        }
        Ok(())
    }
}

/// The caller was told that the pause holds, so it is given again for as long as the store refuses it.
async fn see_recorded(
    first_try: impl Future<Output = Result<(), String>>,
    order: Order,
    engine: Mailbox,
    file: PathBuf,
    _stop: Stop,
) {
    let mut outcome = first_try.await;
    while outcome.is_err() {
        tokio::time::sleep(RETRY).await;
        outcome = engine.submit_one(&order).await;
    }
    if let Err(error) = fs::remove_file(&file) {
        tracing::warn!("cannot remove {}, so the next start pauses again: {error}", file.display());
    }
}

fn save(order: &Order, dir: &Path) -> io::Result<PathBuf> {
    let path = dir.join(format!("{FILE_PREFIX}{}.json", crate::cli::time_arg::now().micros()));
    let mut file = tempfile::Builder::new().suffix(".tmp").tempfile_in(dir)?;
    file.write_all(&serde_json::to_vec(order)?)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    File::open(dir)?.sync_all()?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use driftlog_engine::Person;

    use super::*;

    #[tokio::test]
    async fn a_pause_holds_while_the_engine_is_busy_and_outlives_a_crash() {
        let dir = tempfile::tempdir().unwrap();
        let files = || fs::read_dir(dir.path()).unwrap().count();
        let action = Action::Pause { rule: Some("storage-endpoint".into()), until: None };
        let by = Person { name: "uid 0".into(), authenticated: false };
        let order = Order { action: action.clone(), by, reason: "not redacted yet".into() };

        let (to_busy_engine, _never_read) = crossbeam_channel::unbounded();
        let first_run = Pauses::default();
        first_run.give(order, dir.path(), &Mailbox::new(to_busy_engine)).await.unwrap();
        assert!(first_run.stop_writes_of("storage-endpoint"));
        assert!(!first_run.stop_writes_of("mirror-overrides"));
        assert_eq!(files(), 1);

        let (to_engine, orders) = crossbeam_channel::unbounded();
        let second_run = Pauses::default();
        second_run.recover(dir.path(), &Mailbox::new(to_engine)).unwrap();
        assert!(second_run.stop_writes_of("storage-endpoint"));
        let given = orders.try_recv().unwrap();
        assert_eq!((given.actions, given.reason), (vec![action], String::new()));

        given.done.send(Ok(())).unwrap();
        while second_run.stop_writes_of("storage-endpoint") {
            tokio::task::yield_now().await;
        }
        assert_eq!(files(), 0);
    }
}
