use std::convert::Infallible;
use std::path::PathBuf;

use anyhow::Result;
use driftlog_adapters::{Connection, Observation, Plan};
use driftlog_engine::{Driver, Redactor, Sight, State, needs};
use driftlog_replay::{Moment, Report, health};
use serde_json::json;

use super::diagnosis::{Diagnosis, Gate};
use crate::cli::config;
use crate::cli::daemon::inputs::{inputs_of, opening};
use crate::cli::exit::{Environment, Verdict};
use crate::cli::global_args::{GlobalArgs, block_on};
use crate::cli::time_arg;
use crate::render::terminal::decisions::Present;
use crate::render::terminal::{Output, Screen, count, shapes, warn};

/// What the health summary reads.
const HEALTH_RESOURCES: [&str; 13] = [
    "apiservices.apiregistration.k8s.io",
    "clusteroperators.config.openshift.io",
    "clusterversions.config.openshift.io",
    "controlplanecomponents.hypershift.openshift.io",
    "daemonsets.apps",
    "deployments.apps",
    "hostedclusters.hypershift.openshift.io",
    "jobs.batch",
    "machineconfigpools.machineconfiguration.openshift.io",
    "nodes",
    "pods",
    "replicasets.apps",
    "statefulsets.apps",
];

#[derive(clap::Args)]
pub struct Args {
    /// A configuration file, for its rule settings and its redaction
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A file or a folder of rules to add. Repeatable
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<Verdict> {
        let mut settings = config::load_optional(self.config.as_deref())?.unwrap_or_default().observing();
        config::rule_files::add(&self.rules, &mut settings)?;
        let redactor = Redactor::new(driftlog_store::random_key()?).with(settings.redact.clone());
        let names = HEALTH_RESOURCES.map(String::from).into();
        let plan = Plan { needs: needs(&settings).cloned().collect(), names, ..Plan::default() };
        let (server, observations) = block_on(async {
            let connection = Connection::open(&place.target()).await?;
            let observations = connection.snapshot(&plan, &redactor).await?;
            Ok::<_, driftlog_adapters::Error>((connection.server().to_string(), observations))
        })??;
        let warnings: Vec<String> = observations.iter().filter_map(complaint).collect();
        if !observations.iter().any(|observation| matches!(observation, Observation::Listed { .. })) {
            let why = warnings.first().map_or("it serves none of the kinds", String::as_str);
            return Err(Environment(format!("nothing can be listed at {server}: {why}")).into());
        }
        warnings.iter().for_each(warn);

        let (now, nothing, mut inputs) = (time_arg::now(), State::default(), opening(&settings));
        inputs.extend(observations.into_iter().flat_map(|observation| inputs_of(observation, &nothing)));
        let (mut driver, mut report) = (Driver::new(nothing, 1), Report::default());
        let Ok(()) = driver.feed(now, inputs, |entry, state| {
            report.take(Moment::Entry(entry, state));
            Ok::<_, Infallible>(())
        });
        let objects = driver.state().objects().count() as u64;
        let diagnosis = Diagnosis {
            report,
            skipped: driver.engine().skipped(),
            health: health(driver.state(), now),
            present: Present { time: now, is_snapshot: true },
            counts: [objects; 2],
        };
        if self.output.is_json() {
            screen.json(&shapes::with(diagnosis.json(), json!({"at": now, "server": server, "warnings": warnings})))?;
        } else {
            screen.field("Read", format_args!("{server}: {} as of {}", count(objects, "object"), now.whole_seconds()));
            diagnosis.print(screen);
        }
        Ok(diagnosis.verdict(&self.gate))
    }
}

fn complaint(observation: &Observation) -> Option<String> {
    match observation {
        Observation::Sight { scope, sight: Sight::Forbidden { message } | Sight::Lost { message } } => {
            Some(format!("{scope} is left out: {message}"))
        }
        _ => None,
    }
}
