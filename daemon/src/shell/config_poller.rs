//! Reloads the configuration when it changes, and on SIGHUP. An invalid version is refused, and the old one stays.

use std::time::Duration;

use crossbeam_channel::Sender;
use driftlog_engine::Settings;
use tokio::signal::unix::Signal;

use super::health::SharedHealth;
use super::{ConfigLoader, ConfigRead, Instruction};

/// Polling, unlike inotify on the file, also notices when the kubelet swaps the symbolic link of a ConfigMap volume.
const POLL_EVERY: Duration = Duration::from_secs(1);

pub(super) async fn run(
    loader: Option<ConfigLoader>,
    initial: Settings,
    mut hangups: Signal,
    instructions: Sender<Instruction>,
    health: SharedHealth,
) {
    let Some(mut load) = loader else {
        while hangups.recv().await.is_some() {
            tracing::info!("there is no configuration to reload: the daemon was started without --config");
        }
        return;
    };

    let mut last_handled = Ok(initial);

    loop {
        let is_requested = tokio::time::timeout(POLL_EVERY, hangups.recv()).await.is_ok();
        let ConfigRead { settings: read, has_text_changed } = load();

        // A file that is being written can be valid and still lack its last lines, so two reads must agree.
        if has_text_changed && !is_requested {
            continue;
        }
        match &read {
            Ok(_) => health.accept_config(),
            Err(error) => health.refuse_config(error.clone(), false),
        }
        if is_requested || read != last_handled {
            match &read {
                Ok(settings) => _ = instructions.send(Instruction::Reload(Box::new(settings.clone()))),
                Err(error) => tracing::error!("the new configuration is refused, and the old one stays: {error}"),
            }
            last_handled = read;
        }
    }
}
