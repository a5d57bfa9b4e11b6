//! Carries orders from the control socket to the session's thread, and the reply back.

use crossbeam_channel::{Receiver, Sender};
use driftlog_engine::{Action, Order, Person};
use tokio::sync::oneshot;

/// What a caller is told when the session gave no reply.
pub(super) const NO_REPLY: &str = "the daemon stopped recording before it took this order";

/// Gets `Ok` once the orders are on disk, or else why they were refused.
pub(super) type OrderReply = oneshot::Sender<Result<(), String>>;

pub(super) struct OrderRequest {
    pub actions: Vec<Action>,
    pub by: Person,
    pub reason: String,
    pub reply: OrderReply,
}

#[derive(Clone)]
pub(super) struct OrderSender(Sender<OrderRequest>);

pub(super) fn new(capacity: usize) -> (OrderSender, Receiver<OrderRequest>) {
    let (sender, receiver) = crossbeam_channel::bounded(capacity);
    (OrderSender(sender), receiver)
}

impl OrderSender {
    /// Queues the orders at once, and returns a future for the reply. That gives `None` if the channel was full, or if
    /// the session ended before it replied.
    pub fn submit(
        &self,
        actions: Vec<Action>,
        by: Person,
        reason: String,
    ) -> impl Future<Output = Option<Result<(), String>>> + use<> {
        let (reply, outcome) = oneshot::channel();
        _ = self.0.try_send(OrderRequest { actions, by, reason, reply });
        async { outcome.await.ok() }
    }

    /// As [`OrderSender::submit`] for one order. No reply counts as a refusal.
    pub fn submit_one(&self, order: &Order) -> impl Future<Output = Result<(), String>> + use<> {
        let outcome = self.submit(vec![order.action.clone()], order.by.clone(), order.reason.clone());
        async { outcome.await.unwrap_or_else(|| Err(NO_REPLY.into())) }
    }
}
