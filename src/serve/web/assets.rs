//! The timeline's HTML, CSS and JavaScript, which are compiled into the binary.

use driftlog_adapters::server::Reply;

use crate::render::{lanes, page};

/// Returns the file at this path, if there is one.
pub fn get(path: &str) -> Option<Reply> {
    let content = match path {
        "" => include_str!("assets/index.html"),
        "app.css" => include_str!("assets/app.css"),
        "lanes.css" => lanes::STYLE,
        "page.css" => page::html::STYLE,
        "api.js" => include_str!("assets/api.js"),
        "app.js" => include_str!("assets/app.js"),
        "detail.js" => include_str!("assets/detail.js"),
        "dom.js" => include_str!("assets/dom.js"),
        "findings.js" => include_str!("assets/findings.js"),
        "keys.js" => include_str!("assets/keys.js"),
        "lanes.js" => include_str!("assets/lanes.js"),
        "time.js" => include_str!("assets/time.js"),
        "route.js" => include_str!("assets/route.js"),
        _ => return None,
    };
    let content_type = match path.rsplit_once('.') {
        Some((_, "js")) => "text/javascript; charset=utf-8",
        Some((_, "css")) => "text/css; charset=utf-8",
        _ => "text/html; charset=utf-8",
    };
    Some(Reply::new(200, content_type, content))
}
