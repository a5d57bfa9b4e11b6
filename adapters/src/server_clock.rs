//! The API server's time, as its replies tell it.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use driftlog_engine::{Span, Time};
use http::HeaderMap;
use http::header::DATE;
use jiff::fmt::rfc2822::DateTimeParser;

/// The last `Date` header, and when it came.
#[derive(Default)]
pub(crate) struct ServerClock(Mutex<Option<(Time, Instant)>>);

impl ServerClock {
    pub fn note(&self, headers: &HeaderMap) {
        if let Some(date) = headers.get(DATE).and_then(|date| DateTimeParser::new().parse_timestamp(date).ok()) {
            // The header drops the fraction of its second.
            let time = Time::from_micros(date.as_microsecond()) + Span::millis(500);
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some((time, Instant::now()));
        }
    }

    pub fn now(&self) -> Option<Time> {
        let (time, seen_at) = (*self.0.lock().unwrap_or_else(PoisonError::into_inner))?;
        Some(time + Span::from_micros(seen_at.elapsed().as_micros().try_into().ok()?))
    }
}
