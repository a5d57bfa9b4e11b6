//! Which objects a reader rebuilds.

use std::sync::Arc;

use driftlog_engine::{Kind, Name};

use crate::wire::{Key, fingerprint};

#[derive(Clone)]
pub(crate) struct Filter {
    pub kinds: Arc<dyn Fn(&Kind) -> bool + Send + Sync>,
    pub named: Option<Named>,
}

/// The objects of one name: in this namespace or in none, or in any if there is no `namespace`.
#[derive(Clone)]
pub(crate) struct Named {
    pub namespace: Option<Name>,
    pub name: Name,
}

impl Filter {
    pub fn kinds(wanted: impl Fn(&Kind) -> bool + Send + Sync + 'static) -> Filter {
        Filter { kinds: Arc::new(wanted), named: None }
    }

    pub fn everything() -> Filter {
        Filter::kinds(|_| true)
    }

    pub fn nothing() -> Filter {
        Filter::kinds(|_| false)
    }
}

impl Named {
    pub fn fits(&self, key: &Key) -> bool {
        key.name == self.name && (key.namespace.is_empty() || self.namespace.iter().all(|own| *own == key.namespace))
    }

    /// A segment's index has one of these if it has an event about such an object.
    pub fn fingerprints(&self) -> [u32; 2] {
        let namespace = self.namespace.as_deref();
        [namespace, namespace.map(|_| "")].map(|namespace| fingerprint(namespace, &self.name))
    }
}
