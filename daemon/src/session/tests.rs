//! Drives a session by hand, on a temporary store and a clock that the test moves.

use std::sync::Arc;

use driftlog_adapters::{LeaseElector, LeaseFailure, LeaseStep, Observation};
use driftlog_engine::{Action, Answer, Change, CoverageChange, Kind, Mode, Object, Outcome, Person, Scope, Time, View};
use driftlog_store::{Origin, Tuning, ViewReader};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;

/// One rule, which sets `data.level` of a ConfigMap to `good` as soon as it is `bad`.
fn settings(mode: Mode) -> Settings {
    let rule = json!({
        "name": "level",
        "subject": {"apiVersion": "v1", "kind": "ConfigMap"},
        "when": "object.data.level == 'bad'",
        "grace": "0",
        "message": "the level is bad",
        "fix": {"summary": "set the level", "patch": "{'data': {'level': 'good'}}"},
    });
    serde_json::from_value(json!({"customRules": [rule], "rules": {"level": {"mode": mode}}})).unwrap()
}

fn scope(namespace: Option<&str>) -> Scope {
    Scope::new(Kind::of("v1", "ConfigMap"), namespace)
}

fn config_map(name: &str, level: &str) -> Arc<Object> {
    let metadata = json!({"namespace": "shop", "name": name, "uid": name, "resourceVersion": "1"});
    let json = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"level": level}});
    Redactor::new([0; 32]).object(json.to_string().as_bytes()).unwrap().into()
}

fn added(name: &str, level: &str) -> Event {
    Event::Observed(Observation::Event(driftlog_engine::Event::new(Change::Added, config_map(name, level))))
}

fn listed(namespace: Option<&str>, objects: Vec<Arc<Object>>) -> Event {
    Event::Observed(Observation::Listed {
        scope: scope(namespace),
        api_version: "v1".into(),
        version: "1".into(),
        objects,
    })
}

fn orders(actions: Vec<Action>) -> Event {
    Event::Orders(Orders::new(7, actions, Person { name: "ada".into(), authenticated: false }, String::new()))
}

fn at(steady: Span) -> ClockReading {
    ClockReading::new(steady, "2026-03-02T09:00:00Z".parse::<Time>().unwrap() + steady, None)
}

struct Harness {
    session: Session,
    now: ClockReading,
    pauses: PendingPauses,
    views: ViewReader,
    /// What the session has recorded and returned since the last call of `send`.
    entries: Vec<Entry>,
    effects: Vec<Effect>,
    _dir: TempDir,
}

impl Harness {
    fn new(options: SessionOptions) -> Harness {
        let dir = tempfile::tempdir().unwrap();
        let (writer, recovery) = Writer::open(dir.path(), Origin::Demo, None, Tuning::default()).unwrap();
        let views = writer.view_reader();
        let now = at(Span::ZERO);
        let pauses = options.pauses.clone();
        let (session, effects) = Session::new(writer, recovery, options, now);
        let mut harness = Harness { session, now, pauses, views, entries: Vec::new(), effects, _dir: dir };
        harness.run_due_steps();
        harness
    }

    fn in_mode(mode: Mode) -> Harness {
        Harness::new(SessionOptions::new(settings(mode)))
    }

    /// A session that took the Lease at time zero, and the write that it has just decided on.
    fn with_a_write() -> (Harness, PendingWrite) {
        let mut harness = Harness::in_mode(Mode::Enforce);
        let lease = harness.take_lease();
        harness.send([lease, listed(None, vec![config_map("a", "bad")])]);
        let write = harness.find(|effect| if let Effect::Write(write) = effect { Some(write) } else { None });
        (harness, write)
    }

    fn run_due_steps(&mut self) {
        while !self.session.is_stopped() && self.session.deadline() <= self.now.steady {
            let effects = self.session.step(self.now, |entry| self.entries.push(entry.clone()));
            self.effects.extend(effects.unwrap());
        }
    }

