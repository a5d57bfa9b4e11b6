//! Takes a caller's orders, from the control socket or the TLS port: finds out who gives them and whether they may,
//! passes them to the session, and says what became of them.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use driftlog_adapters::{Replica, User};
use driftlog_engine::{Action, Authorization, Ledger, Person};
use tokio::time::timeout;

use super::access::{Refusal, Reviewer, Verdicts};
use super::health::SharedHealth;
use super::order_channel::{NO_REPLY, OrderSender};
use super::pauses::Pauses;
use crate::control::{Receipt, Request, TIMEOUT};
use crate::{Orders, PauseGuard};

const MAX_REASON_BYTES: usize = 2000;
const MAX_NAME_BYTES: usize = 256;
const MAX_ORDER_BYTES: usize = 4000;
/// A pause waits no longer than this for the cluster to review its caller's token.
const URGENT_REVIEW_TIMEOUT: Duration = Duration::from_secs(1);
/// How long a reply waits for the orders to be on the Lease.
const SHARE_TIMEOUT: Duration = Duration::from_secs(5);
/// Anyone with a token can be refused, and must not be able to fill the log that way.
const MAX_REFUSALS_A_MINUTE: usize = 60;
const MAX_REFUSALS_A_MINUTE_OF_ONE_USER: usize = 10;

#[derive(Clone)]
pub(super) struct OrderDesk {
    pub reviewer: Reviewer,
    pub health: SharedHealth,
    pub orders: OrderSender,
    pub pauses: Pauses,
    pub store_dir: PathBuf,
    pub replica: Option<Replica>,
    /// Whether orders through the socket need the cluster's permission too.
    pub authorizes_socket: bool,
    /// When each refusal of the last minute was recorded, and whose it was.
    pub recent_refusals: Arc<Mutex<VecDeque<(Instant, String)>>>,
}

impl OrderDesk {
    pub fn receipt(&self, by: Person) -> Receipt {
        Receipt {
            pid: std::process::id(),
            by,
            unchecked: None,
            health: self.health.get(),
            refused_config: self.health.refused_config(),
            warnings: Vec::new(),
            body_bytes: None,
        }
    }

    pub async fn take_from_socket(&self, request: Request) -> Result<Receipt, Refusal> {
        check_sizes(&request)?;
        if self.authorizes_socket && !request.actions.is_empty() {
            let user = self.reviewer.count(self.reviewer.authenticate(request.token.as_deref()).await)?;
            return self.take_if_allowed(&user, request).await;
        }
        let (by, unchecked) = self.identify(&request).await.map_err(Refusal::NotPossible)?;
        let receipt = self.take(Orders::new(0, request.actions, by, request.reason)).await?;
        Ok(Receipt { unchecked, ..receipt })
    }

    /// The caller has not chosen this replica, so a standby takes nothing.
    pub async fn take_from_port(&self, user: &User, request: Request) -> Result<Receipt, Refusal> {
        check_sizes(&request)?;
        if self.is_standby() {
            return Err(Refusal::NoHolder);
        }
        self.take_if_allowed(user, request).await
    }

    /// `None` unless this is a standby, and the request is a pause that the cluster allows.
    pub async fn hold_for_pause(&self, token: Option<&str>, request: &Request) -> Option<PauseGuard> {
        let ([Action::Pause { rule, .. }], true) = (&request.actions[..], self.is_standby()) else { return None };
        let user = self.reviewer.authenticate(token).await.ok()?;
        let verdicts =
            self.reviewer.authorize(&user, Reviewer::needs(request.actions.clone(), &Ledger::default())).await;
        matches!(verdicts, Verdicts::Allowed(_)).then(|| self.pauses.pending().hold(rule.clone()))
    }

    fn is_standby(&self) -> bool {
        self.replica.as_ref().is_some_and(Replica::is_standby)
    }

    async fn take_if_allowed(&self, user: &User, request: Request) -> Result<Receipt, Refusal> {
        let Request { actions, reason, .. } = request;
        let needs = if is_pause(&actions) {
            Reviewer::needs(actions, &Ledger::default())
        } else {
            let needs = self.orders.inspect(|state| Reviewer::needs(actions, state.ledger())).await;
            needs.map_err(Refusal::NotPossible)?
        };

        let by = Person { name: user.name.clone(), authenticated: true };
        match self.reviewer.authorize(user, needs).await {
            Verdicts::Allowed(authorizations) => {
                let actions = authorizations.iter().map(|it| it.action.clone()).collect();
                self.take(Orders { authorizations, ..Orders::new(0, actions, by, reason) }).await
            }
            Verdicts::Refused(authorization, refusal) => {
                self.record_refusal(*authorization).await;
                self.reviewer.count(Err(refusal))
            }
        }
    }

