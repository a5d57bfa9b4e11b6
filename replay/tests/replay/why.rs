//! The outages in `outages/`. Each must get its cause, or none, both from its capture and from a store of that.

use std::path::Path;

use driftlog_engine::{FieldPath, Span, health};
use driftlog_replay::{Cause, Investigator, Past, Recording, Undo, Why};
use serde::Deserialize;

use crate::support::outage::{Cluster, Step};
use crate::support::{Folder, captures};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Outage {
    name: String,
    #[serde(default)]
    given: Step,
    steps: Vec<Step>,
    /// How long after the last step the question is asked. The default is ten minutes.
    ends_after: Option<Span>,
    /// Whether the cause must come with a patch, or must not.
    has_undo: Option<bool>,
    /// `Kind name`. The default is the Deployment.
    ask: Option<String>,
    /// `Kind name`, the first changed field or else `Added` or `Deleted`, and the confidence.
    cause: Option<String>,
    /// A link that the chain must have, as `relation Kind name`.
    chain: Option<String>,
}

fn ask(recording: &Recording, subject: &str) -> Why {
    let (past, result) = Past::read(recording, None, None).unwrap();
    let now = result.last.unwrap();
    let health = health(&result.state, now);
    let key = past.keys().find(|key| format!("{} {}", key.kind.name, key.name) == subject).unwrap();
    Investigator::new(&past, &result.state, &health, now).why(key)
}

fn describe(Cause { edit, confidence, .. }: &Cause) -> String {
    let field = edit.fields.first().map(|field| field.path.rsplit(['.', '[']).next().unwrap().trim_matches(['"', ']']));
    let what = field.map_or(format!("{:?}", edit.change), String::from);
    format!("{} {} {what} {}", edit.object.kind.name, edit.object.name, format!("{confidence:?}").to_lowercase())
}

/// Applies the patch to the object as it is at the end, and checks that the changed fields have their old values.
fn check_undo(cause: &Cause, cluster: &Cluster) {
    let Some(Undo::Patch(patch)) = &cause.undo else { return };
    let mut object = cluster.objects[&format!("{} {}", cause.edit.object.kind.name, cause.edit.object.name)].clone();
    let mut tested = Vec::new();
    for step in patch.as_array().unwrap() {
        let path = step["path"].as_str().unwrap();
        if step["op"] == "test" {
            assert_eq!(object.pointer(path).unwrap_or_default(), &step["value"], "{patch}");
            tested.push(path);
        } else {
            assert!(tested.iter().any(|tested| path.starts_with(tested)), "nothing guards {path} in {patch}");
            json_patch::patch(&mut object, &[serde_json::from_value(step.clone()).unwrap()]).unwrap();
        }
    }
    for field in &cause.edit.fields {
        let restored = field.path.parse::<FieldPath>().unwrap().select(&object).pop().map(|(_, value)| value);
        assert_eq!(restored, field.from.as_ref(), "{} after {patch}", field.path);
    }
}

#[test]
fn each_outage_gets_its_cause_or_none() {
    let mut wrong = Vec::new();
    let mut patches = 0;
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/replay/outages").read_dir().unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        for outage in serde_saphyr::from_str::<Vec<Outage>>(&text).unwrap() {
            let cluster = Cluster::play(&outage.given, &outage.steps, outage.ends_after.unwrap_or(Span::minutes(10)));
            let folder = Folder::new();
            let capture = captures([folder.write("watch.jsonl", &cluster.stream)]);
            folder.import(&capture).unwrap();

            for recording in [capture.into(), folder.store()] {
                let why = ask(&recording, outage.ask.as_deref().unwrap_or("Deployment web"));
                let links =
                    why.chain.iter().map(|link| format!("{} {} {}", link.relation, link.to.kind.name, link.to.name));
                let links = Vec::from_iter(links);
                let found = why.causes.first().map(describe);
                if found != outage.cause || outage.chain.as_ref().is_some_and(|link| !links.contains(link)) {
                    wrong.push(format!("{}: {found:?}, by {links:?}", outage.name));
                }
                assert!(
                    outage.has_undo.is_none_or(|it| it == matches!(why.causes[0].undo, Some(Undo::Patch(_)))),
                    "{}",
                    outage.name
                );
                why.causes.iter().for_each(|cause| check_undo(cause, &cluster));
                patches += why.causes.iter().filter(|cause| matches!(cause.undo, Some(Undo::Patch(_)))).count();
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(patches > 40, "only {patches} patches were tried");
}
