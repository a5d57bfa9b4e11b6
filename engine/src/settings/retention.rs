//! The `retention` section of the configuration.

use serde::{Deserialize, Serialize};

use crate::{Size, Span};

/// How much history the store keeps. The methods return each limit with its default filled in.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Retention {
    /// The configured value of [`Retention::age`].
    pub max_age: Option<Span>,
    /// The configured value of [`Retention::size`].
    pub max_size: Option<Size>,
    /// The configured value of [`Retention::audit_age`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit_max_age: Option<Span>,
    /// The configured value of [`Retention::percent_for_one_kind`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind_percent: Option<u32>,
    /// The configured value of [`Retention::coalescing_interval`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coalesce: Option<Span>,
}

impl Retention {
    /// How long every event is kept. The default is 14 days.
    pub fn age(&self) -> Span {
        self.max_age.unwrap_or(Span::days(14))
    }

    /// The size limit of the whole store, which takes precedence over both ages. The default is 2Gi.
    pub fn size(&self) -> Size {
        self.max_size.unwrap_or(Size(2 << 30))
    }

    /// How long decisions and their evidence are kept. The default is 365 days, and it is never less than `age`.
    pub fn audit_age(&self) -> Span {
        self.audit_max_age.unwrap_or(Span::days(365)).max(self.age())
    }

    /// The share of `size` that one kind may write in `age` before its busiest objects are coalesced. The default is 25.
    pub fn percent_for_one_kind(&self) -> u32 {
        self.kind_percent.unwrap_or(25)
    }

    /// How long the newest version of a coalesced object may wait. The default is a minute, and zero turns coalescing off.
    pub fn coalescing_interval(&self) -> Span {
        self.coalesce.unwrap_or(Span::minutes(1))
    }
}
