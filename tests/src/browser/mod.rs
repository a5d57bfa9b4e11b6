//! Headless Chromium or Firefox, driven over WebDriver with real clicks and keys.

mod launch;

use base64::Engine;
pub use launch::BrowserKind;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http_client::agent;
use crate::ports::free_port;
use crate::process::{Process, local_command};
use crate::{Finished, tools, wait_for};

/// Firefox's driver has no log of errors, so the page keeps its own.
const KEEP_ERRORS: &str = "window.caught = [];
    for (const type of ['error', 'unhandledrejection', 'securitypolicyviolation'])
        addEventListener(type, event => caught.push(`${type}: ${event.message ?? event.reason ?? event.blockedURI}`))";

pub struct Browser {
    pub kind: BrowserKind,
    session: String,
    _driver: Process,
    dir: TempDir,
}

impl Browser {
    /// Starts the browser. If its driver is missing it returns `None`, or fails the test under `CI=true`.
    pub fn start(kind: BrowserKind) -> Option<Browser> {
        let program = tools::require(kind.driver())?;
        let dir = TempDir::new().expect("a temporary folder");
        let port = free_port();
        let mut command = local_command(program);
        command.arg(format!("--port={port}")).env("TMPDIR", dir.path()).env("HOME", dir.path());
        let driver = Process::spawn(&mut command, dir.path().join("log"));
        wait_for("the browser's driver to listen", || driver.log(), |log| log.contains(kind.ready_line()));

        let base = format!("http://127.0.0.1:{port}/session");
        let session = post(&base, json!({"capabilities": {"alwaysMatch": kind.capabilities()}}));
        let id = session["sessionId"].as_str().unwrap_or_else(|| panic!("no browser: {session}\n{}", driver.log()));
        let browser = Browser { kind, session: format!("{base}/{id}"), _driver: driver, dir };
        browser.resize(1440, 900);
        Some(browser)
    }

    /// Gives the page this size, whatever the window's frame takes.
    pub fn resize(&self, width: i64, height: i64) {
        self.execute("window/rect", json!({"width": width, "height": height}));
        let measure = |expression| self.eval(expression).as_i64().unwrap_or_default();
        wait_for("the window's size", || measure("outerWidth"), |outer| *outer == width);
        let [frame_width, frame_height] = ["outerWidth - innerWidth", "outerHeight - innerHeight"].map(measure);
        self.execute("window/rect", json!({"width": width + frame_width, "height": height + frame_height}));
        wait_for("the page's size", || ["innerWidth", "innerHeight"].map(measure), |size| *size == [width, height]);
    }

    /// Sends one WebDriver command, which must succeed, and returns its result.
    #[track_caller]
    fn execute(&self, path: &str, body: Value) -> Value {
        let answer = post(&format!("{}/{path}", self.session), body);
        assert!(answer.get("error").is_none(), "{path}: {}", answer["message"]);
        answer
    }

    pub fn open(&self, url: &str) {
        self.execute("url", json!({"url": "about:blank"}));
        self.enter_address(url);
        self.execute("execute/sync", json!({"script": KEEP_ERRORS, "args": []}));
    }

    /// Goes to an address as if it were pasted. If only its fragment differs, the page is not loaded again.
    pub fn enter_address(&self, url: &str) {
        self.execute("url", json!({"url": url}));
    }

    /// The value of a JavaScript expression.
    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.execute("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The text of each element that a CSS selector finds.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let found = self.eval(&format!("[...document.querySelectorAll({})].map(it => it.innerText)", json!(selector)));
        serde_json::from_value(found).expect("texts")
    }

    /// Waits until the page is drawn and the elements hold `text`. Returns all of their text.
    #[track_caller]
    pub fn wait_for_text(&self, selector: &str, text: &str) -> String {
        let poll = || (self.texts("[aria-busy=true]").is_empty(), self.texts(selector).join("\n"));
        wait_for(&format!("{text:?} in {selector}"), poll, |(is_drawn, all)| *is_drawn && all.contains(text)).1
    }

    /// Waits until a JavaScript expression is true.
    #[track_caller]
    pub fn wait_until(&self, expression: &str) {
        wait_for(expression, || self.eval(expression), |value| *value == true);
    }

