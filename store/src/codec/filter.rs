//! Which objects a decoder rebuilds from their deltas.

use std::sync::Arc;

use driftlog_engine::{Kind, Name};

use super::fingerprint::fingerprint;
use super::record::Key;

#[derive(Clone)]
pub(crate) struct Filter {
    pub kinds: Arc<dyn Fn(&Kind) -> bool + Send + Sync>,
    pub name: Option<NameFilter>,
}

/// Selects the objects of one name that are in `namespace` or are cluster-scoped. `None` selects every namespace.
#[derive(Clone)]
pub(crate) struct NameFilter {
    pub namespace: Option<Name>,
    pub name: Name,
}

impl Filter {
    pub fn kinds(wanted: impl Fn(&Kind) -> bool + Send + Sync + 'static) -> Filter {
        Filter { kinds: Arc::new(wanted), name: None }
    }

    pub fn everything() -> Filter {
        Filter::kinds(|_| true)
    }

    pub fn nothing() -> Filter {
        Filter::kinds(|_| false)
    }
}

impl NameFilter {
    pub fn matches(&self, key: &Key) -> bool {
        key.name == self.name
            && (key.namespace.is_empty() || self.namespace.as_ref().is_none_or(|wanted| *wanted == key.namespace))
    }

    /// If a segment has an event about a matching object, its index has at least one of these fingerprints.
    pub fn fingerprints(&self) -> [u32; 2] {
        match &self.namespace {
            Some(namespace) => [fingerprint(Some(namespace), &self.name), fingerprint(Some(""), &self.name)],
            None => [fingerprint(None, &self.name); 2],
        }
    }
}
