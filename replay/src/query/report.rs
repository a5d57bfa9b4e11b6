//! Collects every finding and remedy of a recording, including those that have ended.

use std::collections::HashMap;

use driftlog_engine::{Authorization, Decision, Finding, Id, Input, Notice, Remedy, Time};

use crate::{Recording, ReplayResult, ReplayStep, Result, Scan};

/// The latest version of every finding and remedy in a recording. A [`State`](driftlog_engine::State) has only the
/// current ones.
#[derive(Debug, Default)]
pub struct Report {
    /// Each item has a number that gives the order in which the items first appeared.
    findings: HashMap<Id, (usize, Finding)>,
    remedies: HashMap<Id, (usize, Remedy)>,
    next_order: usize,
    refused_orders: Vec<(Time, Authorization)>,
}

impl Report {
    /// Replays the recording and collects the report.
    pub fn of(recording: &Recording, scan: Scan) -> Result<(Report, ReplayResult)> {
        let mut report = Report::default();
        let result = recording.read(scan, |step| {
            report.apply(step);
            Ok(())
        })?;
        Ok((report, result))
    }

    /// Adds the findings and remedies of one step, for a caller that runs the replay itself.
    pub fn apply(&mut self, step: ReplayStep) {
        match step {
            ReplayStep::Start(state, _) => {
                // This is the order in which a replay of the earlier entries would have come across them.
                let mut findings = Vec::from_iter(state.ledger().findings());
                findings.sort_by_key(|finding| finding.first_seen);
                findings.into_iter().for_each(|finding| self.put_finding(finding));
                let mut remedies = Vec::from_iter(state.ledger().remedies());
                remedies.sort_by_key(|remedy| remedy.decided_at);
                remedies.into_iter().for_each(|remedy| self.put_remedy(remedy));
            }
            ReplayStep::Entry(entry, _) => {
                for notice in entry.batch.inputs.iter().filter_map(Input::as_notice) {
                    match notice {
                        Notice::Carried(carried) => carried.findings.iter().for_each(|it| self.put_finding(it)),
                        Notice::Authorization(it) if !it.allowed => {
                            self.refused_orders.push((entry.batch.time, it.clone()));
                        }
                        _ => {}
                    }
                }
                for decision in &entry.decisions {
                    match decision {
                        Decision::Finding(finding) => self.put_finding(finding),
                        Decision::Dropped { finding, .. } => {
                            self.findings.remove(finding);
                        }
                        Decision::Remedy(remedy) => self.put_remedy(remedy),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }

    fn put_finding(&mut self, finding: &Finding) {
        self.next_order += 1;
        let order = self.findings.get(&finding.id).map_or(self.next_order, |(order, _)| *order);
        self.findings.insert(finding.id.clone(), (order, finding.clone()));
    }

    /// Keeps the attempts of the remedy's earlier versions. After many conflicts the state has only the latest
    /// attempts, but an audit must list them all.
    fn put_remedy(&mut self, remedy: &Remedy) {
        self.next_order += 1;
        let mut latest = remedy.clone();
        let (order, earlier) = self
            .remedies
            .remove(&remedy.id)
            .map_or((self.next_order, Vec::new()), |(order, old)| (order, old.commands));
        for (command, mut earlier) in latest.commands.iter_mut().zip(earlier) {
            earlier.attempts.retain(|old| command.attempts.iter().all(|kept| kept.at != old.at));
            command.attempts.append(&mut earlier.attempts);
            command.attempts.sort_by_key(|attempt| attempt.at);
        }
        self.remedies.insert(latest.id.clone(), (order, latest));
    }

    /// Keeps only these findings and their remedies.
    pub(crate) fn keep_findings(&mut self, is_kept: impl Fn(&Id) -> bool) {
        self.findings.retain(|id, _| is_kept(id));
        self.remedies.retain(|_, (_, remedy)| remedy.finding.as_ref().is_some_and(&is_kept));
    }

    /// The findings, in the order in which they first appeared. Those that cleared while still pending are left out.
    pub fn findings(&self) -> Vec<&Finding> {
        in_order(&self.findings)
    }

    /// The orders that the cluster did not allow, each with its time, oldest first.
    pub fn refused_orders(&self) -> &[(Time, Authorization)] {
        &self.refused_orders
    }

    /// The remedies, in the order in which they were decided.
    pub fn remedies(&self) -> Vec<&Remedy> {
        in_order(&self.remedies)
    }
}

fn in_order<T>(items: &HashMap<Id, (usize, T)>) -> Vec<&T> {
    let mut items: Vec<_> = items.values().collect();
    items.sort_by_key(|(order, _)| *order);
    items.into_iter().map(|(_, item)| item).collect()
}
