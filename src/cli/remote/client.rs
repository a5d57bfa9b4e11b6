//! Has a daemon run a subcommand, and prints the output as it arrives.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use driftlog_adapters::RemoteReply;

use super::invocation::CommandLine;
use super::{Remote, not_understood};
use crate::cli::commands::Command;
use crate::cli::exit::{EnvironmentError, Verdict};
use crate::cli::global_args::GlobalArgs;
use crate::cli::runtime::block_on;
use crate::export::private_file;
use crate::render::terminal::{Screen, Terminal, inform, warn};
use crate::serve::port::protocol::{Invocation, Output};

/// Returns `None` if the subcommand is to run on this machine.
pub fn run(line: CommandLine, command: &Command, global: &GlobalArgs, screen: &mut Screen) -> Result<Option<Verdict>> {
    if !line.reads_the_store() {
        return Ok(None);
    }
    let Some(remote) = Remote::find(global)? else { return Ok(None) };
    let line = line.without_local_arguments();
    let file = command.output_file();
    let invocation = Invocation {
        arguments: line.words(),
        namespace: block_on(global.target().server_and_namespace())?.ok().map(|(_, namespace)| namespace),
        terminal: Terminal::current().filter(|_| file.is_none()),
        daemon: global.daemon.clone(),
        program: std::env::args_os().next().map(|name| name.to_string_lossy().into()),
    };

    match line.check().and_then(|()| remote.post("/v1/commands", &invocation)) {
        Ok(reply) => print(&remote, reply, file.as_deref(), screen).map(Some),
        // `why` can also look at the cluster itself, which needs nothing of the daemon.
        Err(error) if line.name == "why" && !remote.is_chosen => {
            warn(format_args!("going on without the cluster's daemon: {error:#}"));
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

fn print(remote: &Remote, reply: RemoteReply, file: Option<&Path>, screen: &mut Screen) -> Result<Verdict> {
    let mut lines = Lines { remote, reply, unread: Vec::new() };
    let mut document = String::new();
    let code = loop {
        let Output { stdout, stderr, exit } = lines.next()?;
        if file.is_some() {
            document += &stdout;
        } else {
            screen.relay(&stdout);
        }
        _ = std::io::stderr().write_all(stderr.as_bytes());
        if let Some(code) = exit.or(screen.is_closed().then_some(0)) {
            break code;
        }
    };
    if let Some(file) = file.filter(|_| code == 0) {
        private_file::write(file, &document)?;
        inform(format_args!("Wrote {}.", file.display()));
    }
    Ok(Verdict::Relayed(code))
}

/// Splits a reply into its lines.
struct Lines<'a> {
    remote: &'a Remote,
    reply: RemoteReply,
    unread: Vec<u8>,
}

impl Lines<'_> {
    fn next(&mut self) -> Result<Output> {
        let mut searched = 0;
        loop {
            if let Some(offset) = self.unread[searched..].iter().position(|byte| *byte == b'\n') {
                let line = Vec::from_iter(self.unread.drain(..=searched + offset));
                return serde_json::from_slice(&line).context(not_understood());
            }
            searched = self.unread.len();
            let chunk = self.remote.runtime.block_on(self.reply.chunk()).map_err(EnvironmentError)?;
            self.unread.extend(chunk.context(EnvironmentError("the daemon's answer broke off".into()))?);
        }
    }
}
