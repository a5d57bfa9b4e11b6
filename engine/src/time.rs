//! Moments and durations. The engine never reads a clock: each batch carries its time.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use crate::{ParseError, serde_as_text};

const SECOND: i64 = 1_000_000;
const UNITS: [(&str, i64); 7] = [
    ("w", 604_800 * SECOND),
    ("d", 86_400 * SECOND),
    ("h", 3_600 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000),
    ("us", 1),
];

/// A moment, in microseconds since 1970 UTC. Its text form is RFC 3339.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// The earliest time that RFC 3339 can spell.
    pub const MIN: Time = Time(-62_135_596_800 * SECOND);
    /// The latest time that RFC 3339 can spell, less the margin that time zones need.
    pub const MAX: Time = Time(253_402_128_000 * SECOND);

    /// Makes a time from microseconds since 1970, clamped to [`Time::MIN`] and [`Time::MAX`].
    pub fn from_micros(micros: i64) -> Time {
        Time(micros.clamp(Time::MIN.0, Time::MAX.0))
    }

    /// The microseconds since 1970.
    pub fn micros(self) -> i64 {
        self.0
    }

    /// Drops the fraction of a second, as Kubernetes does in the times that it writes.
    pub fn whole_seconds(self) -> Time {
        Time(self.0 - self.0.rem_euclid(SECOND))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let stamp = jiff::Timestamp::from_microsecond(self.0).map_err(|_| fmt::Error)?;
        if self.0 % SECOND == 0 { write!(f, "{stamp}") } else { write!(f, "{stamp:.6}") }
    }
}

impl FromStr for Time {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Time, ParseError> {
        let stamp: jiff::Timestamp =
            text.parse().map_err(|_| ParseError(format!("{text:.60?} is not a time such as 2026-03-02T09:00:00Z")))?;
        Ok(Time::from_micros(stamp.as_microsecond()))
    }
}

serde_as_text!(Time);

impl Add<Span> for Time {
    type Output = Time;

    fn add(self, span: Span) -> Time {
        Time::from_micros(self.0.saturating_add(span.0))
    }
}

impl Sub<Span> for Time {
    type Output = Time;

    fn sub(self, span: Span) -> Time {
        Time::from_micros(self.0.saturating_sub(span.0))
    }
}

impl Sub for Time {
    type Output = Span;

    /// Returns zero if `earlier` is in fact later.
    fn sub(self, earlier: Time) -> Span {
        Span::from_micros(self.0 - earlier.0)
    }
}

/// A length of time, which is never negative. Its text form is like `90s`, `1h30m` or `14d`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(i64);

impl Span {
    /// No time at all.
    pub const ZERO: Span = Span(0);

    /// A number of microseconds. In this and the other constructors, a negative number gives zero.
    pub const fn from_micros(micros: i64) -> Span {
        Span(if micros < 0 { 0 } else { micros })
    }

    /// A number of milliseconds.
    pub const fn millis(count: i64) -> Span {
        Span::from_micros(count.saturating_mul(1_000))
    }

    /// A number of seconds.
    pub const fn seconds(count: i64) -> Span {
        Span::from_micros(count.saturating_mul(SECOND))
    }

    /// A number of minutes.
    pub const fn minutes(count: i64) -> Span {
        Span::seconds(count.saturating_mul(60))
    }

    /// A number of days of 24 hours.
    pub const fn days(count: i64) -> Span {
        Span::seconds(count.saturating_mul(86_400))
    }

    /// The length in microseconds.
    pub fn micros(self) -> i64 {
        self.0
    }

    pub(crate) fn times(self, factor: i64) -> Span {
        Span::from_micros(self.0.saturating_mul(factor))
    }

    pub(crate) fn doubled(self, times: usize) -> Span {
        self.times(1 << times.min(32))
    }
}

impl From<Span> for std::time::Duration {
    fn from(span: Span) -> Self {
        Self::from_micros(span.0.unsigned_abs())
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0 == 0 {
            return f.write_str("0s");
        }
        let mut rest = self.0;
        // Weeks are skipped, because people write 14d more often than 2w.
        for (unit, size) in &UNITS[1..] {
            if rest >= *size {
                write!(f, "{}{unit}", rest / size)?;
                rest %= size;
            }
        }
        Ok(())
    }
}

