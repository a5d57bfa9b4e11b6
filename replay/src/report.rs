//! Every finding and remedy of a recording, each as it last stood.

use std::collections::HashMap;

use driftlog_engine::{Decision, Finding, Id, Input, Notice, Remedy};

use crate::{Recording, ReplayResult, ReplayStep, Result, Scan};

#[derive(Debug, Default)]
pub struct Report {
    /// With the order of first sight.
    findings: HashMap<Id, (usize, Finding)>,
    remedies: HashMap<Id, (usize, Remedy)>,
    seen: usize,
}

impl Report {
    pub fn of(recording: &Recording, scan: Scan) -> Result<(Report, ReplayResult)> {
        let mut report = Report::default();
        let reached = recording.read(scan, |moment| {
            report.apply(moment);
            Ok(())
        })?;
        Ok((report, reached))
    }

    pub fn apply(&mut self, moment: ReplayStep) {
        match moment {
            ReplayStep::Start(state, _) => {
                state.ledger().findings().for_each(|finding| self.put_finding(finding));
                state.ledger().remedies().for_each(|remedy| self.put_remedy(remedy));
            }
            ReplayStep::Entry(entry, _) => {
                for notice in entry.batch.inputs.iter().filter_map(Input::as_notice) {
                    if let Notice::Carried(carried) = notice {
                        carried.findings.iter().for_each(|finding| self.put_finding(finding));
                    }
                }
                for decision in &entry.decisions {
                    match decision {
                        Decision::Finding(finding) => self.put_finding(finding),
                        Decision::Dropped { finding, .. } => drop(self.findings.remove(finding)),
                        Decision::Remedy(remedy) => self.put_remedy(remedy),
                        _ => {}
                    }
                }
            }
            ReplayStep::Mark(_) => {}
        }
    }

    fn put_finding(&mut self, finding: &Finding) {
        self.seen += 1;
        let order = self.findings.get(&finding.id).map_or(self.seen, |(order, _)| *order);
        self.findings.insert(finding.id.clone(), (order, finding.clone()));
    }

    /// The ledger keeps only the latest of many conflicts, and an audit must list them all.
    fn put_remedy(&mut self, remedy: &Remedy) {
        self.seen += 1;
        let mut latest = remedy.clone();
        let (order, earlier) =
            self.remedies.remove(&remedy.id).map_or((self.seen, Vec::new()), |(order, old)| (order, old.commands));
        for (command, mut earlier) in latest.commands.iter_mut().zip(earlier) {
            earlier.attempts.retain(|old| command.attempts.iter().all(|kept| kept.at != old.at));
            command.attempts.append(&mut earlier.attempts);
            command.attempts.sort_by_key(|attempt| attempt.at);
        }
        self.remedies.insert(latest.id.clone(), (order, latest));
    }

    /// In the order of first sight. One that cleared while pending is not among them.
    pub fn findings(&self) -> Vec<&Finding> {
        in_order(&self.findings)
    }

    /// In the order of their decisions.
    pub fn remedies(&self) -> Vec<&Remedy> {
        in_order(&self.remedies)
    }
}

fn in_order<T>(items: &HashMap<Id, (usize, T)>) -> Vec<&T> {
    let mut items: Vec<_> = items.values().collect();
    items.sort_by_key(|(order, _)| *order);
    items.into_iter().map(|(_, item)| item).collect()
}
