//! Finds objects that still exist long after their deletion was due.
//!
//! The rule only reports. Removing a finalizer would skip the clean-up that it guards.

use serde_json::Value;

use crate::object::untyped::items;
use crate::rules::framework::{Context, Fault, Verdict, join_limited};
use crate::{Object, RuleInfo, Span};

pub(super) static RULE: RuleInfo = RuleInfo {
    name: "stuck-deletion",
    version: 2,
    summary: "an object is long past its deletion time",
    grace: Span::minutes(30),
    evaluate,
    prefilter: Some(|object, _| object.scan().deleted_at.is_some()),
    evaluates_terminating: true,
    ..RuleInfo::DEFAULT
};

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let due = subject.scan().deleted_at?;
    // The rule waits out the grace period itself. A pending finding would put every ordinary deletion in the log.
    if !cx.has_passed(due + cx.grace()) {
        return None;
    }

    let object = subject.value().ok()?;
    let overdue = format!("it was to be gone at {}", due.whole_seconds());
    let finalizers = describe_finalizers(subject, &object);
    let fault = if finalizers.is_empty() {
        let mut message = format!("{overdue}, and has no finalizer");
        if let Some(node) = object["spec"]["nodeName"].as_str() {
            message += &format!(": the kubelet of {node} has not confirmed it");
        }
        let advice = "Check the node and its kubelet. Forcing it can leave the containers running.";
        Fault::new("DeletionUnconfirmed", message, advice)
    } else {
        let mut message = format!("{overdue}, and waits for {}", join_limited(finalizers, ", "));
        if subject.key().kind.name == "Namespace" {
            // The true conditions of a Namespace say what is left in it.
            let blocking = items(&object["status"]["conditions"]).filter(|condition| condition["status"] == "True");
            for text in blocking.filter_map(|condition| condition["message"].as_str()) {
                message += &format!("; {text}");
            }
        }
        let advice =
            "Check the controller behind each finalizer. Removing one by hand skips the clean-up that it guards.";
        Fault::new("FinalizerPending", message, advice)
    };
    Some(fault.since(Some(due)).without_grace().report_only())
}

/// Each finalizer, with the field managers that added it where those are known.
fn describe_finalizers(subject: &Object, object: &Value) -> Vec<String> {
    let text = subject.text();
    let entries = text.managed_fields();
    let mut described = Vec::new();
    for name in subject.finalizers() {
        let owners = entries.iter().filter(|entry| entry.names_set_item(&["metadata", "finalizers"], &name));
        described.push(match join_limited(owners.filter_map(|entry| entry.manager.as_ref()), " and ").as_str() {
            "" => name.to_string(),
            managers => format!("{name} (added by {managers})"),
        });
    }
    // A Namespace has finalizers in its spec too.
    described.extend(items(&object["spec"]["finalizers"]).filter_map(Value::as_str).map(String::from));
    described
}
