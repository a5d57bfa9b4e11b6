//! Checks a person's orders, records them, and replies once they are on disk.

use std::cell::LazyCell;
use std::collections::HashMap;

use driftlog_engine::{
    Action, Entry, Finding, Id, KindName, Ledger, Name, Notice, Order, Person, StandingSilence, State, Time,
};

use super::commit::Commit;
use super::{Effect, Orders, Session, SessionError};

/// Each finding is compared with each standing silence, and all of them must fit in a handover.
const MAX_SILENCE_BYTES: usize = 100 << 10;
/// Someone who may silence only in one namespace must not be able to use up everyone's room.
const MAX_SILENCE_BYTES_OF_NAMESPACE: usize = 10 << 10;

/// How far the session is with the orders of one request. It takes no other event until it has replied.
pub(super) enum OrderProgress {
    Idle,
    /// Everything that came before the orders is recorded, so they can be checked against the state.
    Taken(Orders),
    /// The orders are in the log, but may not be durable yet.
    Recorded {
        id: u64,
    },
}

impl Session {
    /// Records all of the orders, or refuses all of them.
    pub(super) fn record_orders(&mut self, on_entry: &mut dyn FnMut(&Entry)) -> Result<Vec<Effect>, SessionError> {
        let OrderProgress::Taken(orders) = std::mem::replace(&mut self.orders, OrderProgress::Idle) else {
            return Ok(Vec::new());
        };
        let result = self.check_orders_reach_holder(&orders.actions).and_then(|()| check(&orders, self.state()));
        let Orders { id, actions, by, reason, authorizations } = orders;
        if result.is_err() || actions.is_empty() && authorizations.is_empty() {
            // The caller may read the store next, and must find there what this reply is based on.
            let head = self.commit(Commit::Sync)?;
            return Ok(vec![Effect::Committed(head), Effect::Reply { id, result }]);
        }

        let reason = self.redactor.text(&reason).into_owned();
        let mut authorizations = authorizations.into_iter();
        for action in actions {
            self.batch.extend(authorizations.next().map(|allowed| Notice::Authorization(allowed).into()));
            let order = Order { action, by: by.clone(), reason: reason.clone() };
            tracing::info!("{}", describe(&order));
            self.batch.push(Notice::Order(order).into());
        }
        for refused in authorizations {
            tracing::warn!("{} may not {}: it needs {}", refused.by, refused.action, refused.verdict);
            self.batch.push(Notice::Authorization(refused).into());
        }
        self.orders = OrderProgress::Recorded { id };
        self.record(on_entry)
    }

    /// Makes the recorded orders durable, and only then tells the person that they are taken.
    pub(super) fn confirm_orders(&mut self) -> Result<Vec<Effect>, SessionError> {
        let OrderProgress::Recorded { id } = std::mem::replace(&mut self.orders, OrderProgress::Idle) else {
            return Ok(Vec::new());
        };
        let head = self.commit(Commit::MarkHead)?;
        Ok(vec![Effect::Committed(head), Effect::Reply { id, result: Ok(()) }])
    }
}

