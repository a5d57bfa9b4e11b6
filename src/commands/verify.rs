use std::path::PathBuf;

use anyhow::{Result, ensure};
use driftlog_replay::verify;
use driftlog_store::{Head, Store};
use serde_json::json;

use crate::exit::Verdict;
use crate::output::{Output, Screen, Tone, count, shapes};
use crate::place::{Place, is_store};

#[derive(clap::Args)]
pub struct Args {
    /// A head noted earlier, which the log must still pass through
    #[arg(long, value_name = "SEQ:HASH")]
    expect: Option<Head>,
    /// A store's folder, in place of --store
    #[arg(short = 'f', long = "filename", value_name = "DIR", conflicts_with = "store")]
    folder: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self, place: &Place, screen: &mut Screen) -> Result<Verdict> {
        let is_capture = self.folder.as_deref().is_some_and(|path| path.exists() && !is_store(path));
        ensure!(!is_capture, "a capture has no hash chain and no recorded decisions; only a store can be verified");
        let store = self.folder.map_or_else(|| place.open_store(), |dir| Ok(Store::open(&dir)?))?;
        let verified = verify(&store, self.expect)?;
        let verdict = Verdict::fail_if(verified.failure.is_some());
        if self.output.is_json() {
            screen.json(&shapes::with(
                json!(verified),
                json!({"ok": verdict == Verdict::Pass, "expected": self.expect}),
            ))?;
            return Ok(verdict);
        }
        match &verified.failure {
            Some(failure) => screen.hanging("", Tone::Bad, format_args!("FAILED: {}", failure.message)),
            None => {
                screen.hanging("", Tone::Good, "Verified: the chain holds, and the decisions follow from the inputs.")
            }
        }
        let span = verified
            .first
            .zip(verified.last)
            .map(|(first, last)| format!(", from {} to {}", first.whole_seconds(), last.whole_seconds()));
        let label = if verified.failure.is_some() { "Good so far" } else { "Checked" };
        screen.field(label, format_args!("{}{}", count(verified.records, "record"), span.unwrap_or_default()));
        screen.field(
            "Derived",
            format_args!("{} again, each equal to its record", count(verified.decisions, "decision")),
        );
        for (maker, decisions) in &verified.other_versions {
            screen.field(
                "Not derived",
                format_args!("{} by {maker}, which this build lacks", count(*decisions, "decision")),
            );
        }
        if verified.failure.is_none() {
            verified.head.iter().for_each(|head| screen.line(format_args!("Head        {head}")));
            match self.expect {
                Some(head) => {
                    screen.field("Expected", format_args!("the log passes through the head at record {}", head.seq()))
                }
                None => screen.field(
                    "Not shown",
                    "that the log was never cut or rewritten whole; pass an earlier head to --expect",
                ),
            }
        }
        Ok(verdict)
    }
}
