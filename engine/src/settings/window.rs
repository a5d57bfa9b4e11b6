//! A weekly maintenance window. It is in UTC, because time zone rules change and a replay must give the same result.

use std::fmt;
use std::str::FromStr;

use crate::{ParseError, Span, Time, serde_as_text};

const DAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const DAY: Span = Span::days(1);
const MINUTES_PER_DAY: i64 = 24 * 60;
/// 1 January 1970 was a Thursday.
const EPOCH_WEEKDAY: i64 = 3;

/// A weekly period in UTC, such as `Sat,Sun 02:00-06:00`, `Mon-Fri 22:00-04:00` or `02:00-04:00`. The days are those on
/// which it opens, so it can end on the next day.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Window {
    text: String,
    /// Whether it opens on each day, from Monday.
    days: [bool; 7],
    /// The time after midnight at which it opens.
    opens: Span,
    length: Span,
}

impl Window {
    /// The start and the end of the period that contains `now`, or else of the next one.
    pub(crate) fn current_or_next(&self, now: Time) -> (Time, Time) {
        let today = now.micros().div_euclid(DAY.micros());
        (today - 1..=today + 7)
            .filter(|day| self.days[(day + EPOCH_WEEKDAY).rem_euclid(7) as usize])
            .map(|day| Time::from_micros(day * DAY.micros()) + self.opens)
            .map(|opens| (opens, opens + self.length))
            .find(|(_, closes)| now < *closes)
            .unwrap_or((Time::MAX, Time::MAX))
    }

    fn parse(text: &str) -> Option<Window> {
        let lower = text.to_lowercase();
        let spec = lower.trim().trim_end_matches("utc").trim_end();
        let (day_list, hours) = spec.rsplit_once(' ').unwrap_or(("mon-sun", spec));
        let days = parse_days(day_list)?;

        let (opens, closes) = hours.split_once('-')?;
        let opens = minute_of_day(opens)?;
        let closes = minute_of_day(closes)?;
        if opens == closes || opens == MINUTES_PER_DAY {
            return None;
        }
        let length = if closes > opens { closes - opens } else { closes + MINUTES_PER_DAY - opens };
        Some(Window { text: text.into(), days, opens: Span::minutes(opens), length: Span::minutes(length) })
    }
}

/// Parses a list such as `sat,sun` or `fri-mon`.
fn parse_days(list: &str) -> Option<[bool; 7]> {
    let number_of = |day: &str| DAYS.iter().position(|name| *name == day.trim());
    let mut days = [false; 7];
    for range in list.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let first = number_of(first)?;
        let last = number_of(last)?;
        for offset in 0..=(last + 7 - first) % 7 {
            days[(first + offset) % 7] = true;
        }
    }
    Some(days)
}

/// Parses a time from `00:00` to `24:00`.
fn minute_of_day(text: &str) -> Option<i64> {
    let (hour, minute) = text.split_once(':')?;
    let hour = i64::from(hour.parse::<u8>().ok()?);
    let minute = i64::from(minute.parse::<u8>().ok()?);
    let total = hour * 60 + minute;
    (minute < 60 && total <= MINUTES_PER_DAY).then_some(total)
}

impl FromStr for Window {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Window, ParseError> {
        Window::parse(text)
            .ok_or_else(|| ParseError(format!("{text:.60?} is not a window such as \"Sat,Sun 02:00-06:00\" (UTC)")))
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

serde_as_text!(Window);

#[cfg(test)]
mod tests {
    use super::*;

    fn opens(window: &str, now: &str) -> String {
        window.parse::<Window>().unwrap().current_or_next(now.parse().unwrap()).0.to_string()
    }

    #[test]
    fn a_window_may_cross_midnight_and_the_weekend() {
        // 2 March 2026 is a Monday.
        assert_eq!(opens("Sat,Sun 02:00-06:00", "2026-03-02T09:00:00Z"), "2026-03-07T02:00:00Z");
        assert_eq!(opens("Fri-Sun 22:00-04:00 UTC", "2026-03-02T03:59:59Z"), "2026-03-01T22:00:00Z");
        assert_eq!(opens("Fri-Sun 22:00-04:00", "2026-03-02T04:00:00Z"), "2026-03-06T22:00:00Z");
        assert_eq!(opens("Mon 02:00-03:00", "2026-03-02T03:00:00Z"), "2026-03-09T02:00:00Z");
        assert_eq!(opens("00:00-24:00", "2026-03-02T23:59:59Z"), "2026-03-02T00:00:00Z");
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "Sat", "Caturday 02:00-03:00", "02:00-02:00", "02:00-25:00", "Sat 02:00-03:00 CET"] {
            assert!(text.parse::<Window>().is_err(), "{text}");
        }
    }
}
