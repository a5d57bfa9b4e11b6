//! Memory where one thing is unusually large: the number of rules, an object, or the number of watches.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use driftlog_engine::Span;
use driftlog_tests::{Rng, Served, wait_until};
use serde_json::{Value, json};

use crate::live::ChildGuard;
use crate::measure::{command, cpu, driftlog, import, mebibytes, megabytes, memory, once, seconds, with_peak};
use crate::offline::USUAL;
use crate::table::{for_each_build, note, row};
use crate::traffic;

const LIMIT: (&str, f64) = ("the limit", 100e6);
const RULES: usize = 200;
const DEPLOYMENTS: usize = 500;
const WATCHES: usize = 20;

pub fn run(work: &Path) {
    many_rules(work);
    for changes in [1000, 4000] {
        large_object(work, changes);
    }
    many_watches(work);
}

/// Writes a watch stream in which one second passes between two versions.
fn write_versions(path: &Path, versions: impl Iterator<Item = Value>) {
    let mut out = std::io::BufWriter::new(std::fs::File::create(path).unwrap());
    for (number, mut object) in (0..).zip(versions) {
        object["metadata"]["resourceVersion"] = json!((1000 + number).to_string());
        let time = traffic::start() + Span::seconds(number);
        writeln!(out, r#"{{"time":"{time}","type":"MODIFIED","object":{object}}}"#).unwrap();
    }
    out.flush().unwrap();
}

fn many_rules(work: &Path) {
    let deployment = |number: usize| {
        let pod = traffic::pod(&mut Rng::with_seed(1), "", number);
        let metadata = json!({"namespace": format!("team-{}", number % 50), "name": format!("app-{number}"), "uid": number.to_string()});
        let spec = json!({"replicas": 2, "template": {"spec": pod["spec"]}});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
    };
    let list = json!({"apiVersion": "v1", "kind": "List", "items": Value::from_iter((0..DEPLOYMENTS).map(deployment))});
    std::fs::write(work.join("deployments.json"), list.to_string()).unwrap();
    let rule = |number: usize| {
        json!({
            "name": format!("rule-{number}"),
            "subject": {"apiVersion": "apps/v1", "kind": "Deployment"},
            "when": format!("object.spec.template.spec.containers.exists(it, it.image == 'banned-{number}')"),
            "message": "it has a banned image",
        })
    };
    let config = json!({"customRules": Value::from_iter((0..RULES).map(rule))});
    std::fs::write(work.join("rules.yaml"), config.to_string()).unwrap();
    for_each_build(|| {
        let (time, memory) = with_peak(&mut driftlog(work, "replay deployments.json --config rules.yaml"));
        row("200 rules that never fire, on 500 Deployments", megabytes, memory, LIMIT, 1.0);
        note("Their time", seconds(time));
    });
}

fn large_object(work: &Path, changes: usize) {
    let mut rng = Rng::with_seed(1);
    let mut value = || json!(String::from_iter((0..1000).map(|_| rng.lowercase())));
    let data = Value::from_iter((0..1000).map(|number| (format!("part-{number}"), value())));
    let mut object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": "large", "uid": "1"}, "data": data});
    let versions = (0..changes).map(|number| {
        object["data"][format!("part-{}-note", number * 7 % 1000)] = json!(format!("change {number}"));
        object.clone()
    });
    write_versions(&work.join("large"), versions);
    for_each_build(|| {
        once(&mut import(work, "large", "store"));
        let (_, memory) = with_peak(&mut driftlog(work, "history configmap large --store store"));
        row(&format!("`history` of a 1 MB object with {changes} changes"), megabytes, memory, LIMIT, 1.0);
    });
}

fn many_watches(work: &Path) {
    if !Served::has_kubectl() {
        return;
    }
    traffic::write(&work.join("capture"), USUAL);
    for_each_build(|| {
        once(&mut import(work, "capture", "store"));
        let serve = ChildGuard(driftlog(work, "serve --store store --kubeconfig-out served").spawn().unwrap());
        let kubectl = |line: &str| command("kubectl", work, &format!("--kubeconfig served --cache-dir cache {line}"));
        wait_until("serve to answer", || kubectl("get pods -A").status().unwrap().success());
        let before = memory_when_unused(&serve);
        let logs = Vec::from_iter((0..WATCHES).map(|number| work.join(format!("watch-{number}.log"))));
        let mut watches = Vec::from_iter(logs.iter().map(|log| {
            let mut watch = kubectl("get pods -A --watch-only -o name -v=6");
            ChildGuard(watch.stdin(Stdio::null()).stderr(std::fs::File::create(log).unwrap()).spawn().unwrap())
        }));
        // At that verbosity, kubectl logs each request once the server has answered it.
        wait_until("every watch to begin", || {
            logs.iter().all(|log| std::fs::read_to_string(log).unwrap().contains("watch=true"))
        });
        let during = memory_when_idle(&serve);
        assert!(watches.iter_mut().all(|watch| watch.0.try_wait().unwrap().is_none()), "a watch has ended");
        drop(watches);
        let after = memory_when_unused(&serve);
        row("20 watches on `serve` add", megabytes, during - before, ("1 MB each", WATCHES as f64 * 1e6), 1.0);
        note("`serve` before, during and after them", [before, during, after].map(mebibytes).join(", "));
    });
}

/// The resident size of a server once the threads that answered its requests have ended.
fn memory_when_unused(server: &ChildGuard) -> f64 {
    const THREAD_IDLE_LIMIT: Duration = Duration::from_secs(10);
    memory_when_idle(server);
    std::thread::sleep(THREAD_IDLE_LIMIT);
    memory_when_idle(server)
}

/// The resident size of a process once it has stopped working.
pub fn memory_when_idle(process: &ChildGuard) -> f64 {
    let mut last = f64::MIN;
    // The sum falls when a thread ends.
    while (cpu(&process.0) - std::mem::replace(&mut last, cpu(&process.0))).abs() > 0.05 {
        std::thread::sleep(Duration::from_secs(3));
    }
    memory(&process.0, "VmRSS").unwrap()
}
