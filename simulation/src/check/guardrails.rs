//! The checker `guardrails`: a second implementation of `docs/guardrails.md`, applied to each write of a finished run.
//!
//! It works everything out from the recorded inputs, and shares no logic with the engine's guardrails.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{
    Action, CoverageChange, Decision, Entry, Id, Input, Lease, Mode, Name, Notice, ObjectKey, Outcome, Remedy, Scope,
    Settings, Span, Time, WriteRequest,
};

use super::{Checked, require};
use crate::Tally;
use crate::config::WINDOW_MINUTES;
use crate::scenarios::queue_operator::STALE_CONFIG;
use crate::scenarios::user_rules::SCALED_TO_ZERO;

struct SentWrite<'a> {
    at: Time,
    write: &'a WriteRequest,
    remedy: &'a Remedy,
    /// `None` while the write is in flight.
    outcome: Option<Outcome>,
}

/// What the entries so far say, as far as the guardrails depend on it.
#[derive(Default)]
struct Model<'a> {
    now: Time,
    /// How many microseconds the time of day is ahead of recorded time.
    clock_offset: i64,
    settings: Settings,
    /// When each rule was last off or absent. That ends its commands, and with them their backoff.
    last_off: BTreeMap<&'a Name, Time>,
    /// When each object was last deleted or stopped being watched. The rules then forget what they applied to it.
    last_removed: BTreeMap<&'a ObjectKey, Time>,
    watched: BTreeSet<&'a Scope>,
    is_upgrading: bool,
    lease: Option<&'a Lease>,
    accepted_takeover: Option<&'a String>,
    /// The time of day at which each pause ends, by rule. `None` stands for all rules.
    pauses: BTreeMap<&'a Option<Name>, Time>,
    /// The time of day at which each finding's silence ends.
    silences: BTreeMap<&'a Id, Time>,
    approved_at: BTreeMap<&'a Id, Time>,
    remedies: BTreeMap<&'a Id, &'a Remedy>,
    sent: Vec<SentWrite<'a>>,
}

