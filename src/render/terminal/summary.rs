//! What was read of captures, and what the rules could not see.

use driftlog_engine::Skipped;
use driftlog_replay::Summary;

use super::{Screen, count};

/// More than this many lines of one sort are counted rather than listed. JSON has them all.
const MOST_LISTED: usize = 10;

pub fn print(screen: &mut Screen, summary: &Summary) {
    for (index, part) in summary.read.iter().take(MOST_LISTED).enumerate() {
        let files = if part.files > 1 { format!(" in {}", count(part.files, "file")) } else { String::new() };
        let (first, last) = (part.first.whole_seconds(), part.last.whole_seconds());
        let content = if part.is_snapshot {
            format!("{}{files}, as of {last}", count(part.records, "object"))
        } else {
            format!("{}{files}, from {first} to {last}", count(part.records, "event"))
        };
        let text = format!("{} ({}): {content} (time from {})", part.path, part.format, part.time_from);
        screen.field(if index == 0 { "Read" } else { "" }, text);
    }
    if summary.read.len() > MOST_LISTED {
        screen.field("", format_args!("and {} more", summary.read.len() - MOST_LISTED));
    }
    for (index, (reason, skip)) in summary.skipped.iter().enumerate() {
        let text = format!("{reason}: {}, such as {}", skip.count, skip.example);
        screen.field(if index == 0 { "Skipped" } else { "" }, text);
    }
    if summary.problem_count > 0 {
        let places = count(summary.problem_count, "place");
        screen.field("Broken", format_args!("{places} could not be read, so objects may be missing; see the warnings"));
    }
    if !summary.missing.is_empty() {
        screen.field("Missing", "some of what was asked for is not in the captures; see the warnings");
    }
}

pub fn problems(summary: &Summary) -> Vec<String> {
    let mut lines: Vec<String> = summary.problems.iter().take(MOST_LISTED).map(ToString::to_string).collect();
    let unlisted = summary.problem_count - lines.len() as u64;
    if unlisted > 0 {
        lines.push(format!("{} could not be read", count(unlisted, "more place")));
    }
    lines.extend(summary.missing.iter().map(ToString::to_string));
    lines
}

pub fn print_lacking(screen: &mut Screen, skipped: &[Skipped]) {
    for (index, skipped) in skipped.iter().enumerate() {
        let text = format!("{} lacks {}", skipped.rule, skipped.needs.join(", "));
        screen.field(if index == 0 { "Blind spots" } else { "" }, text);
    }
}
