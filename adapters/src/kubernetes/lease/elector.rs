//! Decides when to take, renew and give up the Lease. It is a state machine with no I/O or clock of its own.
//!
//! It never compares its time with another machine's. Another daemon's Lease has expired once this one has seen it
//! unchanged for its whole duration. The holder counts its own time from before it sent the last renewal.

use driftlog_engine::{Handover, Lease, Span, Time};
use serde_json::{Value, json};

use super::replica::{handover_on, remove_annotations};
use super::{LeaseDeadline, LeaseName, Replica};
use crate::ClockReading;

/// This annotation stays on the Lease, so that a daemon that crashes just after a takeover still learns of it.
const TAKEOVER: &str = "driftlog/takeover";

/// A request for the Lease object.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum LeaseRequest {
    /// Read it.
    Get,
    /// Create it with this body. That fails if another daemon created it first.
    Create(Value),
    /// Replace it with this body. That fails if its `metadata.resourceVersion` has changed.
    Update(Value),
}

/// Why a [`LeaseRequest`] failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum LeaseFailure {
    /// The server answered 404.
    NotFound,
    /// The server answered 403.
    Forbidden,
    /// Anything else, such as a conflict, a lost reply or a timeout.
    Other,
}

/// What follows a reply.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum LeaseStep {
    /// Send this request, and pass its reply to [`LeaseElector::on_reply`].
    Send(LeaseRequest),
    /// The attempt is over. The daemon holds the Lease unless this names an obstacle.
    Done(Lease),
}

/// Takes and renews the Lease for one daemon. Each attempt reads the Lease and then, if it may, writes it.
///
/// [`Connection::try_lease`](crate::Connection::try_lease) runs one attempt on a real cluster.
#[derive(Debug)]
pub struct LeaseElector {
    name: LeaseName,
    holder: String,
    duration: Span,
    deadline: LeaseDeadline,
    attempt: Attempt,
    rival: Option<RivalLease>,
    status: Lease,
    replica: Option<Replica>,
}

/// Which reply the current attempt is waiting for.
#[derive(Debug)]
enum Attempt {
    Reading,
    /// The fields take effect only if the write succeeds.
    Writing {
        deadline: ClockReading,
        takeover: Option<String>,
        /// What the last holder has left, until this daemon's own handover replaces it.
        inherited: Option<Box<Handover>>,
        /// The number of this daemon's handover, if the write has it.
        offer: Option<u64>,
    },
}

/// The version of the Lease that another daemon wrote last, and when this one first saw it.
#[derive(Debug)]
struct RivalLease {
    version: Value,
    seen_at: Span,
}

impl LeaseElector {
    /// `holder` is the id of this daemon's store. Other daemons wait for `duration` before they take the Lease over.
    pub fn new(name: LeaseName, holder: String, duration: Span, deadline: LeaseDeadline) -> LeaseElector {
        let status = Lease::default();
        LeaseElector { name, holder, duration, deadline, attempt: Attempt::Reading, rival: None, status, replica: None }
    }

    /// Makes it exchange handovers with other replicas through the Lease.
    pub fn for_replica(mut self, replica: Replica) -> LeaseElector {
        self.status.is_replica = true;
        LeaseElector { replica: Some(replica), ..self }
    }

    /// The Lease that the requests are for.
    pub fn name(&self) -> &LeaseName {
        &self.name
    }

    /// How long to wait after one attempt before the next begins.
    pub fn period(&self) -> Span {
        Span::from_micros(self.duration.micros() / 6)
    }

    /// How long one attempt may take. After that, answer its open request with [`LeaseFailure::Other`].
    pub fn timeout(&self) -> Span {
        Span::from_micros(self.duration.micros() / 3)
    }

    /// Begins an attempt, and returns its first request.
    pub fn begin(&mut self) -> LeaseRequest {
        self.attempt = Attempt::Reading;
        LeaseRequest::Get
    }

    /// Takes the reply to the last request, which is the Lease object if the request succeeded.
    pub fn on_reply(&mut self, now: ClockReading, reply: Result<Value, LeaseFailure>) -> LeaseStep {
        match (std::mem::replace(&mut self.attempt, Attempt::Reading), reply) {
            (Attempt::Reading, Ok(lease)) if lease["metadata"].is_object() => self.on_found(now, lease),
            (Attempt::Reading, Ok(_)) => self.on_failure(now, LeaseFailure::Other),
            (Attempt::Reading, Err(LeaseFailure::NotFound)) => {
                let lease = json!({"metadata": {"name": self.name.name}});
                LeaseStep::Send(LeaseRequest::Create(self.claim(now, lease)))
            }
            (Attempt::Writing { deadline, takeover, inherited, offer }, Ok(_)) => {
                self.status.handover = inherited;
                self.replica.iter().for_each(|replica| replica.on_claimed(offer));
                self.deadline.set(Some(deadline));
                if takeover.is_some() {
                    self.status.takeover = takeover;
                }
                self.finish(None)
            }
            (_, Err(failure)) => self.on_failure(now, failure),
        }
    }

