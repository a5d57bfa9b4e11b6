//! `get --at` and `history` answer for earlier moments of a live run.

use driftlog_tests::fixtures::{WIDGETS, deployment, widget};
use driftlog_tests::{ControlPlane, Rng};
use serde_json::json;

use super::{assert_says, driftlog, objects, sorted, wait_until_recorded, wait_until_synced};

#[test]
fn get_at_equals_what_the_server_listed_then() {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crd(WIDGETS);
    let driftlog = driftlog(&plane, &format!("watch: [{WIDGETS}]"));
    let mut daemon = driftlog.run("observe");

    let mut rng = Rng::with_seed(7);
    let mut moments = Vec::new();
    for round in 0..12 {
        for _ in 0..rng.usize(1..15) {
            let widget = widget(&format!("shop-{}/w{}", rng.u8(..2), rng.u8(..4)), rng.u32(..1000));
            if rng.u8(..3) == 0 && plane.exists(&widget) {
                plane.delete(&widget);
            } else {
                plane.apply(&widget);
            }
        }
        if round == 6 {
            daemon.kill();
            daemon = driftlog.run("observe");
        }
        // A change is recorded with the time at which the daemon received it, so take the moment after that.
        wait_until_synced(&driftlog, &plane, "example.com/v1", "Widget");
        moments.push((jiff::Timestamp::now().to_string(), sorted(plane.list("example.com/v1", "Widget"))));
    }
    daemon.stop();

    assert!(moments.windows(2).all(|pair| pair[0].1 != pair[1].1));
    for (moment, listed) in moments {
        assert_eq!(objects(&driftlog, "widgets", &["--at", &moment]), Some(listed), "at {moment}");
    }
}

#[test]
fn history_names_the_field_manager_of_each_change() {
    let Some(plane) = ControlPlane::start() else { return };
    let web = plane.apply(&deployment("shop/web", json!([])));
    let driftlog = driftlog(&plane, "{}");
    let _daemon = driftlog.run("observe");
    wait_until_recorded(&driftlog, &web);
    plane.patch_as("autoscaler", &web, json!({"spec": {"replicas": 5}}));
    wait_until_recorded(&driftlog, &plane.patch_as("release-bot", &web, json!({"spec": {"paused": true}})));

    let versions = &driftlog.json(&["history", "deploy", "web"])["versions"];
    assert_eq!([&versions[1]["managers"], &versions[2]["managers"]], [&json!(["autoscaler"]), &json!(["release-bot"])]);
    let replicas = driftlog.output(&["history", "deploy/web", "--field", "spec.replicas"]);
    assert_says(&replicas, &["autoscaler"]);
    assert!(!replicas.contains("release-bot"), "{replicas}");
}
