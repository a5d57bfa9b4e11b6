//! Logs what has happened to many scopes as one line for each thing that happened.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use driftlog_engine::Scope;
use tokio::time::Instant;

/// How long news is collected before it is logged.
const COLLECT_FOR: Duration = Duration::from_secs(10);
const MAX_NAMED: usize = 5;

/// What has happened to a scope.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum News {
    Watched,
    Unwatched,
    Removed,
    ListedAgain,
    Forbidden,
    Lost,
}

#[derive(Default)]
pub(super) struct Summary {
    /// The latest news of each scope, with the error if there is one.
    news: BTreeMap<Scope, (News, String)>,
    due: Option<Instant>,
}

impl Summary {
    pub fn add(&mut self, scope: Scope, news: News, error: String) {
        self.due.get_or_insert_with(|| Instant::now() + COLLECT_FOR);
        self.news.insert(scope, (news, error));
    }

    /// A failure that has passed before it was logged is not worth a warning. The store has it as a gap.
    pub fn recovered(&mut self, scope: &Scope) {
        if self.news.get(scope).is_some_and(|(news, _)| *news == News::Lost) {
            self.news.remove(scope);
        }
    }

    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    pub fn log(&mut self) {
        self.due = None;
        let mut lines = BTreeMap::<News, (Vec<Scope>, String)>::new();
        for (scope, (news, error)) in std::mem::take(&mut self.news) {
            lines.entry(news).or_insert((Vec::new(), error)).0.push(scope);
        }
        for (news, (scopes, error)) in lines {
            let kinds = name_some(&scopes);
            match news {
                News::Watched => tracing::info!("now watching {kinds}"),
                News::Unwatched => tracing::info!("no longer watching {kinds}"),
                News::Removed => tracing::info!("no longer installed: {kinds}"),
                News::ListedAgain => tracing::info!("listing {kinds} again: {error}"),
                News::Forbidden => {
                    tracing::warn!("with the roles that `driftlog rbac` prints, it could also record {kinds}");
                }
                News::Lost => tracing::warn!("cannot watch {kinds}, and will keep trying: {error}"),
            }
        }
    }
}

/// Returns `Pod in shop`, `Pod, Job.batch`, or `40 kinds, such as Pod, …`.
fn name_some(scopes: &[Scope]) -> String {
    if scopes.len() <= MAX_NAMED {
        return Vec::from_iter(scopes.iter().map(Scope::to_string)).join(", ");
    }
    let kinds = BTreeSet::from_iter(scopes.iter().map(|scope| &scope.kind));
    let named = Vec::from_iter(kinds.iter().take(MAX_NAMED).map(ToString::to_string)).join(", ");
    if kinds.len() <= MAX_NAMED { named } else { format!("{} kinds, such as {named}", kinds.len()) }
}
