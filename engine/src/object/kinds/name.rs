//! Resolves a kind as a person types it, in the way that kubectl does.

use std::fmt;

use super::{KNOWN_KINDS, Kind};

/// A kind as a person names it to kubectl: `po`, `Pod`, `deployments.apps` or `deployments.v1.apps`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KindName {
    word: String,
    group: Option<String>,
}

impl KindName {
    /// Reads a name. Case is ignored, and so is a version before the group.
    pub fn new(text: &str) -> KindName {
        let text = text.to_lowercase();
        let Some((word, group)) = text.split_once('.') else { return KindName { word: text, group: None } };
        let (first, rest) = group.split_once('.').unwrap_or((group, ""));
        let starts_with_version = first.strip_prefix('v').is_some_and(|number| number.starts_with(char::is_numeric));
        KindName { word: word.into(), group: Some(if starts_with_version { rest } else { group }.into()) }
    }

    /// Whether the name could mean this kind. As in kubectl, a group may be cut short: `configs.imageregistry`.
    pub fn fits(&self, kind: &Kind) -> bool {
        let in_group = |group: &String| kind.group == *group || kind.group.starts_with(&format!("{group}."));
        self.group.as_ref().is_none_or(in_group) && kind.is_called(&self.word)
    }

    /// The kinds among `present` that the name means. More than one result means that the name is ambiguous.
    ///
    /// A built-in kind wins over a custom one of the same name. If no present kind fits, the result is the well-known
    /// kind of that name, if there is one.
    pub fn resolve<'a>(&self, present: impl IntoIterator<Item = &'a Kind>) -> Vec<Kind> {
        let mut fitting: Vec<Kind> = present.into_iter().filter(|kind| self.fits(kind)).cloned().collect();
        fitting.sort();
        fitting.dedup();

        let mut well_known = KNOWN_KINDS.iter().map(|known| &known.kind).filter(|kind| self.fits(kind));
        match (well_known.clone().find(|kind| kind.is_built_in()), well_known.next()) {
            (Some(built_in), _) if fitting.is_empty() || fitting.contains(built_in) => vec![built_in.clone()],
            (_, Some(first)) if fitting.is_empty() => vec![first.clone()],
            _ => fitting,
        }
    }
}

impl fmt::Display for KindName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.group {
            Some(group) => write!(f, "{}.{group}", self.word),
            None => f.write_str(&self.word),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_built_in_kind_wins_over_its_namesake_and_equals_are_ambiguous() {
        let present = [
            Kind::of("longhorn.io/v1", "Node"),
            Kind::of("v1", "Node"),
            Kind::of("samples.operator.openshift.io/v1", "Config"),
            Kind::of("imageregistry.operator.openshift.io/v1", "Config"),
            Kind::of("example.com/v1", "Policy"),
        ];
        let resolve = |name| KindName::new(name).resolve(&present);
        assert_eq!(resolve("nodes"), present[1..2]);
        assert_eq!(resolve("nodes.longhorn.io"), present[..1]);
        assert_eq!(resolve("config").len(), 2);
        assert_eq!(resolve("configs.imageregistry"), present[3..4]);
        assert_eq!(resolve("policies"), present[4..]);
        assert_eq!(resolve("deployments.v1.apps"), [Kind::of("apps/v1", "Deployment")]);
        assert_eq!(resolve("gizmos"), []);
    }
}
