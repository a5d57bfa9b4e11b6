use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use driftlog_engine::Time;
use driftlog_replay::{Error, Extent, KindName, export};

use crate::output::{count, json_lines, tell};
use crate::place::Place;
use crate::source::Source;
use crate::when;

#[derive(clap::Args)]
pub struct Args {
    /// Begin with the state at this time [default: the start of the history]
    #[arg(long, value_name = "TIME", value_parser = when::past, allow_hyphen_values = true)]
    since: Option<Time>,
    /// End at this time, inclusive
    #[arg(long, value_name = "TIME", value_parser = when::past, allow_hyphen_values = true)]
    until: Option<Time>,
    /// Only this namespace, and the evidence for findings in it. Repeatable
    #[arg(short, long = "namespace", value_name = "NAMESPACE", value_delimiter = ',')]
    namespaces: Vec<String>,
    /// Only this kind, and the evidence for findings on it. Repeatable
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<String>,
    /// One JSON object a line, which is also what `json` gives
    #[arg(short, long, value_name = "FORMAT", default_value = "jsonl", value_parser = ["jsonl", "json"])]
    output: String,
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub fn run(self, place: &Place) -> Result<()> {
        ensure!(self.since.zip(self.until).is_none_or(|(since, until)| since <= until), "--since is after --until");
        let mut extent = Extent::default();
        (extent.since, extent.until, extent.namespaces) = (self.since, self.until, self.namespaces);
        extent.kinds = self.kinds.iter().map(|kind| KindName::new(kind)).collect();
        let is_piped = self.source.files.iter().any(|file| file == Path::new("-"));
        ensure!(!is_piped || !extent.is_filtered(), "a filtered export reads its input twice, so it needs a file");
        let past = self.source.open(place)?;
        let mut out = json_lines();
        let (events, reached) = export(&past.recording, &extent, &mut out)?;
        out.flush().map_err(Error::Output)?;
        past.warn_of(&reached, |_| self.until.is_some());
        tell(format_args!("Exported {}.", count(events, "event")));
        Ok(())
    }
}
