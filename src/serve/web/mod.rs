//! The timeline's server: its files, and the JSON endpoints under `/api` that they call. Times are in microseconds.

mod assets;
mod overview;

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use driftlog_adapters::server::{Reply, Request, Site};
use driftlog_engine::{Time, View};
use driftlog_replay::{Chart, explain};
use serde_json::{Value, json};

use super::served_store::ServedStore;
use crate::render::lanes::{self, LaneFilter, Range, lane_id, lane_key};
use crate::render::page::{Page, explanation, object, views};
use crate::render::report::{Format, IncidentReport};

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";
const MAX_LANES: usize = 1000;
const MAX_LANE_WIDTH: u32 = 8000;
/// How many changes and cited objects an explanation lists.
const MAX_LISTED: usize = 50;

pub struct Timeline {
    store: Arc<ServedStore>,
    /// Events before this time are left out of the lanes.
    since: Option<Time>,
    index: Mutex<Index>,
}

/// The lanes of every object, as far as the log has been read.
#[derive(Default)]
struct Index {
    chart: Chart,
    /// The size of the log when it was last read, or `None` before the first read.
    log_size: Option<u64>,
    damage_warnings: Vec<String>,
}

/// An error in the request, which gets status 400. Any other error gets 500.
#[derive(Debug)]
struct BadRequest(String);

impl fmt::Display for BadRequest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl Site for Timeline {
    fn answer(&self, request: &Request) -> Reply {
        if !request.is_read() {
            return self.refusal(405, "the timeline is read-only");
        }
        let outcome = match request.path()[..] {
            ["api", "report"] => self.report(request),
            ["api", endpoint] => {
                self.json(endpoint, request).map(|answer| Reply::new(200, "application/json", answer.to_string()))
            }
            ref path => match assets::get(&path.join("/")) {
                Some(file) => Ok(file),
                None => return self.refusal(404, "no such page"),
            },
        };
        let reply = outcome.unwrap_or_else(|error| {
            let status = if error.is::<BadRequest>() { 400 } else { 500 };
            self.refusal(status, &format!("{error:#}"))
        });
        reply.header("content-security-policy", CONTENT_SECURITY_POLICY).header("referrer-policy", "no-referrer")
    }

    /// The files need no token. They hold nothing of the recording, and the token is in the URL's fragment, which a
    /// browser shows only to a script that it has already loaded.
    fn is_public(&self, request: &Request) -> bool {
        request.path().first() != Some(&"api")
    }
}

impl Timeline {
    pub fn new(store: Arc<ServedStore>, since: Option<Time>) -> Timeline {
        Timeline { store, since, index: Mutex::default() }
    }

    /// Reads the recording ahead of the first request. If that fails, the request tries again and reports why.
    pub fn preload(&self) {
        drop(self.index());
    }

