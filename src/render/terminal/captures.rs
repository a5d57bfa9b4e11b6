//! Prints what was read from captures, what was skipped, and what was broken.

use driftlog_replay::Summary;

use super::Screen;
use crate::render::text::count;

/// How many files, and how many problems, are listed. The rest are counted, and JSON has them all.
const MAX_LISTED: usize = 10;

pub fn print(screen: &mut Screen, summary: &Summary) {
    let read = summary.read.iter().take(MAX_LISTED).map(|part| {
        let files = if part.files > 1 { format!(" in {}", count(part.files, "file")) } else { String::new() };
        let last = part.last.whole_seconds();
        let content = if part.is_snapshot {
            format!("{}{files}, as of {last}", count(part.records, "object"))
        } else {
            format!("{}{files}, from {} to {last}", count(part.records, "event"), part.first.whole_seconds())
        };
        format!("{} ({}): {content} (time from {})", part.path, part.format, part.time_from)
    });
    screen.fields("Read", read);
    if summary.read.len() > MAX_LISTED {
        screen.field("", format_args!("and {} more", summary.read.len() - MAX_LISTED));
    }

    let skipped = summary.skipped.iter();
    screen
        .fields("Skipped", skipped.map(|(reason, skip)| format!("{reason}: {}, such as {}", skip.count, skip.example)));
    if summary.problem_count > 0 {
        let places = count(summary.problem_count, "place");
        screen.field("Broken", format_args!("{places} could not be read, so objects may be missing; see the warnings"));
    }
    if !summary.missing.is_empty() {
        screen.field("Missing", "some of what was asked for is not in the captures; see the warnings");
    }
}

/// Returns one warning for each part of the captures that is broken or missing.
pub fn problems(summary: &Summary) -> Vec<String> {
    let mut lines: Vec<String> = summary.problems.iter().take(MAX_LISTED).map(ToString::to_string).collect();
    let unlisted = summary.problem_count - lines.len() as u64;
    if unlisted > 0 {
        lines.push(format!("{} could not be read", count(unlisted, "more place")));
    }
    lines.extend(summary.missing.iter().map(ToString::to_string));
    lines
}
