//! Which permissions each order needs, and the cluster's verdict on them.
//!
//! They are verbs on the resource `rules`, with the rule's name as the object's. An order about one finding or command
//! needs the verb in each namespace that it touches. An order about all rules, or all namespaces, needs it for all.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use driftlog_adapters::{Permission, User};
use driftlog_engine::{Action, Authorization, Id, Ledger, Person, StandingSilence, Time};

use super::{GROUP, Refusal, Reviewer, permission};

/// The orders of one request, each with the permissions that it needs.
pub type Needs = Vec<(Action, BTreeSet<Permission>)>;

/// The verdicts on the orders of one request.
pub enum Verdicts {
    /// One for each order.
    Allowed(Vec<Authorization>),
    /// The first order that was not allowed, and what the caller is told.
    Refused(Box<Authorization>, Refusal),
}

impl Reviewer {
    /// Looks up what the orders are about. An id that names nothing needs the verb for everything, so that a refusal
    /// does not tell whether it exists. A pause needs no ledger, and must not wait for one.
    pub fn needs(actions: Vec<Action>, ledger: &Ledger) -> Needs {
        let remedies = LazyCell::new(|| HashMap::<_, _>::from_iter(ledger.remedies().map(|it| (&it.id, it))));
        let findings = LazyCell::new(|| HashMap::<_, _>::from_iter(ledger.findings().map(|it| (&it.id, it))));
        let for_finding =
            |id: &Id| findings.get(id).map(|it| on_rule("silence", Some(&it.rule), &it.subject.key.namespace));
        let for_silence =
            |it: &StandingSilence| on_rule("silence", it.rule.as_deref(), it.only_namespace().unwrap_or(""));

        let needs_of = |action: &Action| {
            let verb = verb_of(action);
            let found = match action {
                Action::Approve { remedy } | Action::Reject { remedy } => remedies.get(remedy).map(|remedy| {
                    let objects = remedy.commands.iter().map(|command| &command.target).chain([&remedy.subject]);
                    // A write can copy a value from its evidence to where the approver may read it.
                    let namespaces = objects.map(|object| &object.key.namespace).chain(remedy.evidence.namespaces());
                    namespaces.map(|namespace| on_rule(verb, Some(&remedy.rule), namespace)).collect()
                }),
                Action::Pause { rule, .. } | Action::Resume { rule } => {
                    Some([on_rule(verb, rule.as_deref(), "")].into())
                }
                Action::Silence { finding, .. } => for_finding(finding).map(|it| [it].into()),
                Action::SilenceAll { silence } => Some([for_silence(silence)].into()),
                Action::Unsilence { id } => {
                    let standing = ledger.silences(Time::MIN).find(|(silence, _)| silence.id() == *id);
                    standing.map(|(silence, _)| for_silence(silence)).or_else(|| for_finding(id)).map(|it| [it].into())
                }
                _ => None,
            };
            found.unwrap_or_else(|| BTreeSet::from([on_rule(verb, None, "")]))
        };
        actions.into_iter().map(|action| (needs_of(&action), action)).map(|(needs, action)| (action, needs)).collect()
    }

    /// Asks the cluster afresh, and stops at the first order that it does not allow. These reviews do not queue behind
    /// those for viewers, since a pause may be among them.
    pub async fn authorize(&self, user: &User, needs: Needs) -> Verdicts {
        let by = Person { name: user.name.clone(), authenticated: true };
        let mut granted = BTreeMap::<Permission, String>::new();
        let mut allowed = Vec::new();
        for (action, permissions) in needs {
            for permission in &permissions {
                if granted.contains_key(permission) {
                    continue;
                }
                let (verdict, refusal) = match self.review(user, permission).await {
                    Ok(verdict) if verdict.allowed => {
                        granted.insert(permission.clone(), describe(permission, &verdict.reason));
                        continue;
                    }
                    Ok(verdict) => (describe(permission, &verdict.reason), forbidden(user, &action)),
                    Err(failure) => (describe(permission, "the review could not be made"), failure),
                };
                return Verdicts::Refused(Box::new(Authorization::new(action, by, false, verdict)), refusal);
            }
            let verdicts = Vec::from_iter(permissions.iter().map(|permission| granted[permission].as_str()));
            allowed.push(Authorization::new(action, by.clone(), true, verdicts.join("; ")));
        }
        Verdicts::Allowed(allowed)
    }
}

fn verb_of(action: &Action) -> &'static str {
    match action {
        Action::Approve { .. } | Action::Reject { .. } => "approve",
        Action::Pause { .. } | Action::Resume { .. } => "pause",
        Action::Silence { .. } | Action::SilenceAll { .. } | Action::Unsilence { .. } => "silence",
        Action::Dismiss { .. } | Action::Reinstate { .. } => "silence",
        // Accepting a takeover needs the strongest verb, and so does any order that is not named above.
        _ => "enforce",
    }
}

/// An empty namespace stands for the whole cluster.
fn on_rule(verb: &'static str, rule: Option<&str>, namespace: &str) -> Permission {
    let mut permission = permission(verb, GROUP, "rules", Some(namespace));
    permission.name = rule.map(String::from);
    permission
}

/// Such as `approve on rule stale-config in namespace shop (RBAC: allowed by RoleBinding …)`.
fn describe(permission: &Permission, reason: &str) -> String {
    let rule = permission.name.as_ref().map_or("every rule".into(), |rule| format!("rule {rule}"));
    let place = permission.namespace.as_ref().map_or("the whole cluster".into(), |name| format!("namespace {name}"));
    let reason =
        if reason.is_empty() { String::new() } else { format!(" ({})", driftlog_engine::shortened(reason, 400)) };
    format!("{} on {rule} in {place}{reason}", permission.verb)
}

/// The caller may not know the rule or the namespace of what they have named by id, so only the record has those.
fn forbidden(user: &User, action: &Action) -> Refusal {
    let verb = verb_of(action);
    Refusal::Forbidden(format!(
        "{} may not {action}: that needs the verb `{verb}` on `rules` of the API group `{GROUP}`, for each rule and \
         namespace that the order touches",
        user.name
    ))
}
