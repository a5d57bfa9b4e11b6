//! Drives a session on a live store, with a clock that the test moves, and reads what it records.

use std::sync::Arc;

use driftlog_adapters::{ClockReading, Observation};
use driftlog_engine::{
    Change, CoverageChange, Event, Input, Kind, Notice, Object, ObjectKey, Redactor, Scope, Settings, Span, Time,
};
use driftlog_store::{Origin, Store, Tuning, Writer};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Session, SessionOptions};

const CONFIG_MAP: Kind = Kind::fixed("", "ConfigMap");
/// A kind may write 64 KiB of this store at once.
const SMALL_STORE: &str = "1Mi";

fn time(second: i64) -> Time {
    "2026-03-02T09:00:00Z".parse::<Time>().unwrap() + Span::seconds(second)
}

/// The time on the clocks of the Leases' holders, which are an hour behind.
fn holder_time(second: i64) -> Time {
    time(second) - Span::minutes(60)
}

/// Text that is different for each seed, and that compresses to about half its size.
fn noise(seed: u64, bytes: usize) -> String {
    let mut state = seed;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        char::from(b'g' + (state >> 60) as u8)
    };
    (0..bytes).map(|index| if index % 8 == 0 { ' ' } else { next() }).collect()
}

struct Daemon {
    session: Session,
    dir: TempDir,
    second: i64,
    version: u64,
    /// What was recorded since the last call of `take`.
    recorded: Vec<Input>,
}

impl Daemon {
    fn start(settings: Value) -> Daemon {
        Daemon::open(tempfile::tempdir().unwrap(), serde_json::from_value(settings).unwrap(), 0, 0)
    }

    fn open(dir: TempDir, settings: Settings, second: i64, version: u64) -> Daemon {
        let (writer, recovery) = Writer::open(dir.path(), Origin::Live, None, Tuning::default()).unwrap();
        let now = ClockReading::new(Span::seconds(second), time(second), None);
        let (session, _) = Session::new(writer, recovery, SessionOptions::new(settings), now);
        let mut daemon = Daemon { session, dir, second, version, recorded: Vec::new() };
        daemon.pass(0);
        daemon
    }

    fn restart_after(mut self, seconds: i64) -> Daemon {
        self.session.push(crate::Event::Stop);
        self.pass(0);
        let settings = self.session.settings().clone();
        self.session.close().unwrap();
        Daemon::open(self.dir, settings, self.second + seconds, self.version)
    }

    /// Moves the clock at once, and runs the steps that are due.
    fn pass(&mut self, seconds: i64) {
        self.second += seconds;
        let now = ClockReading::new(Span::seconds(self.second), time(self.second), None);
        while !self.session.is_stopped() && self.session.deadline() <= now.steady {
            self.session.step(now, |entry| self.recorded.extend(entry.batch.inputs.clone())).unwrap();
        }
    }

    fn observe(&mut self, observation: Observation) {
        self.session.push(crate::Event::Observed(observation));
        self.pass(0);
    }

    fn list(&mut self, kind: Kind, objects: Vec<Arc<Object>>) {
        let api_version = kind.api_version("v1");
        let version = self.version.to_string().into();
        self.observe(Observation::Listed { scope: Scope::new(kind, None), api_version, version, objects });
    }

    fn modify(&mut self, object: Arc<Object>) {
        self.observe(Observation::Event(Event::new(Change::Modified, object)));
    }

    fn object(&mut self, kind: Kind, name: &str, field: &str, content: Value) -> Arc<Object> {
        self.version += 1;
        let metadata =
            json!({"namespace": "shop", "name": name, "uid": name, "resourceVersion": self.version.to_string()});
        let json =
            json!({"apiVersion": kind.api_version("v1"), "kind": kind.name, "metadata": metadata, field: content});
        Redactor::new([0; 32]).object(json.to_string().as_bytes()).unwrap().into()
    }

    /// A Lease of 15 seconds, renewed now.
    fn lease(&mut self, name: &str, holder: &str) -> Arc<Object> {
        let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": 15, "renewTime": holder_time(self.second)});
        self.object(Kind::LEASE, name, "spec", spec)
    }

    fn list_leases(&mut self, names: &[&str]) {
        let leases = names.iter().map(|name| self.lease(name, "one")).collect();
        self.list(Kind::LEASE, leases);
    }

    fn renew_for(&mut self, seconds: i64, names: &[&str]) {
        for _ in 0..seconds / 2 {
            self.pass(2);
            for name in names {
                let lease = self.lease(name, "one");
                self.modify(lease);
            }
        }
    }

