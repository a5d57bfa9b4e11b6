//! Judges volumes, their claims and their attachments.

use super::assess;
use crate::views::health::sign::{Assessment, Sign, Symptom};
use crate::views::health::status::{Subject, annotation, field, items, text, time, truth};
use crate::{Kind, ObjectKey, Span};

const STORAGE_CLASS: Kind = Kind::fixed("storage.k8s.io", "StorageClass");
const BINDING_LIMIT: Span = Span::minutes(15);

pub(super) fn volume(volume: &Subject) -> Assessment {
    let status = &volume.status;
    let sign = match text(&status["phase"]) {
        "" => None,
        "Failed" => {
            let since = time(&status["lastPhaseTransitionTime"]);
            Some(Sign::Failed(Symptom::new("Failed", text(&status["message"]), since)))
        }
        _ => Some(Sign::Good),
    };
    assess(volume, sign)
}

pub(super) fn claim(claim: &Subject) -> Assessment {
    let mut signs = Vec::from_iter(match text(&claim.status["phase"]) {
        "Bound" => Some(Sign::Good),
        "Lost" => Some(Sign::Failed(Symptom::new("Lost", "its volume no longer exists", None))),
        "Pending" => Some(pending(claim)),
        _ => None,
    });
    for condition in items(&claim.status["conditions"]).filter(|condition| truth(condition) == Some(true)) {
        if text(&condition["type"]).ends_with("Error") {
            signs.push(Sign::Failed(Symptom::of_condition(condition)));
        }
    }
    assess(claim, signs)
}

/// A claim may rightly stay pending until a pod uses it, if its class says so.
fn pending(claim: &Subject) -> Sign {
    let symptom = |message: &str| Symptom::new("Pending", message, claim.object.created_at());
    let class_name = claim.spec("storageClassName");
    let class_name = text(&class_name);
    let has_provisioner = annotation(claim.object, "volume.kubernetes.io/storage-provisioner").is_some();
    if class_name.is_empty() || has_provisioner {
        return Sign::Progress(symptom("no volume is bound to it"), BINDING_LIMIT);
    }

    let class_key = ObjectKey::new(STORAGE_CLASS, "", class_name);
    let binding_mode = claim.cx.object(&class_key).and_then(|class| field::<String>(class, &["volumeBindingMode"]));
    if binding_mode.as_deref() == Some("WaitForFirstConsumer") {
        Sign::Paused(symptom("it waits for a pod to use it"))
    } else if claim.cx.is_absent(&class_key) {
        Sign::Progress(symptom(&format!("{class_key} does not exist")), BINDING_LIMIT)
    } else {
        Sign::Progress(symptom("no volume is bound to it"), BINDING_LIMIT)
    }
}

pub(super) fn attachment(attachment: &Subject) -> Assessment {
    let errors = ["attachError", "detachError"].into_iter().filter_map(|name| {
        let message = attachment.status[name]["message"].as_str()?;
        Some(Sign::Failed(Symptom::new(name, message, None)))
    });
    assess(attachment, errors.chain((attachment.status["attached"] == true).then_some(Sign::Good)))
}
