//! The `operators` view: one row for each ClusterServiceVersion (CSV) that is not a copy, and one for each
//! Subscription that has no such CSV.

use serde_json::{Value, json};

use super::definition::{Definition, RowContext};
use crate::ObjectKey;
use crate::object::typed::Projection;
use crate::rules::openshift::kinds::olm::{Csv, Subscription};
use crate::rules::openshift::operator_upgrade::{original, plan_of, subscription_of};

pub(super) static VIEW: Definition = Definition {
    columns: &["namespace", "subscription", "csv", "phase", "replaces", "planPhase", "reason"],
    kind: || Csv::KIND,
    is_subject: |kind| *kind == Csv::KIND || *kind == Subscription::KIND,
    compute: |cx| if cx.key.kind == Csv::KIND { csv_row(cx) } else { subscription_row(cx) },
    ..Definition::DEFAULTS
};

fn csv_row(cx: &RowContext) -> Option<Value> {
    let csv = original(cx, cx.subject_object()?)?;
    let plan = plan_of(cx, csv);
    Some(json!({
        "namespace": csv.namespace(),
        "subscription": subscription_of(cx, csv).map(|subscription| subscription.name()),
        "csv": csv.name(),
        "phase": non_empty(&csv.status.phase),
        "replaces": non_empty(&csv.spec.replaces),
        "installPlan": plan.map(|plan| plan.name()),
        "planPhase": plan.and_then(|plan| non_empty(&plan.fields().status.phase)),
        "reason": non_empty(&csv.status.reason),
        "message": non_empty(&csv.status.message),
    }))
}

fn subscription_row(cx: &RowContext) -> Option<Value> {
    let subscription = cx.subject::<Subscription>()?;
    let csv_key = ObjectKey::new(Csv::KIND, subscription.namespace(), &subscription.status.current_csv);
    let csv = cx.object(&csv_key).and_then(|object| original(cx, object));
    let shown_with_csv = csv.and_then(|csv| subscription_of(cx, csv));
    if shown_with_csv.is_some_and(|shown| shown.key() == subscription.key()) {
        return None;
    }

    Some(json!({
        "namespace": subscription.namespace(),
        "subscription": subscription.name(),
        "csv": non_empty(&subscription.status.installed_csv),
        "phase": null,
        "replaces": null,
        "installPlan": null,
        "planPhase": null,
        "reason": non_empty(&subscription.status.state),
        "message": null,
    }))
}

fn non_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}
