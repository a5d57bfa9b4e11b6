//! The tokio runtime, for the subcommands that use the network.

use anyhow::{Context, Result};
use tokio::runtime::{Builder, Runtime};

use super::exit::EnvironmentError;

pub fn runtime() -> Result<Runtime> {
    let built = Builder::new_current_thread().enable_all().build();
    built.context(EnvironmentError("cannot start the network runtime".into()))
}

/// Runs one future on a runtime of its own.
pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    Ok(runtime()?.block_on(work))
}
