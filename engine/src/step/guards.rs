//! The guardrails. They apply to every rule alike and read only recorded state, so a restart resets none.
//!
//! Each either passes with a verdict, which the attempt records, or holds the command and says until when.

use super::Step;
use super::panics::is_disabled;
use crate::redact::has_mark;
use crate::rules::framework::{Wait, count_of, join_limited};
use crate::state::Case;
use crate::{
    Attempt, CaseId, Check, Command, Guard, Guardrails, Hold, Impact, Ledger, Mode, Outcome, Remedy, Span, Time, Verb,
    rules,
};

/// Being undone once can be an accident.
const UNDONE_LIMIT: u32 = 2;
const FIRST_CONFLICT_BACKOFF: Span = Span::millis(100);
/// The same request would be refused again, so a refusal waits this many times longer than a failure.
const REFUSAL_FACTOR: i64 = 6;
const MAX_DOUBLINGS: usize = 9;

/// A verdict for the record, nothing if the guardrail does not concern this command, or a hold.
pub(super) type Passed = Result<Option<String>, Hold>;

pub(super) fn hold(guard: Guard, message: impl Into<String>, until: Option<Time>) -> Hold {
    Hold { guard, message: message.into(), until }
}

fn because(reason: &str) -> String {
    if reason.is_empty() { String::new() } else { format!(": {reason}") }
}

pub(super) struct Guards<'a> {
    pub step: &'a Step<'a>,
    pub id: &'a CaseId,
    pub case: &'a Case,
    pub remedy: &'a Remedy,
    /// The command that would be sent.
    pub index: usize,
    pub mode: Mode,
    /// Why the rule does not want the remedy to begin yet.
    pub wait: Option<&'a Wait>,
}

