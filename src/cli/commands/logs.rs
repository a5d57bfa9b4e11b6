//! `logs`: prints a container's log from a capture, as `kubectl logs` would have.

use anyhow::{Context, Result, bail, ensure};
use driftlog_engine::{Kind, KindName, Object, ObjectKey, Query, State, owners_of};
use driftlog_replay::Scan;

use crate::cli::args::NamespaceFilter;
use crate::cli::global_args::GlobalArgs;
use crate::cli::recording::RecordingArgs;
use crate::cli::resource_names;
use crate::render::health::names;
use crate::render::terminal::{Screen, inform};
use crate::render::text::plain;

const POD: Kind = Kind::fixed("", "Pod");

#[derive(clap::Args)]
pub struct Args {
    /// A pod's name, or a workload as KIND/NAME
    pod: String,
    /// The container [default: the pod's first]
    #[arg(short, long)]
    container: Option<String>,
    #[command(flatten)]
    namespace: NamespaceFilter,
    /// Print the log of the container's previous run
    #[arg(short, long)]
    previous: bool,
    /// Print only this many of the last lines
    #[arg(long, value_name = "LINES")]
    tail: Option<usize>,
    #[command(flatten)]
    recording: RecordingArgs,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        const NEEDS_CAPTURE: &str = "a store holds no container logs; name a capture with -f";
        ensure!(!self.recording.files.is_empty(), NEEDS_CAPTURE);
        ensure!(
            self.recording.files.iter().all(|file| file != "-"),
            "logs are not read from standard input; name the file"
        );
        let opened = self.recording.open(global)?;
        let captures = opened.captures().context(NEEDS_CAPTURE)?;
        let result = opened.recording.state(Scan::state_at(None))?;
        opened.warnings(&result, |_| false);

        let (key, container) = match (self.find_pod(&result.state), self.namespace.name(), &self.container) {
            // An Insights archive has the logs of pods that it does not have.
            (Err(_), Some(namespace), Some(container)) if !self.pod.contains('/') => {
                (ObjectKey::new(POD, namespace, &self.pod), container.clone())
            }
            (pod, ..) => self.find_container(pod?)?,
        };
        let which = if self.previous { "previous log" } else { "log" };
        let log = captures.log(&key.namespace, &key.name, &container, self.previous)?;
        let log = log.with_context(|| format!("the capture holds no {which} of container {container} in {key}"))?;
        let skipped = self.tail.map_or(0, |tail| log.lines().count().saturating_sub(tail));
        log.lines().skip(skipped).for_each(|line| screen.line(line));
        Ok(())
    }

    fn find_container(&self, pod: &Object) -> Result<(ObjectKey, String)> {
        let key = pod.key();
        let spec = &pod.value()?["spec"];
        let lists = ["containers", "initContainers", "ephemeralContainers"].map(|list| spec[list].as_array());
        let containers = Vec::from_iter(lists.into_iter().flatten().flatten().map(|it| plain(&it["name"])));
        let container =
            self.container.as_ref().or(containers.first()).with_context(|| format!("{key} has no container"))?;
        ensure!(
            containers.contains(container),
            "{key} has no container {container:?}; it has {}",
            containers.join(", ")
        );
        if self.pod.contains('/') || self.container.is_none() && containers.len() > 1 {
            inform(format_args!("This is the log of container {container} in {key}."));
        }
        Ok((key.clone(), container.clone()))
    }

    /// Of a workload's pods, one that is not ready is the one that people look for.
    fn find_pod<'a>(&self, state: &'a State) -> Result<&'a Object> {
        let (kind, name) = self.pod.split_once('/').unwrap_or(("pod", &self.pod));
        let kind = resource_names::resolve(&KindName::new(kind), state)?;
        let is_meant = |object: &Object| {
            let parents = owners_of(object).into_iter().map(|owner| owner.key);
            let grandparents = parents.clone().filter_map(|key| state.get(&key)).flat_map(|it| owners_of(&it.object));
            let mut keys = parents.chain(grandparents.map(|owner| owner.key)).chain([object.key().clone()]);
            keys.any(|key| key.kind == kind && key.name == name)
        };
        let all = state.select(&Query::all(POD, self.namespace.name()));
        let pods = Vec::from_iter(all.into_iter().map(|version| &*version.object).filter(|pod| is_meant(pod)));

        let mut namespaces = Vec::from_iter(pods.iter().map(|pod| format!("-n {}", pod.key().namespace)));
        namespaces.dedup();
        if namespaces.len() > 1 {
            bail!("{:?} needs one of: {}", self.pod, names(namespaces));
        }
        let is_ready = |pod: &&Object| pod.condition("Ready").is_some_and(|ready| ready["status"] == "True");
        pods.into_iter().min_by_key(is_ready).with_context(|| {
            format!("the capture has no pod for {:?}; to look for a log without its pod, pass both -n and -c", self.pod)
        })
    }
}
