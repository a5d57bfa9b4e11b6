use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use driftlog_engine::Time;
use driftlog_replay::{Error, Extent, KindName, Reached, export};

use super::unrecorded;
use crate::cli::global_args::GlobalArgs;
use crate::cli::source::Source;
use crate::cli::time_arg;
use crate::export::tables::Tables;
use crate::render::terminal::{count, json_lines, tell, warn};
use driftlog_store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// Begin with the state at this time [default: the start of the history]
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    since: Option<Time>,
    /// End at this time, inclusive
    #[arg(long, value_name = "TIME", value_parser = time_arg::past, allow_hyphen_values = true)]
    until: Option<Time>,
    /// Only this namespace, and the evidence for findings in it. Repeatable
    #[arg(short, long = "namespace", value_name = "NAMESPACE", value_delimiter = ',')]
    namespaces: Vec<String>,
    /// Only this kind, and the evidence for findings on it. Repeatable
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<String>,
    /// One JSON object a line, which is also what `json` gives; or tables of changes, findings and commands
    #[arg(short, long, value_name = "FORMAT", default_value = "jsonl", value_parser = ["jsonl", "json", "parquet"])]
    output: String,
    /// The folder for Parquet tables. Several stores can share one
    #[arg(long, value_name = "DIR", required_if_eq("output", "parquet"))]
    out: Option<PathBuf>,
    /// The tables' `cluster` column [default: the cluster's address, or the name of the store or capture]
    #[arg(long, value_name = "NAME", requires = "out")]
    cluster_name: Option<String>,
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub fn run(self, place: &GlobalArgs) -> Result<()> {
        ensure!(self.since.zip(self.until).is_none_or(|(since, until)| since <= until), "--since is after --until");
        let mut extent = Extent::default();
        (extent.since, extent.until, extent.namespaces) = (self.since, self.until, self.namespaces);
        extent.kinds = self.kinds.iter().map(|kind| KindName::new(kind)).collect();
        let is_piped = self.source.files.iter().any(|file| file == Path::new("-"));
        ensure!(!is_piped || !extent.is_filtered(), "a filtered export reads its input twice, so it needs a file");
        let past = self.source.open(place)?;
        if let Some(folder) = &self.out {
            ensure!(self.output == "parquet", "--out is for -o parquet; JSON lines go to standard output");
            let manifest = past.store().map(Store::manifest);
            let path = past.store().map(Store::dir).or(self.source.files.first().map(PathBuf::as_path));
            let file_name = path.and_then(Path::file_name).unwrap_or_default().to_string_lossy();
            let address = manifest.and_then(|it| it.cluster.as_ref()).map(|cluster| cluster.server.as_str());
            let cluster = self.cluster_name.as_deref().or(address).unwrap_or(&file_name);
            let tables = Tables { folder, cluster, store: manifest.map_or(cluster, |it| &it.id), extent: &extent };
            let ([changes, findings, commands], reached) = tables.write(&past.recording)?;
            past.warn_of_period(&reached, &extent.namespaces, |kind| extent.has_kind(kind));
            warn_of_unrecorded(&extent, &reached);
            let rows = [count(changes, "change"), count(findings, "finding"), count(commands, "command")];
            tell(format_args!("Exported {} to {}.", rows.join(", "), folder.display()));
            return Ok(());
        }
        let mut out = json_lines();
        let (events, reached) = export(&past.recording, &extent, &mut out)?;
        out.flush().map_err(Error::Output)?;
        past.warn_of_period(&reached, &extent.namespaces, |kind| extent.has_kind(kind));
        warn_of_unrecorded(&extent, &reached);
        tell(format_args!("Exported {}.", count(events, "event")));
        Ok(())
    }
}

fn warn_of_unrecorded(extent: &Extent, reached: &Reached) {
    extent.kinds.iter().filter_map(|name| unrecorded::kind(name, &reached.state)).for_each(warn);
}
