use std::thread;

use driftlog_simulation::{Tally, run};

const SEEDS: u64 = 200;

/// A fault that no seed meets is one that nothing was proved about.
const MUST_OCCUR: &str = "
    crash: kill | crash: power cut | crash: between operations | crash: in a commit | crash: in start-up
    crash: in the first start | crash: in a write, a roll or an expiry | daemon: stopped on request
    clock: jumped ahead | clock: jumped back
    disk: full | disk: fsync failed | disk: name change lost | disk: write lost | disk: write torn | disk: zero-filled
    disk: reordered | store: torn tail set aside | store: uncommitted entries lost | store: reopened after an error
    store: expired by age | store: expired by size | store: decisions expired
    watch: late | watch: dropped | watch: expired | watch: resumed | read: failed | reply: late | cluster: rival writer
    write: conflict | write: failed | write: refused | write: request lost | write: reply lost
    write: landed after its daemon ended
    person: approved | person: rejected | person: paused | person: resumed | person: silenced | person: reloaded
    mirror-overrides | request-serving-nodes | premature-available | operator-upgrade | storage-endpoint
    remedy: operator restarted | remedy: reinstall finished | end: healthy | end: with a person
    approval | attempts | backoff | breaker | budget | busy | deletion | fight | fresh-read | pause | sight | silence
    upgrade | window";

#[test]
fn every_check_holds_and_every_fault_occurs() {
    let half = |first| (first..SEEDS).step_by(2).map(|seed| run(seed, false)).collect::<Vec<_>>();
    let odd = thread::spawn(move || half(1));
    let mut tally = Tally::default();
    for outcome in half(0).into_iter().chain(odd.join().unwrap()) {
        tally.add(&outcome.unwrap_or_else(|failure| panic!("{failure}")).tally);
    }
    let wanted = MUST_OCCUR.trim().split(['|', '\n']).map(str::trim);
    let absent: Vec<&str> = wanted.filter(|what| !tally.0.contains_key(what)).collect();
    assert!(absent.is_empty(), "no seed had {absent:?}");
}

#[test]
fn a_seed_gives_the_same_log_each_time() {
    for seed in 0..10 {
        assert_eq!(run(seed, false).unwrap(), run(seed, false).unwrap(), "seed {seed}");
    }
}

#[test]
fn two_reinstalls_of_one_operator_do_not_overlap() {
    run(18_731, false).unwrap();
}
