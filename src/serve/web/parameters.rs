//! Reads the parameters of a request from the web page.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use driftlog_adapters::server::Request;
use driftlog_engine::{ObjectKey, Time};

use crate::analysis::Filter;
use crate::render::lanes::{Range, lane_key};

/// An error in the request, which gets status 400. Any other error gets 500.
#[derive(Debug)]
pub struct BadRequest(pub String);

impl fmt::Display for BadRequest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[derive(Clone, Copy)]
pub struct Parameters<'a>(pub &'a Request);

impl<'a> Parameters<'a> {
    pub fn text(self, name: &'a str) -> Option<&'a str> {
        self.0.parameter(name)
    }

    pub fn optional<T: FromStr>(self, name: &str) -> Result<Option<T>> {
        self.0.parameter(name).map(|_| self.required(name)).transpose()
    }

    pub fn required<T: FromStr>(self, name: &str) -> Result<T> {
        let given = self.0.parameter(name).and_then(|text| text.parse().ok());
        given.context(BadRequest(format!("the parameter {name} is missing or not valid")))
    }

    pub fn time(self, name: &str) -> Result<Time> {
        // JavaScript's numbers are exact up to 2^53. The same limit keeps the difference of two times from overflowing.
        let micros: i64 = self.required(name)?;
        ensure!(micros.unsigned_abs() < 1 << 53, BadRequest(format!("the time {name} is out of range")));
        Ok(Time::from_micros(micros))
    }

    /// The moment that is asked about. `None` is the end of the recording.
    pub fn moment(self) -> Result<Option<Time>> {
        self.0.parameter("at").map(|_| self.time("at")).transpose()
    }

    pub fn range(self) -> Result<Range> {
        let range = Range { from: self.time("from")?, to: self.time("to")? };
        ensure!(range.from < range.to, BadRequest("the first moment must be earlier than the second".into()));
        Ok(range)
    }

    pub fn object(self, name: &str) -> Result<ObjectKey> {
        lane_key(&self.required::<String>(name)?).context(BadRequest("that is not the name of an object".into()))
    }

    pub fn objects(self, name: &'a str) -> Vec<ObjectKey> {
        self.0.parameters(name).filter_map(lane_key).collect()
    }

    pub fn filter(self) -> Filter {
        Filter::new(self.text("namespace"), self.text("kind"), self.text("text").unwrap_or_default())
    }

    /// How many items of a long list to pass over.
    pub fn offset(self) -> Result<usize> {
        Ok(self.optional("offset")?.unwrap_or_default())
    }
}