impl Guards<'_> {
    /// The breaker and the budget come last: they depend on other subjects, so they may only be asked of a
    /// command that is about to go.
    pub fn check(&self) -> Result<Vec<Check>, Hold> {
        /// The guardrail, whether it also holds the later steps of a remedy that has begun, and its test.
        type Row<'a> = (Guard, bool, fn(&Guards<'a>) -> Passed);
        let guards: [Row; 17] = [
            (Guard::Mode, true, Self::mode),
            (Guard::Unsendable, false, Self::sendable),
            (Guard::Fight, false, Self::fight),
            (Guard::Attempts, true, Self::attempts),
            (Guard::Silence, false, Self::silence),
            (Guard::Lease, true, Self::lease),
            (Guard::Approval, false, Self::approval),
            (Guard::Pause, true, Self::pause),
            (Guard::Busy, false, Self::busy),
            (Guard::Sight, true, Self::sight),
            (Guard::Readiness, false, Self::readiness),
            (Guard::Upgrade, false, Self::upgrade),
            (Guard::Window, false, Self::window),
            (Guard::Backoff, true, Self::backoff),
            (Guard::FreshRead, false, Self::still_waiting),
            (Guard::Breaker, false, Self::breaker),
            (Guard::Budget, true, Self::budget),
        ];
        let mut checks = Vec::new();
        for (guard, _, test) in guards.into_iter().filter(|(_, later_too, _)| *later_too || self.index == 0) {
            checks.extend(test(self)?.map(|verdict| Check { guard, verdict }));
        }
        Ok(checks)
    }

    pub fn ledger(&self) -> &Ledger {
        &self.step.state.ledger
    }

    pub fn limits(&self) -> &Guardrails {
        &self.ledger().settings.guardrails
    }

    /// Windows, pauses and silences are set by people, so they go by the time of day.
    fn time_of_day(&self) -> Time {
        self.ledger().time_of_day(self.step.now)
    }

    fn command(&self) -> &Command {
        &self.remedy.commands[self.index]
    }

    fn approved_at(&self) -> Option<Time> {
        self.remedy.approval().map(|review| review.at)
    }

    fn mode(&self) -> Passed {
        if self.mode < Mode::Approve {
            return Err(hold(Guard::Mode, format!("half done, until the mode is no longer {}", self.mode), None));
        }
        Ok(Some(self.mode.to_string()))
    }

    fn lease(&self) -> Passed {
        match self.ledger().lease().map(|lease| &lease.obstacle) {
            Some(Some(obstacle)) => {
                Err(hold(Guard::Lease, format!("until this daemon holds the Lease: {obstacle}"), None))
            }
            held => Ok(held.map(|_| "held".into())),
        }
    }

    fn sendable(&self) -> Passed {
        let unsendable = |why| Err(hold(Guard::Unsendable, format!("make the change by hand: {why}"), None));
        for Command { verb, target, body, .. } in &self.remedy.commands {
            if has_mark(&body.to_string()) || has_mark(&target.key.name) {
                return unsendable("it has a value that driftlog redacts and so does not know");
            }
            // The server takes version "" or "0" to mean no precondition.
            if *verb != Verb::Create && (target.uid.is_empty() || matches!(target.resource_version.as_str(), "" | "0"))
            {
                return unsendable("the target has no uid and resourceVersion to make it conditional on");
            }
        }
        Ok(None)
    }

    fn fight(&self) -> Passed {
        let applied = self.case.memory.applied.as_ref().filter(|applied| applied.change == self.remedy.change);
        let Some(applied) = applied else { return Ok(Some("this change has not been undone before".into())) };
        let writer = match applied.undone_by.as_slice() {
            [] => "another writer (a removal leaves no field manager behind)".into(),
            managers => format!("field manager {}", join_limited(managers, " and ")),
        };
        let story = format!("{writer} undid this change {}", count_of(applied.times_undone as usize, "time"));
        if applied.times_undone >= UNDONE_LIMIT && self.approved_at() <= applied.undone_at {
            return Err(hold(Guard::Fight, format!("{story}; stop that writer, then approve the command"), None));
        }
        Ok(Some(story))
    }

    /// The sends that count against the cap, oldest first. An approval starts the count anew.
    fn counted_attempts(&self) -> Vec<&Attempt> {
        let mut sends: Vec<&Attempt> = self.command().attempts.iter().collect();
        if self.index == 0 && self.remedy.finding.is_some() {
            let others =
                self.case.remedies.iter().filter(|r| r.finding == self.remedy.finding && r.id != self.remedy.id);
            sends.extend(others.flat_map(|remedy| &remedy.commands[0].attempts));
            sends.sort_by_key(|attempt| attempt.at);
        } else if let Some(last) = sends.iter().rposition(|attempt| attempt.outcome() == Some(Outcome::Applied)) {
            // Upkeep has no finding to end the count.
            sends.drain(..=last);
        }
        sends.retain(|attempt| attempt.outcome() != Some(Outcome::Conflict) && Some(attempt.at) >= self.approved_at());
        sends
    }

    fn attempts(&self) -> Passed {
        let mut sends = self.counted_attempts();
        // A remedy that has begun must finish, so only a refusal can stop it.
        sends.retain(|attempt| self.index == 0 || attempt.outcome() == Some(Outcome::Refused));
        let cap = self.limits().attempts;
        if sends.len() < cap {
            return Ok(Some(format!("attempt {} of {cap}", sends.len() + 1)));
        }
        let failure = sends.last().filter(|last| last.outcome() != Some(Outcome::Applied));
        let words = failure.and_then(|last| last.answer.as_ref()).map(|answer| format!(" ({})", answer.message));
        let tried = count_of(sends.len(), "attempt");
        let message = format!("{tried} did not mend it{}; approve the command to try again", words.unwrap_or_default());
        Err(hold(Guard::Attempts, message, None))
    }

    fn silence(&self) -> Passed {
        let finding = self.case.finding.as_ref().filter(|_| self.remedy.finding.is_some());
        match finding.and_then(|finding| finding.silence.as_ref()) {
            Some(silence) => {
                let message = format!("silenced by {}{}", silence.by, because(&silence.reason));
                Err(hold(Guard::Silence, message, Some(self.ledger().recorded_time(silence.until))))
            }
            None => Ok(None),
        }
    }

    fn approval(&self) -> Passed {
        let waiting = |why: &str| Err(hold(Guard::Approval, format!("until a person approves it: {why}"), None));
        match self.remedy.approval() {
            Some(review) => Ok(Some(format!("approved by {} at {}{}", review.by, review.at, because(&review.reason)))),
            None if self.remedy.needs_approval => waiting("this remedy needs that in every mode"),
            None if self.mode == Mode::Approve => waiting("the mode is approve"),
            None if self.ledger().untrusted_takeover().is_some() => {
                waiting("the Lease was taken over from another store; `driftlog resume --enforce` ends this")
            }
            None if self.ledger().untrusted_loss().is_some() => {
                waiting("part of the log was lost, and maybe a pause with it; `driftlog resume --enforce` ends this")
            }
            None if self.remedy.tripped => Err(self.tripped()),
            None => Ok(Some("not needed".into())),
        }
    }

    fn pause(&self) -> Passed {
        let ours = self.ledger().pauses(self.time_of_day()).filter(|p| p.rule.iter().all(|rule| *rule == self.id.rule));
        match ours.max_by_key(|pause| pause.until.unwrap_or(Time::MAX)) {
            Some(pause) => {
                let end = if pause.until.is_some() { "" } else { "until resumed: " };
                let until = pause.until.map(|until| self.ledger().recorded_time(until));
                Err(hold(Guard::Pause, format!("{end}paused by {}{}", pause.by, because(&pause.reason)), until))
            }
            None => Ok(Some("not paused".into())),
        }
    }

    fn busy(&self) -> Passed {
        let wait =
            |other: &Remedy, on| Err(hold(Guard::Busy, format!("until command {} on {on} is over", other.id), None));
        if let Some(other) = self.case.remedies.iter().find(|other| other.id != self.remedy.id && other.is_busy()) {
            return wait(other, "this subject");
        }
        // Later steps are not checked against evidence again, so nothing else may change their targets meanwhile.
        let elsewhere = self.step.remedies.sharing_a_target(self.remedy).into_iter().filter(|id| *id != self.id);
        let others = elsewhere.filter_map(|id| self.ledger().cases.get(id)).flat_map(|case| &case.remedies);
        let is_ours = |target| self.remedy.targets().any(|ours| ours == target);
        let mut holders = others.filter(|other| other.holds_its_targets());
        holders.find(|other| other.targets().any(is_ours)).map_or(Ok(None), |other| wait(other, "the same object"))
    }

    fn sight(&self) -> Passed {
        let impact = if self.index == 0 { self.remedy.impact } else { Impact::Normal };
        lacks_sight(self.ledger(), &self.id.rule, impact).map_or(Ok(Some("every watch is up".into())), Err)
    }

    fn readiness(&self) -> Passed {
        self.wait.map_or(Ok(None), |wait| Err(hold(Guard::Readiness, &wait.why, wait.until)))
    }

    fn upgrade(&self) -> Passed {
        if self.remedy.impact != Impact::Disruptive {
            return Ok(None);
        }
        if rules::openshift::hooks::is_upgrading(self.step.state) {
            return Err(hold(Guard::Upgrade, "until the ClusterVersion is no longer Progressing", None));
        }
        Ok(Some("no ClusterVersion is Progressing".into()))
    }

    fn window(&self) -> Passed {
        let window = self.limits().maintenance_window.as_ref().filter(|_| self.remedy.impact == Impact::Disruptive);
        let Some(window) = window else { return Ok(None) };
        let (opens, _) = window.current_or_next(self.time_of_day());
        if opens <= self.time_of_day() {
            return Ok(Some(format!("inside {window}")));
        }
        let opens = self.ledger().recorded_time(opens);
        Err(hold(Guard::Window, format!("outside the maintenance window {window}"), Some(opens)))
    }

    fn backoff(&self) -> Passed {
        let attempts = &self.command().attempts;
        let Some(last) = attempts.last().filter(|last| Some(last.at) >= self.approved_at()) else { return Ok(None) };
        let doublings = |sends: usize| sends.saturating_sub(1).min(MAX_DOUBLINGS);
        let usual = self.limits().backoff.doubled(doublings(self.counted_attempts().len()));
        let (wait, why) = match last.outcome() {
            Some(Outcome::Conflict) => {
                let run = attempts.iter().rev().take_while(|sent| sent.outcome() == Some(Outcome::Conflict)).count();
                (FIRST_CONFLICT_BACKOFF.doubled(doublings(run)), "the target changed under the last send")
            }
            Some(Outcome::Refused) => (usual.times(REFUSAL_FACTOR), "the server refused the last attempt"),
            Some(Outcome::Applied) => (usual, "the last attempt was undone"),
            Some(Outcome::Unknown) => (usual, "the last attempt got no answer, and the change is not there"),
            _ => (usual, "the last attempt failed"),
        };
        if self.step.now < last.at + wait {
            return Err(hold(Guard::Backoff, why, Some(last.at + wait)));
        }
        Ok(Some(format!("waited {wait} since the last send")))
    }

    /// A command that already has its turn with the server or in the budget's queue keeps it.
    fn still_waiting(&self) -> Passed {
        self.step.waits_to_read(self.remedy).or_else(|| self.place_in_queue()).map_or(Ok(None), Err)
    }
}

/// Holds a command while a kind that its rule needs is unlisted or its watch is down, or the rule is disabled.
pub(super) fn lacks_sight(ledger: &Ledger, rule: &str, impact: Impact) -> Option<Hold> {
    if is_disabled(ledger, rule) {
        return Some(hold(Guard::Disabled, "until a restart or a change of configuration: the rule panicked", None));
    }
    let upgrades = (impact == Impact::Disruptive).then_some(&rules::openshift::hooks::UPGRADE_STATUS);
    let needs = ledger.settings.rule_named(rule).into_iter().flat_map(|rule| rule.needs).chain(upgrades);
    let blind = needs.into_iter().any(|need| !ledger.is_current(need));
    blind.then(|| {
        hold(Guard::Sight, "until every kind that the rule needs is watched; `driftlog status` names them", None)
    })
}
