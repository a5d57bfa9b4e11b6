//! Five incidents in a simulated cluster, on a fast clock, against the real engine and store.
//!
//! `script.yaml` plays the people and the operators. All that driftlog does comes from its rules.

mod cluster;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use cluster::{Cluster, key_of};
use driftlog_engine::{
    Action, CommandState, Decision, Input, Mode, Notice, Order, Person, Settings, Sight, Span, Time, needs,
};
use driftlog_store::{Origin, Recorder, Store, Tuning, Writer};
use serde::Deserialize;
use serde_json::Value;

use crate::cli::daemon::inputs::opening;
use crate::cli::daemon::narrator::{Narrator, News};
use crate::cli::exit::Environment;
use crate::cli::global_args::GlobalArgs;
use crate::cli::time_arg;
use crate::render::terminal::{Screen, Tone, count, program, quoted};

/// The script takes less than this, so the store ends in the past.
const LENGTH: Span = Span::minutes(30);
/// What a request to the simulated server takes.
const LATENCY: Span = Span::millis(20);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Script {
    cluster: Vec<Value>,
    incidents: Vec<Incident>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Incident {
    title: String,
    steps: Vec<Step>,
}

/// What someone other than driftlog does.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Step {
    /// Since the step before.
    after: Span,
    /// A reaction: the summary of an applied remedy must start like this, or the demo fails.
    given: Option<String>,
    by: String,
    say: String,
    delete: Vec<Value>,
    apply: Vec<Value>,
    approve: bool,
}

struct Stage<'a> {
    screen: &'a mut Screen,
    cluster: Cluster,
    recorder: Recorder,
    narrator: Narrator,
    told: Vec<(Time, News)>,
}

pub fn run(place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
    let script: Script = serde_saphyr::from_str(include_str!("script.yaml"))?;
    let dir = place.store_or("demo")?;
    clear_earlier_demo(&dir)?;
    let (writer, recovery) = Writer::open(&dir, Origin::Demo, None, Tuning::default())?;
    let cluster = Cluster::new((time_arg::now() - LENGTH).whole_seconds(), writer.redactor().clone());
    let recorder = Recorder::new(writer, recovery.state);
    screen.heading(
        "driftlog demo: the cluster is simulated and the clock is fast. The engine, rules and store are real.",
    );
    screen.prose(
        "The mode is enforce. On your own cluster it is observe, which writes nothing, until you choose otherwise.",
    );
    let mut stage = Stage { screen, cluster, recorder, narrator: Narrator::default(), told: Vec::new() };
    stage.open(&script.cluster)?;
    for (index, incident) in script.incidents.iter().enumerate() {
        stage.screen.blank();
        stage.screen.heading(format_args!("{}. {}", index + 1, incident.title));
        incident.steps.iter().try_for_each(|step| stage.play(step))?;
    }
    stage.close(&dir)
}

/// Only a store that says it is a demo's is ever cleared.
fn clear_earlier_demo(dir: &Path) -> Result<()> {
    if Store::open(dir).is_ok_and(|store| store.manifest().origin == Origin::Demo) {
        for folder in ["views", "log"].map(|name| dir.join(name)).iter().filter(|folder| folder.exists()) {
            std::fs::remove_dir_all(folder)
                .with_context(|| Environment(format!("cannot clear {}", folder.display())))?;
        }
    }
    Ok(())
}

