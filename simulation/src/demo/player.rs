//! Drives the session through the demo's script, on a cluster whose network and watches never fail.

use std::collections::BTreeMap;

use driftlog_adapters::{ClockReading, Observation, Plan};
use driftlog_daemon::{DecisionLine, Effect, Event, Orders, Session, SessionOptions};
use driftlog_engine::{Action, CommandState, Kind, Mode, Person, Scope, Settings, Span, Time};
use driftlog_store::{Recovery, Writer};
use serde_json::Value;

use super::script::{self, Incident, Step};
use super::{Error, Line};
use crate::ApiServer;

/// How long each request to the API server takes.
const LATENCY: Span = Span::millis(20);

/// No rule asks for these kinds by name, but the general rules and `why` read them. Each has its `apiVersion` first.
const OTHER_KINDS: [(&str, &str); 5] = [
    ("v1", "Pod"),
    ("v1", "ConfigMap"),
    ("v1", "Event"),
    ("apps/v1", "StatefulSet"),
    ("billing.example.com/v1", "Cache"),
];

pub struct Player<'a> {
    server: ApiServer,
    session: Session,
    started_at: Time,
    /// The version up to which the watches have delivered the server's events.
    delivered: usize,
    /// Every line that the session has logged, with its time.
    decisions: Vec<(Time, DecisionLine)>,
    show: &'a mut dyn FnMut(Line),
}

impl<'a> Player<'a> {
    pub fn new(writer: Writer, recovery: Recovery, start: Time, show: &'a mut dyn FnMut(Line)) -> Player<'a> {
        let server = ApiServer::new(start, writer.redactor().clone());

        let mut settings = Settings::default();
        settings.mode = Mode::Enforce;
        settings.watch = Vec::new();
        let mut options = SessionOptions::new(settings);
        // No other daemon can reach this cluster.
        options.lease_name = None;
        let (session, _) = Session::new(writer, recovery, options, ClockReading::new(Span::ZERO, start, None));
        Player { server, session, started_at: start, delivered: 0, decisions: Vec::new(), show }
    }

    /// Creates the first objects, and lets the session start and list them.
    pub fn install(&mut self, objects: &[Value]) -> Result<(), Error> {
        for object in objects {
            script::apply(&mut self.server, "installer", object);
        }
        self.run_for(Span::ZERO)
    }

    pub fn play(&mut self, number: usize, incident: &Incident) -> Result<(), Error> {
        (self.show)(Line::Incident(number, &incident.title));
        incident.steps.iter().try_for_each(|step| self.play_step(step))
    }

    pub fn play_outage(&mut self, outage: &Incident) -> Result<(), Error> {
        (self.show)(Line::Outage(&outage.title));
        outage.steps.iter().try_for_each(|step| self.play_step(step))
    }

    /// Closes the store and returns the session's lines. No stop is recorded, so that the store ends with every watch
    /// up, and commands that read it have no gap to warn about.
    pub fn finish(self) -> Result<Vec<(Time, DecisionLine)>, Error> {
        self.session.close()?;
        Ok(self.decisions)
    }

    fn play_step(&mut self, step: &Step) -> Result<(), Error> {
        self.run_for(step.after)?;
        if let Some(text) = step.given.as_ref().filter(|text| !self.has_applied(text)) {
            return Err(Error::OffScript(format!("driftlog has applied no command to {text}")));
        }

        if !step.say.is_empty() {
            (self.show)(Line::Cluster(self.server.now(), &step.say));
        }
        for object in &step.delete {
            script::delete(&mut self.server, object);
        }
        for object in &step.apply {
            script::apply(&mut self.server, &step.by, object);
        }
        self.deliver_events();
        if step.approve {
            self.approve_all(&step.by);
        }
        self.run_for(Span::ZERO)
    }

    fn has_applied(&self, text: &str) -> bool {
        let mut lines = self.decisions.iter().map(|(_, line)| line);
        lines.any(|line| line.event == CommandState::Applied.as_str() && line.text.contains(text))
    }

    fn approve_all(&mut self, name: &str) {
        let waiting = self.session.state().ledger().remedies().filter(|remedy| remedy.awaits_person());
        let approvals = waiting.map(|remedy| Action::Approve { remedy: remedy.id.clone() }).collect();
        let by = Person { name: name.into(), authenticated: false };
        self.session.push(Event::Orders(Orders::new(0, approvals, by, "the catalog has a fixed bundle".into())));
    }

    /// Steps the session at each of its deadlines within `span`, and then for as long as it has work to do at once.
    fn run_for(&mut self, span: Span) -> Result<(), Error> {
        let end = self.server.now() + span;
        loop {
            let due = self.started_at + self.session.deadline();
            if due > end.max(self.server.now()) {
                self.advance_to(end);
                return Ok(());
            }
            self.advance_to(due);
            let now = self.server.now();
            let effects = self.session.step(ClockReading::new(now - self.started_at, now, None), |_| {})?;
            self.carry_out(effects);
        }
    }

    fn advance_to(&mut self, time: Time) {
        self.server.set_time(self.server.now().max(time));
    }

    fn carry_out(&mut self, effects: Vec<Effect>) {
        let now = self.server.now();
        for effect in effects {
            match effect {
                Effect::StartWatches { plan, .. } => self.list(&plan),
                Effect::Read(read) => {
                    self.advance_to(now + LATENCY);
                    self.session.push(Event::Reading(self.server.read(&read)));
                }
                // There is no Lease and nobody pauses, so no write is ever refused before it leaves.
                Effect::Write(pending) => {
                    self.advance_to(now + LATENCY);
                    let write = pending.request();
                    let answer = self.server.write(write);
                    self.session.push(Event::Answer { remedy: write.remedy.clone(), command: write.command, answer });
                }
                Effect::Log(line) => {
                    (self.show)(Line::Decision(now, &line));
                    self.decisions.push((now, line));
                }
                _ => {}
            }
        }
        self.deliver_events();
    }

    fn list(&mut self, plan: &Plan) {
        let needs = plan.needs.iter().map(|need| (need.scope(), need.kind.api_version(need.version)));
        let others = OTHER_KINDS.map(|(version, kind)| (Scope::new(Kind::of(version, kind), None), version.into()));
        for (scope, api_version) in BTreeMap::from_iter(needs.chain(others)) {
            let objects = self.server.objects_in(&scope);
            let version = self.server.version().to_string().into();
            self.session.push(Event::Observed(Observation::Listed { scope, api_version, version, objects }));
        }
        self.delivered = self.server.version();
    }

    fn deliver_events(&mut self) {
        for event in self.server.events_since(self.delivered) {
            self.session.push(Event::Observed(Observation::Event(event.clone())));
        }
        self.delivered = self.server.version();
    }
}
