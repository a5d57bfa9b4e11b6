//! The `watch` and `namespaces` settings, which choose what is recorded.

use std::collections::{BTreeMap, BTreeSet};

use super::left_out::{self, LeftOut};
use crate::{Kind, KindName, KnownKind, Settings, needs};

/// A `watch` list, sorted into names such as `pods`, patterns such as `*.cert-manager.io`, and exclusions such as
/// `!events`. A name wins over an exclusion, and an exclusion over a pattern, whatever their order.
///
/// ```
/// use driftlog_engine::{Kind, WatchList};
///
/// let list = WatchList::new(&["*".into(), "!*.example.com".into()]);
/// assert!(list.matches(&Kind::of("v1", "ConfigMap"), "configmaps"));
/// assert!(!list.matches(&Kind::of("example.com/v1", "Widget"), "widgets"));
/// assert!(!list.matches(&Kind::of("v1", "Secret"), "secrets"));
/// ```
#[derive(Debug, Clone, Default)]
pub struct WatchList {
    names: Vec<String>,
    patterns: Vec<String>,
    /// Names and patterns, without their `!`.
    exclusions: Vec<String>,
}

impl WatchList {
    /// Sorts the entries of a list. One that has nothing but exclusions takes them from `*`.
    pub fn new(entries: &[String]) -> WatchList {
        let mut list = WatchList::default();
        for entry in entries {
            match entry.strip_prefix('!') {
                Some(excluded) => list.exclusions.push(excluded.to_lowercase()),
                None if entry.starts_with('*') => list.patterns.push(entry.to_lowercase()),
                None => list.names.push(entry.clone()),
            }
        }
        if !entries.is_empty() && list.exclusions.len() == entries.len() {
            list.patterns.push("*".into());
        }
        list
    }

    /// The resources that are named one by one, as for `kubectl get`.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The entries `*` and `*.GROUP`.
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// The exclusions, without their `!`.
    pub fn exclusions(&self) -> &[String] {
        &self.exclusions
    }

    /// Whether a pattern selects this resource, and neither an exclusion nor [`LeftOut`] takes it away.
    pub fn matches(&self, kind: &Kind, plural: &str) -> bool {
        self.covers_group(&kind.group)
            && self.exclusion_of(kind, plural).is_none()
            && LeftOut::of(&kind.group, plural).is_none()
    }

    /// Whether a pattern selects this API group, and the group is not left out as a whole.
    pub fn covers_group(&self, group: &str) -> bool {
        let has_group = |pattern: &String| pattern_has_group(pattern, group);
        self.patterns.iter().any(has_group) && !self.exclusions.iter().any(has_group) && !left_out::has_group(group)
    }

    /// The exclusion that applies to this resource, if any does.
    pub fn exclusion_of(&self, kind: &Kind, plural: &str) -> Option<&str> {
        let applies =
            |excluded: &&String| pattern_has_group(excluded, &kind.group) || is_name_of(excluded, kind, plural);
        self.exclusions.iter().find(applies).map(String::as_str)
    }
}

/// `*.cert-manager.io` has the groups `cert-manager.io` and `acme.cert-manager.io`. A name has no group.
pub(super) fn pattern_has_group(pattern: &str, group: &str) -> bool {
    let Some(suffix) = pattern.strip_prefix('*') else { return false };
    group.ends_with(suffix) || suffix.strip_prefix('.') == Some(group)
}

fn is_name_of(name: &str, kind: &Kind, plural: &str) -> bool {
    // As in kubectl, `services` means the built-in kind and not also Knative's.
    if let Some(known) = KnownKind::named(name).filter(|known| known.kind.is_built_in()) {
        return known.kind == *kind;
    }
    KindName::new(name).fits(kind) || name == plural || name.split_once('.') == Some((plural, &kind.group))
}

/// What is wrong with one entry of a `watch` list.
pub(super) fn mistake_in(entry: &str, entries: &[String]) -> Option<&'static str> {
    let excluded = entry.strip_prefix('!');
    let selector = excluded.unwrap_or(entry);
    let is_group = |group: &str| group.split('.').all(|label| is_dns_label(&label.to_lowercase()));
    match selector {
        "" => Some("an entry is empty; write an exclusion in quotes, as in \"!events\""),
        "*" if excluded.is_some() => Some("write `watch: []` to record only what the rules read"),
        "*" => None,
        _ if selector.contains('!') => Some("an exclusion has one `!`, at its start"),
        _ if selector.contains('*') && !selector.strip_prefix("*.").is_some_and(is_group) => {
            Some("a pattern is `*` or `*.GROUP`, such as `*.cert-manager.io`")
        }
        _ if excluded.is_some() && entries.iter().any(|other| other.eq_ignore_ascii_case(selector)) => {
            Some("it is both listed and excluded")
        }
        _ => None,
    }
}

