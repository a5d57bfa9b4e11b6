//! Finds the useful message in an HTTP client's chain of errors.

use std::io;

/// An error and its causes, outermost first.
pub(crate) fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

/// The message of the innermost cause. The layers above it say only that a service or a client failed.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let root = causes(error).last().unwrap_or(error);
    match root.downcast_ref().map(io::Error::kind) {
        // rustls's own message is meant for programmers, and has a link to its manual.
        Some(io::ErrorKind::UnexpectedEof) => "it closed the connection".into(),
        _ => root.to_string(),
    }
}
