//! Asks the cluster who a caller is, and what they may see and order. Whenever it cannot be asked, the answer is no.

mod orders;
mod visibility;

use std::sync::Arc;

use driftlog_adapters::{AccessVerdict, Connection, Permission, User};
pub(super) use orders::Verdicts;
use tokio::sync::Semaphore;
pub(super) use visibility::VisibilityCache;

use super::metrics::Metrics;

/// The API group of driftlog's own verbs. No API server serves it, and RBAC does not need one to.
const GROUP: &str = "driftlog";
/// Anyone who can reach the port can cause a review, so only this many of each sort are under way at once.
const MAX_TOKEN_REVIEWS: usize = 4;
const MAX_ACCESS_REVIEWS: usize = 8;

/// Why the daemon does not do what a caller asks.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// There is no token, or the cluster does not accept it.
    #[error("{0}")]
    Unauthenticated(String),
    /// The cluster does not allow it.
    #[error("{0}")]
    Forbidden(String),
    /// The cluster could not be asked.
    #[error("the daemon cannot ask the cluster what you may do, so it refuses: {0}")]
    ReviewFailed(String),
    /// The caller may ask this, but it cannot be done now or as it is.
    #[error("{0}")]
    NotPossible(String),
    /// This replica is a standby, so an order would not reach the one that sends the writes.
    #[error("the replica that holds the Lease cannot be reached, so the order was not taken; try again")]
    NoHolder,
}

impl Refusal {
    /// The HTTP status to answer with.
    pub fn status(&self) -> u16 {
        match self {
            Refusal::Unauthenticated(_) => 401,
            Refusal::Forbidden(_) => 403,
            Refusal::NotPossible(_) => 409,
            Refusal::ReviewFailed(_) | Refusal::NoHolder => 503,
        }
    }
}

impl From<driftlog_adapters::Error> for Refusal {
    fn from(error: driftlog_adapters::Error) -> Refusal {
        Refusal::ReviewFailed(error.to_string())
    }
}

/// Sends the reviews. Clones share their limits.
#[derive(Clone)]
pub(super) struct Reviewer {
    pub connection: Connection,
    metrics: Arc<Metrics>,
    token_slots: Arc<Semaphore>,
    access_slots: Arc<Semaphore>,
}

impl Reviewer {
    pub fn new(connection: Connection, metrics: Arc<Metrics>) -> Reviewer {
        let token_slots = Arc::new(Semaphore::new(MAX_TOKEN_REVIEWS));
        Reviewer { connection, metrics, token_slots, access_slots: Arc::new(Semaphore::new(MAX_ACCESS_REVIEWS)) }
    }

    /// A token is reviewed for every request, so one that has expired or was revoked stops working at once.
    pub async fn authenticate(&self, token: Option<&str>) -> Result<User, Refusal> {
        let missing = || Refusal::Unauthenticated("this needs your token for the cluster".into());
        let token = token.filter(|token| !token.is_empty()).ok_or_else(missing)?;
        let _slot = self.token_slots.acquire().await;
        let user = self.connection.authenticate(token).await?;
        user.ok_or_else(|| Refusal::Unauthenticated("the cluster does not accept your token; log in again".into()))
    }

    /// Adds a refusal to the metrics.
    pub fn count<T>(&self, outcome: Result<T, Refusal>) -> Result<T, Refusal> {
        match &outcome {
            Err(Refusal::Unauthenticated(_)) => self.metrics.count_refusal("unauthenticated"),
            Err(Refusal::Forbidden(_)) => self.metrics.count_refusal("forbidden"),
            Err(Refusal::ReviewFailed(_)) => self.metrics.count_refusal("review-failed"),
            _ => {}
        }
        outcome
    }

    async fn review(&self, user: &User, permission: &Permission) -> Result<AccessVerdict, Refusal> {
        Ok(self.connection.review_access(user, permission).await?)
    }
}

fn permission(verb: &'static str, group: &str, resource: &str, namespace: Option<&str>) -> Permission {
    let mut permission = Permission::default();
    permission.verb = verb;
    permission.group = group.into();
    permission.resource = resource.into();
    permission.namespace = namespace.filter(|namespace| !namespace.is_empty()).map(String::from);
    permission
}
