//! Seeded walks through `moves.yaml`, for the orders of events that no case thought of.

use std::panic::catch_unwind;

use driftlog_engine::{Mode, Span};

use super::daemon::Daemon;
use super::objects::start;
use super::step::Step;
use super::take_step;

const MOVES_PER_WALK: usize = 80;

#[test]
fn any_order_of_events_keeps_the_invariants() {
    let moves: Vec<Step> = serde_saphyr::from_str(include_str!("../moves.yaml")).unwrap();
    let seeds = std::env::var("SEEDS").map_or(8, |count| count.parse().unwrap());
    let walks = (0..seeds).map(|seed| catch_unwind(|| walk(&moves, seed)).unwrap_or_else(|_| panic!("seed {seed}")));
    assert!(walks.sum::<usize>() > 0, "no walk wrote anything");
}

/// Returns the number of writes. The daemon checks each entry, as it does in every case.
fn walk(moves: &[Step], seed: u64) -> usize {
    let (mut rng, mut daemon) = (fastrand::Rng::with_seed(seed), Daemon::new());
    take_step(&mut daemon, &moves[0], true);
    for _ in 0..MOVES_PER_WALK {
        let mut step = moves[rng.usize(1..moves.len())].clone();
        let time = daemon.now + Span::seconds([0, 1, 20, 150][rng.usize(..4)]);
        let (written, mode) = (daemon.journal.writes.len(), daemon.driver.state().ledger().settings().mode);
        daemon.run_timers_before(time);
        assert!(mode >= Mode::Approve || daemon.journal.writes.len() == written, "a write in mode {mode}");
        if is_possible(&daemon, &step) {
            step.at = Some(time - start());
            take_step(&mut daemon, &step, false);
        }
    }
    daemon.journal.writes.len()
}

fn is_possible(daemon: &Daemon, step: &Step) -> bool {
    let has_remedy = |alias: &String| {
        let mut remedies = daemon.driver.state().ledger().remedies();
        remedies.any(|remedy| daemon.server.alias_of(&remedy.commands[0].target.key) == alias)
    };
    step.delete.iter().chain(step.patch.keys()).all(|alias| daemon.server.has(alias))
        && step.approve.iter().chain(&step.reject).all(has_remedy)
}
