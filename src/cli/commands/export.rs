//! `export`: writes a recording, or a part of it, as JSON lines or as Parquet tables.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use driftlog_engine::KindName;
use driftlog_replay::{Error, ExportFilter, ReplayResult, export};
use driftlog_store::Store;

use crate::cli::args::Period;
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::{OpenRecording, RecordingArgs};
use crate::cli::warnings::unrecorded;
use crate::export::parquet::ParquetExport;
use crate::render::terminal::{inform, json_lines, warn};
use crate::render::text::count;

#[derive(clap::Args)]
#[command(mut_arg("since", |arg| arg.help("Start with the state at this time [default: the start of the recording]")))]
pub struct Args {
    #[command(flatten)]
    period: Period,
    /// Export only this namespace, and the evidence for findings in it. Repeatable
    #[arg(short, long = "namespace", value_name = "NAMESPACE", value_delimiter = ',')]
    namespaces: Vec<String>,
    /// Export only this kind, and the evidence for findings on it. Repeatable
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<String>,
    /// `jsonl` and `json` give one event on each line. `parquet` gives tables of changes, findings and commands
    #[arg(short, long, value_name = "FORMAT", default_value = "jsonl", value_parser = ["jsonl", "json", "parquet"])]
    output: String,
    /// The folder for the Parquet tables. Several stores can share one
    #[arg(long, value_name = "DIR", required_if_eq("output", "parquet"))]
    out: Option<PathBuf>,
    /// The value of the tables' `cluster` column [default: the cluster's address, or the name of the store or capture]
    #[arg(long, value_name = "NAME", requires = "out")]
    cluster_name: Option<String>,
    #[command(flatten)]
    recording: RecordingArgs,
}

impl Args {
    pub fn run(self, global: &GlobalArgs) -> Result<()> {
        self.period.check()?;
        let mut filter = ExportFilter::default();
        filter.since = self.period.since;
        filter.until = self.period.until;
        filter.namespaces = self.namespaces.clone();
        filter.kinds = self.kinds.iter().map(|kind| KindName::new(kind)).collect();

        let is_piped = self.recording.files.iter().any(|file| file == Path::new("-"));
        ensure!(!is_piped || !filter.is_filtered(), "a filtered export reads its input twice, so it needs a file");
        let opened = self.recording.open(global)?;
        let (exported, result) = match &self.out {
            Some(folder) => self.write_parquet(&opened, &filter, folder)?,
            None => write_json_lines(&opened, &filter)?,
        };

        let namespaces: Vec<&str> = self.namespaces.iter().map(String::as_str).collect();
        opened.period_warnings(&result, &namespaces, |kind| filter.has_kind(kind));
        filter.kinds.iter().filter_map(|name| unrecorded::kind(name, &result.state)).for_each(warn);
        inform(format_args!("Exported {exported}."));
        Ok(())
    }

    /// Returns a phrase that says what was written.
    fn write_parquet(
        &self,
        opened: &OpenRecording,
        filter: &ExportFilter,
        folder: &Path,
    ) -> Result<(String, ReplayResult)> {
        ensure!(self.output == "parquet", "--out is for -o parquet; JSON lines go to standard output");
        let manifest = opened.store().map(Store::manifest);
        let address = manifest.and_then(|manifest| manifest.cluster.as_ref()).map(|cluster| cluster.server.as_str());
        let path = opened.store().map(Store::dir).or(self.recording.files.first().map(PathBuf::as_path));
        let file_name = path.and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let cluster = self.cluster_name.as_deref().or(address).unwrap_or(&file_name);
        let store = manifest.map_or(cluster, |manifest| &manifest.id);

        let (rows, result) = ParquetExport { folder, cluster, store, filter }.write(&opened.recording)?;
        let counts = [count(rows.changes, "change"), count(rows.findings, "finding"), count(rows.commands, "command")];
        Ok((format!("{} to {}", counts.join(", "), folder.display()), result))
    }
}

/// Returns a phrase that says what was written.
fn write_json_lines(opened: &OpenRecording, filter: &ExportFilter) -> Result<(String, ReplayResult)> {
    let mut out = json_lines();
    let (events, result) = export(&opened.recording, filter, &mut out)?;
    out.flush().map_err(Error::Output)?;
    Ok((count(events, "event"), result))
}
