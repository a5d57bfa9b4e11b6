//! Limits the replies that stay open, so that readers cannot use up the connections that an order needs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use driftlog_adapters::User;
use tokio::sync::Semaphore;

use super::Failure;

pub struct Quota {
    /// What is counted, such as `watches`.
    noun: &'static str,
    of_one_user: usize,
    in_all: usize,
    /// Each ticket is a clone of its user's value, so the count of references is that of the tickets.
    users: Mutex<HashMap<String, Ticket>>,
}

/// Counts against the quota until it is dropped.
type Ticket = Arc<Share>;

/// What the tickets of one user have in common.
pub struct Share {
    /// One permit, for work of which a user may do only one piece at a time.
    pub turn: Arc<Semaphore>,
}

impl Quota {
    pub fn new(noun: &'static str, of_one_user: usize, in_all: usize) -> Quota {
        Quota { noun, of_one_user, in_all, users: Mutex::default() }
    }

    pub(super) fn take(&self, user: &User) -> Result<Ticket, Failure> {
        let Quota { noun, of_one_user, in_all, users } = self;
        let held = |ticket: &Ticket| Arc::strong_count(ticket) - 1;
        let mut users = users.lock().unwrap_or_else(PoisonError::into_inner);
        users.retain(|_, ticket| held(ticket) > 0);
        if users.values().map(held).sum::<usize>() >= *in_all {
            return Err(Failure::new(429, format!("{in_all} {noun} are under way, which is the limit; try again")));
        }
        let own = users.entry(user.name.clone()).or_insert_with(|| Arc::new(Share { turn: Semaphore::new(1).into() }));
        if held(own) >= *of_one_user {
            return Err(Failure::new(429, format!("you have {of_one_user} {noun} under way, which is the limit")));
        }
        Ok(own.clone())
    }
}