    fn send(&mut self, events: impl IntoIterator<Item = Event>) {
        self.entries.clear();
        self.effects.clear();
        for event in events {
            self.session.push(event);
        }
        self.run_due_steps();
    }

    fn advance_to(&mut self, steady: Span) {
        self.now = at(steady);
        self.send([]);
    }

    fn find<T>(&mut self, pick: impl FnMut(Effect) -> Option<T>) -> T {
        self.effects.drain(..).find_map(pick).expect("the session returned this effect")
    }

    /// Lets the elector that the session asked for create the Lease.
    fn take_lease(&mut self) -> Event {
        let mut elector: LeaseElector = self.find(|it| if let Effect::KeepLease(it) = it { Some(it) } else { None });
        elector.begin();
        elector.on_reply(self.now, Err(LeaseFailure::NotFound));
        match elector.on_reply(self.now, Ok(Value::Null)) {
            LeaseStep::Done(status) => Event::Lease(status),
            other => panic!("the attempt goes on with {other:?}"),
        }
    }

    fn notices(&self) -> Vec<&Notice> {
        self.entries.iter().flat_map(|entry| &entry.batch.inputs).filter_map(Input::as_notice).collect()
    }

    fn batch_sizes(&self) -> Vec<usize> {
        self.entries.iter().map(|entry| entry.batch.inputs.len()).filter(|size| *size > 0).collect()
    }

    fn changes(&self) -> Vec<Change> {
        let inputs = self.entries.iter().flat_map(|entry| &entry.batch.inputs);
        inputs.filter_map(Input::as_event).map(|event| event.change).collect()
    }
}

#[test]
fn the_watches_start_after_the_first_batch_and_its_gap_are_committed() {
    let mut options = SessionOptions::new(settings(Mode::Observe));
    options.store_failure = Some("the disk is full".into());
    let harness = Harness::new(options);

    assert!(matches!(harness.effects[..], [Effect::Committed(_), Effect::StartWatches { .. }]));
    let [Notice::Started(_), Notice::Settings(_), Notice::Gap { reason }] = harness.notices()[..] else {
        panic!("{:?}", harness.notices());
    };
    assert_eq!(reason, "the store failed: the disk is full");
}

#[test]
fn the_first_batch_waits_a_second_for_the_lease_and_no_longer() {
    let mut harness = Harness::in_mode(Mode::Enforce);
    assert!(harness.entries.is_empty());
    let late = harness.take_lease();

    harness.advance_to(Span::seconds(1));
    assert!(matches!(harness.notices()[..], [_, _, Notice::Lease(lease)] if lease.obstacle.is_some()));
    harness.send([late]);
    assert!(matches!(harness.notices()[..], [Notice::Lease(lease)] if lease.obstacle.is_none()));
    harness.send([Event::Lease(Default::default())]);
    assert!(harness.entries.is_empty(), "a renewal is not recorded");
}

#[test]
fn a_reload_takes_and_drops_the_lease_as_the_mode_needs() {
    let mut harness = Harness::in_mode(Mode::Observe);
    harness.send([Event::Reload(settings(Mode::Enforce).into())]);
    assert!(harness.entries.is_empty());
    let lease = harness.take_lease();
    harness.send([lease]);
    assert!(matches!(harness.notices()[..], [Notice::Settings(_), Notice::Lease(_)]));
    assert_eq!(harness.batch_sizes(), [2]);

    harness.send([Event::Reload(settings(Mode::Enforce).into())]);
    assert!(harness.entries.is_empty() && harness.effects.is_empty());
    harness.send([Event::Reload(settings(Mode::Observe).into())]);
    assert!(matches!(harness.effects[..], [Effect::UpdateWatches { .. }, Effect::DropLease]));
}

