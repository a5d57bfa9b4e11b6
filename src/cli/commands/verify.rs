use std::path::PathBuf;

use anyhow::{Result, ensure};
use driftlog_replay::{Expired, verify};
use driftlog_store::{Head, Store};
use serde_json::json;

use crate::cli::exit::Verdict;
use crate::cli::global_args::{GlobalArgs, is_store};
use crate::render::terminal::{Output, Screen, Tone, count, shapes};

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
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<Verdict> {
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
        if verified.is_extract {
            screen.field("Extract", "this is an exported period; period.json has its account, which was checked too");
        }
        verified.expired.iter().for_each(|expired| print_expired(screen, expired));
        let span = verified
            .first
            .zip(verified.last)
            .map(|(first, last)| format!(", from {} to {}", first.whole_seconds(), last.whole_seconds()));
        let label = if verified.failure.is_some() { "Good so far" } else { "Checked" };
        screen.field(label, format_args!("{}{}", count(verified.records, "record"), span.unwrap_or_default()));
        if let Some(earlier) = &verified.continues {
            screen.field(
                "Continues",
                format_args!("store {}; verify that one with --expect {}", earlier.store, earlier.head),
            );
        }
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

fn print_expired(screen: &mut Screen, expired: &Expired) {
    let until = expired.until.map(|until| format!(", up to {}", until.whole_seconds())).unwrap_or_default();
    screen.field("Expired", format_args!("the events of records 1 to {}{until}", expired.records));
    if let Some((since, head)) = expired.decisions_since.zip(expired.head) {
        let decisions = count(expired.decisions, "decision");
        screen.field(
            "",
            format_args!("{decisions} since {} are kept: checked by hash, not derived again", since.whole_seconds()),
        );
        screen.line(format_args!("Audit head  {head}"));
    }
    expired.damage.iter().for_each(|damage| screen.field("Damaged", format_args!("before it expired: {damage}")));
}
