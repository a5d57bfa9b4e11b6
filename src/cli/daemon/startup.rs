//! Finds out which cluster the daemon is to record, while it still obeys signals.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, select_biased};
use driftlog_adapters::Connection;
use driftlog_engine::Settings;
use driftlog_store::{Cluster, Store};
use tokio::runtime::Handle;

use super::Instruction;
use crate::cli::exit::Environment;

/// A credential plugin that takes longer is probably waiting for a person.
const PLUGIN_PATIENCE: Duration = Duration::from_secs(2);

/// `None` if the daemon is told to stop first.
///
/// While a credential plugin waits for a login, a store that knows its cluster is opened without asking the server.
/// Orders are taken only with the store open, and a person must be able to pause the daemon before the login lets it
/// write. Each watch still compares the cluster's uid before it delivers anything.
pub(super) fn find_cluster(
    runtime: &Handle,
    connection: &Connection,
    dir: &Path,
    instructions: &Receiver<Instruction>,
    settings: &mut Settings,
) -> Result<Option<Cluster>> {
    let (sender, answer) = crossbeam_channel::bounded(1);
    let asking = connection.clone();
    runtime.spawn(async move {
        let uid = async {
            asking.wait_for_credentials().await?;
            asking.identify().await
        };
        _ = sender.send(uid.await);
    });
    loop {
        select_biased! {
            recv(instructions) -> instruction => match instruction {
                Ok(Instruction::Reload(reloaded)) => *settings = *reloaded,
                Ok(Instruction::Stop) | Err(_) => return Ok(None),
            },
            recv(answer) -> uid => {
                let uid = uid.context(Environment("the task that asks for the cluster's uid panicked".into()))??;
                return Ok(Some(Cluster::new(uid, connection.server().into())));
            },
            default(PLUGIN_PATIENCE) => {
                if connection.is_waiting_for_plugin() && let Some(cluster) = recorded_cluster(dir, connection.server()) {
                    return Ok(Some(cluster));
                }
            },
        }
    }
}

fn recorded_cluster(dir: &Path, server: &str) -> Option<Cluster> {
    let cluster = Store::open(dir).ok()?.manifest().cluster.clone()?;
    (cluster.server == server && cluster.uid.is_some()).then_some(cluster)
}
