//! Carries orders and questions to the session's thread, and the replies back.

use crossbeam_channel::{Receiver, Sender};
use driftlog_engine::State;
use tokio::sync::oneshot;

use crate::Orders;

/// What a caller is told when the session gave no reply.
pub(super) const NO_REPLY: &str = "the daemon stopped recording before it took this order";
pub(super) const STORE_FAILED: &str =
    "the daemon's store has failed, so it takes no order and sends nothing; see `driftlog status`";

/// Gets `Ok` once the orders are on disk, or else why they were refused.
pub(super) type OrderReply = oneshot::Sender<Result<(), String>>;

pub(super) enum SessionRequest {
    /// The driver gives the orders their id.
    Orders(Orders, OrderReply),
    /// A look at the state between two steps, which changes nothing.
    Inspect(Box<dyn FnOnce(&State) + Send>),
}

#[derive(Clone)]
pub(super) struct OrderSender(Sender<SessionRequest>);

pub(super) fn new(capacity: usize) -> (OrderSender, Receiver<SessionRequest>) {
    let (sender, receiver) = crossbeam_channel::bounded(capacity);
    (OrderSender(sender), receiver)
}

impl OrderSender {
    /// Queues the orders at once, and returns a future for the reply. That gives `None` if the channel was full, or if
    /// the session ended before it replied.
    pub fn submit(&self, orders: Orders) -> impl Future<Output = Option<Result<(), String>>> + use<> {
        let (reply, outcome) = oneshot::channel();
        _ = self.0.try_send(SessionRequest::Orders(orders, reply));
        async { outcome.await.ok() }
    }

    /// As [`OrderSender::submit`]. No reply counts as a refusal.
    pub fn submit_or_fail(&self, orders: &Orders) -> impl Future<Output = Result<(), String>> + use<> {
        let outcome = self.submit(orders.clone());
        async { outcome.await.unwrap_or_else(|| Err(NO_REPLY.into())) }
    }

    /// Runs `look` on the session's thread, which records nothing meanwhile, so it must be quick.
    pub async fn inspect<T: Send + 'static>(
        &self,
        look: impl FnOnce(&State) -> T + Send + 'static,
    ) -> Result<T, String> {
        let (reply, outcome) = oneshot::channel();
        _ = self.0.try_send(SessionRequest::Inspect(Box::new(|state| _ = reply.send(look(state)))));
        outcome.await.map_err(|_| STORE_FAILED.into())
    }
}
