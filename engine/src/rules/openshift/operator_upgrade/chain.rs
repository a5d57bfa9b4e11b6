//! Finds all the CSVs of one operator, by following `spec.replaces` from its Subscription's CSV.
//!
//! Each CSV replaces the one before. OLM removes the old ones only when the newest has succeeded, so a release that
//! ships during a stuck upgrade makes a chain of three.

use super::{original_named, subscription_of};
use crate::reads::{Reader, Typed};
use crate::rules::openshift::kinds::olm::{Csv, Subscription};

/// The Subscription's CSV and those that it replaces, newest first. A loop of `replaces` ends the chain.
pub(super) fn chain_of<'a>(reader: &Reader<'a>, subscription: Typed<Subscription>) -> Vec<Typed<'a, Csv>> {
    let named = |name: &str| original_named(reader, subscription.namespace(), name);
    let mut next = named(&subscription.status.current_csv).or_else(|| named(&subscription.status.installed_csv));
    let mut chain: Vec<Typed<Csv>> = Vec::new();
    while let Some(csv) = next.filter(|csv| chain.iter().all(|newer| newer.name() != csv.name())) {
        chain.push(csv);
        next = named(&csv.spec.replaces);
    }
    chain
}

/// The Subscription whose chain has this CSV.
pub(super) fn subscription_of_chain<'a>(reader: &Reader<'a>, csv: Typed<Csv>) -> Option<Typed<'a, Subscription>> {
    let has_it = |found: &Typed<Subscription>| chain_of(reader, *found).iter().any(|link| link.name() == csv.name());
    subscription_of(reader, csv).or_else(|| reader.within::<Subscription>(csv.namespace()).into_iter().find(has_it))
}
