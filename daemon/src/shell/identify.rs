//! Finds out which cluster the daemon is to record, while it still reacts to signals.

use std::path::Path;
use std::time::Duration;

use crossbeam_channel::select_biased;
use driftlog_engine::Settings;
use driftlog_store::{Cluster, Store};

use super::{Daemon, Instruction};
use crate::Error;

/// A credential plugin that takes longer than this is probably waiting for a person to log in.
const PLUGIN_TIMEOUT: Duration = Duration::from_secs(2);

/// Asks the API server for the cluster's uid. Returns `None` if the daemon is told to stop first. A reload that comes
/// meanwhile replaces `settings`.
///
/// While a credential plugin waits for a login, the uid is taken from the store if it has one. A person must be able
/// to pause the daemon before the login lets it write, and orders are taken only once the store is open. This is safe
/// because each watch checks the cluster's uid before it delivers anything.
pub(super) fn identify_cluster(
    daemon: &Daemon,
    store_dir: &Path,
    settings: &mut Settings,
) -> Result<Option<Cluster>, Error> {
    let (sender, answer) = crossbeam_channel::bounded(1);
    let connection = daemon.connection.clone();
    daemon.network.handle().spawn(async move {
        let uid = async {
            connection.wait_for_credentials().await?;
            connection.identify().await
        };
        _ = sender.send(uid.await);
    });

    loop {
        select_biased! {
            recv(daemon.instructions) -> instruction => match instruction {
                Ok(Instruction::Reload(reloaded)) => *settings = *reloaded,
                Ok(Instruction::Stop) | Err(_) => return Ok(None),
            },
            recv(answer) -> uid => {
                let uid = uid.map_err(|_| Error::Panicked("the cluster's uid"))??;
                return Ok(Some(Cluster::new(uid, daemon.server().into())));
            },
            default(PLUGIN_TIMEOUT) => {
                if daemon.connection.is_waiting_for_plugin()
                    && let Some(cluster) = recorded_cluster(store_dir, daemon.server())
                {
                    return Ok(Some(cluster));
                }
            },
        }
    }
}

fn recorded_cluster(store_dir: &Path, server: &str) -> Option<Cluster> {
    let cluster = Store::open(store_dir).ok()?.manifest().cluster.clone()?;
    (cluster.server == server && cluster.uid.is_some()).then_some(cluster)
}
