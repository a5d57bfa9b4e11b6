//! Helpers for the messages of findings.

/// A message must stay readable when it is about hundreds of objects.
const MAX_JOINED: usize = 50;

/// Joins the first 50 items, and says how many more there are: `a, b, …, and 3 more`.
pub(crate) fn join_limited<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(MAX_JOINED).map(|item| item.to_string()).collect();
    let more = items.count();
    if more > 0 {
        shown.push(format!("and {more} more"));
    }
    shown.join(separator)
}

/// A number with its noun: `1 node`, `2 nodes`.
pub(crate) fn count_of(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
