//! The people who run the daemon. They approve and reject commands, pause it, silence findings, and reload it.

use driftlog_daemon::{Event, Orders, PauseGuard};
use driftlog_engine::{Action, Decision, Entry, Guard, Id, Ledger, Name, Person, Remedy, Span, Time, WriteRequest};

use crate::check::{self, Checked};
use crate::random::RngExt;
use crate::world::{Task, World};

/// An order that the session has been given, and has not replied to.
pub struct UnansweredOrder {
    action: Action,
    label: &'static str,
    /// For a pause, this stops the rule's writes until the log has the order.
    _pause: Option<PauseGuard>,
}

/// Whether the remedy only lacks an approval, as opposed to one that driftlog has tried and given up on.
fn needs_routine_approval(remedy: &Remedy) -> bool {
    remedy.hold.as_ref().is_some_and(|hold| matches!(hold.guard, Guard::Approval | Guard::Breaker))
}

impl World {
    /// What `driftlog status` would show.
    fn ledger(&self) -> Option<&Ledger> {
        self.daemon.as_ref().map(|daemon| daemon.session.state().ledger())
    }

    /// A person looks a little while after a command has begun to wait for one.
    pub fn schedule_review_of(&mut self, entry: &Entry) {
        let waits = |decision: &Decision| matches!(decision, Decision::Remedy(remedy) if remedy.awaits_person());
        if entry.decisions.iter().any(waits) {
            let delay = self.rng.millis(1000..90_000);
            self.schedule(delay, Task::Review);
        }
    }

    /// Approves most commands that wait, and rejects some. Once the faults have ended nothing is rejected, and a
    /// command that driftlog has given up on is left waiting.
    pub fn review(&mut self) {
        let Some(ledger) = self.ledger() else { return };
        let has_faults = self.faults.are_on;
        let is_reviewed = |remedy: &&Remedy| {
            remedy.can_be_reviewed() && (needs_routine_approval(remedy) || has_faults && remedy.awaits_person())
        };
        let remedies: Vec<Id> = ledger.remedies().filter(is_reviewed).map(|remedy| remedy.id.clone()).collect();
        for remedy in remedies {
            if has_faults && self.rng.one_in(10) {
                self.give_order("person: rejected", Action::Reject { remedy });
            } else {
                self.give_order("person: approved", Action::Approve { remedy });
            }
        }
    }

    pub fn give_random_order(&mut self) {
        // Without an open finding, the person goes by an old alert, and the session must refuse the silence.
        let open = self.ledger().and_then(|ledger| ledger.findings().next());
        let finding = open.or_else(|| self.history.last_finding()).map(|finding| finding.id.clone());
        match (self.rng.u32(..5), finding) {
            (0, _) => {
                let rule = self.one_rule_or_all();
                self.give_order("person: paused", Action::Pause { rule, until: None });
            }
            (1, _) => self.pause_for_a_while(),
            (2 | 3, Some(finding)) => {
                let until = self.clocks.wall() + self.rng.millis(1000..300_000);
                self.give_order("person: silenced", Action::Silence { finding, until });
            }
            _ => {
                let rule = self.one_rule_or_all();
                self.give_order("person: resumed", Action::Resume { rule });
                self.accept_takeover();
            }
        }
    }

    /// As `driftlog dismiss`, with or without `--undo`.
    pub fn dismiss_or_reinstate(&mut self) {
        let learned: Vec<Id> = self.ledger().into_iter().flat_map(Ledger::expectation_ids).collect();
        if learned.is_empty() {
            return;
        }
        let expectation = self.rng.pick(&learned);
        if self.rng.bool() {
            self.give_order("person: dismissed", Action::Dismiss { expectation });
        } else {
            self.give_order("person: reinstated", Action::Reinstate { expectation });
        }
    }

    pub fn pause_for_a_while(&mut self) {
        let rule = self.one_rule_or_all();
        let until = self.clocks.wall() + self.rng.millis(1000..300_000);
        self.give_order("person: paused", Action::Pause { rule, until: Some(until) });
    }