    fn on_found(&mut self, now: ClockReading, mut lease: Value) -> LeaseStep {
        let holder = lease["spec"]["holderIdentity"].as_str().unwrap_or_default().to_owned();
        // Only a handover that the holder itself has written is complete. The one exception is the handover that this
        // daemon has inherited, which stays until it has written its own.
        let handover = handover_on(&lease).filter(|it| it.store() == holder || holder == self.holder);
        if !holder.is_empty() && holder != self.holder {
            if !self.has_expired(now, &lease) {
                self.deadline.set(None);
                if let Some(replica) = &self.replica {
                    replica.on_held_by_other(&lease);
                    self.status.handover = handover.map(|handover| Box::new(handover.orders_only()));
                }
                return self.finish(Some(format!("{} is held by the daemon of store {holder}", self.name)));
            }
            let transitions = lease["spec"]["leaseTransitions"].as_i64().unwrap_or_default();
            lease["spec"]["leaseTransitions"] = json!(transitions + 1);
            lease["metadata"]["annotations"][TAKEOVER] =
                json!(format!("from store {holder} at {}", micro_time(now.wall)));
        }
        if handover.is_none() || self.replica.is_none() {
            remove_annotations(&mut lease);
        }
        LeaseStep::Send(LeaseRequest::Update(self.claim(now, lease)))
    }

    /// Whether another daemon's Lease has stayed at one version for its whole duration.
    fn has_expired(&mut self, now: ClockReading, lease: &Value) -> bool {
        let version = &lease["metadata"]["resourceVersion"];
        self.rival.take_if(|rival| rival.version != *version);
        let rival = self.rival.get_or_insert_with(|| RivalLease { version: version.clone(), seen_at: now.steady });

        let seconds = lease["spec"]["leaseDurationSeconds"].as_i64().filter(|seconds| *seconds >= 0);
        let duration = seconds.map_or(self.duration, Span::seconds);
        now.steady.micros() - rival.seen_at.micros() > duration.micros()
    }

    /// Writes this daemon into the Lease as its holder, and returns the body to send.
    fn claim(&mut self, now: ClockReading, mut lease: Value) -> Value {
        let spec = &mut lease["spec"];
        if spec["holderIdentity"] != self.holder {
            spec["acquireTime"] = json!(micro_time(now.wall));
        }
        spec["holderIdentity"] = json!(self.holder);
        spec["leaseDurationSeconds"] = json!(self.duration.micros() / 1_000_000);
        spec["renewTime"] = json!(micro_time(now.wall));

        // Writes may begin for two thirds of the duration. The last third lets a write that began just in time finish.
        let usable = Span::from_micros(self.duration.micros() / 3 * 2);
        let steady = Span::from_micros(now.steady.micros().saturating_add(usable.micros()));
        let deadline = ClockReading::new(steady, now.wall + usable, None);
        let takeover = lease["metadata"]["annotations"][TAKEOVER].as_str().map(String::from);
        let last_takeover = takeover.as_ref().or(self.status.takeover.as_ref());
        let offer = self.replica.as_ref().and_then(|replica| replica.annotate(&mut lease, last_takeover));
        let inherited = handover_on(&lease).filter(|handover| handover.store() != self.holder).map(Box::new);
        self.attempt = Attempt::Writing { deadline, takeover, inherited, offer };
        lease
    }

    /// A failed attempt is no obstacle for as long as the last renewal lasts.
    fn on_failure(&mut self, now: ClockReading, failure: LeaseFailure) -> LeaseStep {
        if self.deadline.allows_a_write_at(now) {
            return self.finish(None);
        }
        self.status.handover = None;
        let why = match failure {
            LeaseFailure::Forbidden => "is forbidden; `driftlog rbac` prints the rights for it",
            LeaseFailure::NotFound => "has no namespace to be in",
            LeaseFailure::Other => "cannot be renewed just now",
        };
        self.finish(Some(format!("{} {why}", self.name)))
    }

    fn finish(&mut self, obstacle: Option<String>) -> LeaseStep {
        self.status.is_standby = self.replica.as_ref().is_some_and(Replica::is_standby);
        self.status.obstacle = obstacle;
        LeaseStep::Done(self.status.clone())
    }
}

