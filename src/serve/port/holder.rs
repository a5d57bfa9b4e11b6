//! Passes requests from a standby to the replica that holds the Lease, which alone has the commands that can be
//! approved.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use driftlog_adapters::server::{Reply, Request};
use driftlog_adapters::{Peer, RELAYED_HEADER, RemoteDaemon};
use driftlog_daemon::Gateway;
use tokio::time::{sleep, timeout};

use super::token_of;

const CHECK_HOLDER_EVERY: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Holder {
    /// The client for the replica that was last seen to hold the Lease.
    client: Mutex<Option<(Peer, RemoteDaemon)>>,
}

impl Holder {
    /// `None` if no other replica holds the Lease, or if it does not begin to answer within `limit`.
    pub fn relay(&self, gateway: &Gateway, request: &Request, limit: Duration) -> Option<Reply> {
        let peer = gateway.holder().filter(|_| request.header(RELAYED_HEADER).is_none())?;
        let relayed = gateway.block_on(async {
            let holder = self.client_for(&peer)?;
            tokio::select! {
                reply = timeout(limit, holder.relay(request, request.target(), token_of(request))) => {
                    reply.map_err(|elapsed| elapsed.to_string())?
                }
                // The node of a holder that is lost does not even close the connection.
                () = until_replaced(gateway, &peer) => Err("it has lost the Lease".into()),
            }
        });
        relayed.inspect_err(|error: &String| tracing::debug!("the Lease's holder does not answer: {error}")).ok()
    }

    fn client_for(&self, peer: &Peer) -> Result<RemoteDaemon, String> {
        let mut kept = self.client.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, client)) = kept.as_ref().filter(|(known, _)| known == peer) {
            return Ok(client.clone());
        }
        let client = RemoteDaemon::replica(peer)?;
        *kept = Some((peer.clone(), client.clone()));
        Ok(client)
    }
}

async fn until_replaced(gateway: &Gateway, peer: &Peer) {
    while gateway.holder().as_ref() == Some(peer) {
        sleep(CHECK_HOLDER_EVERY).await;
    }
}
