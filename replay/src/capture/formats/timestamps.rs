//! Infers when a capture was taken: from the timestamps in its objects, from a `timestamp` file, or from its name.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use driftlog_engine::{Object, Time};
use regex::bytes::Regex;
use serde_json::value::RawValue;

/// Matches the fields that say when something happened. Expiry dates and deletion deadlines may lie in the future, so
/// it leaves them out.
static PAST_TIME_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let fields = "time|creationTimestamp|(first|last)Timestamp|(started|finished)At|lastUpdated|\
                  (start|started|completion|event|renew|acquire|last[A-Z][A-Za-z]*)Time";
    Regex::new(&format!(r#""(?:{fields})"[ \t]*:[ \t]*"[0-9]{{4}}-[0-9TZ:. +-]{{15,35}}""#))
        .expect("the pattern is a constant")
});

/// The latest time at which the object says that something happened. `data` and `spec` do not count, except for the
/// `spec` of a Lease.
pub(crate) fn latest_in(object: &Object) -> Option<Time> {
    let text = object.text();
    let fields: BTreeMap<String, &RawValue> = serde_json::from_slice(&text).ok()?;
    let is_desired_state = |field: &str| field == "spec" && object.key().kind.name != "Lease" || field == "data";
    let times = fields.iter().filter(|(field, _)| !is_desired_state(field)).flat_map(|(field, value)| {
        // The pattern would miss a key or a time that is written with escapes.
        let unescaped =
            value.get().contains("\\u00").then(|| serde_json::to_value(value).unwrap_or_default().to_string());
        let text = format!("\"{field}\":{}", unescaped.as_deref().unwrap_or(value.get()));
        let in_field = PAST_TIME_FIELD
            .find_iter(text.as_bytes())
            .filter_map(|found| text[found.range()].rsplit('"').nth(1)?.parse().ok());
        in_field.max()
    });
    times.filter(|time| *time > Time::default()).max()
}

/// The last time in a must-gather's `timestamp` file, written as `2021-09-14 14:44:13.399177355 +0000 UTC m=+0.95`.
pub(crate) fn from_timestamp_file(text: &str) -> Option<Time> {
    text.lines().rev().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [date, clock, offset, ..] => format!("{date}T{clock}{offset}").parse().ok(),
        _ => None,
    })
}

/// The time in a name such as `insights-2024-05-01-120000.tar.gz`.
pub(crate) fn from_insights_name(name: &str) -> Option<Time> {
    let digits = name.split_once("insights-")?.1.get(..17)?;
    let civil = jiff::civil::DateTime::strptime("%Y-%m-%d-%H%M%S", digits).ok()?;
    Some(Time::from_micros(jiff::tz::Offset::UTC.to_timestamp(civil).ok()?.as_microsecond()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timestamp_file_counts_by_its_last_line_and_its_zone() {
        let text = "2021-09-14 14:40:00.1 +0000 UTC m=+0.1\n2021-09-14 16:44:13.399177355 +0200 CEST m=+0.95\n\n";
        assert_eq!(from_timestamp_file(text).unwrap().to_string(), "2021-09-14T14:44:13.399177Z");
        assert_eq!(
            from_insights_name("insights-2024-05-01-120000.tar.gz").unwrap().to_string(),
            "2024-05-01T12:00:00Z"
        );
    }

    #[test]
    fn future_dates_are_not_the_time_of_a_capture() {
        let json = br#"{"apiVersion":"a/v1","kind":"A","spec":{"startTime":"2031-01-01T00:00:00Z"},
            "metadata":{"name":"a","creationTimestamp":"2020-01-01T00:00:00Z","deletionTimestamp":"2030-01-01T00:00:00Z"},
            "status":{"notAfter":"2040-01-01T00:00:00Z","conditions":[{"lastTransitionTime":"2021-01-01T00:00:00Z"}]}}"#;
        let object = driftlog_engine::Redactor::new([0; 32]).object(json).unwrap();
        assert_eq!(latest_in(&object).unwrap().to_string(), "2021-01-01T00:00:00Z");
    }
}
