//! `verify`: checks a store's hash chain, and that its recorded decisions follow from its recorded inputs.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use driftlog_replay::{Expired, Verified, verify};
use driftlog_store::{Head, Store};
use serde_json::json;

use crate::cli::args::Output;
use crate::cli::exit::Verdict;
use crate::cli::global_args::GlobalArgs;
use crate::cli::stores;
use crate::render::json;
use crate::render::terminal::{Screen, Tone};
use crate::render::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// A head that `verify` or the daemon printed earlier. The log must still contain it
    #[arg(long, value_name = "SEQ:HASH")]
    expect: Option<Head>,
    /// A store's folder, in place of --store
    #[arg(short = 'f', long = "filename", value_name = "DIR", conflicts_with = "store")]
    folder: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<Verdict> {
        let store = match &self.folder {
            Some(path) => {
                let is_capture = path.exists() && !stores::is_store(path);
                ensure!(
                    !is_capture,
                    "a capture has no hash chain and no recorded decisions; only a store can be verified"
                );
                Store::open(path)?
            }
            None => global.open_store()?,
        };

        // The chain and the decisions cover every record, so a part of the log cannot be checked.
        ensure!(store.visibility().is_none(), "only someone who may list every resource can have the daemon verify");
        let verified = verify(&store, self.expect)?;
        let is_ok = verified.failure.is_none();
        if self.output.is_json() {
            screen.json(&json::merge(json!(verified), json!({"ok": is_ok, "expected": self.expect})))?;
        } else {
            print(screen, &verified);
            if is_ok {
                self.print_head(screen, &verified);
            }
        }
        Ok(Verdict::fail_if(!is_ok))
    }

    fn print_head(&self, screen: &mut Screen, verified: &Verified) {
        if let Some(head) = verified.head {
            screen.line(format_args!("Head        {head}"));
        }
        match self.expect {
            Some(head) => {
                screen.field("Expected", format_args!("the log contains that head, at record {}", head.seq()))
            }
            None => screen.field(
                "Not checked",
                "whether the log was cut short or replaced as a whole; to check that, pass an earlier head to --expect",
            ),
        }
    }
}

fn print(screen: &mut Screen, verified: &Verified) {
    match &verified.failure {
        Some(failure) => screen.hanging("", Tone::Bad, format_args!("FAILED: {}", failure.message)),
        None => screen.hanging(
            "",
            Tone::Good,
            "Verified: the hash chain is intact, and the decisions follow from the inputs.",
        ),
    }
    if verified.is_extract {
        screen.field("Extract", "this is an exported period; its summary in period.json was checked too");
    }
    if let Some(expired) = &verified.expired {
        print_expired(screen, expired);
    }

    let mut checked = count(verified.records, "record");
    if let (Some(first), Some(last)) = (verified.first, verified.last) {
        checked += &format!(", from {} to {}", first.whole_seconds(), last.whole_seconds());
    }
    screen.field(if verified.failure.is_some() { "Good so far" } else { "Checked" }, checked);
    if let Some(earlier) = &verified.continues {
        let text = format!("store {}; verify that one with --expect {}", earlier.store, earlier.head);
        screen.field("Continues", text);
    }

    let derived = count(verified.decisions, "decision");
    screen.field("Derived", format_args!("{derived} again from the inputs, with the same result as recorded"));
    for (rule_version, decisions) in &verified.other_versions {
        let decisions = count(*decisions, "decision");
        screen.field("Not derived", format_args!("{decisions} by {rule_version}, which this build lacks"));
    }
}

fn print_expired(screen: &mut Screen, expired: &Expired) {
    let until = expired.until.map(|until| format!(", up to {}", until.whole_seconds())).unwrap_or_default();
    screen.field("Expired", format_args!("the events of records 1 to {}{until}", expired.records));
    if let (Some(since), Some(head)) = (expired.decisions_since, expired.head) {
        let kept = format!("{} since {} are kept", count(expired.decisions, "decision"), since.whole_seconds());
        screen.field("", format_args!("{kept}: checked by hash, not derived again"));
        screen.line(format_args!("Audit head  {head}"));
    }
    for damage in &expired.damage {
        screen.field("Damaged", format_args!("before it expired: {damage}"));
    }
}
