//! Parses an API server's audit event: who wrote to which object, and what became of the object.

use std::sync::Arc;

use driftlog_engine::{AuditedWrite, KnownKind, Name, Object, Redactor, Time};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::top_level::{TopLevelFields, describe_error};
use crate::capture::record::{Deletion, ParsedWrite, WriteEffect};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AuditEvent<'a> {
    stage: Option<Name>,
    verb: Name,
    #[serde(rename = "requestURI")]
    request_uri: Option<String>,
    user: Option<User>,
    impersonated_user: Option<User>,
    object_ref: Option<ObjectRef>,
    response_status: Option<Status>,
    #[serde(borrow)]
    request_object: Option<&'a RawValue>,
    #[serde(borrow)]
    response_object: Option<&'a RawValue>,
    stage_timestamp: Option<Time>,
    request_received_timestamp: Option<Time>,
    timestamp: Option<Time>,
}

#[derive(Deserialize)]
struct User {
    username: Option<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ObjectRef {
    resource: Name,
    subresource: Name,
    namespace: Name,
    name: Name,
    api_group: Name,
    api_version: Name,
    /// The version that the request carried.
    resource_version: Name,
}

#[derive(Deserialize)]
struct Status {
    code: Option<u16>,
}

pub(crate) enum ParsedAuditEvent {
    /// The event changed nothing, for this reason.
    Ignored(&'static str),
    /// One write, or one for each object of a deleted collection.
    Writes { time: Option<Time>, writes: Vec<ParsedWrite> },
}

pub(crate) fn parse(json: &[u8], redactor: &Redactor) -> Result<ParsedAuditEvent, String> {
    let event: AuditEvent =
        serde_json::from_slice(json).map_err(|error| format!("not an audit event: {}", describe_error(&error)))?;
    let is_write = matches!(&*event.verb, "create" | "update" | "patch" | "delete" | "deletecollection");
    let Some(target) = event.object_ref.as_ref().filter(|target| is_write && changes_objects(target)) else {
        return Ok(ParsedAuditEvent::Ignored("audit events of reads and other requests that store nothing"));
    };
    match event.stage.as_deref() {
        None | Some("ResponseComplete") => {}
        Some("RequestReceived" | "ResponseStarted" | "Panic") => {
            return Ok(ParsedAuditEvent::Ignored("audit events of requests still in progress"));
        }
        Some(_) => return Err("its stage is not RequestReceived, ResponseStarted, ResponseComplete or Panic".into()),
    }
    let is_deletion = event.verb.starts_with("delete") || target.subresource == "eviction";
    if event.has_failed() || event.is_dry_run(is_deletion) {
        return Ok(ParsedAuditEvent::Ignored("audit events of failed or dry-run writes"));
    }

    let kind = KnownKind::for_file_name(&target.resource, Some(&target.api_group));
    let api_version = match (&*target.api_group, &*target.api_version) {
        (_, "") => kind.map_or("", |known| known.api_version).to_owned(),
        ("", version) => version.to_owned(),
        (group, version) => format!("{group}/{version}"),
    };
    let write = SuccessfulWrite { event: &event, target, kind, api_version, is_deletion, redactor };
    let time = event.stage_timestamp.or(event.timestamp).or(event.request_received_timestamp);
    let mut writes = write.effects()?;
    writes.iter_mut().for_each(|write| write.is_to_status = target.subresource == "status");
    Ok(ParsedAuditEvent::Writes { time, writes })
}

impl AuditEvent<'_> {
    fn query_parameter(&self, name: &str) -> Option<String> {
        let (_, query) = self.request_uri.as_deref()?.split_once('?')?;
        form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into())
    }

    fn has_failed(&self) -> bool {
        let code = self.response_status.as_ref().and_then(|status| status.code);
        code.is_some_and(|code| !(200..300).contains(&code))
    }

    /// A deletion can ask for a dry run in its body as well as in its URI.
    fn is_dry_run(&self, is_deletion: bool) -> bool {
        let is_in_body = || {
            let body = to_value(self.request_object);
            body["dryRun"].get(0).is_some() || body["deleteOptions"]["dryRun"].get(0).is_some()
        };
        self.query_parameter("dryRun").is_some() || is_deletion && is_in_body()
    }
}

/// An audit event of a write that took effect.
struct SuccessfulWrite<'a> {
    event: &'a AuditEvent<'a>,
    target: &'a ObjectRef,
    /// `None` if the resource is not a well-known one.
    kind: Option<&'static KnownKind>,
    api_version: String,
    is_deletion: bool,
    redactor: &'a Redactor,
}