impl FromStr for Span {
    type Err = ParseError;

    /// Accepts what [`parse_duration`] does, except for negative durations, months and years. A day is 24 hours.
    fn from_str(text: &str) -> Result<Span, ParseError> {
        // This comes first because a recorded span can be longer than jiff allows.
        if let Some(span) = sum_of_terms(text) {
            return Ok(span);
        }
        let exact = parse_duration(text)?.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok();
        let micros = exact.filter(|exact| !exact.is_negative()).and_then(|exact| exact.as_micros().try_into().ok());
        micros.map(Span).ok_or_else(|| not_a_duration(text))
    }
}

serde_as_text!(Span);

/// Reads a duration as configuration files and flags spell it: `90s`, `1h30m`, `1.5h`, `2 days`, `PT10M` or `0`.
///
/// The result keeps its calendar units and its sign (`-1h`, `3 months ago`), so that a caller can add it to a date in
/// a time zone. To get a fixed length of time, parse the same text as a [`Span`].
///
/// ```
/// let duration = driftlog_engine::parse_duration("2 days ago")?;
/// assert_eq!(duration.get_days(), -2);
/// # Ok::<(), driftlog_engine::ParseError>(())
/// ```
pub fn parse_duration(text: &str) -> Result<jiff::Span, ParseError> {
    let from_terms = || jiff::Span::new().try_microseconds(sum_of_terms(text)?.0).ok();
    text.trim().parse().ok().or_else(from_terms).ok_or_else(|| not_a_duration(text))
}

/// Reads `0`, or whole numbers with the units of [`UNITS`] in any order. The log records spans in this form.
fn sum_of_terms(text: &str) -> Option<Span> {
    let mut rest = text.trim();
    if rest == "0" {
        return Some(Span::ZERO);
    }
    let mut total: i64 = 0;
    loop {
        let (count, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let (unit, tail) = tail.split_at(tail.find(|c: char| c.is_ascii_digit()).unwrap_or(tail.len()));
        let (_, size) = UNITS.iter().find(|(name, _)| *name == unit.trim())?;
        total = total.checked_add(count.parse::<i64>().ok()?.checked_mul(*size)?)?;
        if tail.is_empty() {
            return Some(Span(total));
        }
        rest = tail;
    }
}

fn not_a_duration(text: &str) -> ParseError {
    ParseError(format!("{text:.60?} is not a duration such as 30s, 10m, 1h30m or 14d"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_print_as_they_were_read() {
        for text in ["2026-03-02T09:00:00Z", "2026-12-25T02:38:52.231460Z"] {
            assert_eq!(text.parse::<Time>().unwrap().to_string(), text);
        }
        assert_eq!("2026-03-02T10:00:00+01:00".parse::<Time>().unwrap().to_string(), "2026-03-02T09:00:00Z");
    }

    #[test]
    fn arithmetic_stops_at_the_last_printable_time() {
        assert_eq!((Time::default() + Span::days(i64::MAX)).to_string(), "9999-12-30T00:00:00Z");
        assert_eq!((Time::default() - Span::days(i64::MAX)).to_string(), "0001-01-01T00:00:00Z");
    }

    #[test]
    fn a_duration_means_the_same_as_a_span_and_on_a_calendar() {
        let spellings = ["1h30m", "30m1h", " 90 m ", "1.5h", "1 hour, 30 minutes", "PT1H30M", "5400000ms"];
        for text in spellings {
            assert_eq!(text.parse(), Ok(Span::minutes(90)), "{text}");
            assert_eq!(parse_duration(text).unwrap().total(jiff::Unit::Minute).unwrap(), 90.0, "{text}");
        }
        assert_eq!("0".parse(), Ok(Span::ZERO));
        assert!(parse_duration("0").unwrap().is_zero());
    }

    #[test]
    fn a_span_is_recorded_in_one_spelling_that_reads_back() {
        assert_eq!("2 weeks".parse::<Span>().unwrap().to_string(), "14d");
        let longest = Span::days(i64::MAX);
        assert_eq!(longest.to_string().parse(), Ok(longest));
    }

    #[test]
    fn a_span_needs_a_unit_of_fixed_length_and_is_never_negative() {
        for text in ["", "10", "m", "-1m", "1h ago", "1y", "2 months", "99999999999999999999d"] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }
}