    /// Returns the index as it was last read, so that all answers agree with the overview that the browser has.
    fn index(&self) -> Result<MutexGuard<'_, Index>> {
        let mut index = self.index.lock().unwrap_or_else(PoisonError::into_inner);
        if index.log_size.is_none() {
            if let Some(since) = self.since {
                index.chart = Chart::after(&self.store.recording, since)?;
            }
            self.catch_up(&mut index)?;
        }
        Ok(index)
    }

    /// Adds to the index what a daemon has appended to the log.
    fn catch_up(&self, index: &mut Index) -> Result<()> {
        let log_size = Some(self.store.log_size());
        if index.log_size == log_size {
            return Ok(());
        }
        for warning in index.chart.extend(&self.store.recording, None)?.damage_warnings() {
            if !index.damage_warnings.contains(&warning) {
                index.damage_warnings.push(warning);
            }
        }
        index.log_size = log_size;
        Ok(())
    }

    fn warnings(&self, index: &Index) -> Vec<String> {
        self.store.import_warnings.iter().chain(&index.damage_warnings).cloned().collect()
    }

    fn json(&self, endpoint: &str, request: &Request) -> Result<Value> {
        match endpoint {
            "overview" => self.overview(request),
            "lanes" => self.lanes(request),
            "object" => self.object(request),
            "story" => self.explanation(request),
            "view" => self.view(request),
            _ => bail!(BadRequest("no such endpoint".into())),
        }
    }

    /// The browser polls this with the `edition` of its last overview, and gets null until the log has grown.
    fn overview(&self, request: &Request) -> Result<Value> {
        let mut index = self.index()?;
        self.catch_up(&mut index)?;
        let edition = index.log_size.unwrap_or_default().to_string();
        if request.parameter("edition") == Some(&edition) {
            return Ok(Value::Null);
        }
        Ok(overview::json(&self.store, &index.chart, &self.warnings(&index), &edition))
    }

    fn lanes(&self, request: &Request) -> Result<Value> {
        let filter = LaneFilter {
            namespace: request.parameter("namespace"),
            kind: request.parameter("kind"),
            text: request.parameter("text").unwrap_or_default(),
            pinned: request.parameters("pin").filter_map(lane_key).collect(),
        };
        let width = required::<u32>(request, "width")?.min(MAX_LANE_WIDTH);
        let limit = required::<usize>(request, "limit")?.min(MAX_LANES);
        Ok(json!(lanes::draw(&self.index()?.chart, range(request)?, &filter, width, limit)))
    }

    /// Returns the page for one object, and the times that its Earlier and Later buttons go to.
    fn object(&self, request: &Request) -> Result<Value> {
        let id: String = required(request, "id")?;
        let at = time(request, "at")?;
        let key = lane_key(&id).context(BadRequest("that is not the name of an object".into()))?;
        let marks = self.index()?.chart.lanes().get(&key).map(|lane| lane.marks().to_vec()).unwrap_or_default();

        let times = || marks.iter().map(|mark| mark.time.micros());
        let shown = times().rfind(|time| *time <= at.micros());
        let earlier = times().rfind(|time| Some(*time) < shown);
        let later = times().find(|time| *time > at.micros());
        Ok(json!({"page": object::page(&self.store.recording, &key, &marks, at)?, "earlier": earlier, "later": later}))
    }

    fn explanation(&self, request: &Request) -> Result<Value> {
        let (explained, result) = explain(&self.store.recording, &required::<String>(request, "id")?)?;
        let related: Vec<String> = explanation::objects_of(&explained).iter().map(lane_id).collect();
        Ok(json!({"page": explanation::page(&explained, &result, MAX_LISTED), "related": related}))
    }

    fn view(&self, request: &Request) -> Result<Value> {
        let at = time(request, "at")?;
        let namespace = request.parameter("namespace");
        let result = self.store.state_at(Some(at))?;

        let mut page = Page::default();
        for caveat in result.caveats(|_| true) {
            page.prose(format_args!("Warning: {caveat}"));
        }
        page.append(match required::<View>(request, "name")? {
            View::Health => views::of_health(&result.state, at, namespace),
            view => views::of_view(view, &result.state, at, namespace),
        });
        Ok(json!({"page": page}))
    }

    fn report(&self, request: &Request) -> Result<Reply> {
        let index = self.index()?;
        let warnings = self.warnings(&index);
        let report = match request.parameter("id") {
            Some(id) => IncidentReport::of_id(&index.chart, &self.store.recording, id, &warnings)?,
            None => IncidentReport::of_range(&index.chart, &self.store.recording, range(request)?, &warnings)?,
        };
        Ok(Reply::new(200, "application/octet-stream", report.render(Format::Html)))
    }
}

fn required<T: FromStr>(request: &Request, name: &str) -> Result<T> {
    let given = request.parameter(name).and_then(|text| text.parse().ok());
    given.context(BadRequest(format!("the parameter {name} is missing or not valid")))
}

fn time(request: &Request, name: &str) -> Result<Time> {
    // JavaScript's numbers are exact up to 2^53. The same limit keeps the difference of two times from overflowing.
    let micros: i64 = required(request, name)?;
    ensure!(micros.unsigned_abs() < 1 << 53, BadRequest(format!("the time {name} is out of range")));
    Ok(Time::from_micros(micros))
}

fn range(request: &Request) -> Result<Range> {
    let range = Range { from: time(request, "from")?, to: time(request, "to")? };
    ensure!(range.from < range.to, BadRequest("the range ends before it begins".into()));
    Ok(range)
}
