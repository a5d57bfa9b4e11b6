//! Once faults stop, the daemon knows the cluster, and each fault is gone or with a person.

use driftlog_engine::{CommandState, Guard, Remedy, Severity};

use super::{Checked, fail, require};
use crate::world::World;

/// Driftlog has given up and says so, or a person has said no.
fn is_with_a_person(remedy: &Remedy) -> bool {
    remedy.state() == CommandState::Rejected
        || remedy.hold.as_ref().is_some_and(|hold| matches!(hold.guard, Guard::Attempts | Guard::Fight))
}

pub fn settled(world: &mut World) -> Checked {
    let Some(session) = &world.session else { return fail("settles", "the daemon is not running") };
    let state = session.recorder.state();
    require!("restart", state == world.history.state(), "the engine's state is not what its entries lead to");
    let known = state.objects().map(|version| (version.object.key(), version.object.json()));
    let live = world.server.live().map(|revision| (revision.key(), revision.event.object.json()));
    require!("state-equals-cluster", known.eq(live), "the recorded objects are not the server's");

    let (ledger, mut outcomes) = (state.ledger(), Vec::new());
    let in_doubt = |remedy: &&Remedy| matches!(remedy.state(), CommandState::Issued | CommandState::Unknown);
    let unsettled = ledger.remedies().find(in_doubt).map(|remedy| &remedy.id);
    require!("settles", unsettled.is_none(), "{unsettled:?} is still in doubt");
    for scenario in &world.scenarios {
        let (rule, broken) = (scenario.rule(), scenario.faulty_subjects(&world.server));
        for subject in &broken {
            // Subjects that want one and the same change share one remedy.
            let is_about_it = |remedy: &&Remedy| {
                remedy.rule == rule
                    && (remedy.subject.key.name == *subject || remedy.commands[0].target.key.name == "operator")
            };
            // A half-done reinstall keeps later ones waiting, and one that a person rejected is theirs to finish.
            let is_handed_over = ledger.remedies().filter(is_about_it).any(is_with_a_person)
                || ledger
                    .remedies()
                    .any(|remedy| remedy.rule == rule && remedy.is_underway() && is_with_a_person(remedy))
                || world.history.abandoned().any(|remedy| is_about_it(&remedy));
            require!("settles", is_handed_over, "{rule} has neither mended {subject} nor handed it to a person");
        }
        for remedy in ledger.remedies().filter(|remedy| remedy.rule == rule && remedy.is_underway()) {
            let mut findings = ledger.findings().filter(|finding| finding.subject.key == remedy.subject.key);
            let is_reported = findings.any(|finding| finding.severity == Severity::Critical);
            require!("settles", is_reported, "{} is half done, and no critical finding says so", remedy.id);
        }
        let mut findings = ledger.findings().filter(|finding| finding.rule == rule);
        let idle = findings.find(|finding| !broken.iter().any(|subject| finding.subject.key.name == *subject));
        require!("settles", idle.is_none(), "a finding outlives its fault: {idle:?}");
        outcomes.push(if broken.is_empty() { "end: healthy" } else { "end: with a person" });
    }
    outcomes.into_iter().for_each(|outcome| world.note(outcome));
    Ok(())
}
