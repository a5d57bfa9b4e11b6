//! The web page of `serve` beside a running daemon, in real browsers.

use driftlog_tests::fixtures::{deployment, registry};
use driftlog_tests::{Browser, ControlPlane, wait_for};
use serde_json::json;

use super::serve::serve;
use super::{SHORT_GRACES, driftlog};

in_each_browser!(the_page_follows_the_daemon_and_says_when_it_has_died);

fn the_page_follows_the_daemon_and_says_when_it_has_died(browser: &Browser) {
    let Some(plane) = ControlPlane::start() else { return };
    plane.install_crds();
    registry::change_swift_url(&plane);
    let web = plane.apply(&deployment("shop/web", json!([])));
    let driftlog = driftlog(&plane, &format!("{SHORT_GRACES}watch: [deployments.apps]"));
    let daemon = driftlog.run("approve");
    let served = serve(&driftlog);
    browser.open(served.timeline());
    browser.wait_for_text("#recorder", "Recording");

    // A waiting command has its exact change, and a line that approves it.
    browser.wait_for_text("#waiting .line[data-sign='+']", registry::NEW_URL);
    browser.wait_for_text("#waiting .line[data-sign='-']", registry::OLD_URL);
    let line = browser.texts("#waiting .shell code").remove(0);
    let words = Vec::from_iter(line.split(' '));
    assert_eq!(words, ["driftlog", "approve", words[2], "--store", driftlog.store().to_str().unwrap()]);
    driftlog.output(&[words[1], words[2], "--kubeconfig", "absent", "--as", "ann"]);
    browser.wait_for_text("#earlier-problems", "StatusStale");
    assert_eq!(browser.texts("#waiting").len(), 0);

    let scale = |replicas: u32| plane.patch_as("scaler", &web, json!({"spec": {"replicas": replicas}}));
    let wait_for_replicas =
        |replicas: u32| browser.wait_for_text("#detail .line[data-sign='+']", &format!("replicas: {replicas}"));
    let is_live = || browser.eval("live.getAttribute('aria-pressed') == 'true' && slider.value == slider.max");
    browser.click("#pages a", "Timeline");
    browser.click(".lane .name", "web");
    browser.wait_for_text("#detail", "name: web");
    browser.eval("document.querySelector('#inspector .tabs a').focus()");
    let first_end = browser.eval("slider.title");
    // The page shows whole seconds, so the change must come in a later one.
    browser.wait_until("Date.now() > Date.parse(`${moment.value.replace(' ', 'T')}Z`) + 1000");
    scale(2);
    wait_for_replicas(2);
    assert_eq!(is_live(), true);
    assert_ne!(browser.eval("slider.title"), first_end);
    assert_eq!(browser.eval("document.activeElement.innerText"), "Change", "an update must keep the focus");

    // A click on a mark holds that moment, until Live is pressed.
    browser.click(".lane[aria-selected=true] .mark.changed", "");
    scale(3);
    browser.wait_for_text("#later[aria-disabled=false]", "→");
    wait_for_replicas(2);
    assert_eq!(browser.eval("live.getAttribute('aria-pressed')"), "false");
    browser.click("#live", "Live");
    wait_for_replicas(3);
    assert_eq!(is_live(), true);

    daemon.kill();
    browser.wait_for_text("#recorder", "Daemon not running");
    browser.wait_for_text("#notices", "Nothing is known after");
    browser.click("#pages a", "Overview");
    browser.wait_for_text("h1", "When last recorded");

    let _daemon = driftlog.run("observe");
    browser.wait_for_text("#recorder", "Recording");
    browser.wait_for_text("#unseen", "the daemon ended without a clean stop");
    browser.click("#pages a", "Timeline");
    wait_for("the gap", || browser.texts("#overlay .gap").len(), |gaps| *gaps == 1);
    assert_eq!(browser.errors(), json!([]));
}