#[test]
fn a_write_is_refused_if_the_lease_ran_out_or_a_pause_came_after_the_decision() {
    let (harness, write) = Harness::with_a_write();
    let refusal = |second| write.refusal(at(Span::seconds(second))).map(|answer| answer.message);
    assert_eq!(refusal(19), None);
    assert_eq!(refusal(20).unwrap(), "not sent: the Lease was about to lapse");

    let _other = harness.pauses.hold(Some("storage-endpoint".into()));
    assert_eq!(refusal(0), None);
    let every_rule = harness.pauses.hold(None);
    assert_eq!(refusal(0).unwrap(), "not sent: a person had just paused the rule");
    drop(every_rule);
    assert_eq!(refusal(0), None);
}

#[test]
fn a_stop_waits_for_the_answer_to_a_write() {
    let (mut harness, write) = Harness::with_a_write();
    harness.send([Event::Stop]);
    assert!(!harness.session.is_stopped());

    let request = write.request();
    let answer = Answer::new(Outcome::Applied, Some(200), "");
    harness.send([Event::Answer { remedy: request.remedy.clone(), command: request.command, answer }]);
    assert!(matches!(harness.notices()[..], [Notice::Answer { .. }, Notice::Stopped]));
    assert!(harness.session.is_stopped());
}

#[test]
fn a_stop_or_a_reload_goes_ahead_of_the_events_that_wait() {
    let is_write = |effect: &Effect| matches!(effect, Effect::Write(_));
    for instruction in [None, Some(Event::Stop), Some(Event::Reload(settings(Mode::Observe).into()))] {
        let mut harness = Harness::in_mode(Mode::Enforce);
        let lease = harness.take_lease();
        harness.send([lease, listed(None, Vec::new())]);

        let expects_write = instruction.is_none();
        harness.send([added("a", "bad")].into_iter().chain(instruction));
        assert_eq!(harness.effects.iter().any(is_write), expects_write);
    }
}

#[test]
fn a_stop_gives_up_on_an_answer_after_five_seconds() {
    let (mut harness, _write) = Harness::with_a_write();
    harness.send([Event::Stop]);
    harness.advance_to(Span::seconds(4));
    harness.send([Event::Stop]);
    assert!(!harness.session.is_stopped());
    harness.advance_to(Span::seconds(5));
    assert!(harness.session.is_stopped());
}

#[test]
fn a_stream_of_batches_is_committed_within_a_second_of_the_first() {
    let mut harness = Harness::in_mode(Mode::Observe);
    harness.send([added("a", "good")]);
    harness.advance_to(Span::millis(899));
    harness.send([added("b", "good")]);
    assert!(harness.effects.is_empty());

    let last = harness.entries[0].batch.seq;
    harness.advance_to(Span::millis(900));
    assert!(matches!(harness.effects[..], [Effect::Committed(head)] if head.seq() >= last));
    assert_eq!(harness.session.deadline(), Span::minutes(10));
}

#[test]
fn the_views_are_saved_on_the_timer_and_not_while_a_start_or_a_caller_waits() {
    let mut harness = Harness::in_mode(Mode::Observe);
    harness.send([orders(vec![Action::Pause { rule: None, until: None }])]);
    let head = harness.find(|effect| if let Effect::Committed(head) = effect { Some(head) } else { None });
    assert!(harness.views.read(View::Nodes).is_err());

    harness.advance_to(Span::millis(900));
    assert_eq!(harness.views.read(View::Nodes).unwrap().head, head);
}

#[test]
fn a_burst_is_split_by_the_number_of_events_and_by_their_size() {
    let mut harness = Harness::in_mode(Mode::Observe);
    harness.send((0..1500).map(|index| added(&format!("small-{index}"), "good")));
    assert_eq!(harness.batch_sizes(), [1024, 476]);

    let mut small_store = settings(Mode::Observe);
    small_store.retention = serde_json::from_value(json!({"maxSize": "320Ki"})).unwrap();
    harness.send([Event::Reload(small_store.into())]);
    harness.send((0..5).map(|index| added(&format!("large-{index}"), &"good ".repeat(1200))));
    assert_eq!(harness.batch_sizes(), [2, 2, 1]);
}

