//! Reads and prints the names of kinds and objects as kubectl does.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use driftlog_engine::{Kind, KindName, State};

/// A recorded kind is suggested for a misspelt one if their Jaro-Winkler similarity is above this.
const MIN_SIMILARITY: f64 = 0.8;

/// Splits the arguments `KIND NAME` or `KIND/NAME` into the kind and the name.
pub fn split<'a>(kind: &'a str, name: Option<&'a str>) -> Result<(&'a str, Option<&'a str>)> {
    match (kind.split_once('/'), name) {
        (Some(_), Some(name)) => bail!("{kind} names an object already, so {name:?} is one name too many"),
        (Some((kind, name)), None) => Ok((kind, Some(name))),
        (None, name) => Ok((kind, name)),
    }
}

/// Returns the full name of a kind's resource, such as `deployments.apps`.
pub fn resource(kind: &Kind) -> String {
    with_group(kind.plural(), kind)
}

/// Returns what kubectl prints before an object's name, such as `deployment.apps`.
pub fn singular(kind: &Kind) -> String {
    with_group(kind.name.to_lowercase(), kind)
}

fn with_group(name: String, kind: &Kind) -> String {
    if kind.group.is_empty() { name } else { format!("{name}.{}", kind.group) }
}

/// Returns the one kind that a name such as `deploy` means, among the well-known kinds and those in the state.
pub fn resolve(name: &KindName, state: &State) -> Result<Kind> {
    let watched = state.ledger().coverage().map(|(scope, _)| &scope.kind);
    let recorded: BTreeSet<&Kind> = state.objects().map(|version| &version.object.key().kind).chain(watched).collect();
    match name.resolve(recorded.iter().copied()).as_slice() {
        [kind] => Ok(kind.clone()),
        [] => {
            let similarity = |kind: &Kind| strsim::jaro_winkler(&kind.plural(), &name.to_string());
            let hint = match recorded.into_iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b))) {
                Some(nearest) if similarity(nearest) > MIN_SIMILARITY => {
                    format!("; did you mean {}?", resource(nearest))
                }
                _ => String::new(),
            };
            bail!("no kind called \"{name}\" was recorded{hint}")
        }
        several => bail!("\"{name}\" could mean {}", Vec::from_iter(several.iter().map(resource)).join(" or ")),
    }
}
