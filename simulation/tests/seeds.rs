//! Runs the first seeds, and checks that between them they have every kind of fault.

use std::thread;

use driftlog_simulation::{Tally, run};

const SEEDS: u64 = 200;

/// Labels of the tally, with `|` between them. The seeds prove nothing about a fault that none of them has.
const MUST_OCCUR: &str = "
    crash: kill | crash: power cut | crash: between operations | crash: in a commit | crash: in start-up
    crash: in the first start | crash: in a write, a roll or an expiry | daemon: ready | daemon: stopped on request
    process: frozen | process: suspended | clock: stepped ahead | clock: stepped back | clock: offset recorded
    disk: full | disk: fsync failed | disk: name change lost | disk: write lost | disk: write torn | disk: zero-filled
    disk: reordered | store: torn tail set aside | store: uncommitted entries lost | store: reopened after an error
    store: gap recorded | store: expired by age | store: expired by size | store: decisions expired
    store: versions coalesced | watch: coalesced version lost
    watch: late | watch: dropped | watch: expired | watch: resumed | watch: handed over | watch: ended by a reload
    lease: request lost | lease: request late | lease: reply lost | lease: reply late | lease: not held
    lease: taken by the rival | lease: held after a takeover | lease: given up by a reload
    views: current at a restart | views: behind the log at a restart
    read: failed | reply: late | cluster: rival writer
    write: conflict | write: failed | write: refused | write: request lost | write: reply lost
    write: landed after its daemon ended | write: stopped by the Lease | write: stopped by a pause
    person: approved | person: rejected | person: paused | person: resumed | person: silenced | person: reloaded
    person: accepted a takeover | person: order refused | person: dismissed | person: reinstated
    general: lesson | general: old value in a child | general: no child written | general: child not replaced
    general: old configuration | general: ready too early | general: progressing too long | general: no status
    general: old value in the status | general: hot loop | general: silent controller | stale-config
    mirror-overrides | request-serving-nodes | premature-available | operator-upgrade | storage-endpoint | below-minimum
    remedy: operator restarted | remedy: reinstall finished | remedy: scaled back | end: healthy | end: with a person
    approval | attempts | backoff | breaker | budget | busy | deletion | fight | fresh-read | lease | pause | sight
    silence | upgrade | window";

#[test]
fn every_check_holds_and_every_fault_occurs() {
    let every_other = |first| (first..SEEDS).step_by(2).map(|seed| run(seed, false)).collect::<Vec<_>>();
    let odd_seeds = thread::spawn(move || every_other(1));
    let mut tally = Tally::default();
    for outcome in every_other(0).into_iter().chain(odd_seeds.join().unwrap()) {
        tally.add(&outcome.unwrap_or_else(|failure| panic!("{failure}")).tally);
    }

    let labels = MUST_OCCUR.trim().split(['|', '\n']).map(str::trim);
    let missing: Vec<&str> = labels.filter(|label| !tally.0.contains_key(label)).collect();
    assert!(missing.is_empty(), "no seed had {missing:?}");
}

#[test]
fn a_seed_gives_the_same_log_each_time() {
    for seed in 0..10 {
        assert_eq!(run(seed, false).unwrap(), run(seed, false).unwrap(), "seed {seed}");
    }
}
