//! `verify` on a store that a daemon wrote and someone then changed.

use std::fs;
use std::path::Path;

use driftlog_engine::{Decision, Entry, State};
use driftlog_replay::{Recording, ReplayStep, Scan};
use driftlog_store::{Origin, Store, Tuning, Writer};
use driftlog_tests::fixtures::{config_map, registry};
use driftlog_tests::{ControlPlane, Driftlog, Rng, wait_until};

use super::{SHORT_GRACES, assert_says, driftlog, noise, segments};

fn last_head(log: &str) -> &str {
    log.rsplit_once("head=").unwrap().1.split_whitespace().next().unwrap()
}

#[track_caller]
fn assert_fails(driftlog: &Driftlog, flags: &[&str], phrase: &str) {
    let finished = driftlog.try_output(&[&["verify"], flags].concat());
    assert_eq!(finished.code, Some(1), "{finished:?}");
    assert_says(&finished.stdout, &["FAILED", phrase]);
}

/// Copies a store's entries through `edit` into a new store, which has a valid hash chain of its own.
fn rewrite(from: &Path, to: &Path, mut edit: impl FnMut(&mut Entry)) {
    let store = Store::open(from).unwrap();
    let (mut writer, _) = Writer::open(to, Origin::Live, store.manifest().cluster.clone(), Tuning::default()).unwrap();
    let mut state = State::default();
    let copy = |step: ReplayStep| {
        if let ReplayStep::Entry(entry, _) = step {
            let mut entry = entry.clone();
            edit(&mut entry);
            state.apply(&entry);
            writer.append(&entry, &state).unwrap();
        }
        Ok(())
    };
    Recording::from(store).read(Scan::default(), copy).unwrap();
    writer.close(&state).unwrap();
}

#[test]
fn a_forged_decision_and_a_cut_log_are_caught() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(registry::CONFIGS);
    let driftlog = driftlog(&plane, SHORT_GRACES);
    let early_log = driftlog.run("enforce").stop();
    let [segment] = &segments(&driftlog)[..] else { panic!("a new store has one segment") };
    let after_first_run = fs::read(segment).unwrap();

    let daemon = driftlog.run("enforce");
    registry::change_swift_url(&plane);
    driftlog.wait_for_command("storage-endpoint", "applied");
    let log = daemon.stop();
    for head in [last_head(&early_log), last_head(&log)] {
        driftlog.output(&["verify", "--expect", head]);
    }

    rewrite(&driftlog.store(), &driftlog.file("copied"), |_| {});
    driftlog.output(&["verify", "--store", "copied"]);

    let mut forged = None;
    rewrite(&driftlog.store(), &driftlog.file("forged"), |entry| {
        for (record, decision) in (entry.batch.end()..).zip(&mut entry.decisions) {
            if let Decision::Write(write) = decision {
                write.body["status"]["storage"]["swift"]["authURL"] = "https://elsewhere.example.com".into();
                forged = Some(record);
            }
        }
    });
    assert_fails(&driftlog, &["--store", "forged"], &format!("record {}:", forged.unwrap()));

    // Only a head that was kept elsewhere shows that the second run is gone.
    fs::write(segment, after_first_run).unwrap();
    driftlog.output(&["verify"]);
    assert_fails(&driftlog, &["--expect", last_head(&log)], "it was cut");
}

#[test]
fn a_changed_byte_and_a_removed_segment_are_caught() {
    let Some(plane) = ControlPlane::start() else { return };
    let driftlog = driftlog(&plane, "watch: [configmaps]");
    let daemon = driftlog.run("observe");
    let mut rng = Rng::with_seed(1);
    wait_until("text that does not compress to fill a segment", || {
        plane.apply(&config_map("shop/noise", &noise(&mut rng, 500_000)));
        driftlog.output(&["status"]);
        segments(&driftlog).len() > 1
    });
    daemon.stop();

    for path in segments(&driftlog) {
        let mut bytes = fs::read(&path).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        fs::write(&path, &bytes).unwrap();
        assert_fails(&driftlog, &[], path.file_name().unwrap().to_str().unwrap());
        fs::remove_file(&path).unwrap();
        assert_fails(&driftlog, &[], "missing");
        bytes[middle] ^= 1;
        fs::write(&path, bytes).unwrap();
    }
    driftlog.output(&["verify"]);
}
