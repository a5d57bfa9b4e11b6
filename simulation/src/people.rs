//! People who configure the daemon, approve and reject its commands, pause it and silence it.

use driftlog_engine::{Action, Decision, Entry, Guard, Mode, Notice, Order, Person, Remedy, Settings, Span, rules};
use driftlog_store::Writer;
use fastrand::Rng;
use serde_json::{Map, json};

use crate::check::Checked;
use crate::random::RngExt;
use crate::scenarios::Scenario;
use crate::world::{Happening, World};

pub fn first_settings(scenarios: &[Box<dyn Scenario>], rng: &mut Rng) -> Settings {
    let own = |name: &str| match scenarios.iter().any(|scenario| scenario.rule() == name) {
        true => json!({"grace": rng.pick(&["1s", "20s", "1m"])}),
        false => json!({"mode": "off"}),
    };
    let names = || rules().map(|rule| rule.name);
    let rules: Map<_, _> = names().map(String::from).zip(names().map(own)).collect();
    // Far below the least size that a configuration file may name, in proportion to the cluster.
    let size = format!("{}Ki", 16 + 16 * scenarios.len());
    let retention = match rng.u32(..6) {
        0 => json!({"maxSize": size}),
        1 => json!({"maxSize": size, "maxAge": "16m", "auditMaxAge": rng.pick(&["20m", "1d"])}),
        _ => json!({"maxAge": "1d"}),
    };
    let mut settings = serde_json::from_value(json!({"rules": rules, "retention": retention})).expect("valid settings");
    reconfigure(&mut settings, rng);
    settings
}

fn reconfigure(settings: &mut Settings, rng: &mut Rng) {
    settings.mode = match rng.u32(..12) {
        0 => Mode::Off,
        1 => Mode::Observe,
        2..=4 => Mode::Approve,
        _ => Mode::Enforce,
    };
    let limits = &mut settings.guardrails;
    (limits.attempts, limits.backoff) = (rng.pick(&[1, 2, 3]), Span::seconds(rng.pick(&[1, 10])));
    (limits.writes_per_minute, limits.rule_writes_per_minute) = (rng.pick(&[1, 2, 30]), rng.pick(&[1, 2, 10]));
    limits.breaker.subjects = rng.pick(&[1, 5]);
    limits.maintenance_window = "09:10-09:15".parse().ok().filter(|_| rng.one_in(4));
}

fn asks_for_approval(remedy: &Remedy) -> bool {
    remedy.hold.as_ref().is_some_and(|hold| matches!(hold.guard, Guard::Approval | Guard::Breaker))
}

impl World {
    pub fn react_to(&mut self, entry: &Entry) {
        let is_asking = |decision: &Decision| matches!(decision, Decision::Remedy(remedy) if remedy.awaits_person());
        if entry.decisions.iter().any(is_asking) {
            let delay = self.rng.millis(1000..90_000);
            self.after(delay, Happening::Review);
        }
    }

    /// In the calm, a command that driftlog has given up on stays with the person.
    pub fn review(&mut self) -> Checked {
        self.flush()?;
        let Some(session) = &self.session else { return Ok(()) };
        let is_stormy = self.climate.is_stormy;
        let remedies = session.recorder.state().ledger().remedies().filter(|remedy| remedy.can_be_reviewed());
        let waiting = remedies.filter(|remedy| asks_for_approval(remedy) || is_stormy && remedy.awaits_person());
        for remedy in Vec::from_iter(waiting.map(|remedy| remedy.id.clone())) {
            if is_stormy && self.rng.one_in(10) {
                self.order("person: rejected", Action::Reject { remedy })?;
            } else {
                self.order("person: approved", Action::Approve { remedy })?;
            }
        }
        Ok(())
    }

    pub fn interfere(&mut self) -> Checked {
        let Some(session) = &self.session else { return Ok(()) };
        let until = session.clock(self.now) + self.rng.millis(1000..300_000);
        let finding = session.recorder.state().ledger().findings().next().map(|finding| finding.id.clone());
        let rule = self.rng.bool().then(|| self.scenarios[0].rule().into());
        match (self.rng.u32(..6), finding) {
            (0, _) => self
                .order("person: paused", Action::Pause { rule, until: Some(until).filter(|_| until.micros() % 3 > 0) }),
            (1, _) => self.order("person: resumed", Action::Resume { rule }),
            (2, Some(finding)) => self.order("person: silenced", Action::Silence { finding, until }),
            _ => {
                reconfigure(&mut self.settings, &mut self.rng);
                self.note("person: reloaded");
                self.receive([Notice::Settings(self.settings.clone()).into()]);
                Ok(())
            }
        }
    }

    fn order(&mut self, what: &'static str, action: Action) -> Checked {
        self.note(what);
        self.flush()?;
        let by = Person { name: "ada".into(), authenticated: false };
        self.receive([Notice::Order(Order { action, by, reason: String::new() }).into()]);
        self.flush()?;
        self.commit(Writer::commit)
    }

    /// Ends every fault of the machine, and lifts all that people have put in the daemon's way.
    pub fn put_things_right(&mut self) -> Checked {
        {
            let mut device = self.disk.device();
            (device.crashes_after, device.fails_next_sync, device.is_full) = (None, false, false);
        }
        self.upgrade_cluster(false);
        for scenario in &mut self.scenarios {
            scenario.reconcile(&mut self.server);
            scenario.follow_advice(&mut self.server);
        }
        if self.settings.mode < Mode::Approve || self.settings.guardrails.maintenance_window.is_some() {
            (self.settings.mode, self.settings.guardrails.maintenance_window) = (Mode::Enforce, None);
            self.receive([Notice::Settings(self.settings.clone()).into()]);
        }
        let state = self.session.as_ref().map(|session| session.recorder.state());
        if state.is_some_and(|state| state.ledger().pauses(state.time()).next().is_some()) {
            self.order("person: resumed", Action::Resume { rule: None })?;
        }
        self.review()
    }
}
