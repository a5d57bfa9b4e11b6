//! `mcp`: fixes the recording that the tools read, and serves them until the client closes standard input.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::AuditLogArgs;
use crate::cli::runtime::block_on;
use crate::cli::stores;
use crate::mcp::{self, Source};

#[derive(clap::Args)]
pub struct Args {
    /// Read a capture instead of a store: a file, a folder, or a tar or zip file. Repeatable
    #[arg(short = 'f', long = "filename", value_name = "CAPTURE")]
    files: Vec<PathBuf>,
    /// Inside folders and tar or zip files, read only the files that match. Repeatable
    #[arg(long, value_name = "GLOB", requires = "files")]
    include: Vec<String>,
    /// A configuration file, for the rule settings and the redaction with which captures are read
    #[arg(long, value_name = "FILE", requires = "files")]
    config: Option<PathBuf>,
    #[command(flatten)]
    audit: AuditLogArgs,
}

impl Args {
    pub fn run(self, global: &GlobalArgs) -> Result<()> {
        ensure!(self.files.is_empty() || global.store.is_none(), "pass either --store or captures, not both");
        for file in self.files.iter().chain(&self.audit.audit_log).chain(&self.config) {
            ensure!(file != "-", "standard input carries the protocol, so it cannot be a capture");
            file.metadata().with_context(|| format!("cannot read {}", file.display()))?;
        }

        let mut recording = Vec::from_iter(self.files.iter().map(|file| flag("--filename", file)));
        recording.extend(self.include.iter().map(|glob| flag("--include", glob.as_ref())));
        recording.extend(self.config.iter().map(|file| flag("--config", file)));
        if self.files.is_empty() {
            let dir = match global.chosen_store() {
                Some(dir) => stores::open(&dir).map(|_| dir)?,
                None => global.open_store()?.dir().to_owned(),
            };
            recording.push(flag("--store", &dir));
        }
        let audit_logs = self.audit.audit_log.iter().map(|file| flag("--audit-log", file)).collect();
        block_on(mcp::serve(Source { recording, audit_logs }))?
    }
}

fn flag(name: &str, value: &Path) -> OsString {
    OsString::from_iter([name.as_ref(), "=".as_ref(), value.as_os_str()])
}
