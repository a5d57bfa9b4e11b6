//! The page without a mouse, and its two themes.

use driftlog_tests::{Browser, wait_for};
use serde_json::json;

use super::{DOWN, ENTER, ESCAPE, LEFT, PAGE_DOWN, Sandbox, TAB, assert_shows, open_demo, wait_for_lanes};

in_each_browser!(keys_reach_everything_and_keep_the_focus);

fn keys_reach_everything_and_keep_the_focus(browser: &Browser) {
    let sandbox = Sandbox::new();
    let _served = open_demo(browser, &sandbox);
    let focused = || browser.eval("document.activeElement.innerText");
    browser.press("j");
    assert_shows(browser, "h1", &["Deployment shop/web"]);
    browser.press("j");
    wait_for_lanes(browser, &["east", "serving-b", "serving-c", "serving-a"]);
    browser.press(PAGE_DOWN);
    browser.wait_until("scrollY > 300");

    browser.press(&TAB.repeat(4));
    assert_eq!(focused(), "clusters/east");
    browser.press(&format!("{DOWN}{LEFT}"));
    assert_eq!(focused(), "clusters/east");
    browser.press(ENTER);
    assert_shows(browser, "#inspector h2", &["east"]);
    assert_eq!(browser.eval("document.activeElement.id"), "detail");
    browser.press(ESCAPE);
    wait_for("the focus to come back", focused, |text| text == "clusters/east");

    browser.press("t");
    for name in ["east", "serving-b", "serving-c"] {
        browser.press(DOWN);
        assert_shows(browser, "#inspector h2", &[name]);
    }
    assert_shows(browser, "#detail .page", &["modified by driftlog"]);
    browser.press(LEFT);
    assert_shows(browser, "#detail .page", &["created by machine-controller"]);
    assert_eq!(browser.eval("document.activeElement.id"), "lanes");
    let ticks = || browser.texts("#ticks span");
    let wide = ticks();
    browser.press("+");
    wait_for("a closer look", ticks, |now| *now != wide);

    browser.press("3");
    assert_shows(browser, "h1", &["Changes"]);
    browser.press(&format!("l/swift{ENTER}"));
    assert_shows(browser, "#headline", &["1 change up to"]);

    browser.press("?");
    browser.click("dialog[open] button", "Close");
    browser.click("#help", "");
    assert_shows(browser, "dialog[open]", &["previous, next problem"]);
    browser.click_at([5, 400]);
    browser.wait_until("!document.querySelector('dialog[open]')");

    let background = || browser.eval("getComputedStyle(document.body).backgroundColor");
    assert_eq!(background(), "rgb(244, 245, 248)");
    browser.click("#theme", "");
    assert_eq!(background(), "rgb(14, 17, 24)");
    assert_eq!(browser.errors(), json!([]));
}
