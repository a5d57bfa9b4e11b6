//! The timeline: its files, and the JSON that they ask for. Times are in microseconds.

mod overview;

use std::str::FromStr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, anyhow};
use driftlog_adapters::server::{Reply, Request, Site};
use driftlog_engine::{Time, View};
use driftlog_replay::{Chart, explain};
use serde_json::{Value, json};

use super::archive::{Archive, moment_of};
use crate::render::lanes::{self, Choice, Range, lane_id, lane_key, sketches};
use crate::render::page::{self, object, story, views};
use crate::render::report::{Format, Report};

const SCRIPT: &str = "text/javascript; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const FILES: [(&str, &str, &str); 13] = [
    ("", "text/html; charset=utf-8", include_str!("assets/index.html")),
    ("app.css", CSS, include_str!("assets/app.css")),
    ("lanes.css", CSS, lanes::STYLE),
    ("page.css", CSS, page::html::STYLE),
    ("api.js", SCRIPT, include_str!("assets/api.js")),
    ("app.js", SCRIPT, include_str!("assets/app.js")),
    ("detail.js", SCRIPT, include_str!("assets/detail.js")),
    ("dom.js", SCRIPT, include_str!("assets/dom.js")),
    ("findings.js", SCRIPT, include_str!("assets/findings.js")),
    ("keys.js", SCRIPT, include_str!("assets/keys.js")),
    ("lanes.js", SCRIPT, include_str!("assets/lanes.js")),
    ("time.js", SCRIPT, include_str!("assets/time.js")),
    ("view.js", SCRIPT, include_str!("assets/view.js")),
];
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";
const MOST_LANES: usize = 1000;
const MOST_LISTED: usize = 50;

pub struct Web {
    archive: Arc<Archive>,
    since: Option<Time>,
    index: Mutex<Index>,
}

#[derive(Default)]
struct Index {
    chart: Chart,
    /// Of the store when it was last read.
    size: Option<u64>,
    damage: Vec<String>,
}

/// The request's fault, not the store's.
#[derive(Debug)]
struct Mistake(String);

impl std::fmt::Display for Mistake {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl Site for Web {
    fn answer(&self, request: &Request) -> Reply {
        if !request.is_read() {
            return self.refusal(405, "the timeline is read-only");
        }
        let answered = match request.path()[..] {
            ["api", "report"] => self.report(request),
            ["api", question] => {
                self.json(question, request).map(|it| Reply::new(200, "application/json", it.to_string()))
            }
            ref path => match FILES.iter().find(|(name, ..)| *name == path.join("/")) {
                Some((_, content_type, content)) => Ok(Reply::new(200, content_type, *content)),
                None => return self.refusal(404, "no such page"),
            },
        };
        let refusal =
            |error: anyhow::Error| self.refusal(if error.is::<Mistake>() { 400 } else { 500 }, &format!("{error:#}"));
        answered
            .unwrap_or_else(refusal)
            .header("content-security-policy", POLICY)
            .header("referrer-policy", "no-referrer")
    }

    /// The files hold nothing of the recording, and the token comes in the part of the URL that only they can read.
    fn is_public(&self, request: &Request) -> bool {
        request.path().first() != Some(&"api")
    }
}

impl Web {
    pub fn new(archive: Arc<Archive>, since: Option<Time>) -> Web {
        Web { archive, since, index: Mutex::default() }
    }

    /// Reads the recording ahead of the first request, which reports any error.
    pub fn warm_up(&self) {
        drop(self.index(true));
    }

    fn index(&self, is_refreshed: bool) -> Result<MutexGuard<'_, Index>> {
        let mut index = self.index.lock().unwrap_or_else(PoisonError::into_inner);
        let size = self.archive.size();
        if let (None, Some(since)) = (index.size, self.since) {
            index.chart = Chart::after(&self.archive.recording, since)?;
        }
        if index.size.is_none_or(|read| is_refreshed && read != size) {
            for text in index.chart.extend(&self.archive.recording, None)?.damage_warnings() {
                if !index.damage.contains(&text) {
                    index.damage.push(text);
                }
            }
            index.size = Some(size);
        }
        Ok(index)
    }

