//! Finds the password or token in front of a URL's host. [`super::assignments`] searches the URL's query.

use std::ops::Range;

use crate::redact::values::{is_placeholder, looks_generated};

pub(super) fn find(text: &str, ranges: &mut Vec<Range<usize>>) {
    let mut starts = text.match_indices("://").map(|(at, separator)| at + separator.len()).peekable();
    while let Some(start) = starts.next() {
        let rest = &text[start..starts.peek().copied().unwrap_or(text.len())];
        let url = rest.split(|c: char| c.is_whitespace() || c == '"').next().unwrap_or_default();
        let Some(user_info) = user_info(url) else { continue };
        let (user, password) = user_info.split_once(':').unwrap_or((user_info, ""));
        if user.contains(['/', '?', '[']) || starts_with_port(password) {
            continue;
        }
        // Git hosts and Sentry take a token in place of the user. Azure Storage puts a container's name there.
        let is_token = matches!(password, "" | "x-oauth-basic") && user.len() >= 16 && looks_generated(user);
        if is_token {
            ranges.push(start..start + user.len());
        } else if !password.is_empty() && !is_placeholder(password) {
            ranges.push(start + user.len() + 1..start + user_info.len());
        }
    }
}

/// The part of a URL before its host. People leave `/`, `?` and `@` unescaped in passwords, so this reaches to the last
/// `@` that a host could follow.
fn user_info(url: &str) -> Option<&str> {
    let first = url.find('@')?;
    let query = url[first..].find('?').map(|at| first + at).filter(|at| url[*at..].contains('='));
    let starts_host = |at: &usize| *at == first || !url[..*at].ends_with('/') && !url[*at..].starts_with("@sha256:");
    let last = url[..query.unwrap_or(url.len())].rmatch_indices('@').map(|(at, _)| at).find(starts_host)?;
    Some(&url[..last])
}

/// Whether the text after a colon is a port and not a password, as in `registry:5000/app@sha256:…`.
fn starts_with_port(after_colon: &str) -> bool {
    let digits = after_colon.bytes().take_while(u8::is_ascii_digit).count();
    (1..=5).contains(&digits) && after_colon[digits..].starts_with(['/', '?', ',', ';', '\'', '\\'])
}
