//! What a rule declares that it reads and writes. The watches and the RBAC rules are derived from this.

use super::Parameter;
use crate::object::typed::Projection;
use crate::{Kind, RuleSettings, Scope, Verb};

/// A kind that a rule reads.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Need {
    /// The kind, with its API group.
    pub kind: Kind,
    /// The API version to watch, if the server has it.
    pub version: &'static str,
    /// The one namespace that the rule reads, or `None` for all.
    pub namespace: Option<&'static str>,
    /// The rule is evaluated for each object of this kind.
    pub(crate) is_subject: bool,
    /// The rule looks these objects up by label or by owner.
    pub(crate) by_label: bool,
}

impl Need {
    /// A kind that the rule looks up by name or by namespace.
    pub(crate) const fn of<P: Projection>() -> Need {
        Need { kind: P::KIND, version: P::VERSION, namespace: None, is_subject: false, by_label: false }
    }

    /// A kind whose objects are the rule's subjects.
    pub(crate) const fn subject<P: Projection>() -> Need {
        let mut need = Need::of::<P>();
        need.is_subject = true;
        need
    }

    /// A kind that the rule looks up by label. Without this, a change of labels would not re-evaluate the rule.
    pub(crate) const fn by_label<P: Projection>() -> Need {
        let mut need = Need::of::<P>();
        need.by_label = true;
        need
    }

    /// A kind that the rule reads in one namespace only.
    pub(crate) const fn within<P: Projection>(namespace: &'static str) -> Need {
        let mut need = Need::of::<P>();
        need.namespace = Some(namespace);
        need
    }

    /// What a watch must cover to meet this need.
    pub fn scope(&self) -> Scope {
        Scope::new(self.kind.clone(), self.namespace)
    }
}

/// A write that a rule may ask for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Right {
    /// The kind that is written.
    pub kind: Kind,
    /// How it is written.
    pub verb: Verb,
    /// The write goes to the `status` subresource.
    pub is_to_status: bool,
    /// The one namespace that the rule writes to, whatever its settings. See also [`Right::limited_to`].
    pub namespace: Option<&'static str>,
    /// The one name that the rule writes to, whatever its settings. See also [`Right::limited_to`].
    pub name: Option<&'static str>,
    /// The parameter that names the one object that the rule writes, as `namespace/name`.
    pub(crate) named_by: Option<&'static Parameter>,
}

impl Right {
    /// A write to any object of a kind.
    pub(crate) const fn to<P: Projection>(verb: Verb) -> Right {
        Right::to_kind(P::KIND, verb)
    }

    /// Like [`Right::to`], for a kind that the rule has no typed view of.
    pub(crate) const fn to_kind(kind: Kind, verb: Verb) -> Right {
        Right { kind, verb, is_to_status: false, namespace: None, name: None, named_by: None }
    }

    /// A patch of the status of any object of a kind.
    pub(crate) const fn to_status<P: Projection>() -> Right {
        let mut right = Right::to::<P>(Verb::Patch);
        right.is_to_status = true;
        right
    }

    /// A write to the one object that a parameter names as `namespace/name`.
    pub(crate) const fn to_named<P: Projection>(verb: Verb, parameter: &'static Parameter) -> Right {
        let mut right = Right::to::<P>(verb);
        right.named_by = Some(parameter);
        right
    }

    /// The namespace and the name that the write is limited to under the rule's settings. `None` means any.
    pub fn limited_to<'a>(&self, settings: &'a RuleSettings) -> (Option<&'a str>, Option<&'a str>) {
        match self.named_by {
            Some(parameter) => parameter.value(settings).split_once('/').unzip(),
            None => (self.namespace, self.name),
        }
    }
}
