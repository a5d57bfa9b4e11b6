//! Headless Chromium, driven over WebDriver with real clicks and keys.

use base64::Engine;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http_client::agent;
use crate::ports::free_port;
use crate::process::{Process, local_command};
use crate::{tools, wait_for};

const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1440,1000",
];

pub struct Browser {
    session: String,
    _driver: Process,
    _dir: TempDir,
}

impl Browser {
    /// Starts the browser. If chromedriver is missing it returns `None`, or fails the test under `CI=true`.
    pub fn start() -> Option<Browser> {
        let program = tools::require("chromedriver")?;
        let dir = TempDir::new().expect("a temporary folder");
        let port = free_port();
        let mut command = local_command(program);
        let driver =
            Process::spawn(command.arg(format!("--port={port}")).env("TMPDIR", dir.path()), dir.path().join("log"));
        wait_for("chromedriver to listen", || driver.log(), |log| log.contains("started successfully"));

        let base = format!("http://127.0.0.1:{port}/session");
        // Chromium refuses to run as root with its sandbox.
        let flags = FLAGS.into_iter().chain(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let capabilities =
            json!({"goog:chromeOptions": {"args": Vec::from_iter(flags)}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let session = post(&base, json!({"capabilities": {"alwaysMatch": capabilities}}));
        let id = session["sessionId"].as_str().unwrap_or_else(|| panic!("no browser: {session}"));
        Some(Browser { session: format!("{base}/{id}"), _driver: driver, _dir: dir })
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

    /// Clicks the first element of the selector that holds `text`, once there is one.
    #[track_caller]
    pub fn click(&self, selector: &str, text: &str) {
        let script =
            "return [...document.querySelectorAll(arguments[0])].find(it => it.innerText.includes(arguments[1]))";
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

    /// Drags the mouse between two points of the window.
    pub fn drag(&self, from: [u32; 2], to: [u32; 2]) {
        let move_to = |[x, y]: [u32; 2]| json!({"type": "pointerMove", "x": x, "y": y});
        let steps = [
            move_to(from),
            json!({"type": "pointerDown", "button": 0}),
            move_to(to),
            json!({"type": "pointerUp", "button": 0}),
        ];
        self.execute("actions", json!({"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]}));
    }

    pub fn prefer_dark(&self, is_dark: bool) {
        let features = json!([{"name": "prefers-color-scheme", "value": if is_dark { "dark" } else { "light" }}]);
        self.execute(
            "goog/cdp/execute",
            json!({"cmd": "Emulation.setEmulatedMedia", "params": {"features": features}}),
        );
    }

    /// Returns the exceptions, failed requests and Content Security Policy violations since the last call.
    pub fn errors(&self) -> Value {
        self.execute("se/log", json!({"type": "browser"}))
    }

    /// A PNG of the window.
    pub fn screenshot(&self) -> Vec<u8> {
        let shot = self.execute("goog/cdp/execute", json!({"cmd": "Page.captureScreenshot", "params": {}}));
        base64::engine::general_purpose::STANDARD.decode(shot["data"].as_str().unwrap_or_default()).expect("base64")
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = agent().delete(&self.session).call();
    }
}

fn post(url: &str, body: Value) -> Value {
    let mut response = agent().post(url).send(body.to_string()).unwrap_or_else(|error| panic!("{url}: {error}"));
    let text = response.body_mut().read_to_string().expect("WebDriver answers in text");
    serde_json::from_str::<Value>(&text).expect("WebDriver answers in JSON")["value"].take()
}
