//! How each browser is started: without a window, and without a way to reach any host but this one.

use serde_json::{Value, json};

const CHROMIUM_FLAGS: [&str; 9] = [
    "--headless",
    "--hide-scrollbars",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BrowserKind {
    Chromium,
    Firefox,
}

impl BrowserKind {
    pub(super) fn driver(self) -> &'static str {
        match self {
            BrowserKind::Chromium => "chromedriver",
            BrowserKind::Firefox => "geckodriver",
        }
    }

    /// What the driver prints once it listens.
    pub(super) fn ready_line(self) -> &'static str {
        match self {
            BrowserKind::Chromium => "started successfully",
            BrowserKind::Firefox => "Listening on",
        }
    }

    pub(super) fn capabilities(self) -> Value {
        match self {
            BrowserKind::Chromium => {
                // Chromium refuses to run as root with its sandbox.
                let as_root = rustix::process::geteuid().is_root().then_some("--no-sandbox");
                let flags = Vec::from_iter(CHROMIUM_FLAGS.into_iter().chain(as_root));
                json!({
                    "acceptInsecureCerts": true,
                    "goog:chromeOptions": {"args": flags},
                    "goog:loggingPrefs": {"browser": "SEVERE"},
                })
            }
            BrowserKind::Firefox => {
                let preferences = json!({
                    "network.dns.disabled": true,
                    "network.proxy.type": 0,
                    "general.smoothScroll": false,
                    // Spare processes only slow the start of a browser that shows one page.
                    "dom.ipc.processPrelaunch.enabled": false,
                    "fission.autostart": false,
                });
                json!({"acceptInsecureCerts": true, "moz:firefoxOptions": {"args": ["-headless"], "prefs": preferences}})
            }
        }
    }
}
