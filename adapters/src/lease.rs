//! One writer for a cluster: a Lease, taken and renewed by compare-and-swap.
//!
//! No clock is compared with another machine's. A Lease has lapsed when this process has seen it unchanged for its whole
//! duration, and the holder counts from before it sent its last renewal.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use driftlog_engine::Lease;
use http::Method;
use serde_json::{Value, json};

use crate::{Connection, Error};

/// Stays on the Lease, so that a daemon that crashes just after a takeover still learns of it.
const TAKEOVER: &str = "driftlog/takeover";

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LeaseName {
    pub namespace: String,
    pub name: String,
}

impl FromStr for LeaseName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<LeaseName, Self::Err> {
        let is_name = |part: &str| {
            part.starts_with(char::is_alphanumeric)
                && part.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
        };
        let (namespace, name) =
            text.split_once('/').filter(|(a, b)| is_name(a) && is_name(b)).ok_or("write it as NAMESPACE/NAME")?;
        Ok(LeaseName { namespace: namespace.into(), name: name.into() })
    }
}

impl fmt::Display for LeaseName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.namespace, self.name)
    }
}

/// How long a write may still begin. Both clocks are asked, since the steady one stands still while a machine sleeps.
#[derive(Clone, Default)]
pub struct Tenure(Arc<Mutex<Option<(Instant, SystemTime)>>>);

impl Tenure {
    pub fn allows_a_write(&self) -> bool {
        let end = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        end.is_some_and(|(steady, wall)| Instant::now() < steady && SystemTime::now() < wall)
    }

    fn set(&self, end: Option<(Instant, SystemTime)>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = end;
    }
}

pub struct LeaseKeeper {
    connection: Connection,
    name: LeaseName,
    holder: String,
    duration: Duration,
    tenure: Tenure,
    /// The version of another holder's Lease, and when it was first seen.
    watched: Option<(Value, Instant)>,
    standing: Lease,
}

impl LeaseKeeper {
    pub fn new(
        connection: Connection,
        name: LeaseName,
        holder: String,
        duration: Duration,
        tenure: Tenure,
    ) -> LeaseKeeper {
        LeaseKeeper { connection, name, holder, duration, tenure, watched: None, standing: Lease::default() }
    }

    /// How long to wait between calls of [`LeaseKeeper::keep`].
    pub fn period(&self) -> Duration {
        self.duration / 6
    }

    /// Takes or renews the Lease if it can, and says how things stand.
    pub async fn keep(&mut self) -> Lease {
        let failure = match tokio::time::timeout(self.duration / 3, self.try_to_hold()).await {
            Ok(Ok(obstacle)) => {
                if obstacle.is_some() {
                    self.tenure.set(None);
                }
                self.standing.obstacle = obstacle;
                return self.standing.clone();
            }
            Ok(Err(error)) if error.forbidden().is_some() => "is forbidden; `driftlog rbac` prints the rights for it",
            Ok(Err(error)) if error.code() == Some(404) => "has no namespace to be in",
            _ => "cannot be renewed just now",
        };
        self.standing.obstacle = (!self.tenure.allows_a_write()).then(|| format!("{} {failure}", self.name));
        self.standing.clone()
    }

    async fn try_to_hold(&mut self) -> Result<Option<String>, Error> {
        let collection = format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", self.name.namespace);
        let path = format!("{collection}/{}", self.name.name);
        let (method, path, mut lease) = match self.connection.exchange(Method::GET, &path, &Value::Null).await {
            Ok(found) if found["metadata"].is_object() => (Method::PUT, path, found),
            Ok(_) => return Err(self.connection.malformed("a Lease has no metadata".into())),
            Err(error) if error.code() == Some(404) => {
                (Method::POST, collection, json!({"metadata": {"name": self.name.name}}))
            }
            Err(error) => return Err(error),
        };
        let now = format!("{:.6}", jiff::Timestamp::now());
        let holder = lease["spec"]["holderIdentity"].as_str().unwrap_or_default().to_owned();
        if holder != self.holder {
            if !holder.is_empty() {
                if !self.has_lapsed(&lease) {
                    return Ok(Some(format!("{} is held by the daemon of store {holder}", self.name)));
                }
                lease["metadata"]["annotations"][TAKEOVER] = json!(format!("from store {holder} at {now}"));
                lease["spec"]["leaseTransitions"] =
                    json!(lease["spec"]["leaseTransitions"].as_i64().unwrap_or_default() + 1);
            }
            lease["spec"]["acquireTime"] = json!(now);
        }
        lease["spec"]["holderIdentity"] = json!(self.holder);
        lease["spec"]["leaseDurationSeconds"] = json!(self.duration.as_secs());
        lease["spec"]["renewTime"] = json!(now);
        // The last third is for a write that began just in time.
        let margin = self.duration * 2 / 3;
        let end = (Instant::now() + margin, SystemTime::now() + margin);
        self.connection.exchange(method, &path, &lease).await?;
        self.tenure.set(Some(end));
        let takeover = lease["metadata"]["annotations"][TAKEOVER].as_str().map(String::from);
        self.standing.takeover = takeover.or(self.standing.takeover.take());
        Ok(None)
    }

    fn has_lapsed(&mut self, lease: &Value) -> bool {
        let version = &lease["metadata"]["resourceVersion"];
        self.watched.take_if(|(seen, _)| seen != version);
        let (_, since) = self.watched.get_or_insert_with(|| (version.clone(), Instant::now()));
        since.elapsed() > lease["spec"]["leaseDurationSeconds"].as_u64().map_or(self.duration, Duration::from_secs)
    }
}
