//! `--all-clusters`: asks one question of every cluster under a prefix of the archive.

use anyhow::{Context, Result, bail};
use driftlog_adapters::Bucket;
use driftlog_engine::Time;
use driftlog_store::Store;
use driftlog_store::archive::{self, Archive, ArchivedCluster};
use serde_json::{Value, json};

use super::args::Output;
use super::exit::{EnvironmentError, Verdict};
use super::global_args::GlobalArgs;
use super::time_arg;
use crate::render::json;
use crate::render::terminal::{Cell, Screen, Table, Tone, warn};
use crate::render::text::{age, count};

/// How many levels of folders below the prefix are searched, as in `PREFIX/REGION/STAGE/CLUSTER`.
const MAX_DEPTH: usize = 3;
const STORE_ID_DIGITS: usize = 16;

#[derive(clap::Args)]
pub struct FleetArgs {
    /// Answer for every cluster under the s3:// prefix of --store, as of its last upload
    #[arg(long, conflicts_with_all = ["files", "at", "config", "rules"])]
    pub all_clusters: bool,
}

/// What a subcommand has found in one recording. It has printed its text already, but not its JSON.
pub struct Answer {
    pub verdict: Verdict,
    /// A few words, such as `3 findings`.
    pub summary: String,
    /// Set if JSON was asked for.
    pub json: Option<Value>,
}

impl Answer {
    /// Prints the JSON of a subcommand that has read one recording.
    pub fn finish(self, screen: &mut Screen) -> Result<Verdict> {
        self.json.iter().try_for_each(|json| screen.json(json))?;
        Ok(self.verdict)
    }
}

struct Member {
    /// Its folder below the prefix, or its uid if that folder is not its own.
    name: String,
    archived: ArchivedCluster,
}

/// A cluster that cannot be read does not hide the others, but it fails the whole.
pub fn ask(
    global: &GlobalArgs,
    output: &Output,
    screen: &mut Screen,
    mut question: impl FnMut(Store, &mut Screen) -> Result<Answer>,
) -> Result<Verdict> {
    let url = global.chosen_store().filter(|store| archive::is_url(store));
    let url = url.context("--all-clusters needs --store s3://BUCKET/PREFIX")?.to_string_lossy().into_owned();
    let members = find(&Bucket::open(&url).with_context(|| url.clone())?, &[])?;
    if members.is_empty() {
        bail!("nothing is archived under {url}, down to {MAX_DEPTH} folders below it");
    }

    let now = time_arg::now();
    let mut table = Table::new(["CLUSTER", "AS OF", "AGE", "RESULT"]);
    let mut documents = Vec::new();
    let mut has_failed = false;
    let mut unread = 0_usize;
    for Member { name, archived } in members {
        let ArchivedCluster { cluster, until, store, .. } = archived;
        if !output.is_json() {
            screen.heading(format_args!("Cluster {name}, as of {} ({} ago)", until.whole_seconds(), age(now - until)));
            screen.flush();
        }
        let mut document = about(&name, &cluster, store.as_ref().ok(), until, now);
        let result = match store.map_err(anyhow::Error::from).and_then(|store| question(store, screen)) {
            Ok(answer) => {
                has_failed |= answer.verdict == Verdict::Fail;
                document = json::merge(answer.json.unwrap_or(json!({})), document);
                Cell::from(answer.summary)
            }
            Err(error) => {
                warn(format_args!("cannot read the cluster {name}: {error:#}"));
                document["error"] = format!("{error:#}").into();
                unread += 1;
                Cell::toned(Tone::Bad, "unknown, since it cannot be read")
            }
        };
        table.row([name.into(), until.whole_seconds().into(), age(now - until).into(), result]);
        documents.push(document);
        if !output.is_json() {
            screen.blank();
        }
    }

    if output.is_json() {
        screen.json(&json!({"clusters": documents}))?;
    } else {
        table.print(screen);
    }
    if unread > 0 {
        bail!(EnvironmentError(format!("{} could not be read", count(unread, "cluster"))));
    }
    Ok(Verdict::fail_if(has_failed))
}

fn about(name: &str, cluster: &str, store: Option<&Store>, until: Time, now: Time) -> Value {
    json!({
        "name": name,
        "cluster": cluster,
        "store": store.map(|store| store.dir().to_string_lossy()),
        "archivedUntil": until,
        "ageSeconds": (now - until).micros() / 1_000_000,
        "error": null,
    })
}

/// The clusters whose stores are in this folder or below it. `path` leads to it from the prefix.
fn find(folder: &Bucket, path: &[String]) -> Result<Vec<Member>> {
    let names = folder.folders().with_context(|| EnvironmentError(format!("cannot list {}", folder.url())))?;
    let is_store_id = |name: &String| name.len() == STORE_ID_DIGITS && name.bytes().all(|c| c.is_ascii_hexdigit());
    let (stores, others): (Vec<_>, Vec<_>) = names.into_iter().partition(is_store_id);

    let clusters = if stores.is_empty() { Vec::new() } else { Archive::new(folder.clone()).clusters()? };
    let is_own_folder = clusters.len() == 1 && !path.is_empty();
    let mut members = Vec::from_iter(clusters.into_iter().map(|archived| {
        let uid = (!is_own_folder).then_some(&archived.cluster);
        Member { name: Vec::from_iter(path.iter().chain(uid).cloned()).join("/"), archived }
    }));
    for name in others.into_iter().filter(|_| path.len() < MAX_DEPTH) {
        members.extend(find(&folder.below(&name), &[path, &[name]].concat())?);
    }
    Ok(members)
}
