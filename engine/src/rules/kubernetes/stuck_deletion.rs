//! An object that outlives its deletion. Removing a finalizer skips a clean-up, so there is never a command.

use serde_json::Value;

use crate::rules::framework::{Context, Fault, Verdict, join_limited};
use crate::{Object, RuleInfo, Span, managed_fields};

pub(crate) static RULE: RuleInfo = RuleInfo {
    name: "stuck-deletion",
    version: 2,
    summary: "an object is long past its deletion time",
    grace: Span::minutes(30),
    evaluate,
    prefilter: Some(|object, _| object.scan().deleted_at.is_some()),
    evaluates_terminating: true,
    ..RuleInfo::DEFAULT
};

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let due = subject.scan().deleted_at?;
    // Waiting here, and not as a pending finding, keeps each ordinary deletion out of the log.
    if !cx.has_passed(due + cx.grace()) {
        return None;
    }
    let object = subject.value().ok()?;
    let finalizers = texts(&object["metadata"]["finalizers"]).map(|name| match adders(&object, name).as_slice() {
        [] => name.to_string(),
        adders => format!("{name} (added by {})", join_limited(adders, " and ")),
    });
    let finalizers: Vec<String> = finalizers.chain(texts(&object["spec"]["finalizers"]).map(String::from)).collect();
    let overdue = format!("it was to be gone at {}", due.whole_seconds());
    let fault = if finalizers.is_empty() {
        let node =
            object["spec"]["nodeName"].as_str().map(|node| format!(": the kubelet of {node} has not confirmed it"));
        let message = format!("{overdue}, and has no finalizer{}", node.unwrap_or_default());
        Fault::new(
            "DeletionUnconfirmed",
            message,
            "Check the node and its kubelet. Forcing it can leave the containers running.",
        )
    } else {
        let conditions = object["status"]["conditions"].as_array().into_iter().flatten();
        let blocking = conditions.filter(|it| subject.key().kind.name == "Namespace" && it["status"] == "True");
        let words: String = blocking.filter_map(|it| it["message"].as_str()).map(|text| format!("; {text}")).collect();
        let message = format!("{overdue}, and waits for {}{words}", join_limited(finalizers, ", "));
        let advice =
            "Check the controller behind each finalizer. Removing one by hand skips the clean-up that it guards.";
        Fault::new("FinalizerPending", message, advice)
    };
    Some(fault.since(Some(due)).without_grace().report_only())
}

fn adders(object: &Value, finalizer: &str) -> Vec<String> {
    let member = format!("v:{}", Value::from(finalizer));
    let owns = |entry: &&Value| !entry["fieldsV1"]["f:metadata"]["f:finalizers"][&member].is_null();
    managed_fields::entries(object)
        .filter(owns)
        .filter_map(|entry| entry["manager"].as_str())
        .map(String::from)
        .collect()
}
