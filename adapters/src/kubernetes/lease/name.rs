//! The namespace and name of the Lease, as `--lease` takes them.

use std::fmt;
use std::str::FromStr;

/// Which Lease the daemons of a cluster compete for. Its text form is `NAMESPACE/NAME`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LeaseName {
    /// The namespace, which must exist already.
    pub namespace: String,
    /// The name of the Lease object, which the first daemon creates.
    pub name: String,
}

impl Default for LeaseName {
    /// `kube-system/driftlog`.
    fn default() -> LeaseName {
        LeaseName { namespace: "kube-system".into(), name: "driftlog".into() }
    }
}

impl FromStr for LeaseName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<LeaseName, Self::Err> {
        match text.split_once('/') {
            Some((namespace, name)) if is_valid(namespace) && is_valid(name) => {
                Ok(LeaseName { namespace: namespace.into(), name: name.into() })
            }
            _ => Err("write it as NAMESPACE/NAME"),
        }
    }
}

impl fmt::Display for LeaseName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.namespace, self.name)
    }
}

fn is_valid(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
}