pub(super) fn is_dns_label(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && text.trim_matches('-') == text
}

impl Settings {
    /// The filters under which a daemon with these settings records, as phrases such as `only the namespace shop` or
    /// `not *.example.com`. There are none by default.
    pub fn recording_limits(&self) -> Vec<String> {
        let mut limits = Vec::new();
        match self.namespaces.as_slice() {
            [] => {}
            [only] => limits.push(format!("only the namespace {only}")),
            [others @ .., last] => limits.push(format!("only the namespaces {} and {last}", others.join(", "))),
        }
        let list = WatchList::new(&self.watch);
        if !list.patterns.iter().any(|pattern| pattern == "*") {
            limits.push("only the kinds in the `watch` setting".into());
        }
        if !list.exclusions.is_empty() {
            limits.push(format!("not {}", list.exclusions.join(" or ")));
        }
        limits
    }

    /// A warning for each exclusion that covers kinds which the rules read. Those are recorded all the same.
    pub fn overridden_exclusions(&self) -> Vec<String> {
        let list = WatchList::new(&self.watch);
        let mut kinds_by_exclusion = BTreeMap::<&str, BTreeSet<String>>::new();
        for need in needs(self).filter(|need| need.namespace.is_none()) {
            if let Some(excluded) = list.exclusion_of(&need.kind, &need.kind.plural()) {
                kinds_by_exclusion.entry(excluded).or_default().insert(need.kind.to_string());
            }
        }
        let warnings = kinds_by_exclusion.into_iter().map(|(excluded, kinds)| {
            let kinds = Vec::from_iter(kinds).join(", ");
            format!("`!{excluded}` in `watch` does not apply to what the rules read, which is still recorded: {kinds}")
        });
        warnings.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RESOURCES: [(&str, &str, &str); 9] = [
        ("v1", "Service", "services"),
        ("v1", "Secret", "secrets"),
        ("serving.knative.dev/v1", "Service", "services"),
        ("cert-manager.io/v1", "Issuer", "issuers"),
        ("acme.cert-manager.io/v1", "Order", "orders"),
        ("not-cert-manager.io/v1", "Mouse", "mice"),
        ("events.k8s.io/v1", "Event", "events"),
        ("custom.metrics.k8s.io/v1", "MetricValue", "values"),
        ("oauth.openshift.io/v1", "OAuthAccessToken", "oauthaccesstokens"),
    ];

    fn matched(entries: &str) -> String {
        let list = WatchList::new(&Vec::from_iter(entries.split_whitespace().map(String::from)));
        let resources = RESOURCES.iter().map(|(version, name, plural)| (Kind::of(version, name), plural));
        let matched = resources.filter(|(kind, plural)| list.matches(kind, plural));
        Vec::from_iter(matched.map(|(kind, _)| kind.to_string())).join(" ")
    }

    #[test]
    fn a_pattern_selects_a_group_with_its_subgroups_and_never_credentials_or_noise() {
        let cert_manager = "Issuer.cert-manager.io Order.acme.cert-manager.io";
        assert_eq!(
            matched("*"),
            format!("Service Service.serving.knative.dev {cert_manager} Mouse.not-cert-manager.io")
        );
        assert_eq!(matched("*.Cert-Manager.io"), cert_manager);
        assert_eq!(matched("*.k8s.io *.oauth.openshift.io secrets"), "");
        assert_eq!(matched(""), "");
    }

    #[test]
    fn an_exclusion_takes_a_name_or_a_pattern() {
        assert_eq!(matched("!svc !*.io"), "Service.serving.knative.dev");
        assert_eq!(matched("!mice * !services.serving.knative.dev !Order !issuers.cert-manager"), "Service");
    }

    #[test]
    fn the_limits_are_plain_phrases() {
        let limits = |yaml| serde_saphyr::from_str::<Settings>(yaml).unwrap().recording_limits().join("; ");
        assert_eq!(limits("{}"), "");
        assert_eq!(limits("watch: ['*', secrets]"), "");
        assert_eq!(limits("watch: ['!*.foo.io', '!leases']"), "not *.foo.io or leases");
        assert_eq!(
            limits("{watch: [pods], namespaces: [a, b, c]}"),
            "only the namespaces a, b and c; only the kinds in the `watch` setting"
        );
    }
}
