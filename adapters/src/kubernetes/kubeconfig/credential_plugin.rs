//! Runs a kubeconfig's credential plugin without blocking, and kills it when nobody waits for it any more.
//!
//! kube would run it with a blocking call, and three times for each client, so a person would log in three times.

use std::io::{self, IsTerminal};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::time::{sleep, timeout};

/// A plugin that takes longer is probably waiting for a person, who should be told.
const WARN_AFTER: Duration = Duration::from_secs(2);
/// A plugin is killed after this long. Its next run may then find that the person has logged in some other way.
const MAX_RUN_TIME: Duration = Duration::from_secs(600);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// The `status` of an ExecCredential.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Status {
    pub token: Option<String>,
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
}

impl Status {
    pub fn expires_at(&self) -> Option<Timestamp> {
        self.expiration_timestamp.as_ref()?.parse().ok()
    }
}

#[derive(Deserialize)]
struct ExecCredential {
    status: Status,
}

/// How messages name a plugin. Its arguments are left out, since they may hold a secret.
pub(crate) fn describe(plugin: &ExecConfig) -> String {
    format!("the credential plugin `{}`", plugin.command.as_deref().unwrap_or_default())
}

pub(crate) async fn run(plugin: &ExecConfig) -> Result<Status, String> {
    let name = describe(plugin);
    let mut command = command(plugin).map_err(|why| format!("{name} {why}"))?;
    let mut running = std::pin::pin!(output(&mut command));
    let outcome = match timeout(WARN_AFTER, &mut running).await {
        Ok(outcome) => outcome,
        Err(_) => {
            tracing::warn!("waiting for {name}, which may need a person to log in");
            let Ok(outcome) = timeout(MAX_RUN_TIME, running).await else {
                return Err(format!("{name} did not answer in {} minutes", MAX_RUN_TIME.as_secs() / 60));
            };
            if outcome.is_ok() {
                tracing::info!("{name} has finished");
            }
            outcome
        }
    };

    let (exit, printed) = outcome.map_err(|error| {
        let hint = plugin.install_hint.as_ref().filter(|_| error.kind() == io::ErrorKind::NotFound);
        format!("cannot run {name}: {error}{}", hint.map(|hint| format!(". {}", hint.trim())).unwrap_or_default())
    })?;
    if !exit.success() {
        return Err(format!("{name} failed ({exit})"));
    }

    // kubectl accepts YAML here as well as JSON. The parser's own message would quote the token.
    let credential = serde_saphyr::from_slice::<ExecCredential>(&printed);
    credential
        .map(|credential| credential.status)
        .map_err(|_| format!("{name} printed no ExecCredential with a status"))
}

fn command(plugin: &ExecConfig) -> Result<Command, &'static str> {
    let is_interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    if plugin.interactive_mode == Some(ExecInteractiveMode::Always) && !is_interactive {
        return Err("needs a terminal (interactiveMode: Always), and there is none");
    }

    let mut request =
        json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": is_interactive}});
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = json!(cluster);
    }

    let mut command = Command::new(plugin.command.as_ref().ok_or("has no command")?);
    command.args(plugin.args.iter().flatten());
    command.envs(plugin.env.iter().flatten().filter_map(|variable| variable.get("name").zip(variable.get("value"))));
    command.env("KUBERNETES_EXEC_INFO", request.to_string());
    // The plugin inherits stderr, since that is where it tells a person how to log in.
    command.stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() }).stdout(Stdio::piped());
    Ok(command)
}

struct KillOnDrop(Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

async fn output(command: &mut Command) -> io::Result<(ExitStatus, Vec<u8>)> {
    let mut child = KillOnDrop(command.spawn()?);
    let mut printed = Vec::new();
    if let Some(stdout) = child.0.stdout.take() {
        let pipe = pipe::Receiver::from_owned_fd(OwnedFd::from(stdout))?;
        pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut printed).await?;
    }
    loop {
        if let Some(exit) = child.0.try_wait()? {
            return Ok((exit, printed));
        }
        sleep(Duration::from_millis(10)).await;
    }
}