    fn json(&self, question: &str, request: &Request) -> Result<Value> {
        match question {
            "overview" => {
                let index = self.index(true)?;
                let edition = index.size.unwrap_or_default().to_string();
                let is_known = request.parameter("edition") == Some(&edition);
                Ok(if is_known {
                    Value::Null
                } else {
                    overview::of(&self.archive, &index.chart, &index.damage, &edition)
                })
            }
            "lanes" => self.lanes(request),
            "object" => self.object(request),
            "story" => self.story(required::<String>(request, "id")?),
            "view" => self.view(request),
            _ => Err(mistake("no such question")),
        }
    }

    fn lanes(&self, request: &Request) -> Result<Value> {
        let choice = Choice {
            namespace: request.parameter("namespace"),
            kind: request.parameter("kind"),
            text: request.parameter("text").unwrap_or_default(),
            pinned: request.parameters("pin").filter_map(lane_key).collect(),
        };
        let (width, limit) = (required::<u32>(request, "width")?.min(8000), required::<usize>(request, "limit")?);
        let (lanes, total) =
            sketches(&self.index(false)?.chart, range(request)?, &choice, width, limit.min(MOST_LANES));
        Ok(json!({"lanes": lanes, "total": total}))
    }

    fn object(&self, request: &Request) -> Result<Value> {
        let (id, at) = (required::<String>(request, "id")?, time(request, "at")?);
        let key = lane_key(&id).ok_or_else(|| mistake("that is not the name of an object"))?;
        let marks = self.index(false)?.chart.lanes().get(&key).map(|lane| lane.marks().to_vec()).unwrap_or_default();
        let mut times = marks.iter().map(|mark| mark.time.micros());
        let shown = times.clone().rfind(|time| *time <= at.micros());
        let earlier = times.clone().rfind(|time| Some(*time) < shown);
        let later = times.find(|time| *time > at.micros());
        Ok(json!({"page": object::of(&self.archive.recording, &key, &marks, at)?, "earlier": earlier, "later": later}))
    }

    fn story(&self, id: String) -> Result<Value> {
        let (story, reached) = explain(&self.archive.recording, &id)?;
        let related: Vec<String> = story::objects_of(&story).iter().map(lane_id).collect();
        Ok(json!({"page": story::tell(&story, moment_of(&reached), MOST_LISTED), "related": related}))
    }

    fn view(&self, request: &Request) -> Result<Value> {
        let (at, namespace) = (time(request, "at")?, request.parameter("namespace"));
        let reached = self.archive.state_at(Some(at))?;
        let mut page = page::Page::default();
        reached.caveats(|_| true).iter().for_each(|caveat| page.prose(format_args!("Warning: {caveat}")));
        page.append(match required::<String>(request, "name")?.as_str() {
            "health" => views::of_health(&reached.state, at, namespace),
            name => views::of_view(
                name.parse::<View>().map_err(|_| mistake("no such view"))?,
                &reached.state,
                at,
                namespace,
            ),
        });
        Ok(json!({"page": page}))
    }

    fn report(&self, request: &Request) -> Result<Reply> {
        let (index, recording) = (self.index(false)?, &self.archive.recording);
        let warnings: Vec<String> = self.archive.problems.iter().chain(&index.damage).cloned().collect();
        let report = match request.parameter("id") {
            Some(id) => Report::of_story(&index.chart, &explain(recording, id)?.0, &warnings),
            None => Report::of_range(&index.chart, recording, range(request)?, &warnings)?,
        };
        Ok(Reply::new(200, "application/octet-stream", report.render(Format::Html)))
    }
}

fn mistake(message: impl Into<String>) -> anyhow::Error {
    anyhow!(Mistake(message.into()))
}

fn required<T: FromStr>(request: &Request, name: &str) -> Result<T> {
    let given = request.parameter(name).and_then(|text| text.parse().ok());
    given.context(Mistake(format!("the parameter {name} is missing or not valid")))
}

fn time(request: &Request, name: &str) -> Result<Time> {
    // What JavaScript counts exactly, which also keeps differences of times in range.
    let is_sane = |micros: &i64| micros.unsigned_abs() < 1 << 53;
    let micros = Some(required::<i64>(request, name)?).filter(is_sane);
    micros.map(Time::from_micros).ok_or_else(|| mistake(format!("the time {name} is out of range")))
}

fn range(request: &Request) -> Result<Range> {
    let range = Range { from: time(request, "from")?, to: time(request, "to")? };
    if range.from < range.to { Ok(range) } else { Err(mistake("the range ends before it begins")) }
}
