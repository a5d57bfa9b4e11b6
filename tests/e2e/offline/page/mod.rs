//! The web page of `serve` in real browsers. Each test also runs on the upstream captures, where `../shared` has them.

pub mod captures;
mod claims;
mod keyboard;
mod lanes;
mod navigation;
mod printing;
mod walks;

use std::path::Path;

use driftlog_tests::{Browser, Served, wait_for};

use super::Sandbox;

const TAB: &str = "\u{e004}";
const ENTER: &str = "\u{e007}";
const ESCAPE: &str = "\u{e00c}";
const PAGE_DOWN: &str = "\u{e00f}";
const LEFT: &str = "\u{e012}";
const DOWN: &str = "\u{e015}";

/// Serves what `source` names, and opens the first screen.
fn open(browser: &Browser, sandbox: &Sandbox, source: &str) -> Served {
    let served = Served::start(sandbox.command(&format!("serve {source}")));
    browser.open(served.timeline());
    browser.wait_for_text("#unseen", "COULD NOT SEE");
    served
}

fn open_demo(browser: &Browser, sandbox: &Sandbox) -> Served {
    sandbox.output("demo --store store");
    open(browser, sandbox, "--store store")
}

/// The flags that read one of the upstream captures, if it is there.
fn shared(capture: &str) -> Option<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/captures").join(capture);
    path.exists().then(|| format!("-f {}", path.display()))
}

/// Waits for the text in an element, and asserts that it also has each of the other phrases.
#[track_caller]
fn assert_shows(browser: &Browser, selector: &str, phrases: &[&str]) -> String {
    let shown = browser.wait_for_text(selector, phrases[0]);
    for phrase in phrases {
        assert!(shown.contains(phrase), "{phrase:?} is not in {selector}:\n{shown}");
    }
    shown
}

#[track_caller]
fn wait_for_lanes(browser: &Browser, expected: &[&str]) {
    wait_for("the lanes", || browser.texts(".lane .name b"), |names| names == expected);
}

/// The removed and the added lines of the diffs in an element, each after its sign.
fn changed_lines(browser: &Browser, selector: &str) -> Vec<String> {
    let lines = browser.texts(&format!("{selector} .line:is([data-sign='+'], [data-sign='-'])"));
    lines.iter().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

/// Selects the lane of an object, such as `apps/Deployment/shop/web`.
fn lane(object: &str) -> String {
    format!(".lane[data-object='{object}']")
}
