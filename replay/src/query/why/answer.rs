//! The answer to the question why an object is failing.

use driftlog_engine::{Kind, ObjectKey, Symptom, Time, WarningEvent};
use serde::Serialize;
use serde_json::Value;

use crate::Edit;

/// What is wrong with one object, and why.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Why {
    /// The object that was asked about.
    pub subject: ObjectKey,
    /// How it is doing.
    pub state: SubjectState,
    /// When its trouble began, if that is known.
    pub since: Option<Time>,
    /// The symptoms of the subject and of the objects in its chain, each with the object that shows it.
    pub symptoms: Vec<(ObjectKey, Symptom)>,
    /// Their recent Warning Events.
    pub events: Vec<WarningEvent>,
    /// The last words of the containers that crashed.
    pub crashes: Vec<Crash>,
    /// The relations that lead from the subject to the source of its trouble.
    pub chain: Vec<Link>,
    /// The changes that may have begun it, best first. It is empty if nothing recorded explains it.
    pub causes: Vec<Cause>,
    /// The objects that are referred to and are not there.
    pub missing: Vec<MissingObject>,
    /// The latest changes of related objects that are not causes.
    pub unrelated: Vec<UnrelatedEdit>,
    /// The kinds that could bear on it and were not recorded in full.
    pub unrecorded: Vec<Kind>,
    /// What to try if the causes do not help, in one sentence for each kind of symptom.
    pub advice: Vec<&'static str>,
}

/// How the subject of a [`Why`] is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SubjectState {
    /// It was deleted.
    Deleted,
    /// It fails, or something that it consists of or passes requests to does.
    Failing,
    /// It is being created or changed.
    Progressing,
    /// It is paused, cordoned or scaled to zero.
    Suspended,
    /// Nothing recorded says that it fails, which is less than that it works.
    NotFailing,
}

/// One relation between two objects.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// The object that is nearer to the subject.
    pub from: ObjectKey,
    /// A verb such as `mounts`.
    pub relation: &'static str,
    /// The other object.
    pub to: ObjectKey,
    /// What is wrong with `to`, such as `which does not exist`. It may be empty.
    pub note: String,
}

/// How well the recording supports a [`Cause`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Confidence {
    /// It is related and came at the right time, and nothing else fits better.
    Low,
    /// It changed something that is known to cause this symptom, and the failure followed it.
    Medium,
    /// The failure names what was changed, or could not have happened without the change.
    High,
}

/// A change that may have begun a failure.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Cause {
    /// The change. If a controller passed it on, this is the original one.
    pub edit: Edit,
    /// The writes by which controllers passed it on, in order.
    pub through: Vec<Edit>,
    /// How it bears on the subject, in words.
    pub link: String,
    /// How sure that is.
    pub confidence: Confidence,
    /// Why it is that sure.
    pub reason: String,
    /// How to take the change back. There is no way for a node's failure, or for what Kubernetes itself did.
    pub undo: Option<Undo>,
}

/// A way to take a change back.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Undo {
    /// A JSON patch. It begins with tests, so that it fails if the fields have changed again. A test for null means
    /// that the field is absent, as it does to the API server.
    Patch(Value),
    /// Delete the object that was created.
    Delete,
    /// Create the deleted object again, from the version that it had at this time.
    Recreate(Time),
    /// Put the old values back by hand, because the object has changed too much since for a safe patch.
    Edit,
    /// Put back values that the recording has only in redacted form.
    RestoreRedacted,
}

/// How a container ended.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Crash {
    /// Its pod.
    pub pod: ObjectKey,
    /// Its name.
    pub container: String,
    /// Its exit code.
    pub exit_code: i64,
    /// Its termination message. It may be empty.
    pub message: String,
    /// The last lines of its log, if a capture has that.
    pub log: Vec<String>,
}

/// An object that another one refers to, and that the recording lacks although it has objects of that kind.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct MissingObject {
    /// The missing object.
    pub object: ObjectKey,
    /// The object that refers to it.
    pub needed_by: ObjectKey,
    /// Whether only a message names it.
    pub is_only_mentioned: bool,
    /// Its deletion, if that was recorded.
    pub deletion: Option<Edit>,
}

/// A change near a failure that is not its cause.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct UnrelatedEdit {
    /// The change.
    pub edit: Edit,
    /// Why it is not the cause. It is empty if the subject has no trouble to explain.
    pub reason: &'static str,
}
