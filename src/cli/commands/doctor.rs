use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use driftlog_adapters::{Bucket, Connection};
use driftlog_engine::{Mode, Settings, Span, rule_named};
use driftlog_replay::plural_of;
use driftlog_store::Store;
use serde::Serialize;
use serde_json::json;

use crate::cli::exit::Verdict;
use crate::cli::global_args::{GlobalArgs, block_on, is_store};
use crate::cli::permissions::{Setup, needed};
use crate::cli::time_arg;
use crate::render::terminal::{Output, Screen, Tone, age, bytes, count};

const WORST_SKEW: Span = Span::minutes(1);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: Setup,
    /// Also check that this archive can be listed
    #[arg(long, value_name = "URL", env = "DRIFTLOG_ARCHIVE")]
    archive: Option<String>,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Check {
    topic: &'static str,
    ok: bool,
    message: String,
}

#[derive(Default)]
struct Checks(Vec<Check>);

impl Args {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<Verdict> {
        let (settings, mut checks) = (self.setup.settings()?, Checks::default());
        let (server, uid) = block_on(async {
            let connection = Connection::open(&place.target()).await?;
            let uid = connection.identify().await?;
            checks.pass("server", format!("{} answers", connection.server()));
            checks.clock(&connection);
            let in_use = checks.kinds(&connection, &settings).await?;
            checks.access(&connection, &settings, &self.setup, &in_use).await?;
            anyhow::Ok((connection.server().to_owned(), uid))
        })??;
        checks.disk(&place.store_of_server(&server)?, uid, &settings);
        if let Some(url) = &self.archive {
            match Bucket::open(url).and_then(|bucket| bucket.folders()) {
                Ok(stores) => checks.pass("archive", format!("{url} holds {}", count(stores.len(), "store"))),
                Err(error) => checks.fail("archive", format!("cannot list {url}: {error}")),
            }
        }
        let is_well = checks.0.iter().all(|check| check.ok);
        if self.output.is_json() {
            screen.json(&json!({"ok": is_well, "checks": checks.0}))?;
        } else {
            for Check { topic, ok, message } in &checks.0 {
                let (word, tone) = if *ok { ("ok", Tone::Plain) } else { ("FIX", Tone::Bad) };
                screen.hanging(&format!("{word:5}{topic:9}"), tone, message);
            }
        }
        Ok(if is_well { Verdict::Pass } else { Verdict::Fail })
    }
}

impl Checks {
    fn pass(&mut self, topic: &'static str, message: String) {
        self.0.push(Check { topic, ok: true, message });
    }

    fn fail(&mut self, topic: &'static str, message: String) {
        self.0.push(Check { topic, ok: false, message });
    }

    fn clock(&mut self, connection: &Connection) {
        let Some(theirs) = connection.server_time() else { return };
        match (theirs - time_arg::now()).max(time_arg::now() - theirs) {
            skew if skew > WORST_SKEW => self.fail("clock", format!("it is {} from the server's; set it", age(skew))),
            _ => self.pass("clock", "it agrees with the server's".into()),
        }
    }

    /// Returns the settings without the rules that have no subject on this cluster.
    async fn kinds(&mut self, connection: &Connection, settings: &Settings) -> Result<Settings> {
        let (mut in_use, mut idle) = (settings.clone(), Vec::new());
        for rule in settings.all_rules().filter(|rule| settings.mode_of(rule.name) != Mode::Off) {
            let mut has_subject = rule.is_for_any_kind();
            for need in rule.needs {
                let plural = connection.plural_of(&need.kind).await?;
                has_subject |= plural.is_some() && rule.subject_kinds().any(|kind| *kind == need.kind);
                match plural {
                    None if rule_named(rule.name).is_none() => {
                        self.fail(
                            "kinds",
                            format!("{} names {}, which the cluster lacks; check its apiVersion", rule.name, need.kind),
                        );
                    }
                    Some(plural) if plural != plural_of(&need.kind) => self.fail(
                        "kinds",
                        format!(
                            "the plural of {} is {plural}; put that in the roles that `driftlog rbac` prints",
                            need.kind
                        ),
                    ),
                    _ => {}
                }
            }
            if !has_subject {
                idle.push(rule.name);
                in_use.rules.entry(rule.name.parse()?).or_default().mode = Some(Mode::Off);
            }
        }
        for name in &settings.watch {
            if connection.kind_named(name).await?.is_none() {
                self.fail(
                    "kinds",
                    format!("`watch` names {name}, which the cluster lacks; `kubectl api-resources` lists its kinds"),
                );
            }
        }
        let words =
            format!("these rules have nothing to judge here, since their kinds are not installed: {}", idle.join(", "));
        self.pass("kinds", if idle.is_empty() { "every rule has its subjects' kind".into() } else { words });
        Ok(in_use)
    }

    async fn access(
        &mut self,
        connection: &Connection,
        settings: &Settings,
        setup: &Setup,
        in_use: &Settings,
    ) -> Result<()> {
        let (wanted, mut lacking) = (needed(in_use, &setup.lease)?, BTreeSet::new());
        for permission in &wanted {
            if !connection.may(permission).await? {
                let group = if permission.group.is_empty() { String::new() } else { format!(".{}", permission.group) };
                let place = permission.namespace.as_ref().map(|it| format!(" in {it}")).unwrap_or_default();
                lacking.insert(format!("{} {}{group}{place}", permission.verb, permission.resource));
            }
        }
        if lacking.is_empty() {
            self.pass(
                "access",
                format!("all {} rights that {} needs are granted", wanted.len(), crate::cli::daemon::modes(settings)),
            );
        } else {
            let lacking = Vec::from_iter(lacking).join(", ");
            self.fail("access", format!("apply what `driftlog rbac` prints for these flags. It may not {lacking}"));
        }
        Ok(())
    }

    fn disk(&mut self, dir: &Path, cluster: Option<String>, settings: &Settings) {
        let (shown, mut used) = (dir.display(), 0);
        match is_store(dir).then(|| Store::open(dir)) {
            Some(Err(error)) => return self.fail("store", error.to_string()),
            Some(Ok(store)) => {
                used = store.disk_use().iter().sum();
                let recorded = store.manifest().cluster.as_ref().and_then(|it| it.uid.clone());
                if recorded.zip(cluster).is_some_and(|(recorded, live)| recorded != live) {
                    self.fail("store", format!("{shown} is of another cluster; choose another --store"));
                }
            }
            None => {}
        }
        let existing = dir.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
        let volume = tempfile::tempfile_in(existing).and_then(|_| Ok(rustix::fs::statvfs(existing)?));
        let limit = settings.retention.clone().unwrap_or_default().size().0;
        match volume.map(|volume| (volume.f_bavail * volume.f_frsize, volume.f_blocks * volume.f_frsize)) {
            Err(error) => {
                self.fail("disk", format!("cannot write in {}: {error}; choose another --store", existing.display()))
            }
            Ok((free, whole)) if free + used < limit.min(whole / 5 * 4) => self.fail(
                "disk",
                format!(
                    "{shown} may grow to {}, and {} are free; make room or lower retention.maxSize",
                    bytes(limit),
                    bytes(free)
                ),
            ),
            Ok((free, _)) => self.pass("disk", format!("{shown} can be written, and {} are free", bytes(free))),
        }
    }
}
