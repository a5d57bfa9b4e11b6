//! Times as people type them.

use driftlog_engine::Time;
use jiff::civil::{self, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};

pub fn now() -> Time {
    Time::from_micros(Timestamp::now().as_microsecond())
}

/// A bare duration, time of day or weekday means the latest one before now.
pub fn past(text: &str) -> Result<Time, String> {
    parse(text, &Zoned::now(), Direction::Past)
}

/// A bare duration, time of day or weekday means the first one after now.
pub fn future(text: &str) -> Result<Time, String> {
    parse(text, &Zoned::now(), Direction::Future)
}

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
    let moment = with_offset(text).or_else(|| relative(text, &now, direction)).or_else(|| local(text, &now, direction));
    let advice = "write it like 2026-03-01T14:30:00Z, \"2026-03-01 14:30\", \"yesterday 9:00\", 10m or \"2h ago\"";
    moment.map(|moment| Time::from_micros(moment.as_microsecond())).ok_or(format!("that is not a time; {advice}"))
}

fn with_offset(text: &str) -> Option<Timestamp> {
    let joined = |(moment, offset): (&str, &str)| format!("{moment}{offset}").parse().ok();
    text.parse().ok().or_else(|| text.rsplit_once(' ').and_then(joined))
}

fn relative(text: &str, now: &Zoned, direction: Direction) -> Option<Timestamp> {
    if text == "now" {
        return Some(now.timestamp());
    }
    let span: jiff::Span = text.strip_prefix("in ").unwrap_or(text).parse().ok()?;
    let is_ahead = text.starts_with("in ") || text.starts_with('+') || direction == Direction::Future;
    let signed = if span.is_negative() || is_ahead { span } else { span.negate() };
    now.checked_add(signed).ok().map(|moment| moment.timestamp())
}

fn local(text: &str, now: &Zoned, direction: Direction) -> Option<Timestamp> {
    let at = |moment: civil::DateTime| moment.to_zoned(now.time_zone().clone()).ok().map(|zoned| zoned.timestamp());
    if let Some(time) = time_of_day(text) {
        let today = at(now.date().to_datetime(time))?;
        let is_on_its_side = (today <= now.timestamp()) == (direction == Direction::Past);
        let neighbour = now.date().checked_add(jiff::Span::new().days(direction as i64)).ok()?;
        return if is_on_its_side { Some(today) } else { at(neighbour.to_datetime(time)) };
    }
    let timed = text.rsplit_once([' ', 't']).and_then(|(day, time)| Some((day.trim(), time_of_day(time)?)));
    let (day, time) = timed.unwrap_or((text, civil::Time::midnight()));
    at(date(day.strip_suffix(" at").unwrap_or(day), now.date(), direction)?.to_datetime(time))
}

fn time_of_day(text: &str) -> Option<civil::Time> {
    ["%H:%M:%S%.f", "%H:%M"].iter().find_map(|format| civil::Time::strptime(format, text).ok())
}

fn date(text: &str, today: civil::Date, direction: Direction) -> Option<civil::Date> {
    let (name, direction) = match text.split_once(' ') {
        Some(("last", name)) => (name, Direction::Past),
        Some(("next", name)) => (name, Direction::Future),
        _ => (text, direction),
    };
    let is_named = |day: &Weekday| name.len() >= 3 && format!("{day:?}").to_lowercase().starts_with(name);
    match (text, Weekday::Monday.cycle_forward().take(7).find(is_named)) {
        ("today", _) => Some(today),
        ("yesterday", _) => today.yesterday().ok(),
        ("tomorrow", _) => today.tomorrow().ok(),
        (_, Some(weekday)) => today.nth_weekday(direction as i32, weekday).ok(),
        // A year of two digits would be read as the first century.
        _ => civil::Date::strptime("%Y-%m-%d", text.replace('/', "-")).ok().filter(|date| date.year() >= 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Wednesday, two hours ahead of UTC.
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
            ("14:30", "2026-03-03T12:30:00Z"),
            ("Yesterday at 9:00", "2026-03-03T07:00:00Z"),
            ("last Saturday 14:30", "2026-02-28T12:30:00Z"),
            ("now", "2026-03-04T10:00:00Z"),
            ("10m", "2026-03-04T09:50:00Z"),
            ("-1h30m", "2026-03-04T08:30:00Z"),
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