#[test]
fn a_list_is_compared_with_the_events_that_came_just_before_it() {
    let mut harness = Harness::in_mode(Mode::Observe);
    harness.send([added("a", "good"), listed(None, Vec::new()), Event::Observed(Observation::Surveyed)]);
    assert_eq!(harness.changes(), [Change::Added, Change::Vanished]);
    assert!(matches!(harness.effects[..], [Effect::Ready]));
}

#[test]
fn objects_stay_known_while_one_watch_replaces_another() {
    let mut harness = Harness::in_mode(Mode::Observe);
    harness.send([listed(Some("shop"), vec![config_map("a", "good")])]);

    let ended = Observation::Sight { scope: scope(Some("shop")), sight: CoverageChange::Unwatched };
    harness.send([Event::Observed(ended), listed(None, vec![config_map("a", "good")])]);
    assert_eq!(harness.changes(), []);
    let scopes = Vec::from_iter(harness.session.state().ledger().coverage().map(|(scope, _)| scope.clone()));
    assert_eq!(scopes, [scope(None)]);
}

#[test]
fn a_watch_ends_at_once_if_rules_read_its_kind_only_in_another_namespace() {
    let subject = json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": "caches"});
    let rule = json!({"name": "caches", "subject": subject, "when": "false", "message": "never"});
    let settings = serde_json::from_value(json!({"customRules": [rule]})).unwrap();
    let mut harness = Harness::new(SessionOptions::new(settings));
    harness.send([listed(Some("shop"), vec![config_map("a", "good")])]);

    let ended = Observation::Sight { scope: scope(Some("shop")), sight: CoverageChange::Unwatched };
    harness.send([Event::Observed(ended)]);
    assert_eq!(harness.changes(), [Change::Forgotten]);
    assert_eq!(harness.session.state().ledger().coverage().count(), 0);
}

#[test]
fn orders_are_confirmed_only_after_their_commit() {
    let mut harness = Harness::in_mode(Mode::Observe);
    harness.send([orders(vec![Action::Pause { rule: None, until: None }])]);
    let [Effect::Committed(head), Effect::Reply { id: 7, result: Ok(()) }] = &harness.effects[..] else {
        panic!("no commit and reply");
    };
    assert!(matches!(harness.notices()[..], [Notice::Order(_)]));
    assert!(head.seq() >= harness.entries[0].batch.seq);
}

#[test]
fn one_order_that_an_event_just_made_stale_refuses_them_all() {
    let mut harness = Harness::in_mode(Mode::Observe);
    harness.send([listed(None, vec![config_map("a", "bad")])]);
    let finding = harness.find(|effect| if let Effect::Notify(finding) = effect { Some(finding.id) } else { None });

    let deleted = Observation::Event(driftlog_engine::Event::new(Change::Deleted, config_map("a", "bad")));
    let actions = vec![Action::Resume { rule: None }, Action::Silence { finding: finding.clone(), until: Time::MAX }];
    harness.send([Event::Observed(deleted), orders(actions)]);
    assert!(harness.notices().is_empty());
    let result = harness.find(|effect| if let Effect::Reply { result, .. } = effect { Some(result) } else { None });
    assert_eq!(result, Err(format!("finding {finding} has resolved")));
}

#[test]
fn no_decision_is_made_once_the_address_leads_to_another_cluster() {
    let mut harness = Harness::in_mode(Mode::Observe);
    harness.session.push(added("a", "bad"));
    harness.session.push(Event::Observed(Observation::OtherCluster { uid: "other".into() }));
    let outcome = harness.session.step(harness.now, |entry| panic!("recorded {entry:?}"));
    assert!(matches!(outcome, Err(SessionError::OtherCluster { uid }) if uid == "other"));
}
