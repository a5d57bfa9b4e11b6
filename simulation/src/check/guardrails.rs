//! The guardrails as `docs/configuration.md` words them, applied to each write of a finished history.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{
    Action, Decision, Entry, Id, Input, Kind, Mode, Name, Notice, Outcome, Remedy, Settings, Sight, Span, Time,
    WriteRequest, rule_named,
};

use super::{Checked, require};
use crate::Tally;

struct Sent<'a> {
    at: Time,
    write: &'a WriteRequest,
    remedy: &'a Remedy,
    answer: Option<Outcome>,
}

#[derive(Default)]
struct Audit<'a> {
    now: Time,
    settings: Settings,
    /// Mode `off` ends every command, and with it its backoff.
    turned_off_at: Option<Time>,
    watched: BTreeSet<&'a Kind>,
    is_upgrading: bool,
    pauses: BTreeMap<&'a Option<Name>, Time>,
    silences: BTreeMap<&'a Id, Time>,
    approvals: BTreeMap<&'a Id, Time>,
    remedies: BTreeMap<&'a Id, &'a Remedy>,
    sent: Vec<Sent<'a>>,
}

pub fn guardrails(entries: &[Entry], tally: &mut Tally) -> Checked {
    let mut audit = Audit::default();
    for Entry { batch, decisions } in entries {
        require!("guardrails", audit.now < batch.time, "time goes back at record {}", batch.seq);
        audit.now = batch.time;
        batch.inputs.iter().for_each(|input| audit.take(input, tally));
        for decision in decisions {
            match decision {
                Decision::Remedy(remedy) => {
                    audit.remedies.insert(&remedy.id, remedy);
                    remedy.hold.iter().for_each(|hold| tally.count(hold.guard.as_str()));
                }
                Decision::Write(write) => {
                    let remedy = audit.remedies[&write.remedy];
                    let sent = Sent { at: batch.time, write, remedy, answer: None };
                    let (seq, mut needs) =
                        (batch.seq, rule_named(&remedy.rule).into_iter().flat_map(|rule| rule.needs));
                    let sees_all = needs.all(|need| audit.watched.contains(&need.kind));
                    require!("stale-sight", sees_all, "record {seq} has a write while a watch is down");
                    let broken = audit.broken_by(&sent);
                    require!("guardrails", broken.is_empty(), "the write of record {seq} breaks {broken:?}");
                    audit.sent.push(sent);
                }
                _ => {}
            }
        }
    }
    Ok(())
}

impl<'a> Audit<'a> {
    fn take(&mut self, input: &'a Input, tally: &mut Tally) {
        if let Some(event) = input.as_event().filter(|event| event.object.key().kind.name == "ClusterVersion") {
            self.is_upgrading = event.object.value().is_ok_and(|v| v["status"]["conditions"][0]["status"] == "True");
        }
        match input.as_notice() {
            Some(Notice::Started(_) | Notice::Stopped) => {
                self.watched.clear();
                self.sent.iter_mut().for_each(|sent| _ = sent.answer.get_or_insert(Outcome::Unknown));
            }
            Some(Notice::Settings(settings)) => {
                self.settings = settings.clone();
                self.turned_off_at = (settings.mode == Mode::Off).then_some(self.now).or(self.turned_off_at);
            }
            Some(Notice::Sight { scope, sight: Sight::Lost { .. } }) => _ = self.watched.remove(&scope.kind),
            Some(Notice::Sight { scope, .. }) => _ = self.watched.insert(&scope.kind),
            Some(Notice::Answer { remedy, command, answer }) => {
                let last =
                    self.sent.iter_mut().rfind(|sent| (&sent.write.remedy, sent.write.command) == (remedy, *command));
                last.into_iter().for_each(|sent| sent.answer = Some(answer.outcome));
            }
            Some(Notice::Order(order)) => match &order.action {
                Action::Approve { remedy } => _ = self.approvals.insert(remedy, self.now),
                Action::Reject { remedy } => _ = self.approvals.remove(remedy),
                Action::Pause { rule, until } => _ = self.pauses.insert(rule, until.unwrap_or(Time::MAX)),
                Action::Resume { rule: None } => self.pauses.clear(),
                Action::Resume { rule } => _ = self.pauses.remove(rule),
                Action::Silence { finding, until } => _ = self.silences.insert(finding, *until),
                _ => {}
            },
            Some(Notice::Expired(expiry)) => tally.count(match expiry.reason.as_str() {
                "maxSize" => "store: expired by size",
                "maxAge" => "store: expired by age",
                _ => "store: decisions expired",
            }),
            _ => {}
        }
    }