    fn one_rule_or_all(&mut self) -> Option<Name> {
        self.rng.bool().then(|| self.scenarios[0].rule().into())
    }

    /// As `driftlog resume --enforce`.
    fn accept_takeover(&mut self) {
        if let Some(takeover) = self.ledger().and_then(Ledger::untrusted_takeover) {
            self.give_order("person: accepted a takeover", Action::Trust { takeover: takeover.into() });
        }
    }

    fn give_order(&mut self, label: &'static str, action: Action) {
        let Some(daemon) = &mut self.daemon else { return };
        let pause = match &action {
            Action::Pause { rule, .. } => Some(self.process.pauses.hold(rule.clone())),
            _ => None,
        };
        let id = daemon.orders.last_key_value().map_or(0, |(last, _)| last + 1);
        daemon.orders.insert(id, UnansweredOrder { action: action.clone(), label, _pause: pause });

        let by = Person { name: "ada".into(), authenticated: false };
        self.push(Event::Orders(Orders::new(id, vec![action], by, String::new())));
    }

    /// The session may refuse an order, since the cluster moves on while a person decides.
    pub fn receive_order_reply(&mut self, id: u64, result: Result<(), String>) -> Checked {
        let Some(order) = self.daemon.as_mut().and_then(|daemon| daemon.orders.remove(&id)) else {
            return check::fail("durable-intent", format!("the session replied to order {id}, which nobody gave"));
        };
        if result.is_err() {
            self.note("person: order refused");
            return Ok(());
        }
        self.note(order.label);
        check::entry_is_durable(self.history.entry_of_order(&order.action)?, &self.disk, "an order was acknowledged")
    }

    /// Whether a person has paused the write's rule, and the session has not replied yet.
    pub fn has_unrecorded_pause(&self, write: &WriteRequest) -> bool {
        let mut orders = self.daemon.iter().flat_map(|daemon| daemon.orders.values());
        orders.any(|order| match &order.action {
            Action::Pause { rule, .. } => rule.as_ref().is_none_or(|rule| *rule == write.case.rule),
            _ => false,
        })
    }

    /// A daemon that is down reads the new file when it starts.
    pub fn edit_config(&mut self) {
        self.note("person: reloaded");
        self.config.edit(&mut self.rng);
        self.push(Event::Reload(Box::new(self.config.settings())));
    }

    /// Does all that only a person can do before the daemon can fix the scenarios' faults.
    pub fn clear_the_way(&mut self) {
        self.set_cluster_upgrading(false);
        for scenario in &mut self.scenarios {
            scenario.reconcile(&mut self.server);
            scenario.follow_advice(&mut self.server);
        }

        self.config.allow_fixes();
        self.push(Event::Reload(Box::new(self.config.settings())));

        // A pause that has ended would apply again if the time of day went back, so those are lifted too.
        if self.ledger().is_some_and(|ledger| ledger.pauses(Time::MIN).next().is_some()) {
            self.give_order("person: resumed", Action::Resume { rule: None });
        }
        self.end_overlong_silences();
        self.accept_takeover();
        self.review();
    }

    /// A person asks for five minutes of silence at most, but a wrong clock can turn that into days.
    fn end_overlong_silences(&mut self) {
        let Some(daemon) = &self.daemon else { return };
        let ledger = daemon.session.state().ledger();
        let time_of_day = ledger.time_of_day(daemon.session.clock().now());
        let is_overlong = |until: Time| until > time_of_day + Span::minutes(5);
        let silenced = ledger
            .findings()
            .filter(|finding| finding.silence.as_ref().is_some_and(|silence| is_overlong(silence.until)));
        let findings: Vec<Id> = silenced.map(|finding| finding.id.clone()).collect();
        for finding in findings {
            self.give_order("person: silenced", Action::Silence { finding, until: time_of_day });
        }
    }
}
