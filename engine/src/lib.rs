//! The pure core of driftlog. It has no I/O, no clock and no randomness, so the same inputs always give
//! the same decisions.
//!
//! ```text
//! Batch of inputs ─▶ State ─▶ rules (through a Reader that notes what they read) ─▶ findings and remedies
//!                                                                 guardrails ─▶ Decisions (reads, writes)
//! ```
//!
//! [`Engine::step`] runs the rules. [`State::apply`] folds a recorded [`Entry`] without them, which is how a
//! store is recovered.

mod deprecated;
mod guardrails;
mod object;
mod reads;
mod record;
mod redact;
mod rules;
mod settings;
mod state;
mod step;
mod time;
mod views;

#[allow(unused_imports)]
pub use deprecated::*;
pub use object::*;
pub use record::*;
pub use redact::{Redaction, Redactor, comparable, is_redacted_anew};
pub use rules::*;
pub use settings::*;
pub use state::{Coverage, Ledger, Pause, WatchPosition, State, Version, WatchStatus};
pub use step::*;
pub use time::{Span, Time, parse_duration};
pub use views::*;

/// A string that is cheap to clone, for names.
pub type Name = smol_str::SmolStr;

/// At most so many characters, and an ellipsis if there were more.
pub fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// Text that does not spell the value that was expected. The message says what would.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(String);

/// Implements serde for a type through its `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str($crate::TextVisitor(std::marker::PhantomData))
            }
        }
    };
}
pub(crate) use serde_as_text;

/// Parses inside the visitor, so that a format can attach the value's position to the error.
struct TextVisitor<T>(std::marker::PhantomData<T>);

impl<T: std::str::FromStr<Err = ParseError>> serde::de::Visitor<'_> for TextVisitor<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}
