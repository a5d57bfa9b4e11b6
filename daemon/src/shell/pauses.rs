//! Makes a pause take effect at once, however long the session's thread is busy with one batch.
//!
//! Until the log has the pause, [`PendingPauses`] keeps writes from leaving, and a file in the store's folder keeps
//! the pause through a crash.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use driftlog_engine::{Action, Name, Order, Settings};

use super::order_channel::OrderSender;
use super::wall_time;
use crate::{Orders, PauseGuard, PendingPauses};

const FILE_PREFIX: &str = "pause-";
/// A session that is not busy records a pause sooner than this, and then no file is needed.
const USUAL_REPLY_TIME: Duration = Duration::from_millis(250);
const RETRY_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Pauses {
    pending: PendingPauses,
    /// The settings say which rules there are to pause.
    settings: Arc<Mutex<Arc<Settings>>>,
    unknown_rule: fn(&str, &Settings) -> Option<String>,
}

impl Pauses {
    pub fn new(settings: Settings, unknown_rule: fn(&str, &Settings) -> Option<String>) -> Pauses {
        Pauses { pending: PendingPauses::default(), settings: Arc::new(Mutex::new(settings.into())), unknown_rule }
    }

    pub fn pending(&self) -> PendingPauses {
        self.pending.clone()
    }

    pub fn set_settings(&self, settings: Settings) {
        *self.settings.lock().unwrap_or_else(PoisonError::into_inner) = settings.into();
    }

    /// The latest settings, without waiting for the session.
    pub fn settings(&self) -> Arc<Settings> {
        self.settings.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Stops the writes at once, and returns when the pause is on disk: true if it is in the log, and false if it is in
    /// a file beside that. `orders` must be one pause.
    pub async fn submit(&self, orders: Orders, store_dir: &Path, session: &OrderSender) -> Result<bool, String> {
        let action = orders.actions.first().ok_or("there is no order")?.clone();
        let rule = paused_rule(&action);
        if let Some(rule) = &rule {
            self.check_rule_exists(rule)?;
        }
        let guard = self.pending.hold(rule);

        let mut recorded = Box::pin(session.submit_or_fail(&orders));
        if let Ok(outcome) = tokio::time::timeout(USUAL_REPLY_TIME, &mut recorded).await {
            return outcome.map(|()| true);
        }

        // The file leaves the reason out, since only the session can redact it.
        let without_reason = Order { action, by: orders.by.clone(), reason: String::new() };
        let store_dir = store_dir.to_owned();
        let saved = tokio::task::spawn_blocking(move || save(&without_reason, &store_dir)).await;
        let Ok(Ok(file)) = saved else { return recorded.await.map(|()| true) };
        tokio::spawn(retry_until_recorded(recorded, orders, session.clone(), file, guard));
        Ok(false)
    }

    /// Submits again the pauses that an earlier run accepted and did not record.
    pub fn recover(&self, store_dir: &Path, session: &OrderSender) -> io::Result<()> {
        let mut files = Vec::new();
        for entry in fs::read_dir(store_dir)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(FILE_PREFIX) {
                files.push(entry.path());
            }
        }
        files.sort();

        for file in files {
            let unreadable = |error| io::Error::other(format!("{}: {error}", file.display()));
            let order: Order = serde_json::from_slice(&fs::read(&file)?).map_err(unreadable)?;
            let guard = self.pending.hold(paused_rule(&order.action));
            let orders = Orders::new(0, vec![order.action], order.by, order.reason);
            tokio::spawn(retry_until_recorded(session.submit_or_fail(&orders), orders, session.clone(), file, guard));
        }
        Ok(())
    }

    fn check_rule_exists(&self, rule: &str) -> Result<(), String> {
        match (self.unknown_rule)(rule, &self.settings()) {
            Some(message) => Err(format!("--rule: {message}")),
            None => Ok(()),
        }
    }
}

/// `None` stands for every rule.
fn paused_rule(action: &Action) -> Option<Name> {
    match action {
        Action::Pause { rule, .. } => rule.clone(),
        _ => None,
    }
}

/// The caller was told that the pause holds, so it is submitted again for as long as the store refuses it.
async fn retry_until_recorded(
    first_try: impl Future<Output = Result<(), String>>,
    orders: Orders,
    session: OrderSender,
    file: PathBuf,
    _guard: PauseGuard,
) {
    let mut outcome = first_try.await;
    while outcome.is_err() {
        tokio::time::sleep(RETRY_EVERY).await;
        outcome = session.submit_or_fail(&orders).await;
    }
    if let Err(error) = fs::remove_file(&file) {
        tracing::warn!("cannot remove {}, so the next start pauses again: {error}", file.display());
    }
}

fn save(order: &Order, store_dir: &Path) -> io::Result<PathBuf> {
    let path = store_dir.join(format!("{FILE_PREFIX}{}.json", wall_time().micros()));
    let mut file = tempfile::Builder::new().suffix(".tmp").tempfile_in(store_dir)?;
    file.write_all(&serde_json::to_vec(order)?)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    File::open(store_dir)?.sync_all()?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use driftlog_engine::Person;

    use super::*;
    use crate::shell::order_channel::{self, SessionRequest};

    #[tokio::test]
    async fn a_pause_holds_while_the_session_is_busy_and_outlives_a_crash() {
        let dir = tempfile::tempdir().unwrap();
        let files = || fs::read_dir(dir.path()).unwrap().count();
        let action = Action::Pause { rule: Some("storage-endpoint".into()), until: None };
        let by = Person { name: "uid 0".into(), authenticated: false };
        let order = Orders::new(0, vec![action.clone()], by, "not redacted yet".into());

        let (busy_session, _never_read) = order_channel::new(1);
        let first_run = Pauses::new(Settings::default(), |_, _| None);
        first_run.submit(order, dir.path(), &busy_session).await.unwrap();
        assert!(first_run.pending.covers("storage-endpoint"));
        assert!(!first_run.pending.covers("mirror-overrides"));
        assert_eq!(files(), 1);

        let (session, orders) = order_channel::new(1);
        let second_run = Pauses::new(Settings::default(), |_, _| None);
        second_run.recover(dir.path(), &session).unwrap();
        assert!(second_run.pending.covers("storage-endpoint"));
        let Ok(SessionRequest::Orders(request, reply)) = orders.try_recv() else { panic!("no order came") };
        assert_eq!(request.actions, [action]);
        assert_eq!(request.reason, "");

        reply.send(Ok(())).unwrap();
        while second_run.pending.covers("storage-endpoint") {
            tokio::task::yield_now().await;
        }
        assert_eq!(files(), 0);
    }
}
