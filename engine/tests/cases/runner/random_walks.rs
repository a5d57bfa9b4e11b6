//! Takes the steps of `moves.yaml` in seeded random orders, to try sequences of events that no case has.

use std::panic::catch_unwind;

use driftlog_engine::{Mode, Span};

use super::harness::Harness;
use super::notation::start_time;
use super::run_step;
use super::step::Step;

const MOVES_PER_WALK: usize = 80;

#[test]
fn any_order_of_events_keeps_the_invariants() {
    let moves: Vec<Step> = serde_saphyr::from_str(include_str!("../moves.yaml")).unwrap();
    let seeds = std::env::var("SEEDS").map_or(8, |count| count.parse().unwrap());
    let mut writes = 0;
    for seed in 0..seeds {
        writes += catch_unwind(|| walk(&moves, seed)).unwrap_or_else(|_| panic!("seed {seed} fails"));
    }
    assert!(writes > 0, "no walk wrote anything");
}

/// Returns the number of writes. The harness checks each entry, as it does in every case.
fn walk(moves: &[Step], seed: u64) -> usize {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut harness = Harness::new();
    run_step(&mut harness, &moves[0], true);

    for _ in 0..MOVES_PER_WALK {
        let mut step = moves[rng.usize(1..moves.len())].clone();
        let time = harness.now + Span::seconds([0, 1, 20, 150][rng.usize(..4)]);
        let writes_before = harness.decisions.writes.len();
        let mode = harness.driver.state().ledger().settings().mode;
        harness.run_timers_before(time);
        // A timer that decides nothing moves the engine's time too.
        harness.now = time;
        assert!(mode >= Mode::Approve || harness.decisions.writes.len() == writes_before, "a write in mode {mode}");

        if is_possible(&harness, &step) {
            step.at = Some(time - start_time());
            run_step(&mut harness, &step, false);
        }
    }
    harness.decisions.writes.len()
}

/// Whether the objects and remedies that the step names exist.
fn is_possible(harness: &Harness, step: &Step) -> bool {
    let has_remedy = |alias: &String| {
        let mut remedies = harness.driver.state().ledger().remedies();
        remedies.any(|remedy| harness.cluster.alias_of(&remedy.commands[0].target.key) == alias)
    };
    step.delete.iter().chain(step.patch.keys()).all(|alias| harness.cluster.has(alias))
        && step.approve.iter().chain(&step.reject).all(has_remedy)
}
