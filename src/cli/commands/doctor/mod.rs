//! `doctor`: checks that `run` would work with the same flags, and says what to fix.

mod recording;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use anyhow::Result;
use driftlog_adapters::{Bucket, Connection, Permission};
use driftlog_daemon::describe_modes;
use driftlog_engine::{Mode, Settings, Span, WatchList};
use driftlog_store::Store;
use serde::Serialize;
use serde_json::json;

use crate::cli::args::{Output, as_in_kubectl};
use crate::cli::exit::Verdict;
use crate::cli::global_args::GlobalArgs;
use crate::cli::permissions::{self, Setup};
use crate::cli::runtime::block_on;
use crate::cli::{stores, time_arg};
use crate::render::terminal::{Screen, Tone};
use crate::render::text::{age, bytes, count};

const MAX_CLOCK_SKEW: Span = Span::minutes(1);

#[derive(clap::Args)]
#[command(mut_arg("namespaces", as_in_kubectl))]
pub struct Args {
    #[command(flatten)]
    setup: Setup,
    /// Also check that this archive can be listed
    #[arg(long, value_name = "URL", env = "DRIFTLOG_ARCHIVE")]
    archive: Option<String>,
    /// Check only the configuration and its rule files, which needs no cluster
    #[arg(long, requires = "config")]
    offline: bool,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<Verdict> {
        let mut checklist = Checklist::default();
        if self.offline {
            checklist.check_config(&self.setup);
        } else {
            self.check_cluster_and_disk(global, &mut checklist)?;
        }

        let is_ok = checklist.checks.iter().all(|check| check.ok);
        if self.output.is_json() {
            screen.json(&json!({"ok": is_ok, "checks": checklist.checks}))?;
        } else {
            for Check { topic, ok, message } in &checklist.checks {
                let (word, tone) = if *ok { ("ok", Tone::Plain) } else { ("FIX", Tone::Bad) };
                screen.hanging(&format!("{word:5}{topic:9}"), tone, message);
            }
        }
        Ok(Verdict::fail_if(!is_ok))
    }

