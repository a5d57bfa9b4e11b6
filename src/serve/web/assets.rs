//! The web page's HTML, CSS and JavaScript, which are compiled into the binary.

use driftlog_adapters::server::Reply;

use crate::render::{lanes, page};

/// Pairs each path with the content of that file in `assets/`.
macro_rules! files {
    ($($path:literal,)*) => {
        [$(($path, include_str!(concat!("assets/", $path)))),*]
    };
}

const FILES: &[(&str, &str)] = &files![
    "api.js",
    "app.js",
    "dom.js",
    "icon.svg",
    "keys.js",
    "login.js",
    "pages/changes.js",
    "pages/comparison.js",
    "pages/incident.js",
    "pages/overview.js",
    "pages/timeline.js",
    "pages/views.js",
    "parts/blocks.js",
    "parts/change.js",
    "parts/command.js",
    "parts/common.js",
    "parts/gestures.js",
    "parts/graph.js",
    "parts/header.js",
    "parts/inspector.js",
    "parts/lanes.js",
    "parts/links.js",
    "parts/logs.js",
    "parts/problems.js",
    "parts/review.js",
    "parts/toolbar.js",
    "resources.js",
    "route.js",
    "styles/bars.css",
    "styles/frame.css",
    "styles/incident.css",
    "styles/inspector.css",
    "styles/lists.css",
    "styles/parts.css",
    "styles/timeline.css",
    "time.js",
];

/// Returns the file at this path, if there is one.
pub fn get(path: &str) -> Option<Reply> {
    let content = match path {
        "" => include_str!("assets/index.html"),
        "theme.css" => page::html::THEME,
        "page.css" => page::html::STYLE,
        "lanes.css" => lanes::STYLE,
        _ => FILES.iter().find(|(name, _)| *name == path)?.1,
    };
    let content_type = match path.rsplit_once('.') {
        Some((_, "js")) => "text/javascript; charset=utf-8",
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "svg")) => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    Some(Reply::new(200, content_type, content))
}