impl Stage<'_> {
    fn open(&mut self, objects: &[Value]) -> Result<()> {
        let mut settings = Settings::default();
        (settings.mode, settings.watch) = (Mode::Enforce, Vec::new());
        objects.iter().try_for_each(|object| self.cluster.apply("installer", object))?;
        let mut inputs = opening(&settings);
        inputs.extend(self.cluster.take_events().into_iter().map(Input::from));
        for need in needs(&settings) {
            let sight = Sight::Listed {
                api_version: need.kind.api_version(need.version),
                version: self.cluster.version().into(),
            };
            inputs.push(Notice::Sight { scope: need.scope(), sight }.into());
        }
        self.settle(inputs)
    }

    fn play(&mut self, step: &Step) -> Result<()> {
        self.run_until(self.cluster.now + step.after)?;
        if let Some(summary) = &step.given {
            let is_awaited =
                |(_, news): &(Time, News)| news.event == CommandState::Applied.as_str() && news.text.contains(summary);
            ensure!(self.told.iter().any(is_awaited), "the demo expected driftlog to {summary} by now");
        }
        if !step.say.is_empty() {
            self.screen.hanging(&prefix(self.cluster.now, "cluster"), Tone::Plain, &step.say);
        }
        step.delete.iter().try_for_each(|object| self.cluster.delete(&key_of(object)?))?;
        step.apply.iter().try_for_each(|object| self.cluster.apply(&step.by, object))?;
        let waiting = self.recorder.state().ledger().remedies().filter(|remedy| step.approve && remedy.awaits_person());
        let approvals = waiting.map(|remedy| {
            let (action, by) =
                (Action::Approve { remedy: remedy.id.clone() }, Person { name: step.by.clone(), authenticated: false });
            Notice::Order(Order { action, by, reason: "the catalog has a fixed bundle".into() }).into()
        });
        self.settle(approvals.collect())
    }

    fn run_until(&mut self, end: Time) -> Result<()> {
        while let Some(due) = self.recorder.next_timer().filter(|due| *due <= end) {
            self.cluster.now = self.cluster.now.max(due);
            self.settle(Vec::new())?;
        }
        self.cluster.now = self.cluster.now.max(end);
        Ok(())
    }

    /// Records the inputs, and serves the engine's requests until it has none.
    fn settle(&mut self, mut inputs: Vec<Input>) -> Result<()> {
        loop {
            inputs.extend(self.cluster.take_events().into_iter().map(Input::from));
            let (narrator, mut news) = (&mut self.narrator, Vec::new());
            let requests = self
                .recorder
                .record(self.cluster.now, std::mem::take(&mut inputs), |entry| news.extend(narrator.tell(entry)))?;
            for news in news {
                self.screen.hanging(&prefix(self.cluster.now, news.event), news.tone, &news.text);
                self.told.push((self.cluster.now, news));
            }
            if requests.is_empty() {
                return Ok(());
            }
            self.cluster.now = self.cluster.now + LATENCY;
            for request in requests {
                inputs.push(Input::from(match request {
                    Decision::Read(read) => Notice::Reading(self.cluster.read(&read)),
                    Decision::Write(write) => Notice::Answer {
                        answer: self.cluster.write(&write)?,
                        remedy: write.remedy,
                        command: write.command,
                    },
                    _ => continue,
                }));
            }
        }
    }

    fn close(self, dir: &Path) -> Result<()> {
        let Stage { screen, recorder, told, .. } = self;
        recorder.close()?;
        let of = |event: &'static str| told.iter().filter(move |(_, news)| news.event == event);
        let (found, applied) = (count(of("found").count(), "fault"), count(of("applied").count(), "command"));
        screen.blank();
        screen.heading(format_args!(
            "{found} found, {} resolved, {applied} applied. Ask the store:",
            of("resolved").count()
        ));
        let found_by = |rule| of("found").find(|(_, news)| news.rule == rule).context("the demo missed a fault");
        let explain = format!("explain {}", found_by("request-serving-nodes")?.1.id);
        let view = format!("view mirrors --at {}", found_by("mirror-overrides")?.0.whole_seconds());
        screen.line(format_args!("  export DRIFTLOG_STORE={}", quoted(&dir.to_string_lossy())));
        for command in ["findings --all", "audit", &explain, "history node serving-c", &view, "verify"] {
            screen.line(format_args!("  {} {command}", program()));
        }
        Ok(())
    }
}

fn prefix(time: Time, event: &str) -> String {
    let clock = time.to_string();
    format!("  {}  {:9} ", clock.get(11..19).unwrap_or_default(), event.replace("awaiting-approval", "waiting"))
}
