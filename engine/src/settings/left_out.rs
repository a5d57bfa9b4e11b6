//! The resources that no pattern in `watch` selects. Each is recorded if `watch` names it.

use super::watch::pattern_has_group;

/// Some resources that are left out for one reason.
#[derive(Debug)]
#[non_exhaustive]
pub struct LeftOut {
    /// Each is `PLURAL`, `PLURAL.GROUP` or `*.GROUP`.
    pub resources: &'static [&'static str],
    /// Why they are left out.
    pub reason: &'static str,
    /// Whether the right to list them gives away credentials, so that no wildcard in a role may cover them.
    pub has_credentials: bool,
}

const fn credentials(reason: &'static str, resources: &'static [&'static str]) -> LeftOut {
    LeftOut { resources, reason, has_credentials: true }
}

const fn noise(reason: &'static str, resources: &'static [&'static str]) -> LeftOut {
    LeftOut { resources, reason, has_credentials: false }
}

static TABLE: [LeftOut; 7] = [
    credentials("the right to list them is the right to read them", &["secrets"]),
    credentials(
        "they hold login tokens and client secrets, some as their names",
        &[
            "*.oauth.openshift.io",
            "*.dex.coreos.com",
            "tokens.management.cattle.io",
            "clusterregistrationtokens.management.cattle.io",
            "*.ext.cattle.io",
        ],
    ),
    noise(
        "they are measurements, which change all the time",
        &["*.metrics.k8s.io", "apirequestcounts.apiserver.openshift.io"],
    ),
    noise(
        "they are questions to the server, which stores none",
        &[
            "*.authentication.k8s.io",
            "subjectaccessreviews.authorization.k8s.io",
            "localsubjectaccessreviews.authorization.k8s.io",
            "selfsubjectaccessreviews.authorization.k8s.io",
            "selfsubjectrulesreviews.authorization.k8s.io",
        ],
    ),
    noise(
        "they are second names for objects that are recorded",
        &[
            "events.events.k8s.io",
            "projects.project.openshift.io",
            "roles.authorization.openshift.io",
            "rolebindings.authorization.openshift.io",
            "clusterroles.authorization.openshift.io",
            "clusterrolebindings.authorization.openshift.io",
        ],
    ),
    noise("they are deprecated, and EndpointSlices hold the same addresses", &["endpoints"]),
    noise(
        "the server computes them for each request",
        &[
            "componentstatuses",
            "packagemanifests.packages.operators.coreos.com",
            "imagestreamtags.image.openshift.io",
            "imagetags.image.openshift.io",
            "appliedclusterresourcequotas.quota.openshift.io",
        ],
    ),
];

impl LeftOut {
    /// The whole table.
    pub fn all() -> &'static [LeftOut] {
        &TABLE
    }

    /// The row that has this resource, if one does.
    pub fn of(group: &str, plural: &str) -> Option<&'static LeftOut> {
        let is_it = |entry: &&str| pattern_has_group(entry, group) || split(entry) == (plural, group);
        TABLE.iter().find(|row| row.resources.iter().any(is_it))
    }

    /// Whether a role that grants every resource of this API group would give away credentials.
    pub fn has_credentials_in(group: &str) -> bool {
        let mut entries = TABLE.iter().filter(|row| row.has_credentials).flat_map(|row| row.resources);
        entries.any(|entry| pattern_has_group(entry, group) || split(entry).1 == group)
    }
}

/// Whether all of this API group is left out.
pub(super) fn has_group(group: &str) -> bool {
    TABLE.iter().flat_map(|row| row.resources).any(|entry| pattern_has_group(entry, group))
}

fn split(entry: &str) -> (&str, &str) {
    entry.split_once('.').unwrap_or((entry, ""))
}