impl SuccessfulWrite<'_> {
    /// Works out what the write did from its subresource and from the type of its response.
    fn effects(&self) -> Result<Vec<ParsedWrite>, String> {
        let event = self.event;
        let mut request = redacted_request(event, self.target, self.redactor);
        let response =
            event.response_object.and_then(|json| Some((json, TopLevelFields::parse(json.get().as_bytes()).ok()?)));
        let response_kind = response.as_ref().map(|(_, fields)| fields.kind()).unwrap_or_default();

        let effect = match (&*self.target.subresource, &*response_kind, &response) {
            ("scale", "Scale", _) => {
                let scale = to_value(event.response_object);
                request.resource_version = scale["metadata"]["resourceVersion"].as_str().unwrap_or_default().into();
                let replicas = scale["spec"]["replicas"].as_u64().unwrap_or(0);
                WriteEffect::SetInSpec { field: "replicas".into(), value: replicas.into() }
            }
            ("binding", ..) => match to_value(event.request_object)["target"]["name"].as_str() {
                Some(node) => {
                    WriteEffect::SetInSpec { field: "nodeName".into(), value: self.redactor.text(node).into() }
                }
                None => WriteEffect::Unknown,
            },
            ("scale" | "eviction", ..) => WriteEffect::Unknown,
            (_, _, Some((_, list))) if event.verb == "deletecollection" && list.is_list() => {
                return self.deleted_collection(&request, list);
            }
            (_, "PartialObjectMetadata", Some((_, fields))) if fields.has_name() => {
                return Ok(vec![self.with_metadata_only(request)?]);
            }
            (_, "Status", _) if self.is_deletion => {
                let status = to_value(event.response_object);
                let uid = status["details"]["uid"].as_str().unwrap_or_default();
                self.deletion_without_object(&request, uid, event.verb == "delete")
            }
            (_, kind, Some((json, fields))) if fields.has_name() && kind != "Table" => {
                return Ok(vec![self.with_object(request, json)?]);
            }
            _ if self.is_deletion => self.deletion_without_object(&request, "", false),
            _ => WriteEffect::Unknown,
        };
        Ok(vec![ParsedWrite::new(request, effect)])
    }

    fn kind_name(&self) -> Option<&str> {
        self.kind.map(|known| &*known.kind.name)
    }

    /// Parses and redacts an object of the response. `kind` is used if the object does not name its own.
    fn object(&self, json: &str, kind: &str) -> Result<Arc<Object>, String> {
        let object = self.redactor.item(json.as_bytes(), &self.api_version, kind);
        object.map(Arc::new).map_err(|error| format!("its response: {error}"))
    }

    /// Handles a response that is the whole object.
    fn with_object(&self, request: AuditedWrite, json: &RawValue) -> Result<ParsedWrite, String> {
        let object = self.object(json.get(), self.kind_name().unwrap_or_default())?;
        let mut request = request_for(&request, &object);

        // An update that changes nothing returns the object, but its user did not write that version.
        let sent_version = &self.target.resource_version;
        let is_no_op = self.event.verb == "update"
            && !sent_version.is_empty()
            && *sent_version == object.resource_version()
            && object.deleted_at().is_none();
        if is_no_op {
            request.actor = Name::default();
        }

        let is_gone = is_removed(&object, self.is_deletion);
        Ok(ParsedWrite::new(request, if is_gone { WriteEffect::Removed(object) } else { WriteEffect::Stored(object) }))
    }

    /// Handles a response that is a PartialObjectMetadata.
    fn with_metadata_only(&self, mut request: AuditedWrite) -> Result<ParsedWrite, String> {
        let json = json!({"metadata": to_value(self.event.response_object)["metadata"]}).to_string();
        let partial = self.object(&json, self.kind_name().unwrap_or("PartialObjectMetadata"))?;
        let value = partial.value().map_err(|error| format!("its response: {error}"))?;

        // A Namespace also has finalizers in its spec, so its metadata cannot show that it is gone.
        let effect = if self.target.resource != "namespaces" && is_removed(&partial, self.is_deletion) {
            self.deletion_without_object(&request, partial.uid(), true)
        } else if self.kind.is_some() {
            WriteEffect::Metadata(value["metadata"].clone())
        } else {
            // The user's redaction paths for this kind were not applied, so the metadata must not be kept.
            WriteEffect::Unknown
        };
        request.resource_version = partial.resource_version().into();
        Ok(ParsedWrite::new(request, effect))
    }

    /// Handles a response that lists the objects of a deleted collection.
    fn deleted_collection(&self, request: &AuditedWrite, list: &TopLevelFields) -> Result<Vec<ParsedWrite>, String> {
        let list_kind = list.kind();
        let kind = list_kind.strip_suffix("List").filter(|kind| !kind.is_empty()).or(self.kind_name());
        let mut writes = Vec::new();
        for item in list.items()? {
            writes.extend(deleted_with_collection(request, self.object(item.get(), kind.unwrap_or_default())?));
        }
        Ok(writes)
    }

    fn deletion_without_object(&self, request: &AuditedWrite, uid: &str, is_confirmed: bool) -> WriteEffect {
        let is_collection = self.event.verb == "deletecollection";
        // Only the URI says which objects of a collection were meant, and GKE does not log it.
        let lacks_selectors = is_collection && self.event.request_uri.is_none();
        let has_field_selector = self.event.query_parameter("fieldSelector").is_some();
        if lacks_selectors || has_field_selector || is_collection != request.name.is_empty() {
            return WriteEffect::Unknown;
        }
        let selector = self.event.query_parameter("labelSelector");
        WriteEffect::Deleted(Deletion { uid: uid.into(), selector, is_confirmed })
    }
}

