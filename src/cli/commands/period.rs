//! `audit --export`.

use std::path::Path;

use anyhow::{Result, ensure};
use driftlog_engine::Time;
use driftlog_replay::{export_period, verify};
use driftlog_store::Store;
use serde_json::json;

use crate::cli::global_args::store_flag;
use crate::render::terminal::{Screen, count, plain, program, warn};

pub fn export(
    store: &Store,
    [since, until]: [Option<Time>; 2],
    target: &Path,
    is_json: bool,
    screen: &mut Screen,
) -> Result<()> {
    ensure!(since.zip(until).is_none_or(|(since, until)| since <= until), "--since is after --until");
    let (copy, account) = export_period(store, since, until, target)?;
    let verified = verify(&copy, None)?;
    verified.failure.iter().for_each(|failure| warn(format_args!("the period does not verify: {}", failure.message)));
    if is_json {
        return screen
            .json(&json!({"path": target.to_string_lossy(), "covers": account["covers"], "verified": verified}));
    }
    let number = |list: &str, noun| count(account[list].as_array().map_or(0, Vec::len), noun);
    let parts = [
        ("findings", "finding"),
        ("remedies", "command"),
        ("orders", "order"),
        ("settingsChanges", "settings change"),
        ("gaps", "gap"),
    ];
    screen.field(
        "Exported",
        format_args!("{} to {}", plain(&account["covers"]["from"]), plain(&account["covers"]["to"])),
    );
    screen.field(
        "Account",
        format_args!(
            "{}: {}",
            target.join("period.json").display(),
            parts.map(|(list, noun)| number(list, noun)).join(", ")
        ),
    );
    if verified.head.is_some() {
        screen.field("Caution", "it holds whole segments, and so every object that was recorded in them");
    }
    screen.blank();
    screen.line(format_args!("Check it anywhere with: {} verify {}", program(), store_flag(target)));
    Ok(())
}
