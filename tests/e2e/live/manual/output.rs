//! Compares the output that a page shows with what a command printed.

use std::sync::LazyLock;

use regex::Regex;

/// On its own line it stands for any number of lines, and at the end of a line for the rest of that line.
const ELLIPSIS: &str = "...";

/// The head of a log, or the id of a finding or a write, or the hash in a redaction mark.
const ID: &str = r"\b\d+:[0-9a-f]{64}\b|\b[0-9a-f]{12,16}\b";

static IDS: LazyLock<Regex> = LazyLock::new(|| Regex::new(ID).unwrap());

/// All that differs from one run to the next.
static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"(\d{4}-\d\d-\d\dT)?\d\d:\d\d:\d\d(\.\d+)?Z?";
    let duration = r"\b(\d+[smhd])+\b";
    let port = r"127\.0\.0\.1[:_]\d+";
    let release = r"driftlog \d+\.\d+\.\d+";
    let pod_suffix = r"-[0-9a-z]{8,10}-[0-9a-z]{5}\b";
    Regex::new(&[ID, time, duration, port, release, pod_suffix].join("|")).unwrap()
});

/// An id as the page shows it, and the id that was printed in its place.
#[derive(Debug, PartialEq)]
pub struct Replacement {
    pub shown: String,
    pub printed: String,
}

/// Returns the ids of the shown lines with their printed counterparts, or `None` if the output is not as shown.
pub fn compare(shown: &[String], printed: &[&str]) -> Option<Vec<Replacement>> {
    let Some((line, later_lines)) = shown.split_first() else {
        return printed.is_empty().then(Vec::new);
    };
    if line == ELLIPSIS {
        return (0..=printed.len()).find_map(|skipped| compare(later_lines, &printed[skipped..]));
    }

    let (printed_line, later_printed) = printed.split_first()?;
    let is_same = match line.strip_suffix(ELLIPSIS) {
        Some(start) => normalize(printed_line).starts_with(&normalize(start)),
        None => normalize(printed_line) == normalize(line),
    };
    if !is_same {
        return None;
    }

    let mut replacements = compare(later_lines, later_printed)?;
    for (shown, printed) in IDS.find_iter(line).zip(IDS.find_iter(printed_line)) {
        replacements.push(Replacement { shown: shown.as_str().into(), printed: printed.as_str().into() });
    }
    Some(replacements)
}

/// Blanks out what varies. Spacing varies too, because a table's columns are as wide as their contents.
fn normalize(line: &str) -> String {
    Vec::from_iter(VARYING.replace_all(line, "*").split_whitespace()).join(" ")
}

#[test]
fn only_what_varies_or_is_left_out_may_differ() {
    let shown = ["7e22371c4944  open  5s  since 09:21:00", "...", "Advice: scale ..."].map(String::from);
    let first = "c402182a0169 open 1m2s since 10:00:07";

    let id = Replacement { shown: "7e22371c4944".into(), printed: "c402182a0169".into() };
    assert_eq!(compare(&shown, &[first, "one", "two", "Advice: scale it back"]), Some(vec![id]));

    assert_eq!(compare(&shown, &[&first.replace("open", "resolved"), "Advice: scale it back"]), None);
    assert_eq!(compare(&shown, &[first, "Advice: delete it"]), None);
    assert_eq!(compare(&shown, &[first, "Advice: scale it back", "a line that the page lacks"]), None);
    assert_eq!(compare(&shown, &[first]), None);
}
