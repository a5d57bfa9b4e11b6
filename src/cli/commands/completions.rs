//! `completions`: prints the script with which a shell completes subcommands and flags.

use anyhow::Result;
use clap_complete::Shell;

use crate::render::terminal::Screen;

#[derive(clap::Args)]
pub struct Args {
    /// The shell to print the script for
    shell: Shell,
}

impl Args {
    pub fn run(self, mut grammar: clap::Command, screen: &mut Screen) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut grammar, "driftlog", &mut script);
        screen.lines(&String::from_utf8(script)?);
        Ok(())
    }
}