    fn lapsed_since(&self, name: &str) -> Option<Time> {
        let state = self.session.state();
        state.lease_lapsed_since(&state.get(&ObjectKey::new(Kind::LEASE, "shop", name)).unwrap().object)
    }

    /// Rewrites 4 KB of a ConfigMap once a second, and returns its last version.
    fn churn_for(&mut self, seconds: i64, name: &str) -> Arc<Object> {
        let versions = (0..seconds).map(|_| {
            self.pass(1);
            let object = self.object(CONFIG_MAP, name, "data", json!({"text": noise(self.version, 4000)}));
            self.modify(object.clone());
            object
        });
        versions.last().unwrap()
    }

    fn has(&self, object: &Arc<Object>) -> bool {
        self.session.state().get(object.key()).is_some_and(|version| version.object == *object)
    }

    /// The name of each recorded event's object, and a word for each lapse.
    fn take(&mut self) -> Vec<String> {
        let describe = |input: Input| match (input.as_event(), input.as_notice()) {
            (Some(event), _) => Some(event.object.key().name.to_string()),
            (_, Some(Notice::Lapsed { lease, .. })) => Some(format!("{} lapsed", lease.name)),
            _ => None,
        };
        self.recorded.drain(..).filter_map(describe).collect()
    }
}

fn with_two_leases(settings: Value) -> Daemon {
    let mut daemon = Daemon::start(settings);
    daemon.list_leases(&["a", "b"]);
    assert_eq!(daemon.take(), ["a", "b"]);
    daemon
}

#[test]
fn a_lease_is_recorded_when_it_changes_hands_lapses_or_is_renewed_again() {
    let mut daemon = with_two_leases(json!({}));
    daemon.renew_for(100, &["a", "b"]);
    assert_eq!(daemon.take(), [""; 0]);

    daemon.renew_for(100, &["b"]);
    assert_eq!(daemon.take(), ["a", "a lapsed"]);
    assert_eq!([daemon.lapsed_since("a"), daemon.lapsed_since("b")], [Some(holder_time(115)), None]);

    daemon.renew_for(10, &["a", "b"]);
    assert_eq!(daemon.take(), ["a"]);
    assert_eq!(daemon.lapsed_since("a"), None);

    let taken_over = daemon.lease("b", "two");
    daemon.modify(taken_over.clone());
    assert_eq!(daemon.take(), ["b"]);
    assert!(daemon.has(&taken_over));
}

#[test]
fn a_lapse_too_short_for_the_timer_shows_in_the_next_renewal() {
    let mut daemon = with_two_leases(json!({}));
    daemon.renew_for(10, &["a", "b"]);
    daemon.renew_for(14, &["b"]);
    daemon.renew_for(2, &["a", "b"]);
    assert_eq!(daemon.take(), ["a", "a lapsed", "a"]);
    assert_eq!(daemon.lapsed_since("a"), None);
}

#[test]
fn no_lease_lapses_because_the_watch_was_silent_or_down() {
    let mut daemon = with_two_leases(json!({}));
    // The holders go on renewing, and the watch delivers their renewals ten minutes late.
    let mut backlog = Vec::new();
    for _ in 0..60 {
        daemon.pass(10);
        backlog.extend([daemon.lease("b", "one"), daemon.lease("a", "one")]);
    }
    backlog.into_iter().for_each(|lease| daemon.modify(lease));

    let sight = CoverageChange::Lost { message: "connection reset".into() };
    daemon.observe(Observation::Sight { scope: Scope::new(Kind::LEASE, None), sight });
    daemon.pass(600);
    daemon.list_leases(&["a", "b"]);
    daemon.renew_for(60, &["a", "b"]);
    assert_eq!(daemon.take(), [""; 0]);
}

#[test]
fn a_restart_records_no_lease_again_and_keeps_each_lapse() {
    let mut daemon = with_two_leases(json!({}));
    let abandoned = daemon.lease("a", "two");
    daemon.modify(abandoned.clone());
    daemon.renew_for(60, &["b"]);
    assert_eq!(daemon.take(), ["a", "a lapsed"]);

    let mut daemon = daemon.restart_after(600);
    let renewed = daemon.lease("b", "one");
    daemon.list(Kind::LEASE, vec![abandoned, renewed]);
    daemon.renew_for(60, &["b"]);
    assert_eq!(daemon.take(), [""; 0]);
    assert_eq!([daemon.lapsed_since("a"), daemon.lapsed_since("b")], [Some(holder_time(15)), None]);
}