    /// Clicks the first element of the selector that holds `text`, once there is one.
    #[track_caller]
    pub fn click(&self, selector: &str, text: &str) {
        // WebDriver's own scrolling could leave the element under a bar that is fixed to the window.
        let script = "const found = [...document.querySelectorAll(arguments[0])].find(it => it.innerText.includes(arguments[1]));
            found?.scrollIntoView({block: 'nearest'});
            return found";
        let attempt = || {
            let found = self.execute("execute/sync", json!({"script": script, "args": [selector, text]}));
            let id = found.as_object()?.values().next()?.as_str()?;
            // The page may draw the element anew between finding and clicking.
            Some(post(&format!("{}/element/{id}/click", self.session), json!({})))
        };
        wait_for(&format!("a click on {text:?} in {selector}"), attempt, |answer| *answer == Some(Value::Null));
    }

    /// Presses and releases each key in turn. WebDriver encodes special keys as private-use characters.
    pub fn press(&self, keys: &str) {
        let key_events =
            keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.execute(
            "actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": Vec::from_iter(key_events)}]}),
        );
    }

    /// Replaces the text of a field, and presses Enter.
    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        self.click(selector, "");
        self.eval("document.activeElement.select()");
        self.press(&format!("\u{e003}{text}\u{e007}"));
    }

    /// Scrolls to an element, and returns the point that lies this fraction of its width from its left edge.
    #[track_caller]
    pub fn point_in(&self, selector: &str, fraction: f64) -> [i64; 2] {
        let element = format!("document.querySelector({})", json!(selector));
        self.wait_until(&format!("Boolean({element}) && !document.querySelector('[aria-busy=true]')"));
        self.eval(&format!("{element}.scrollIntoView({{block: 'nearest'}})"));
        let area = self.eval(&format!("{element}.getBoundingClientRect().toJSON()"));
        let [x, y, width, height] = ["x", "y", "width", "height"].map(|side| area[side].as_f64().unwrap_or_default());
        [x + width * fraction, y + height / 2.0].map(|coordinate| coordinate.round() as i64)
    }

    /// Clicks whatever is at a point of the window.
    pub fn click_at(&self, point: [i64; 2]) {
        self.drag(point, point);
    }

    /// Drags the mouse between two points of the window.
    pub fn drag(&self, from: [i64; 2], to: [i64; 2]) {
        let move_to = |[x, y]: [i64; 2]| json!({"type": "pointerMove", "x": x, "y": y, "duration": 0});
        let steps = [
            move_to(from),
            json!({"type": "pointerDown", "button": 0}),
            move_to(to),
            json!({"type": "pointerUp", "button": 0}),
        ];
        self.execute("actions", json!({"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]}));
    }

    /// Returns the exceptions and Content Security Policy violations of the page, and in Chromium its failed requests.
    pub fn errors(&self) -> Value {
        match self.kind {
            BrowserKind::Chromium => {
                // A page goes on polling for a moment after a test has stopped its server.
                let log = self.execute("se/log", json!({"type": "browser"}));
                let entries = log.as_array().into_iter().flatten();
                entries.filter(|entry| !entry.to_string().contains("net::ERR_CONNECTION")).cloned().collect()
            }
            BrowserKind::Firefox => self.eval("window.caught"),
        }
    }

    /// A PNG of the page.
    pub fn screenshot(&self) -> Vec<u8> {
        let mut response = agent().get(format!("{}/screenshot", self.session)).call().expect("the driver answers");
        decoded(&value_of(&response.body_mut().read_to_string().expect("WebDriver answers in text")))
    }

    /// Prints the page without shrinking it, and returns the text that is on the paper.
    pub fn printed_text(&self) -> Option<String> {
        let file = self.dir.path().join("printed.pdf");
        std::fs::write(&file, decoded(&self.execute("print", json!({"shrinkToFit": false})))).expect("room for a PDF");
        Some(Finished::of(local_command(tools::require("pdftotext")?).arg("-raw").arg(file).arg("-")).stdout)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = agent().delete(&self.session).call();
    }
}

fn post(url: &str, body: Value) -> Value {
    let request = agent().post(url).content_type("application/json");
    let mut response = request.send(body.to_string()).unwrap_or_else(|error| panic!("{url}: {error}"));
    value_of(&response.body_mut().read_to_string().expect("WebDriver answers in text"))
}

fn value_of(answer: &str) -> Value {
    serde_json::from_str::<Value>(answer).expect("WebDriver answers in JSON")["value"].take()
}

fn decoded(file: &Value) -> Vec<u8> {
    base64::engine::general_purpose::STANDARD.decode(file.as_str().unwrap_or_default()).expect("base64")
}
