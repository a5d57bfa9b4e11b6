//! Parses a time as people type it: a timestamp, a local date or time of day, a weekday, or a duration from now.

use driftlog_adapters::ClockReading;
use driftlog_engine::{Time, parse_duration};
use jiff::civil::{self, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};

const EXAMPLES: &str = r#"2026-03-01T14:30:00Z, "2026-03-01 14:30", "yesterday 9:00", 10m or "2h ago""#;

pub fn now() -> Time {
    ClockReading::local().wall
}

/// Parses a time that lies behind us: `10m` is ten minutes ago, and `9:00` or `monday` is the latest one before now.
pub fn past(text: &str) -> Result<Time, String> {
    parse(text, &Zoned::now(), Direction::Past)
}

/// Parses a time that lies ahead: `10m` is in ten minutes, and `9:00` or `monday` is the first one after now.
pub fn future(text: &str) -> Result<Time, String> {
    parse(text, &Zoned::now(), Direction::Future)
}

/// The side of now on which to look when the text does not say. Its value is the sign of a step in that direction.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Past = -1,
    Future = 1,
}

fn parse(text: &str, now: &Zoned, direction: Direction) -> Result<Time, String> {
    let text = text.trim().to_lowercase();
    let (text, now) = match text.strip_suffix("utc").or(text.strip_suffix("gmt")) {
        Some(rest) => (rest.trim(), now.with_time_zone(TimeZone::UTC)),
        None => (text.as_str(), now.clone()),
    };

    // A local time is tried before a duration, because `09:00:00` is also a way to write nine hours.
    let timestamp = with_offset(text)
        .or_else(|| local(text, &now, direction))
        .or_else(|| relative(text, &now, direction))
        .ok_or_else(|| format!("that is not a time; write it like {EXAMPLES}"))?;
    Ok(Time::from_micros(timestamp.as_microsecond()))
}

/// Parses a timestamp with an offset, which may follow a space as in `2026-03-01 14:30:00 +0000`.
fn with_offset(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| {
        let (time, offset) = text.rsplit_once(' ')?;
        format!("{time}{offset}").parse().ok()
    })
}

/// Parses `now`, or a duration such as `10m`, `2 days ago` or `in 1h`.
fn relative(text: &str, now: &Zoned, direction: Direction) -> Option<Timestamp> {
    if text == "now" {
        return Some(now.timestamp());
    }
    let duration = parse_duration(text.strip_prefix("in ").unwrap_or(text)).ok()?;
    let is_ahead = text.starts_with("in ") || text.starts_with('+') || direction == Direction::Future;
    let signed = if duration.is_negative() || is_ahead { duration } else { duration.negate() };
    Some(now.checked_add(signed).ok()?.timestamp())
}

/// Parses a time of day, a day, or both, in the time zone of `now`.
fn local(text: &str, now: &Zoned, direction: Direction) -> Option<Timestamp> {
    let timestamp =
        |day: civil::Date, time| Some(day.to_datetime(time).to_zoned(now.time_zone().clone()).ok()?.timestamp());

    if let Some(time) = time_of_day(text) {
        let today = timestamp(now.date(), time)?;
        let side = if today <= now.timestamp() { Direction::Past } else { Direction::Future };
        if side == direction {
            return Some(today);
        }
        return timestamp(now.date().checked_add(jiff::Span::new().days(direction as i64)).ok()?, time);
    }

    let day_and_time = text.rsplit_once([' ', 't']).and_then(|(day, time)| Some((day.trim(), time_of_day(time)?)));
    let (day, time) = day_and_time.unwrap_or((text, civil::Time::midnight()));
    timestamp(date(day.strip_suffix(" at").unwrap_or(day), now.date(), direction)?, time)
}

fn time_of_day(text: &str) -> Option<civil::Time> {
    ["%H:%M:%S%.f", "%H:%M"].iter().find_map(|format| civil::Time::strptime(format, text).ok())
}

/// Parses `yesterday`, `last sat`, `2026-03-01` and the like.
fn date(text: &str, today: civil::Date, direction: Direction) -> Option<civil::Date> {
    match text {
        "today" => return Some(today),
        "yesterday" => return today.yesterday().ok(),
        "tomorrow" => return today.tomorrow().ok(),
        _ => {}
    }

    let (name, direction) = match text.split_once(' ') {
        Some(("last", name)) => (name, Direction::Past),
        Some(("next", name)) => (name, Direction::Future),
        _ => (text, direction),
    };
    let is_named = |day: &Weekday| name.len() >= 3 && format!("{day:?}").to_lowercase().starts_with(name);
    if let Some(weekday) = Weekday::Monday.cycle_forward().take(7).find(is_named) {
        return today.nth_weekday(direction as i32, weekday).ok();
    }

    // A year of two digits is refused, since it would be read as one of the first century.
    civil::Date::strptime("%Y-%m-%d", text.replace('/', "-")).ok().filter(|date| date.year() >= 1000)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses the text at noon on a Wednesday, in a time zone two hours ahead of UTC.
    fn read(text: &str, direction: Direction) -> Result<String, String> {
        let now = "2026-03-04T12:00:00+02:00[+02:00]".parse().unwrap();
        parse(text, &now, direction).map(|time| time.to_string())
    }

    #[test]
    fn each_way_to_write_a_past_time() {
        for (text, expected) in [
            ("2026-03-01T14:30:00Z", "2026-03-01T14:30:00Z"),
            ("2026-03-01T14:30:00.000123Z", "2026-03-01T14:30:00.000123Z"),
            ("2026-03-01 14:30:00 -05:00", "2026-03-01T19:30:00Z"),
            ("2026-03-01 14:30:00 +0000 UTC", "2026-03-01T14:30:00Z"),
            ("2026-03-01 14:30", "2026-03-01T12:30:00Z"),
            ("2026-03-01T14:30:05", "2026-03-01T12:30:05Z"),
            ("2026/3/1 9:05 UTC", "2026-03-01T09:05:00Z"),
            ("2026-03-01", "2026-02-28T22:00:00Z"),
            ("9:00", "2026-03-04T07:00:00Z"),
            ("09:00:30", "2026-03-04T07:00:30Z"),
            ("14:30", "2026-03-03T12:30:00Z"),
            ("Yesterday at 9:00", "2026-03-03T07:00:00Z"),
            ("last Saturday 14:30", "2026-02-28T12:30:00Z"),
            ("now", "2026-03-04T10:00:00Z"),
            ("10m", "2026-03-04T09:50:00Z"),
            ("-1h30m", "2026-03-04T08:30:00Z"),
            ("30m1h", "2026-03-04T08:30:00Z"),
            ("1.5h", "2026-03-04T08:30:00Z"),
            ("2 days ago", "2026-03-02T10:00:00Z"),
        ] {
            assert_eq!(read(text, Direction::Past).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn a_deadline_lies_ahead() {
        for (text, expected) in
            [("2h", "2026-03-04T12:00:00Z"), ("9:00", "2026-03-05T07:00:00Z"), ("monday", "2026-03-08T22:00:00Z")]
        {
            assert_eq!(read(text, Direction::Future).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for text in ["", "10", "03/01/2026", "26-03-01", "2026-02-30", "25:00", "2026-03-01 14:30 CET", "99999999y"] {
            assert!(read(text, Direction::Past).is_err(), "{text}");
        }
    }
}
