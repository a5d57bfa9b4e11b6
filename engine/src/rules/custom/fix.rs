//! The `fix` of a custom rule: the object that it patches, the right that this needs, and its plan for one subject.

use serde_json::Value as Json;

use super::compile::{Compiler, RuleMistake, Template, require};
use super::definition::{self, Definition};
use super::expression::Expression;
use super::related::{Found, Lookup, Related, unknown_entry};
use super::scope::Evaluate;
use super::values::json_of;
use crate::object::merge_patch::would_change;
use crate::rules::framework::{Plan, Step};
use crate::{Kind, Object, Right, Verb};

/// The name under which `patch` and `summary` read the related object that is patched, unless the rule uses that name.
pub(super) const TARGET: &str = "target";
/// The fields of `metadata` that a fix must not patch.
const PROTECTED_METADATA: [&str; 5] = ["name", "namespace", "uid", "resourceVersion", "managedFields"];

#[derive(Debug)]
pub(super) struct Fix {
    summary: Template,
    when: Option<Expression>,
    patch: Expression,
    /// The entry of `related` that holds the object to patch. Without one, the subject is patched.
    target: Option<String>,
    pick: Option<Expression>,
    /// The expressions read the object to patch as [`TARGET`].
    pub names_target: bool,
    is_to_status: bool,
    needs_approval: bool,
}

impl Fix {
    pub fn compile(
        compiler: &mut Compiler,
        rule: &Definition,
        fix: &definition::Fix,
        related: &[Related],
    ) -> Result<Fix, RuleMistake> {
        let is_supported = fix.subresource.as_deref().is_none_or(|name| name == "status");
        require(is_supported, &["fix", "subresource"], "only `status` can be named here")?;
        check_target(rule, fix, related)?;

        let when = compiler.optional(&["fix", "when"], &fix.when)?;
        let pick = compiler.optional(&["fix", "pick"], &fix.pick)?;
        let names_target = fix.target.is_some() && compiler.offer(TARGET);
        Ok(Fix {
            summary: compiler.template(&["fix", "summary"], &fix.summary)?,
            patch: compiler.expression(&["fix", "patch"], &fix.patch)?,
            when,
            target: fix.target.clone(),
            pick,
            names_target,
            is_to_status: fix.subresource.is_some(),
            needs_approval: fix.needs_approval,
        })
    }

    /// The narrowest right that covers every object which the fix could patch.
    pub fn right(&self, subject: &'static definition::Subject, related: &'static [Related]) -> Right {
        let on_subject = Right {
            kind: Kind::of(&subject.api_version, &subject.kind),
            verb: Verb::Patch,
            is_to_status: self.is_to_status,
            namespace: subject.namespace.as_deref(),
            name: subject.name.as_deref(),
            named_by: None,
        };
        let Some(entry) = related.iter().find(|entry| Some(&entry.variable) == self.target.as_ref()) else {
            return on_subject;
        };

        let namespace = match &entry.namespace {
            Some(expression) => expression.as_literal(),
            None if entry.is_cluster_scoped() || entry.of.is_some() => None,
            None => on_subject.namespace,
        };
        let name = match &entry.lookup {
            Lookup::Name(expression) => expression.as_literal(),
            _ => None,
        };
        Right { kind: entry.kind.clone(), namespace: namespace.filter(|it| !it.is_empty()), name, ..on_subject }
    }

    /// The object to patch. `None` if the fix does not apply, or if there is no such object.
    pub fn target<'a>(
        &self,
        scope: &impl Evaluate,
        subject: &'a Object,
        found: &Found<'a>,
    ) -> Result<Option<&'a Object>, String> {
        if let Some(when) = &self.when
            && !scope.boolean("fix.when", when)?
        {
            return Ok(None);
        }
        let Some(entry) = &self.target else { return Ok(Some(subject)) };
        let mut candidates = found.objects_of(entry).iter().copied();
        let Some(pick) = &self.pick else { return Ok(candidates.next()) };

        let picked = scope.json("fix.pick", pick)?;
        if picked.is_null() {
            return Ok(None);
        }
        // Only an object that the rule has read can be patched, since the write is conditional on that version.
        let text = |pointer: &str| picked.pointer(pointer).and_then(Json::as_str).unwrap_or_default();
        let is_picked = |object: &&Object| {
            let key = object.key();
            key.kind.name == text("/kind")
                && key.namespace == text("/metadata/namespace")
                && key.name == text("/metadata/name")
        };
        candidates
            .find(is_picked)
            .map(Some)
            .ok_or_else(|| format!("fix.pick: it must give an item of `{entry}`, or null"))
    }

    /// `None` if the patch would change nothing.
    pub fn plan(&self, scope: &impl Evaluate, target: &Object) -> Result<Option<Plan>, String> {
        let patch = scope.json("fix.patch", &self.patch)?;
        let fields = patch.as_object().ok_or("fix.patch: it must be a map")?;
        if changes_identity(&patch) {
            return Err(
                "fix.patch: it cannot change what the object is: its kind, name, namespace, uid or version".into()
            );
        }
        let step = match (self.is_to_status, fields.get("status")) {
            (true, Some(status)) if fields.len() == 1 => Step::patch_status(target, status.clone()),
            (true, _) => return Err("fix.patch: with `subresource: status` it must hold `status` alone".into()),
            (false, _) => Step::patch(target, patch.clone()),
        };
        if !would_change(&patch, &json_of(target)) {
            return Ok(None);
        }

        let plan = Plan::new(scope.render("fix.summary", &self.summary)?, &patch, [step]);
        Ok(Some(plan.needs_approval(self.needs_approval)))
    }
}

fn check_target(rule: &Definition, fix: &definition::Fix, related: &[Related]) -> Result<(), RuleMistake> {
    let Some(target) = &fix.target else {
        require(fix.pick.is_none(), &["fix", "pick"], "name the entry of `related` to pick from in `target`")?;
        let advice = "a rule for any kind cannot patch its subject, since that needs the right to patch every kind; \
                      name one kind, or patch a related object with `target`";
        return require(!rule.subject.is_any_kind(), &["fix"], advice);
    };
    let Some(entry) = related.iter().find(|entry| entry.variable == *target) else {
        return Err(unknown_entry(&["fix", "target"], target, &rule.related));
    };
    let advice = format!("`{target}` is a list; add `pick`, an expression that gives the item to patch");
    require(!entry.is_list || fix.pick.is_some(), &["fix", "target"], &advice)
}

/// Whether a patch sets a field that identifies the object, or replaces its whole metadata.
fn changes_identity(patch: &Json) -> bool {
    let changes_metadata = patch.get("metadata").is_some_and(|metadata| {
        !metadata.is_object() || PROTECTED_METADATA.iter().any(|field| metadata.get(field).is_some())
    });
    changes_metadata || patch.get("kind").is_some() || patch.get("apiVersion").is_some()
}
