//! Reports from the page, on the screen and on paper, and long names in a narrow window.

use driftlog_tests::Browser;
use serde_json::json;

use super::captures::{self, MARKUP, long_name};
use super::{Sandbox, assert_shows, open};

in_each_browser!(long_names_fit_the_screen_and_the_paper, a_report_follows_the_page);

#[track_caller]
fn assert_fits(browser: &Browser) {
    let sticking_out = "[...document.querySelectorAll('body *')]
        .filter(it => it.getBoundingClientRect().right > innerWidth && !it.closest('.scrolling'))
        .map(it => it.outerHTML.slice(0, 80))";
    assert_eq!(browser.eval(sticking_out), json!([]));
}

fn open_file(browser: &Browser, sandbox: &Sandbox, name: &str) {
    browser.open(&format!("file://{}", sandbox.path(name).display()));
}

/// Clicks the page's button, and opens the file that it saves.
fn open_saved_report(browser: &Browser, sandbox: &Sandbox) {
    browser.eval("void (URL.createObjectURL = blob => (blob.text().then(text => window.saved = text), '#/'))");
    browser.eval("void (HTMLAnchorElement.prototype.click = () => {})");
    browser.click("#report", "");
    browser.wait_until("Boolean(window.saved)");
    sandbox.write("saved.html", browser.eval("window.saved").as_str().unwrap());
    open_file(browser, sandbox, "saved.html");
}

fn long_names_fit_the_screen_and_the_paper(browser: &Browser) {
    let sandbox = Sandbox::new();
    browser.resize(1024, 768);
    let source = captures::long_names(&sandbox);
    let _served = open(browser, &sandbox, &source);
    let name = long_name();
    assert_fits(browser);
    assert_eq!(browser.eval("moment.value"), "2026-03-02 10:00:00");
    assert_eq!(browser.eval("moment.scrollWidth <= moment.clientWidth"), true);

    browser.click(".problem h3 a", &name);
    browser.click(".lane .name", &name);
    assert_shows(browser, "#inspector h2", &[&name]);
    assert_fits(browser);
    let is_whole = "[...document.querySelectorAll('.lane .name')].every(it => it.scrollHeight <= it.clientHeight + 1)";
    assert_eq!(browser.eval(is_whole), true);

    let findings = sandbox.json(&format!("findings {source}"));
    let id = findings["findings"][0]["id"].as_str().unwrap();
    for (report, on_paper) in [("", vec![&name, "SINCE", "UNTIL"]), (id, vec![&name, "proof:in-the-evidence"])] {
        sandbox.output(&format!("report {report} {source} --out report.html"));
        open_file(browser, &sandbox, "report.html");
        assert_fits(browser);
        let Some(printed) = browser.printed_text() else { return };
        let printed = String::from_iter(printed.split_whitespace());
        for text in on_paper {
            assert!(printed.contains(text), "{text} is not in {printed}");
        }
    }
}

fn a_report_follows_the_page(browser: &Browser) {
    let sandbox = Sandbox::new();
    let served = open(browser, &sandbox, &captures::snapshot(&sandbox));
    browser.open(&format!("{}&namespace=shop", served.timeline()));
    assert_shows(browser, "#headline", &["1 object failing"]);
    open_saved_report(browser, &sandbox);
    let report = assert_shows(
        browser,
        "body",
        &[MARKUP, "cluster ID c-1", "all.json", "only the namespace shop", "one snapshot"],
    );
    assert!(!report.contains("no network") && !report.contains("early"), "{report}");
    assert_eq!(browser.texts(".lane .band.failing.inferred").len(), 1);
    assert_eq!(browser.texts("script, link, [src], [href], [onclick]").len(), 0);

    let _served = open(browser, &sandbox, &captures::crash_after_rollback(&sandbox));
    browser.click(".problem h3 a", "ops/backup");
    assert_shows(browser, "#cause", &["kubectl-edit"]);
    open_saved_report(browser, &sandbox);
    assert_shows(
        browser,
        "body",
        &["Deployment ops/backup is failing", "unknown command \"serve-junk\"", "by kubectl-edit"],
    );
    assert_eq!(browser.errors(), json!([]));
}
