//! The checkers `state-equals-cluster` and `settles`. Once the faults have ended, the daemon must know the cluster as
//! it is, and each scenario's fault must be fixed or be waiting for a person.

use std::collections::BTreeSet;

use driftlog_engine::{CommandState, Guard, Ledger, Remedy, Scope, Severity, WatchStatus};

use super::{Checked, History, fail, require};
use crate::ApiServer;
use crate::process::Daemon;
use crate::world::World;

pub fn settled(world: &mut World) -> Checked {
    let Some(daemon) = &world.daemon else { return fail("settles", "the daemon is not running") };
    let state = daemon.session.state();
    require!("restart", state == world.history.state(), "the engine's state is not what its entries lead to");
    state_equals_cluster(daemon, &world.server)?;
    daemon.views.check_all(state)?;

    let ledger = state.ledger();
    require!("settles", *ledger.settings() == world.config.settings(), "the last reload is not recorded");
    require!("settles", daemon.orders.is_empty(), "an order has no reply");
    let is_in_doubt = |remedy: &&Remedy| matches!(remedy.state(), CommandState::Issued | CommandState::Unknown);
    if let Some(remedy) = ledger.remedies().find(is_in_doubt) {
        return fail("settles", format!("{} is still in doubt", remedy.id));
    }
    if let Some(finding) = ledger.findings().find(|finding| ledger.settings().rule_named(&finding.rule).is_none()) {
        return fail("settles", format!("a finding outlives its rule: {finding:?}"));
    }

    let mut outcomes = Vec::new();
    for scenario in &world.scenarios {
        let faulty = scenario.faulty_subjects(&world.server);
        rule_has_settled(scenario.rule(), &faulty, ledger, &world.history)?;
        let outlived = ledger.findings().find(|finding| scenario.reporting_rules().contains(&finding.rule.as_str()));
        require!("settles", outlived.is_none(), "a finding outlives its fault: {outlived:?}");
        outcomes.push(if faulty.is_empty() { "end: healthy" } else { "end: with a person" });
    }
    for outcome in outcomes {
        world.note(outcome);
    }
    Ok(())
}

/// The state must have exactly the scopes that are watched, and exactly the server's objects in them.
fn state_equals_cluster(daemon: &Daemon, server: &ApiServer) -> Checked {
    let state = daemon.session.state();
    let watched: BTreeSet<&Scope> = daemon.watches.scopes().collect();
    for (scope, coverage) in state.ledger().coverage() {
        let status = coverage.status;
        require!("state-equals-cluster", watched.contains(scope), "{scope} is {status}, but no longer in the plan");
        require!("state-equals-cluster", status == WatchStatus::Watching, "{scope} is {status}, but is watched");
    }

    let recorded = state.objects().map(|version| (version.object.key(), version.object.json()));
    let live = server.live().filter(|revision| watched.iter().any(|scope| scope.contains(revision.key())));
    let live = live.map(|revision| (revision.key(), revision.event.object.json()));
    require!("state-equals-cluster", recorded.eq(live), "the recorded objects are not the server's");
    Ok(())
}

/// `faulty` names the subjects that still have the rule's fault.
fn rule_has_settled(rule: &str, faulty: &[String], ledger: &Ledger, history: &History) -> Checked {
    let remedies = || ledger.remedies().filter(|remedy| remedy.rule == rule);
    for subject in faulty {
        // Hosted clusters that all need the operator restarted share one remedy.
        let is_for_subject =
            |remedy: &Remedy| remedy.subject.key.name == *subject || remedy.commands[0].target.key.name == "operator";
        // A half-done reinstall keeps later ones waiting, and one that a person rejected is theirs to finish.
        let is_handed_over = remedies()
            .any(|remedy| is_with_a_person(remedy) && (is_for_subject(remedy) || remedy.is_underway()))
            || history.abandoned_remedies().any(|remedy| remedy.rule == rule && is_for_subject(remedy));
        require!("settles", is_handed_over, "{rule} has neither fixed {subject} nor handed it to a person");
    }

    for remedy in remedies().filter(|remedy| remedy.is_underway()) {
        let mut findings = ledger.findings().filter(|finding| finding.subject.key == remedy.subject.key);
        let is_reported = findings.any(|finding| finding.severity == Severity::Critical);
        require!("settles", is_reported, "{} is half done, and no critical finding says so", remedy.id);
    }

    for finding in ledger.findings().filter(|finding| finding.rule == rule) {
        let has_fault = faulty.iter().any(|subject| finding.subject.key.name == *subject);
        require!("settles", has_fault, "a finding outlives its fault: {finding:?}");
    }
    Ok(())
}

/// Whether driftlog has given up on the remedy and says so, or a person has rejected it.
fn is_with_a_person(remedy: &Remedy) -> bool {
    remedy.state() == CommandState::Rejected
        || remedy.hold.as_ref().is_some_and(|hold| matches!(hold.guard, Guard::Attempts | Guard::Fight))
}
