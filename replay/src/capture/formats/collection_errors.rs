//! Parses a support bundle's `*-errors.json` files, which say what the bundle could not collect.

use std::collections::BTreeMap;
use std::io::Read;

use driftlog_engine::{KnownKind, Redactor, Scope};
use serde::Deserialize;

use crate::decode_text;

const MAX_FILE_BYTES: u64 = 16 << 20;
/// How many namespaces or definitions a warning names before it only counts the rest.
const MAX_NAMED: usize = 5;

pub(crate) struct CollectionErrors {
    /// The scopes of well-known kinds that could not be listed, each with the server's error message.
    pub scopes: BTreeMap<Scope, String>,
    /// One sentence that sums up the file.
    pub warning: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Errors {
    /// The error for each target, which is a namespace or the name of a CustomResourceDefinition.
    ByTarget(BTreeMap<String, String>),
    Plain(Option<Vec<String>>),
}

/// What an errors file is about: `pods` for `cluster-resources/pods-errors.json`. `None` for any other file.
pub(crate) fn subject(path: &str) -> Option<&str> {
    let (above, subject) = path.strip_suffix("-errors.json")?.rsplit_once("cluster-resources/")?;
    (above.is_empty() || above.ends_with('/')).then_some(subject)
}

/// Returns `None` if the file lists no error.
pub(crate) fn parse(subject: &str, content: &mut dyn Read, redactor: &Redactor) -> Option<CollectionErrors> {
    let (resource, target_in_path) = subject.split_once('/').unwrap_or((subject, ""));
    let mut json = Vec::new();
    let is_read = decode_text(content).take(MAX_FILE_BYTES).read_to_end(&mut json).is_ok();
    let errors: Vec<(String, String)> = match serde_json::from_slice(&json) {
        Ok(Errors::ByTarget(errors)) => errors.into_iter().collect(),
        Ok(Errors::Plain(errors)) => errors.into_iter().flatten().map(|error| (target_in_path.into(), error)).collect(),
        Err(_) if is_read && json.trim_ascii().is_empty() => Vec::new(),
        Err(_) => vec![(target_in_path.into(), "its error file cannot be read".into())],
    };
    let (_, first_error) = errors.first()?;

    let mut targets: Vec<&str> =
        errors.iter().map(|(target, _)| &**target).filter(|target| !target.is_empty()).collect();
    targets.dedup();
    let named = match targets.len() {
        0 => String::new(),
        1..=MAX_NAMED => format!(" ({})", targets.join(", ")),
        all => format!(" ({} and {} more)", targets[..MAX_NAMED].join(", "), all - MAX_NAMED),
    };
    let warning = format!("the bundle could not collect {resource}{named}: {}", redactor.error(first_error));
    let scopes = errors.iter().filter_map(|(target, error)| Some((scope(resource, target)?, redactor.error(error))));
    Some(CollectionErrors { scopes: scopes.collect(), warning })
}

fn scope(resource: &str, target: &str) -> Option<Scope> {
    if resource == "custom-resources" {
        let (plural, group) = target.split_once('.')?;
        return Some(Scope::new(KnownKind::for_file_name(plural, Some(group))?.kind.clone(), None));
    }
    // Errors in deeper folders are about containers' logs. They do not mean that the Pods could not be listed.
    let known = KnownKind::for_file_name(resource, None).filter(|_| !target.contains('/'))?;
    Some(Scope::new(known.kind.clone(), Some(target).filter(|target| known.is_namespaced && !target.is_empty())))
}
