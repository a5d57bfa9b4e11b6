//! The web page's server: its files, and the JSON endpoints under `/api` that they call. Times are in microseconds.
//!
//! `index` keeps what has been read of the recording, and `answers/` has a file for each part of the page.

mod answers;
mod assets;
mod feed;
mod index;
mod parameters;
mod summaries;

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, bail};
use driftlog_adapters::server::{Reply, Request, Site};
use driftlog_engine::Time;
use index::Index;
use parameters::{BadRequest, Parameters};
use serde_json::Value;

use super::served_store::ServedStore;
use crate::analysis::Moment;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    connect-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

pub struct Timeline {
    store: Arc<ServedStore>,
    /// Events before this time are left out.
    since: Option<Time>,
    /// `None` until the recording is first read.
    index: Mutex<Option<Index>>,
    last_comparison: Mutex<Option<answers::comparison::Comparison>>,
}

impl Site for Timeline {
    fn answer(&self, request: &Request) -> Reply {
        if !request.is_read() {
            return self.refusal(405, "the timeline is read-only");
        }
        if let Some(file) = file(request) {
            return file;
        }
        let asked = Parameters(request);
        let outcome = match request.path()[..] {
            ["api", "report"] => {
                answers::report::html(self, asked).map(|html| Reply::new(200, "application/octet-stream", html))
            }
            ["api", endpoint] => {
                self.json(endpoint, asked).map(|answer| Reply::new(200, "application/json", answer.to_string()))
            }
            _ => return self.refusal(404, "no such page"),
        };
        with_policies(outcome.unwrap_or_else(|error| {
            let status = if error.is::<BadRequest>() { 400 } else { 500 };
            self.refusal(status, &format!("{error:#}"))
        }))
    }

    /// The files need no token. They hold nothing of the recording, and the token is in the URL's fragment, which a
    /// browser shows only to a script that it has already loaded.
    fn is_public(&self, request: &Request) -> bool {
        request.path().first() != Some(&"api")
    }
}

/// The file of the page that a request asks for, if it asks for one.
pub fn file(request: &Request) -> Option<Reply> {
    assets::get(&request.path().join("/")).filter(|_| request.is_read()).map(with_policies)
}

fn with_policies(reply: Reply) -> Reply {
    reply.header("content-security-policy", CONTENT_SECURITY_POLICY).header("referrer-policy", "no-referrer")
}

impl Timeline {
    pub fn new(store: Arc<ServedStore>, since: Option<Time>) -> Timeline {
        Timeline { store, since, index: Mutex::default(), last_comparison: Mutex::default() }
    }

    /// Reads the recording ahead of the first request. If that fails, the request tries again and reports why.
    pub fn preload(&self) {
        drop(self.with_index(|_| Ok(())));
    }

    /// Gives the index as it was last read, so that all answers agree with what the browser knows of the recording.
    fn with_index<T>(&self, work: impl FnOnce(&mut Index) -> Result<T>) -> Result<T> {
        let mut slot = self.index.lock().unwrap_or_else(PoisonError::into_inner);
        let index = match &mut *slot {
            Some(index) => index,
            empty => empty.insert(Index::new(&self.store.source, self.since)?),
        };
        if index.log_size.is_none() {
            index.catch_up(self.store.log_size())?;
        }
        work(index)
    }

    /// Like [`Timeline::with_index`], with the moment that the request names.
    fn with_moment<T>(&self, asked: Parameters, work: impl FnOnce(&Index, &Moment) -> Result<T>) -> Result<T> {
        let time = asked.moment()?;
        self.with_index(|index| index.at(time).and_then(|(index, moment)| work(index, moment)))
    }

    fn json(&self, endpoint: &str, asked: Parameters) -> Result<Value> {
        match endpoint {
            "recording" => answers::recording::json(self, asked),
            "problems" => answers::problems::json(self, asked),
            "finding" => answers::finding::json(self, asked),
            "why" => answers::why::json(self, asked),
            "lanes" => answers::lanes::json(self, asked),
            "object" => answers::object::json(self, asked),
            "events" => answers::events::json(self, asked),
            "logs" => answers::logs::json(self, asked),
            "changes" => answers::changes::json(self, asked),
            "comparison" => answers::comparison::json(self, asked),
            "view" => answers::view::json(self, asked),
            "overview" => answers::released::overview(self, asked),
            "story" => answers::released::story(self, asked),
            _ => bail!(BadRequest("no such endpoint".into())),
        }
    }
}
