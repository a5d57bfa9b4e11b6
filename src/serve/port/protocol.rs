//! The messages between the command line and a daemon's TLS port. Add fields with a default, and never rename one.

use std::path::PathBuf;
use std::sync::Arc;

use driftlog_engine::{Ledger, Object, ObjectKey, State, Version, Visibility};
use serde::{Deserialize, Serialize};

use crate::render::terminal::Terminal;

/// The first argument of the process that the daemon starts for a [`Job`].
pub const JOB_ARGUMENT: &str = "--job-from-stdin";

/// A subcommand that the daemon is asked to run. It is the body of `POST /v1/commands`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Invocation {
    /// The subcommand's name, and what follows it.
    pub arguments: Vec<String>,
    /// The namespace of the caller's kubeconfig context.
    pub namespace: Option<String>,
    /// The terminal that will show the output, if one will.
    pub terminal: Option<Terminal>,
    /// The caller's `--daemon`, for the command lines that an answer suggests.
    pub daemon: Option<String>,
    /// How the caller has called the program, for the same lines.
    pub program: Option<String>,
}

/// An invocation together with what only the daemon may choose.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub invocation: Invocation,
    pub store: PathBuf,
    /// `None` stands for everything.
    pub visibility: Option<Arc<Visibility>>,
}

/// One line of the reply to an invocation. An empty one only keeps the connection open.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Output {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stdout: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stderr: String,
    /// The exit code. It is in the last line, and without it the reply was cut short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit: Option<u8>,
}

/// What it takes to choose an order. It is the reply to `POST /v1/state`.
#[derive(Serialize, Deserialize)]
pub struct PendingWork {
    ledger: Ledger,
    targets: Vec<Target>,
}

/// An object that a remedy writes to.
#[derive(Serialize, Deserialize)]
struct Target {
    key: ObjectKey,
    seq: u64,
    json: String,
}

impl From<State> for PendingWork {
    fn from(state: State) -> PendingWork {
        let targets = state.objects().map(|Version { seq, object }| Target {
            key: object.key().clone(),
            seq: *seq,
            json: String::from_utf8_lossy(&object.text()).into(),
        });
        PendingWork { ledger: state.ledger().clone(), targets: targets.collect() }
    }
}

impl From<PendingWork> for State {
    fn from(work: PendingWork) -> State {
        let versions = work.targets.into_iter().map(|Target { key, seq, json }| Version {
            seq,
            object: Object::from_store(key, json.into_bytes().into()).into(),
        });
        State::restore(work.ledger, versions)
    }
}
