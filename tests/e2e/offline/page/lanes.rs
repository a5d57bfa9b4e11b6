//! The long list of lanes, and clicks on marks that are close together.

use driftlog_tests::{Browser, wait_for};
use serde_json::json;

use super::{Sandbox, assert_shows, captures, changed_lines, lane, open};

in_each_browser!(a_rollout_shows_its_writer_and_every_lane_can_be_reached);

fn a_rollout_shows_its_writer_and_every_lane_can_be_reached(browser: &Browser) {
    let sandbox = Sandbox::new();
    let _served = open(browser, &sandbox, &captures::crowded_rollout(&sandbox));
    browser.click("#pages a", "Timeline");
    assert_shows(browser, "#headline", &["1,202 objects"]);

    let rollout = format!("{} .mark.rollout", lane("apps/Deployment/app/api"));
    for fraction in [0.2, 0.5, 0.8] {
        browser.click_at(browser.point_in(&rollout, fraction));
        let detail = assert_shows(browser, "#detail .page", &["api-2, revision 2", "modified by helm"]);
        assert!(!detail.contains("kube-controller-manager"), "{detail}");
        assert_eq!(changed_lines(browser, "#detail"), ["- image: api:1", "+ image: api:2"]);
        browser.click("#close", "");
    }

    let ticks = || browser.texts("#ticks span");
    let wide = ticks();
    let track = format!("{} .track", lane("apps/Deployment/app/api"));
    browser.drag(browser.point_in(&track, 0.48), browser.point_in(&track, 0.52));
    wait_for("the dragged range", ticks, |now| {
        *now != wide && now.iter().all(|tick| ("09:28".."09:32").contains(&&**tick))
    });

    browser.eval("scrollTo(0, document.body.scrollHeight)");
    browser.click(".lane .name", "c1199");
    assert_shows(browser, "#detail", &["name: c1199"]);
    assert!(browser.texts(".lane").len() < 100);
    assert_eq!(browser.errors(), json!([]));
}