/// Kubernetes accepts a `MicroTime` only with all six digits of the fraction.
fn micro_time(time: Time) -> String {
    format!("{:.6}", jiff::Timestamp::from_microsecond(time.micros()).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> ClockReading {
        ClockReading::new(Span::seconds(second), Time::default() + Span::seconds(second), None)
    }

    fn elector() -> LeaseElector {
        LeaseElector::new(LeaseName::default(), "ours".into(), Span::seconds(30), LeaseDeadline::default())
    }

    fn held_by(holder: &str, version: &str) -> Result<Value, LeaseFailure> {
        let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": 60});
        Ok(json!({"metadata": {"resourceVersion": version}, "spec": spec}))
    }

    /// Runs an attempt whose read gives `found`, and whose write succeeds five seconds later.
    fn attempt(elector: &mut LeaseElector, second: i64, found: Result<Value, LeaseFailure>) -> Lease {
        elector.begin();
        let mut step = elector.on_reply(at(second), found);
        loop {
            match step {
                LeaseStep::Send(_) => step = elector.on_reply(at(second + 5), Ok(Value::Null)),
                LeaseStep::Done(lease) => return lease,
            }
        }
    }

    #[test]
    fn writes_may_begin_for_two_thirds_of_the_duration_from_when_the_renewal_was_sent() {
        let mut elector = elector();
        assert_eq!(attempt(&mut elector, 0, Err(LeaseFailure::NotFound)), Lease::default());
        assert!(elector.deadline.allows_a_write_at(at(19)));
        assert!(!elector.deadline.allows_a_write_at(at(20)));

        let after_sleep = ClockReading { wall: at(20).wall, ..at(6) };
        let clock_set_back = ClockReading { wall: at(6).wall, ..at(20) };
        assert!(!elector.deadline.allows_a_write_at(after_sleep));
        assert!(!elector.deadline.allows_a_write_at(clock_set_back));
    }

    #[test]
    fn a_failed_renewal_is_an_obstacle_only_once_the_last_one_has_run_out() {
        let mut elector = elector();
        attempt(&mut elector, 0, held_by("ours", "1"));
        assert_eq!(attempt(&mut elector, 19, Err(LeaseFailure::Other)).obstacle, None);
        let obstacle = attempt(&mut elector, 20, Err(LeaseFailure::Other)).obstacle;
        assert_eq!(obstacle.as_deref(), Some("kube-system/driftlog cannot be renewed just now"));
    }

    /// An old release leaves the annotation as it finds it, so a handover can be older than the last holder's writes.
    #[test]
    fn only_the_handover_of_the_last_holder_itself_is_inherited() {
        for (author, is_inherited) in [("theirs", true), ("earlier", false)] {
            let mut handover = json!(Handover::default());
            handover["store"] = json!(author);
            let mut found = held_by("theirs", "1").unwrap();
            found["metadata"]["annotations"] = json!({"driftlog/handover": handover.to_string()});

            let mut elector = elector().for_replica(Replica::default());
            attempt(&mut elector, 0, Ok(found.clone()));
            let lease = attempt(&mut elector, 61, Ok(found));
            assert_eq!((lease.obstacle, lease.handover.is_some()), (None, is_inherited), "{author}");
        }
    }

    #[test]
    fn another_holder_stops_writes_at_once() {
        let mut elector = elector();
        attempt(&mut elector, 0, held_by("ours", "1"));
        assert!(attempt(&mut elector, 6, held_by("theirs", "2")).obstacle.is_some());
        assert!(!elector.deadline.allows_a_write_at(at(6)));
    }

    #[test]
    fn a_lease_is_taken_over_only_after_it_stood_still_for_its_own_duration() {
        let mut elector = elector();
        for (second, version) in [(0, "1"), (50, "2"), (110, "2")] {
            assert!(attempt(&mut elector, second, held_by("theirs", version)).obstacle.is_some(), "{second}");
        }
        let lease = attempt(&mut elector, 111, held_by("theirs", "2"));
        assert_eq!(lease.obstacle, None);
        assert_eq!(lease.takeover.as_deref(), Some("from store theirs at 1970-01-01T00:01:51.000000Z"));
    }

    #[test]
    fn losing_the_race_to_create_the_lease_allows_no_write() {
        let mut elector = elector();
        elector.begin();
        let step = elector.on_reply(at(0), Err(LeaseFailure::NotFound));
        assert!(matches!(step, LeaseStep::Send(LeaseRequest::Create(_))));
        let step = elector.on_reply(at(1), Err(LeaseFailure::Other));
        assert!(matches!(step, LeaseStep::Done(lease) if lease.obstacle.is_some()));
        assert!(!elector.deadline.allows_a_write_at(at(1)));
    }
}