    fn check_cluster_and_disk(&self, global: &GlobalArgs, checklist: &mut Checklist) -> Result<()> {
        let settings = self.setup.loader().load()?;
        let (server, cluster_uid) = block_on(async {
            let connection = Connection::open(&global.target()).await?;
            let cluster_uid = connection.identify().await?;
            checklist.pass("server", format!("{} answers", connection.server()));
            checklist.check_clock(&connection);
            let applicable = checklist.check_kinds(&connection, &settings).await?;
            checklist.check_namespaces(&connection, &settings).await;
            let catalog = connection.catalog().await?;
            let needed = permissions::needed(&applicable, &self.setup, Some(&catalog))?;
            checklist.check_access(&connection, &settings, &needed).await?;
            checklist.describe_recording(&connection, &settings, &catalog).await?;
            anyhow::Ok((connection.server().to_owned(), cluster_uid))
        })??;

        let dir = global.store_of_server(&server)?;
        if let Some(used) = checklist.check_store(&dir, cluster_uid) {
            checklist.check_disk(&dir, used, &settings);
        }
        if let Some(url) = &self.archive {
            checklist.check_archive(url);
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct Check {
    topic: &'static str,
    ok: bool,
    message: String,
}

#[derive(Default)]
struct Checklist {
    checks: Vec<Check>,
}

impl Checklist {
    fn pass(&mut self, topic: &'static str, message: impl Into<String>) {
        self.checks.push(Check { topic, ok: true, message: message.into() });
    }

    fn fail(&mut self, topic: &'static str, message: String) {
        self.checks.push(Check { topic, ok: false, message });
    }

    /// Judges the file as a running daemon judges a reload.
    fn check_config(&mut self, setup: &Setup) {
        match setup.loader().read().and_then(|files| files.settings_for_reload()) {
            Ok(settings) => {
                let rules = count(settings.custom_rules.len(), "custom rule");
                let silences = count(settings.silences.len(), "silence");
                let contents = format!("{}, {rules}, {silences}", describe_modes(&settings));
                self.pass("config", format!("a daemon accepts it: {contents}. Kinds and access were not checked"));
            }
            Err(error) => self.fail("config", format!("{error:#}")),
        }
    }

    fn check_clock(&mut self, connection: &Connection) {
        let Some(server_time) = connection.server_time() else { return };
        let now = time_arg::now();
        let skew = (server_time - now).max(now - server_time);
        if skew > MAX_CLOCK_SKEW {
            self.fail("clock", format!("this machine's clock is {} from the server's; set it", age(skew)));
        } else {
            self.pass("clock", "this machine's clock agrees with the server's");
        }
    }

    /// Checks that the cluster has the kinds that the settings name.
    ///
    /// Returns the settings with each rule turned off whose subjects' kind is not installed.
    async fn check_kinds(&mut self, connection: &Connection, settings: &Settings) -> Result<Settings> {
        let mut applicable = settings.clone();
        let mut idle_rules = Vec::new();
        for rule in settings.all_rules().filter(|rule| settings.mode_of(rule.name) != Mode::Off) {
            let is_built_in = rule.is_built_in();
            let mut has_subjects = rule.is_for_any_kind();
            for kind in rule.needs.iter().map(|need| &need.kind) {
                let Some(plural) = connection.plural_of(kind).await? else {
                    if !is_built_in {
                        let problem = format!("{} names {kind}, which the cluster lacks", rule.name);
                        self.fail("kinds", format!("{problem}; check its apiVersion"));
                    }
                    continue;
                };
                has_subjects |= rule.subject_kinds().any(|subject| subject == kind);
                if plural != kind.plural() {
                    let advice = "put that in the roles that `driftlog rbac` prints";
                    self.fail("kinds", format!("the plural of {kind} is {plural}; {advice}"));
                }
            }
            if !has_subjects {
                idle_rules.push(rule.name);
                applicable.rules.entry(rule.name.parse()?).or_default().mode = Some(Mode::Off);
            }
        }

        for name in WatchList::new(&settings.watch).names() {
            if connection.kind_named(name).await?.is_none() {
                let advice = "`kubectl api-resources` lists its kinds";
                self.fail("kinds", format!("`watch` names {name}, which the cluster lacks; {advice}"));
            }
        }

        if idle_rules.is_empty() {
            self.pass("kinds", "the cluster has the kinds that the rules check");
        } else {
            let rules = idle_rules.join(", ");
            self.pass("kinds", format!("these rules are idle here, since their kinds are not installed: {rules}"));
        }
        Ok(applicable)
    }

    async fn check_access(
        &mut self,
        connection: &Connection,
        settings: &Settings,
        needed: &BTreeSet<Permission>,
    ) -> Result<()> {
        let mut denied = BTreeSet::new();
        for permission in needed {
            if !connection.is_allowed(permission).await? {
                denied.insert(describe(permission));
            }
        }

        if denied.is_empty() {
            let modes = describe_modes(settings);
            self.pass("access", format!("all {} permissions that {modes} needs are granted", needed.len()));
        } else {
            let denied = Vec::from_iter(denied).join(", ");
            let or_else = if settings.namespaces.is_empty() { ", or pass --namespaces" } else { "" };
            let advice = format!("apply what `driftlog rbac` prints for these flags{or_else}");
            self.fail("access", format!("{advice}. Not allowed: {denied}"));
        }
        Ok(())
    }

    /// Checks that an existing store is of this cluster. Returns its size in bytes, or `None` if it cannot be opened.
    fn check_store(&mut self, dir: &Path, cluster_uid: Option<String>) -> Option<u64> {
        if !stores::is_store(dir) {
            return Some(0);
        }
        let store = match Store::open(dir) {
            Ok(store) => store,
            Err(error) => {
                self.fail("store", error.to_string());
                return None;
            }
        };
        let recorded_uid = store.manifest().cluster.as_ref().and_then(|cluster| cluster.uid.clone());
        if recorded_uid.zip(cluster_uid).is_some_and(|(recorded, live)| recorded != live) {
            self.fail("store", format!("{} belongs to another cluster; choose another --store", dir.display()));
        }
        Some(store.disk_use().iter().sum())
    }

    /// Checks that the store, which takes `used` bytes, can be written and can grow to its limit.
    fn check_disk(&mut self, dir: &Path, used: u64, settings: &Settings) {
        let existing = dir.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
        let volume = match writable_volume(existing) {
            Ok(volume) => volume,
            Err(error) => {
                let folder = existing.display();
                return self.fail("disk", format!("cannot write in {folder}: {error}; choose another --store"));
            }
        };
        let free = volume.f_bavail * volume.f_frsize;
        let capacity = volume.f_blocks * volume.f_frsize;
        let limit = settings.retention.clone().unwrap_or_default().size().0;

        // Retention also keeps the store within four fifths of its volume.
        let dir = dir.display();
        if free + used < limit.min(capacity / 5 * 4) {
            let problem = format!("{dir} may grow to {}, and {} are free", bytes(limit), bytes(free));
            self.fail("disk", format!("{problem}; make room or lower retention.maxSize"));
        } else {
            self.pass("disk", format!("{dir} can be written, and {} are free", bytes(free)));
        }
    }

    fn check_archive(&mut self, url: &str) {
        match Bucket::open(url).and_then(|bucket| bucket.folders()) {
            Ok(stores) => self.pass("archive", format!("{url} holds {}", count(stores.len(), "store"))),
            Err(error) => self.fail("archive", format!("cannot list {url}: {error}")),
        }
    }
}

/// Returns a phrase such as `patch deployments.apps in hypershift`.
fn describe(permission: &Permission) -> String {
    let group = if permission.group.is_empty() { String::new() } else { format!(".{}", permission.group) };
    let namespace = permission.namespace.as_ref().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
    format!("{} {}{group}{namespace}", permission.verb, permission.resource)
}

/// Returns the sizes of the folder's volume. Fails if no file can be created in the folder.
fn writable_volume(folder: &Path) -> io::Result<rustix::fs::StatVfs> {
    tempfile::tempfile_in(folder)?;
    Ok(rustix::fs::statvfs(folder)?)
}