    async fn take(&self, orders: Orders) -> Result<Receipt, Refusal> {
        let by = orders.by.clone();
        let has_actions = !orders.actions.is_empty();
        let is_recorded = if is_pause(&orders.actions) {
            self.pauses.submit(orders, &self.store_dir, &self.orders).await
        } else {
            self.submit(orders).await.map(|()| true)
        };
        let is_recorded = is_recorded.map_err(Refusal::NotPossible)?;

        let mut receipt = self.receipt(by);
        if let Some(replica) = self.replica.as_ref().filter(|_| has_actions) {
            receipt.warnings.extend(sharing_warning(replica, is_recorded).await.map(String::from));
        }
        Ok(receipt)
    }

    async fn submit(&self, orders: Orders) -> Result<(), String> {
        let mut reply = self.orders.submit(orders.clone()).await;
        if reply.is_none() && orders.actions.is_empty() {
            // The store failed at this very commit. By the time of the next reply, the health says why.
            reply = self.orders.submit(orders).await;
        }
        reply.unwrap_or_else(|| Err(NO_REPLY.into()))
    }

    async fn record_refusal(&self, refused: Authorization) {
        if self.may_record_refusal_of(&refused.by.name) {
            let orders = Orders::new(0, Vec::new(), refused.by.clone(), String::new());
            _ = timeout(TIMEOUT / 2, self.orders.submit(Orders { authorizations: vec![refused], ..orders })).await;
        }
    }

    fn may_record_refusal_of(&self, name: &str) -> bool {
        let mut recent = self.recent_refusals.lock().unwrap_or_else(PoisonError::into_inner);
        while recent.pop_front_if(|(at, _)| at.elapsed() >= Duration::from_secs(60)).is_some() {}
        let own = recent.iter().filter(|(_, user)| user == name).count();
        let has_room = recent.len() < MAX_REFUSALS_A_MINUTE && own < MAX_REFUSALS_A_MINUTE_OF_ONE_USER;
        recent.extend(has_room.then(|| (Instant::now(), name.to_owned())));
        has_room
    }

    /// Returns who the caller is, and why their token could not be checked if it could not. A pause is taken under the
    /// caller's own name even if the cluster rejects the token or is slow to answer.
    async fn identify(&self, request: &Request) -> Result<(Person, Option<String>), String> {
        let self_declared = Person { name: request.name.clone(), authenticated: false };
        let Some(token) = &request.token else { return Ok((self_declared, None)) };

        let is_urgent = is_pause(&request.actions) && !request.must_authenticate;
        let limit = if is_urgent { URGENT_REVIEW_TIMEOUT } else { TIMEOUT };
        let failure = match timeout(limit, self.reviewer.connection.review_token(token)).await {
            Ok(Ok(Some(name))) => return Ok((Person { name, authenticated: true }, None)),
            Ok(Ok(None)) if is_urgent => "the cluster does not accept it".into(),
            Ok(Ok(None)) => return Err("the cluster does not accept your token; log in again".into()),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("the cluster did not answer within {limit:?}"),
        };
        if request.must_authenticate {
            return Err(format!("the daemon cannot check your token: {failure}"));
        }
        Ok((self_declared, Some(failure)))
    }
}

fn is_pause(actions: &[Action]) -> bool {
    matches!(actions, [Action::Pause { .. }])
}

fn check_sizes(request: &Request) -> Result<(), Refusal> {
    let is_too_long = |action| serde_json::to_vec(action).is_ok_and(|json| json.len() > MAX_ORDER_BYTES);
    if request.reason.len() > MAX_REASON_BYTES || request.name.len() > MAX_NAME_BYTES {
        Err(Refusal::NotPossible(format!("a reason may have {MAX_REASON_BYTES} bytes, and a name {MAX_NAME_BYTES}")))
    } else if request.actions.iter().any(is_too_long) {
        Err(Refusal::NotPossible(format!("one order may have {MAX_ORDER_BYTES} bytes")))
    } else {
        Ok(())
    }
}

/// What the person must know if the other replicas have not learned of their orders.
async fn sharing_warning(replica: &Replica, is_recorded: bool) -> Option<&'static str> {
    if replica.is_standby() {
        return Some(
            "this replica does not hold the Lease, so the order counts only once it has taken over; give it to the holder too",
        );
    }
    let offer = replica.last_offer();
    let is_shared = is_recorded && offer > 0 && replica.wait_until_published(offer, SHARE_TIMEOUT).await;
    (!is_shared).then_some("the other replicas have not been told yet; if this one stops now, give the order again")
}