    fn broken_by(&self, Sent { write, remedy, .. }: &Sent) -> Vec<&'static str> {
        let (now, limits, rule) = (self.now, &self.settings.guardrails, &remedy.rule);
        let (is_first, approved) = (write.command == 0, self.approvals.get(&remedy.id).copied());
        let within = |span| self.sent.iter().filter(move |sent| now - sent.at < span);
        let since_approval = || self.sent.iter().filter(|sent| Some(sent.at) >= approved);
        let of_case = || self.sent.iter().filter(|sent| sent.write.case == write.case);

        let is_disruptive = is_first && (rule == "operator-upgrade" || write.target.key.kind.name == "Deployment");
        let needs_approval = self.settings.mode == Mode::Approve || rule == "operator-upgrade";
        let paused_until = [None, Some(rule.clone())].iter().filter_map(|rule| self.pauses.get(rule)).max();
        let silenced_until = remedy.finding.as_ref().and_then(|finding| self.silences.get(finding));
        let minute_of_day = now.micros() / 60_000_000 % (24 * 60);
        let is_outside_window = limits.maintenance_window.is_some() && !(550..555).contains(&minute_of_day);

        let attempts = since_approval().filter(|sent| {
            remedy.finding.is_some()
                && sent.remedy.finding == remedy.finding
                && sent.write.command == 0
                && sent.answer != Some(Outcome::Conflict)
        });
        let last =
            since_approval().rfind(|sent| (&sent.write.remedy, sent.write.command) == (&remedy.id, write.command));
        let is_too_soon =
            last.filter(|last| Some(last.at) > self.turned_off_at).is_some_and(|last| match last.answer {
                Some(Outcome::Refused) => (now - last.at).micros() < 6 * limits.backoff.micros(),
                Some(Outcome::Conflict) => false,
                _ => now - last.at < limits.backoff,
            });
        let same_change = of_case().rev().take_while(|sent| sent.remedy.change == remedy.change);
        let undone = same_change.filter(|sent| sent.answer == Some(Outcome::Applied) && now - sent.at < Span::days(1));
        // No other rule has two subjects with changes of their own that the breaker counts.
        let is_second_subject = rule == "request-serving-nodes"
            && within(Span::minutes(10)).any(|sent| sent.remedy.rule == *rule && sent.write.case != write.case);
        let of_rule = within(Span::minutes(1)).filter(|sent| sent.remedy.rule == *rule);

        let verdicts = [
            ("mode", self.settings.mode < Mode::Approve),
            ("approval", is_first && needs_approval && approved.is_none()),
            ("pause", paused_until.is_some_and(|until| now < *until)),
            ("silence", is_first && silenced_until.is_some_and(|until| now < *until)),
            ("upgrade", is_disruptive && self.is_upgrading),
            ("window", is_disruptive && is_outside_window),
            ("attempts", is_first && attempts.count() >= limits.attempts),
            ("backoff", is_too_soon),
            ("fight", is_first && approved.is_none() && undone.count() >= 2),
            ("breaker", is_second_subject && approved.is_none() && limits.breaker.subjects < 2),
            ("busy", of_case().any(|sent| sent.answer.is_none())),
            ("the rule's budget", of_rule.count() >= limits.rule_writes_per_minute),
            ("the daemon's budget", within(Span::minutes(1)).count() >= limits.writes_per_minute),
        ];
        verdicts.into_iter().filter(|(_, is_broken)| *is_broken).map(|(name, _)| name).collect()
    }
}