fn to_value(json: Option<&RawValue>) -> Value {
    json.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
}

/// Whether a write to this resource is stored. Access reviews, token requests and `exec` use write verbs but are not.
fn changes_objects(target: &ObjectRef) -> bool {
    const STORED: [&str; 9] =
        ["", "status", "scale", "binding", "eviction", "finalize", "approval", "ephemeralcontainers", "resize"];
    let is_review = target.resource.ends_with("reviews")
        && (target.api_group.starts_with("auth") || target.api_group.starts_with("security"));
    !target.resource.is_empty() && !is_review && STORED.contains(&&*target.subresource)
}

fn redacted_request(event: &AuditEvent, target: &ObjectRef, redactor: &Redactor) -> AuditedWrite {
    let name_of = |user: &Option<User>| user.as_ref().and_then(|user| user.username.clone());
    let actor = match (name_of(&event.user).unwrap_or("unknown".into()), name_of(&event.impersonated_user)) {
        (user, Some(other)) => format!("{user} as {other}").into(),
        (user, None) => user,
    };
    // An OAuth token's name is the secret. The redactor recognises that only in a whole object, so it is hidden here.
    let is_token = target.resource.ends_with("accesstokens") || target.resource.ends_with("authorizetokens");
    let is_namespace = target.resource == "namespaces" && target.api_group.is_empty();
    AuditedWrite {
        group: target.api_group.clone(),
        resource: target.resource.clone(),
        namespace: if is_namespace { Name::default() } else { target.namespace.clone() },
        name: if is_token { "[redacted]".into() } else { redactor.text(&target.name).into() },
        verb: event.verb.clone(),
        actor: redactor.text(&actor).into(),
        resource_version: Name::default(),
    }
}

/// The request, narrowed to one version of one object.
fn request_for(request: &AuditedWrite, object: &Object) -> AuditedWrite {
    AuditedWrite {
        namespace: object.key().namespace.clone(),
        name: object.key().name.clone(),
        resource_version: object.resource_version().into(),
        ..request.clone()
    }
}

/// The writes for one object of a deleted collection. The response shows the object as it was before the request, so
/// that version is not attributed to the request's user.
fn deleted_with_collection(request: &AuditedWrite, object: Arc<Object>) -> Vec<ParsedWrite> {
    let shown = request_for(request, &object);
    let deletion = AuditedWrite { resource_version: Name::default(), ..shown.clone() };

    let gets_grace_period = is_running_pod(&object) && object.deleted_at().is_none();
    if is_removed(&object, true) && !gets_grace_period {
        return vec![ParsedWrite::new(deletion, WriteEffect::Removed(object))];
    }
    vec![
        ParsedWrite::new(AuditedWrite { actor: Name::default(), ..shown }, WriteEffect::Stored(object)),
        ParsedWrite::new(deletion, WriteEffect::Unknown),
    ]
}

/// Whether the request removed the object: it is being deleted, and no finalizer or grace period holds it.
fn is_removed(object: &Object, is_deletion: bool) -> bool {
    let has_grace_period = || {
        let value = object.value().unwrap_or_default();
        value["metadata"]["deletionGracePeriodSeconds"].as_u64().is_some_and(|seconds| seconds > 0)
    };
    (is_deletion || object.deleted_at().is_some()) && !has_finalizers(object) && !has_grace_period()
}

fn is_running_pod(object: &Object) -> bool {
    if object.key().kind.name != "Pod" {
        return false;
    }
    let pod = object.value().unwrap_or_default();
    pod["spec"]["nodeName"].is_string() && !matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
}

/// Whether a finalizer would delay the object's deletion. A Namespace also has finalizers in its spec.
pub(crate) fn has_finalizers(object: &Object) -> bool {
    let has_some_in_spec = || object.value().is_ok_and(|value| value["spec"]["finalizers"].get(0).is_some());
    !object.finalizers().is_empty() || object.key().kind.name == "Namespace" && has_some_in_spec()
}