#[test]
fn every_renewal_is_recorded_if_leases_are_named_or_a_rule_reads_them() {
    let subject = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"});
    let rule = json!({"name": "held", "subject": subject, "when": "false", "message": "never"});
    for settings in [json!({"watch": ["leases.coordination.k8s.io"]}), json!({"customRules": [rule]})] {
        let mut daemon = with_two_leases(settings.clone());
        daemon.renew_for(4, &["a"]);
        assert_eq!(daemon.take(), ["a", "a"]);

        let mut daemon = with_two_leases(json!({}));
        daemon.renew_for(4, &["a"]);
        daemon.session.push(crate::Event::Reload(serde_json::from_value(settings).unwrap()));
        daemon.pass(0);
        assert_eq!(daemon.take(), ["a"], "the reload records the last renewal");
    }
}

/// A daemon whose ConfigMaps are over their budget, and the version of `hot` that waits.
fn churning() -> (Daemon, Arc<Object>) {
    let mut daemon = Daemon::start(json!({"retention": {"maxSize": SMALL_STORE}}));
    daemon.list(CONFIG_MAP, Vec::new());
    let newest = daemon.churn_for(150, "hot");
    assert!(!daemon.has(&newest));
    daemon.take();
    (daemon, newest)
}

#[test]
fn an_object_that_churns_has_two_versions_a_minute_and_the_rest_are_counted() {
    let (mut daemon, _) = churning();
    let newest = daemon.churn_for(600, "hot");
    assert_eq!(daemon.take().len(), 20);
    daemon.churn_for(10, "quiet");
    assert_eq!(daemon.take(), ["quiet"; 10]);

    let cursor = daemon.version.to_string();
    daemon.pass(60);
    assert!(daemon.has(&newest));
    let coverage = daemon.session.state().ledger().coverage_of(&Scope::new(CONFIG_MAP, None)).unwrap();
    assert_eq!(*coverage.cursor, cursor, "a late version must not move the cursor back");

    daemon.pass(1);
    let (key, cost) = Store::open(daemon.dir.path()).unwrap().costs(Time::MIN).unwrap().objects.remove(0);
    assert_eq!((key.name.as_str(), cost.versions + cost.left_out), ("hot", 750));

    for _ in 0..120 {
        daemon.pass(60);
    }
    assert_eq!(daemon.session.state().ledger().kinds_over_budget().count(), 0);
}

#[test]
fn a_waiting_version_is_recorded_before_a_list_a_reload_or_a_stop() {
    let (mut daemon, newest) = churning();
    daemon.list(CONFIG_MAP, vec![newest.clone()]);
    assert!(daemon.has(&newest));
    assert_eq!(daemon.take(), ["hot"]);

    let (mut daemon, newest) = churning();
    let subject = json!({"apiVersion": "v1", "kind": "ConfigMap"});
    let rule = json!({"name": "any", "subject": subject, "when": "false", "message": "never"});
    let settings = json!({"retention": {"maxSize": SMALL_STORE}, "customRules": [rule]});
    daemon.session.push(crate::Event::Reload(serde_json::from_value(settings).unwrap()));
    daemon.pass(0);
    assert!(daemon.has(&newest));
    daemon.churn_for(100, "hot");
    assert_eq!(daemon.take().len(), 101, "nothing that a rule needs may wait");

    let (daemon, newest) = churning();
    let daemon = daemon.restart_after(1);
    assert!(daemon.has(&newest));
    assert_eq!(daemon.session.state().ledger().kinds_over_budget().count(), 1);
}

#[test]
fn a_deletion_is_recorded_at_once_and_no_waiting_version_follows_it() {
    let (mut daemon, newest) = churning();
    daemon.observe(Observation::Event(Event::new(Change::Deleted, newest)));
    daemon.pass(120);
    assert_eq!(daemon.take(), ["hot"]);
    assert_eq!(daemon.session.state().objects().count(), 0);
}

#[test]
fn a_fight_stays_open_while_its_object_is_coalesced() {
    let mut daemon = Daemon::start(json!({"retention": {"maxSize": SMALL_STORE}}));
    daemon.list(CONFIG_MAP, Vec::new());
    daemon.churn_for(100, "hot");

    let mut findings = Vec::new();
    for second in 0..1800 {
        daemon.pass(1);
        let level = ["low", "high"][second % 2];
        let object = daemon.object(CONFIG_MAP, "fought-over", "data", json!({"level": level}));
        daemon.modify(object);
        let fights = daemon.session.state().ledger().findings().filter(|finding| finding.rule == "write-fight");
        findings.extend(fights.map(|finding| finding.id.clone()));
    }
    assert!(daemon.take().len() < 200);
    assert!(findings.len() > 1750 && findings.iter().all(|id| *id == findings[0]), "{}", findings.len());
}
