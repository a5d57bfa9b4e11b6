//! What the site on the TLS port asks of the daemon.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use driftlog_adapters::{Peer, Replica, User};
use driftlog_engine::{State, Visibility, VisibilityFilter};
use tokio::runtime::Handle;

use super::access::{Refusal, VisibilityCache};
use super::order_desk::OrderDesk;
use crate::PauseGuard;
use crate::control::{Receipt, Request};

/// Checks callers with the cluster, and takes their orders. Its methods block, as a [`Site`] may.
///
/// [`Site`]: driftlog_adapters::server::Site
#[derive(Clone)]
pub struct Gateway {
    pub(super) desk: OrderDesk,
    pub(super) visible: VisibilityCache,
    pub(super) runtime: Handle,
    pub(super) next_copy_at: Arc<Mutex<Instant>>,
}

impl Gateway {
    /// The user whom the cluster takes this token for.
    pub fn authenticate(&self, token: Option<&str>) -> Result<User, Refusal> {
        let reviewer = &self.desk.reviewer;
        reviewer.count(self.runtime.block_on(reviewer.authenticate(token)))
    }

    /// What the user may see of the history. `None` is everything, and nothing at all is a refusal.
    pub fn visibility(&self, user: &User) -> Result<Option<Arc<Visibility>>, Refusal> {
        let reviewer = &self.desk.reviewer;
        reviewer.count(self.runtime.block_on(self.visible.get(reviewer, user, &self.desk.pauses.settings())))
    }

    /// Takes the request's orders if the cluster allows the user all of them. A refusal is recorded.
    pub fn take_orders(&self, user: &User, request: Request) -> Result<Receipt, Refusal> {
        if request.actions.is_empty() {
            return Err(Refusal::NotPossible("the request has no order".into()));
        }
        let mut receipt = self.runtime.block_on(self.desk.take_from_port(user, request))?;
        // The error can quote the configuration, and this caller may be allowed only to give orders.
        receipt.refused_config = None;
        Ok(receipt)
    }

    /// If the request is a pause that the cluster allows, a standby sends no write for it until the guard is dropped.
    /// So none leaves if it takes over while the pause is still on its way to the old holder.
    pub fn hold_for_pause(&self, token: Option<&str>, request: &Request) -> Option<PauseGuard> {
        self.runtime.block_on(self.desk.hold_for_pause(token, request))
    }

    /// The present ledger, with only the objects that its remedies write to. That is all it takes to choose an order.
    pub fn pending_work(&self, visibility: Option<Arc<Visibility>>) -> Result<State, Refusal> {
        let copy = |state: &State| {
            let targets = state.ledger().remedies().flat_map(|remedy| &remedy.commands);
            let versions = Vec::from_iter(targets.filter_map(|command| state.get(&command.target.key)).cloned());
            (state.ledger().clone(), versions)
        };
        // The copy is made on the thread that records, so callers take turns and leave it most of its time.
        let mut next_turn = self.next_copy_at.lock().unwrap_or_else(PoisonError::into_inner);
        std::thread::sleep(next_turn.saturating_duration_since(Instant::now()));
        let timed = move |state: &State| {
            let began = Instant::now();
            (copy(state), began.elapsed())
        };
        let ((ledger, versions), took) =
            self.runtime.block_on(self.desk.orders.inspect(timed)).map_err(Refusal::NotPossible)?;
        *next_turn = Instant::now() + took * 4;
        drop(next_turn);

        let state = State::restore(ledger, versions);
        Ok(match visibility {
            Some(visibility) => VisibilityFilter::new(visibility).state(&state),
            None => state,
        })
    }

    /// The replica that holds the Lease, if that is another one and can be reached.
    pub fn holder(&self) -> Option<Peer> {
        self.desk.replica.as_ref().and_then(Replica::holder)
    }

    /// Runs a future on the site's runtime, and waits for it.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }
}
