//! The API server's time, from the `Date` headers of its replies.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use driftlog_engine::{Span, Time};
use http::HeaderMap;
use http::header::DATE;
use jiff::fmt::rfc2822::DateTimeParser;

/// The last `Date` header, and when it arrived.
#[derive(Default)]
pub(crate) struct ServerClock(Mutex<Option<(Time, Instant)>>);

impl ServerClock {
    pub fn update(&self, headers: &HeaderMap) {
        if let Some(date) = headers.get(DATE).and_then(|date| DateTimeParser::new().parse_timestamp(date).ok()) {
            // The header has only whole seconds, so the true time is half a second later on average.
            let time = Time::from_micros(date.as_microsecond()) + Span::millis(500);
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some((time, Instant::now()));
        }
    }

    pub fn now(&self) -> Option<Time> {
        let (time, seen_at) = (*self.0.lock().unwrap_or_else(PoisonError::into_inner))?;
        Some(time + Span::from_micros(seen_at.elapsed().as_micros().try_into().ok()?))
    }
}