pub fn guardrails(entries: &[Entry], tally: &mut Tally) -> Checked {
    let mut model = Model::default();
    for Entry { batch, decisions } in entries {
        let seq = batch.seq;
        require!("guardrails", model.now < batch.time, "time goes back at record {seq}");
        model.now = batch.time;
        for input in &batch.inputs {
            model.apply_input(input);
            count_notice(input, tally);
        }
        let time_of_day = model.time_of_day();
        model.silences.retain(|_, until| time_of_day < *until);

        for decision in decisions {
            match decision {
                Decision::Remedy(remedy) => {
                    model.remedies.insert(&remedy.id, remedy);
                    if let Some(hold) = &remedy.hold {
                        tally.count(hold.guard.as_str());
                    }
                }
                Decision::Write(write) => {
                    let remedy = model.remedies[&write.remedy];
                    let is_watched = model.watches_all_for(&remedy.rule);
                    require!("stale-sight", is_watched, "record {seq} has a write while a watch is down");
                    let broken = model.broken_guardrails(write, remedy);
                    require!("guardrails", broken.is_empty(), "the write of record {seq} breaks {broken:?}");
                    model.sent.push(SentWrite { at: batch.time, write, remedy, outcome: None });
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// Counts what only the log shows, since the session and the store do it by themselves.
fn count_notice(input: &Input, tally: &mut Tally) {
    let label = match input.as_notice() {
        Some(Notice::Expired(expiry)) if expiry.reason == "maxSize" => "store: expired by size",
        Some(Notice::Expired(expiry)) if expiry.reason == "maxAge" => "store: expired by age",
        Some(Notice::Expired(_)) => "store: decisions expired",
        Some(Notice::Gap { .. }) => "store: gap recorded",
        Some(Notice::Coalesced { .. }) => "store: versions coalesced",
        Some(Notice::ClockOffset { .. }) => "clock: offset recorded",
        Some(Notice::Lease(lease)) if lease.obstacle.is_some() => "lease: not held",
        Some(Notice::Lease(lease)) if lease.takeover.is_some() => "lease: held after a takeover",
        _ => return,
    };
    tally.count(label);
}

impl<'a> Model<'a> {
    fn apply_input(&mut self, input: &'a Input) {
        if let Some(event) = input.as_event().filter(|event| event.change.removes()) {
            self.last_removed.insert(event.object.key(), self.now);
        }
        if let Some(event) = input.as_event().filter(|event| event.object.key().kind.name == "ClusterVersion") {
            let version = event.object.value().unwrap_or_default();
            self.is_upgrading = version["status"]["conditions"][0]["status"] == "True";
        }
        match input.as_notice() {
            Some(Notice::Started(_) | Notice::Stopped) => {
                self.watched.clear();
                for sent in &mut self.sent {
                    sent.outcome.get_or_insert(Outcome::Unknown);
                }
            }
            Some(Notice::Settings(settings)) => {
                self.settings = settings.clone();
                for sent in &self.sent {
                    if self.mode_of(&sent.remedy.rule) == Mode::Off {
                        self.last_off.insert(&sent.remedy.rule, self.now);
                    }
                }
            }
            Some(Notice::Sight { scope, sight: CoverageChange::Lost { .. } | CoverageChange::Unwatched }) => {
                self.watched.remove(scope);
            }
            Some(Notice::Sight { scope, .. }) => {
                self.watched.insert(scope);
            }
            Some(Notice::Answer { remedy, command, answer }) => {
                let is_it = |sent: &&mut SentWrite| sent.write.remedy == *remedy && sent.write.command == *command;
                if let Some(sent) = self.sent.iter_mut().rfind(is_it) {
                    sent.outcome = Some(answer.outcome);
                }
            }
            Some(Notice::Order(order)) => self.apply_order(&order.action),
            Some(Notice::Lease(lease)) => self.lease = Some(lease),
            Some(Notice::ClockOffset { micros }) => self.clock_offset = *micros,
            _ => {}
        }
    }

    fn apply_order(&mut self, action: &'a Action) {
        match action {
            Action::Approve { remedy } => _ = self.approved_at.insert(remedy, self.now),
            Action::Reject { remedy } => _ = self.approved_at.remove(remedy),
            Action::Pause { rule, until } => _ = self.pauses.insert(rule, until.unwrap_or(Time::MAX)),
            Action::Resume { rule: None } => self.pauses.clear(),
            Action::Resume { rule } => _ = self.pauses.remove(rule),
            Action::Silence { finding, until } => _ = self.silences.insert(finding, *until),
            Action::Trust { takeover } => self.accepted_takeover = Some(takeover),
            _ => {}
        }
    }

    fn time_of_day(&self) -> Time {
        Time::from_micros(self.now.micros() + self.clock_offset)
    }

    /// A rule's own mode wins. Without one, a user's rule at most observes.
    fn mode_of(&self, rule: &str) -> Mode {
        let is_built_in = driftlog_engine::rule_named(rule).is_some();
        match self.settings.rule(rule).mode {
            _ if self.settings.rule_named(rule).is_none() => Mode::Off,
            Some(mode) => mode,
            None if is_built_in => self.settings.mode,
            None => self.settings.mode.min(Mode::Observe),
        }
    }

    fn watches_all_for(&self, rule: &str) -> bool {
        let mut needs = self.settings.rule_named(rule).into_iter().flat_map(|rule| rule.needs);
        needs.all(|need| {
            self.watched.contains(&need.scope()) || self.watched.contains(&Scope::new(need.kind.clone(), None))
        })
    }

    /// The names of the guardrails that should have held this write.
    fn broken_guardrails(&self, write: &WriteRequest, remedy: &Remedy) -> Vec<&'static str> {
        let limits = &self.settings.guardrails;
        let rule = &remedy.rule;
        let is_first_step = write.command == 0;
        let is_unapproved = !self.approved_at.contains_key(&remedy.id);
        let is_disruptive = is_first_step && (rule == "operator-upgrade" || write.target.key.kind.name == "Deployment");
        let is_silenced = remedy.finding.as_ref().is_some_and(|finding| self.silences.contains_key(finding));
        let is_busy = self.sent.iter().any(|sent| sent.write.case == write.case && sent.outcome.is_none());
        let last_minute = || self.sent_within(Span::minutes(1));
        let of_rule_in_last_minute = last_minute().filter(|sent| sent.remedy.rule == *rule).count();

        let verdicts = [
            ("mode", self.mode_of(rule) < Mode::Approve),
            ("lease", self.lease.is_none_or(|lease| lease.obstacle.is_some())),
            ("approval", is_first_step && is_unapproved && self.needs_approval(rule)),
            ("pause", self.is_paused(rule)),
            ("silence", is_first_step && is_silenced),
            ("upgrade", is_disruptive && self.is_upgrading),
            ("window", is_disruptive && self.is_outside_window()),
            ("attempts", is_first_step && self.attempts(remedy) >= limits.attempts),
            ("backoff", self.is_in_backoff(write, remedy)),
            ("fight", is_first_step && is_unapproved && self.times_applied(write, remedy) >= 2),
            ("breaker", is_unapproved && limits.breaker.subjects < 2 && self.is_second_subject(write)),
            ("busy", is_busy),
            ("the rule's budget", of_rule_in_last_minute >= limits.rule_writes_per_minute),
            ("the daemon's budget", last_minute().count() >= limits.writes_per_minute),
        ];
        verdicts.into_iter().filter(|(_, is_broken)| *is_broken).map(|(name, _)| name).collect()
    }

    fn sent_within(&self, span: Span) -> impl Iterator<Item = &SentWrite<'a>> {
        self.sent.iter().filter(move |sent| self.now - sent.at < span)
    }

    /// An approval starts the count of attempts and the backoff again.
    fn sent_since_approval(&self, remedy: &Remedy) -> impl DoubleEndedIterator<Item = &SentWrite<'a>> {
        let approved_at = self.approved_at.get(&remedy.id).copied();
        self.sent.iter().filter(move |sent| Some(sent.at) >= approved_at)
    }

    fn needs_approval(&self, rule: &str) -> bool {
        let takeover = self.lease.and_then(|lease| lease.takeover.as_ref());
        self.mode_of(rule) == Mode::Approve
            || matches!(rule, "operator-upgrade" | SCALED_TO_ZERO | STALE_CONFIG)
            || takeover.is_some() && takeover != self.accepted_takeover
    }

    fn is_paused(&self, rule: &Name) -> bool {
        let mut in_force = self.pauses.iter().filter(|(_, until)| self.time_of_day() < **until);
        in_force.any(|(paused, _)| paused.as_ref().is_none_or(|paused| paused == rule))
    }

    fn is_outside_window(&self) -> bool {
        let minute_of_day = self.time_of_day().micros() / 60_000_000 % (24 * 60);
        self.settings.guardrails.maintenance_window.is_some() && !WINDOW_MINUTES.contains(&minute_of_day)
    }

    /// How often a first step was sent for the remedy's finding. Conflicts do not count.
    fn attempts(&self, remedy: &Remedy) -> usize {
        let counts = |sent: &&SentWrite| {
            remedy.finding.is_some()
                && sent.remedy.finding == remedy.finding
                && sent.write.command == 0
                && sent.outcome != Some(Outcome::Conflict)
        };
        self.sent_since_approval(remedy).filter(counts).count()
    }

    /// This checks only the shortest backoff, and not that it doubles.
    fn is_in_backoff(&self, write: &WriteRequest, remedy: &Remedy) -> bool {
        let is_same_step = |sent: &&SentWrite| sent.write.remedy == remedy.id && sent.write.command == write.command;
        let Some(last) = self.sent_since_approval(remedy).rfind(is_same_step) else { return false };
        if self.last_off.get(&remedy.rule).is_some_and(|off| last.at <= *off) {
            return false;
        }
        let factor = match last.outcome {
            Some(Outcome::Conflict) => 0,
            Some(Outcome::Refused) => 6,
            _ => 1,
        };
        (self.now - last.at).micros() < factor * self.settings.guardrails.backoff.micros()
    }

    /// How often this same change was applied in a row. Someone undid it each time, or it would not be sent again.
    fn times_applied(&self, write: &WriteRequest, remedy: &Remedy) -> usize {
        let of_case = self.sent.iter().rev().filter(|sent| sent.write.case == write.case);
        let removed_at = self.last_removed.get(&write.case.subject).copied();
        let same_change = of_case.take_while(|sent| sent.remedy.change == remedy.change && Some(sent.at) >= removed_at);
        same_change.filter(|sent| sent.outcome == Some(Outcome::Applied) && self.now - sent.at < Span::days(1)).count()
    }

    /// Whether the rule wrote for its other subject within the breaker's ten minutes. This is checked for
    /// request-serving-nodes, the only built-in rule with two subjects whose changes the breaker counts.
    fn is_second_subject(&self, write: &WriteRequest) -> bool {
        let rule = &write.case.rule;
        let is_for_other_subject = |sent: &SentWrite| sent.remedy.rule == *rule && sent.write.case != write.case;
        rule == "request-serving-nodes" && self.sent_within(Span::minutes(10)).any(is_for_other_subject)
    }
}
