//! What stays on the screen as someone filters, moves the moment or loses the server, and the dialog for the token.

use driftlog_tests::{Browser, wait_for};
use serde_json::json;

use super::{Sandbox, assert_shows, captures, lane, open, open_demo, wait_for_lanes};

in_each_browser!(
    an_incident_keeps_its_lanes_and_its_story,
    the_token_can_be_given_in_either_way,
    a_late_update_of_the_url_does_not_undo_a_link,
    a_link_keeps_a_choice_that_is_not_drawn_yet
);

const NODE_LANES: [&str; 4] = ["east", "serving-b", "serving-c", "serving-a"];

fn an_incident_keeps_its_lanes_and_its_story(browser: &Browser) {
    let sandbox = Sandbox::new();
    let served = open_demo(browser, &sandbox);
    let findings = sandbox.json("findings --all --rule request-serving-nodes --store store");
    let id = findings["findings"][0]["id"].as_str().unwrap();

    for filter in [format!("text={id}"), "text=NodeUnlabelled".into(), "namespace=clusters".into()] {
        browser.open(&format!("{}&{filter}&tab=timeline", served.timeline()));
        let has_all = |names: &Vec<String>| NODE_LANES.iter().all(|lane| names.iter().any(|name| name == lane));
        let names = wait_for("the finding's lanes", || browser.texts(".lane .name b"), has_all);
        assert!(!names.contains(&"sessions".into()), "{names:?}");
        browser.click("#pages a", "Overview");
        browser.click(".problem h3 a", "NodeUnlabelled");
        wait_for_lanes(browser, &NODE_LANES);
    }

    let story = assert_shows(browser, "#cause", &["machine-controller"]);
    for slider in ["#slider", "#lane-slider"] {
        let before = browser.eval("moment.value");
        browser.click_at(browser.point_in(slider, 0.5));
        wait_for("another moment", || browser.eval("moment.value"), |now| *now != before);
        assert_eq!(browser.wait_for_text("#cause", "machine-controller"), story);
    }
    assert_eq!(browser.texts("#overlay .cursor").len(), 1);

    browser.click(&format!("{} .command.sent", lane("/Node//serving-c")), "");
    assert_shows(browser, ".remedy[aria-current]", &["Label and taint it"]);
    assert_shows(browser, "h1", &["NodeUnlabelled"]);
    assert!(browser.eval("location.hash").as_str().unwrap().contains(&format!("story={id}")));
    browser.eval("history.back()");
    browser.wait_until("!document.querySelector('.remedy[aria-current]')");
    assert_eq!(browser.errors(), json!([]));

    browser.open(served.timeline());
    browser.click(".problem h3 a", "OverridesStale");
    assert_shows(browser, "h1", &["OverridesStale"]);
    browser.eval("history.back()");
    browser.wait_until("Boolean(document.querySelector('#earlier-problems')) && scrollY > 0");

    browser.click("#pages a", "Views");
    browser.click("#views a", "Nodes");
    assert_shows(browser, "#view", &["serving-a"]);
    served.stop();
    browser.click("#views a", "Mirrors");
    assert_eq!(browser.wait_for_text("#view", "does not answer"), "driftlog does not answer.");
    assert_shows(browser, "#recorder", &["No connection"]);

    // What was open at a moment is listed even if `--since` has left that moment out.
    let [since, at] = ["resolvedAt", "since"].map(|field| findings["findings"][0][field].as_str().unwrap());
    let _served = open(browser, &sandbox, &format!("--store store --since {since} --at {at}"));
    assert_shows(browser, "#current", &["NodeUnlabelled"]);
}

fn the_token_can_be_given_in_either_way(browser: &Browser) {
    let sandbox = Sandbox::new();
    let served = open_demo(browser, &sandbox);
    browser.click(".problem h3 a", "StatusStale");
    assert_shows(browser, "h1", &["StatusStale"]);
    let link = browser.eval("location.href").as_str().unwrap().to_owned();
    assert!(!link.contains("token"), "{link}");
    let follow_without_token = || {
        browser.eval("localStorage.clear()");
        browser.open(&link);
        assert_shows(browser, "dialog[open]", &["needs its token"]);
        assert_eq!(browser.texts("#login-error"), [""]);
    };
    let wait_for_the_links_page = || {
        assert_shows(browser, "h1", &["StatusStale"]);
        assert_eq!(browser.texts("dialog[open]").len(), 0);
    };

    follow_without_token();
    browser.enter_address(served.timeline());
    wait_for_the_links_page();

    follow_without_token();
    browser.fill("#token", "wröng");
    assert_shows(browser, "#login-error", &["That token was not accepted"]);
    browser.fill("#token", served.timeline());
    wait_for_the_links_page();
}

fn a_late_update_of_the_url_does_not_undo_a_link(browser: &Browser) {
    let sandbox = Sandbox::new();
    let _served = open_demo(browser, &sandbox);
    browser.wait_until("Boolean(document.querySelector('#slider'))");

    // The timer that the slider sets is made to fire after the address has changed, and before `hashchange` does.
    let timers = browser.eval(
        "(() => {
            const { setTimeout } = window;
            const due = [];
            window.setTimeout = (callback) => void due.push(callback);
            document.querySelector('#slider').dispatchEvent(new Event('input'));
            window.setTimeout = setTimeout;
            location.hash = 'tab=changes';
            due.forEach((callback) => callback());
            return due.length;
        })()",
    );
    assert_eq!(timers, 1);
    assert_eq!(browser.eval("location.hash"), "#tab=changes");
    assert_shows(browser, "#pages [aria-current]", &["Changes"]);
}

fn a_link_keeps_a_choice_that_is_not_drawn_yet(browser: &Browser) {
    let sandbox = Sandbox::new();
    let _served = open(browser, &sandbox, &captures::snapshot(&sandbox));

    // From here on the page gets no frame, as on a machine that is busy.
    browser.eval("void (window.requestAnimationFrame = () => 0)");
    let address = || browser.eval("location.hash");
    let wait_for_page = |tab| wait_for("the link's page", address, |hash| hash.as_str().unwrap().contains(tab));

    browser.fill("#moment", "2026-03-02 09:20");
    browser.click("#pages a", "Changes");
    assert_eq!(wait_for_page("tab=changes"), "#tab=changes&at=2026-03-02T09:20:00Z");

    browser.fill("#text", "web");
    browser.press("2");
    assert_eq!(wait_for_page("tab=timeline"), "#tab=timeline&text=web&at=2026-03-02T09:20:00Z");
    assert_eq!(browser.errors(), json!([]));
}