/// Refuses an order that no longer applies. The cluster may have changed since the person looked at it.
fn check(orders: &Orders, state: &State) -> Result<(), String> {
    let ledger = state.ledger();
    let now = ledger.time_of_day(state.time());
    check_room_for_silences(orders, ledger, now)?;
    let remedies = LazyCell::new(|| ledger.remedies().map(|remedy| (&remedy.id, remedy)).collect::<HashMap<_, _>>());
    for action in &orders.actions {
        match action {
            Action::Approve { remedy: id } | Action::Reject { remedy: id } => {
                let is_rejection = matches!(action, Action::Reject { .. });
                let remedy = remedies.get(id);
                if !remedy.is_some_and(|it| it.can_be_reviewed() || is_rejection && it.goal_is_overdue()) {
                    return Err(format!(
                        "command {id} no longer waits: it was sent, or the rule wants another change now"
                    ));
                }
            }
            Action::Silence { finding: id, .. } if !ledger.findings().any(|finding| finding.id == *id) => {
                return Err(format!("finding {id} has resolved"));
            }
            Action::SilenceAll { silence } => check_silence(silence, ledger)?,
            Action::Unsilence { id } => check_can_be_lifted(id, ledger, now)?,
            Action::Dismiss { expectation: id } | Action::Reinstate { expectation: id }
                if ledger.expectation_ids().all(|known| known != *id) =>
            {
                return Err(format!("no expectation has the id {id}"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_room_for_silences(orders: &Orders, ledger: &Ledger, now: Time) -> Result<(), String> {
    let size = |silence: &StandingSilence, by: &Person| serde_json::to_vec(&(silence, by)).map_or(0, |json| json.len());
    let added = Vec::from_iter(orders.actions.iter().filter_map(|action| match action {
        Action::SilenceAll { silence } => {
            Some((silence.only_namespace(), size(silence, &orders.by) + orders.reason.len()))
        }
        _ => None,
    }));
    if added.is_empty() {
        return Ok(());
    }
    let in_force =
        ledger.silences(now).filter_map(|(silence, by)| Some((silence.only_namespace(), size(silence, by?))));
    let mut used = HashMap::<Option<&str>, usize>::new();
    for (namespace, bytes) in in_force.chain(added.iter().copied()) {
        *used.entry(namespace).or_default() += bytes;
    }

    let is_full = |namespace: &&str| used[&Some(*namespace)] > MAX_SILENCE_BYTES_OF_NAMESPACE;
    if let Some(namespace) = added.iter().filter_map(|(namespace, _)| *namespace).find(is_full) {
        let limit = MAX_SILENCE_BYTES_OF_NAMESPACE >> 10;
        return Err(format!(
            "the silences of namespace {namespace} may take {limit} KiB with their reasons; lift some"
        ));
    }
    if used.values().sum::<usize>() > MAX_SILENCE_BYTES {
        return Err(format!("all silences may take {} KiB with their reasons; lift some", MAX_SILENCE_BYTES >> 10));
    }
    Ok(())
}

fn check_silence(silence: &StandingSilence, ledger: &Ledger) -> Result<(), String> {
    if let Some((key, mistake)) = silence.mistake() {
        return Err(if key.is_empty() { mistake.into() } else { format!("{key}: {mistake}") });
    }
    if let Some(rule) = silence.rule.as_ref().filter(|rule| ledger.settings().rule_named(rule).is_none()) {
        return Err(format!("the daemon has no rule {rule:?}"));
    }
    let is_recorded = |name: &&Name| ledger.coverage().any(|(scope, _)| KindName::new(name).fits(&scope.kind));
    if let Some(kind) = silence.kind.as_ref().filter(|kind| !is_recorded(kind)) {
        return Err(format!("the daemon records no kind {kind:?}"));
    }
    if silence.until.is_none() || !silence.reason.is_empty() {
        return Err("a silence must end, and its reason is that of the order".into());
    }
    Ok(())
}

fn check_can_be_lifted(id: &Id, ledger: &Ledger, now: Time) -> Result<(), String> {
    let is_silenced_alone = |it: &Finding| it.id == *id && it.silence.as_ref().is_some_and(|it| it.standing.is_none());
    match ledger.silences(now).find(|(silence, _)| silence.id() == *id) {
        Some((_, Some(_))) => Ok(()),
        Some((_, None)) => Err(format!("silence {id} is in the configuration, so remove it there")),
        None if ledger.findings().any(is_silenced_alone) => Ok(()),
        None => Err(format!("no silence in force has the id {id}")),
    }
}

/// Such as `ada (authenticated) orders it to pause every rule: upgrading etcd`.
fn describe(Order { action, by, reason }: &Order) -> String {
    let what = format!("{by} orders it to {action}");
    if reason.is_empty() { what } else { format!("{what}: {reason}") }
}
