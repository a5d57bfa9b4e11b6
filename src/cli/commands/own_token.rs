//! The token with which the person who gives an order proves who they are.

use std::time::Duration;

use anyhow::Result;
use driftlog_adapters::token_for;
use driftlog_engine::Action;

use crate::cli::global_args::{GlobalArgs, block_on};
use crate::render::terminal::warn;

/// It matters more that the daemon stops than that the cluster vouches for who stopped it.
const PAUSE_PATIENCE: Duration = Duration::from_secs(1);

/// The kubeconfig's token for `server`. Any order but a pause waits for a credential plugin as long as it takes.
pub fn find(place: &GlobalArgs, server: &str, actions: &[Action]) -> Result<Option<String>> {
    let is_pause = actions.iter().all(|action| matches!(action, Action::Pause { .. }));
    let patience = if is_pause { PAUSE_PATIENCE } else { Duration::MAX };
    let found = block_on(async { tokio::time::timeout(patience, token_for(&place.target(), server)).await })?;
    Ok(found.unwrap_or_else(|_| {
        warn(format_args!(
            "a pause does not wait for your credential plugin, so your name is recorded as self-declared"
        ));
        None
    }))
}
